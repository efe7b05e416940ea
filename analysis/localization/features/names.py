"""The features of a crop, in order. Most are logarithms of ratios."""

import numpy as np

# Rings by distance from the nucleus's outline, in its radii; negative inside.
RING_EDGES = np.array([-0.6, -0.35, -0.14, 0, 0.14, 0.4, 0.8, 1.3], np.float32)
RINGS = ("centre", "inner", "outer", "rim_inside", "rim_outside", "perinuclear", "near", "middle", "far")
QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
PEAK_RANKS = np.array([0, 1, 3, 8, 20])
PEAK_HEIGHTS = np.array([0.15, 0.4, 1.0])

OF_A_REGION = (
    "mean",
    *(f"q{round(100 * share)}" for share in QUANTILES),
    *(f"band{band}_{moment}" for band in range(4) for moment in ("spread", "skew", "tails", "top")),
    *(f"{stain}_{scale}" for stain in ("nucleus", "tubules", "er") for scale in ("match", "fine_match")),
    *(f"{shape}{scale}" for scale in (0, 1) for shape in ("ridges", "blobs", "aligned", "straight")),
    *(f"peak{rank + 1}" for rank in PEAK_RANKS),
    *(f"peaks{index}" for index in range(len(PEAK_HEIGHTS))),
    *("peak_place", "lopsided", "bright_spread", "bright_place", "bright_share", "in_dna_holes"),
)
NAMES = (
    *(f"{region}_{name}" for region in ("nucleus", "cytoplasm") for name in OF_A_REGION),
    *RINGS,
    *("edge", "under_edge", "on_tubules", "tubules_over_nucleus", "nucleus_size"),
    *("tubules_hash", "er_hash", "has_nucleus", "has_tubules", "has_er"),
)
INDEX = {name: index for index, name in enumerate(NAMES)}
