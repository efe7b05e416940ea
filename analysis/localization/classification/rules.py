"""A rule of thumb for each Atlas class: evidence beside a call, and one way to clean weak labels.

The published method has rules for twelve classes, on absolute brightness. Here each is a ratio.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.core.arrays import Array

Feature = Callable[[str], Array]


@dataclass(frozen=True)
class Rule:
    title: str
    threshold: float  # at or above this, the rule supports its class
    value: Callable[[Feature], Array]
    needs: str = "nucleus"  # the channel without which it has no value


def _ratio(above: Sequence[str], below: Sequence[str] = ()) -> Callable[[Feature], Array]:
    """Features are logarithms, so this is the product of those above over the largest of those below."""
    return lambda f: np.exp(
        sum(map(f, above)) - (np.max([f(name) for name in below], axis=0) if below else 0)
    )


def _times(value: Callable[[Feature], Array], share: str) -> Callable[[Feature], Array]:
    return lambda f: value(f) * f(share)


def _both_rims(f: Feature) -> Array:
    rim = np.maximum(f("ring_rim_inside"), f("ring_rim_outside"))
    return np.asarray(np.exp(rim - np.maximum(f("ring_inner"), f("ring_perinuclear"))))


_NUCLEAR, _CYTOPLASMIC = "nucleus_mean", "cytoplasm_mean"
RULES = {
    "nucleoplasm": Rule(
        "Nucleus over cytoplasm", 1.2, _ratio([_NUCLEAR, "nucleus_level_q50"], [_CYTOPLASMIC])
    ),
    "nuclear_membrane": Rule("Nuclear rim over both its sides", 1.15, _both_rims),
    "nucleoli": Rule("Holes in the DNA over the nucleus", 1.15, _ratio(["nucleus_in_dna_holes"])),
    "nucleoli_fibrillar_center": Rule(
        "Fourth nuclear spot, weighted by holes in the DNA",
        0.6,
        _ratio(["nucleus_peaks_rank4", "nucleus_in_dna_holes"]),
    ),
    "nuclear_speckles": Rule(
        "Ninth nuclear spot over the cell", 0.4, _ratio(["nucleus_peaks_rank9", _NUCLEAR])
    ),
    "nuclear_bodies": Rule(
        "Share of nuclear texture in round spots", 0.14, lambda f: f("nucleus_fine_blobs")
    ),
    "endoplasmic_reticulum": Rule("pHash bits shared with the ER", 0.9, lambda f: 1 - f("er_hash"), "er"),
    "golgi_apparatus": Rule(
        "Brightest cytoplasm, weighted by lying to one side",
        2,
        _times(_ratio(["cytoplasm_level_q99"]), "cytoplasm_bright_lopsided"),
    ),
    "intermediate_filaments": Rule(
        "Share of cytoplasmic texture in ridges", 0.13, lambda f: f("cytoplasm_fine_ridges")
    ),
    "actin_filaments": Rule("Agreement of all ridges", 0.25, lambda f: f("cytoplasm_fine_straight")),
    "microtubules": Rule(
        "pHash bits shared with the tubules", 0.85, lambda f: 1 - f("tubules_hash"), "tubules"
    ),
    "mitotic_spindle": Rule(
        "Tubules over the DNA, weighted by matching them",
        0.8,
        _times(_ratio(["zone_tubules_over_nucleus"]), "nucleus_tubules_match"),
        "tubules",
    ),
    "centrosome": Rule("Peakedness of the cytoplasm", 7, _ratio(["cytoplasm_band1_tails"])),
    "plasma_membrane": Rule(
        "Cell's edge over the ring round the nucleus", 0.5, _ratio(["zone_edge"], ["ring_perinuclear"])
    ),
    "mitochondria": Rule(
        "Fine contrast, weighted by lying on tubules",
        0.2,
        _ratio(["cytoplasm_band1_spread", "zone_on_tubules"]),
        "tubules",
    ),
    "aggresome": Rule("Brightest broad patch of cytoplasm", 2, _ratio(["cytoplasm_band3_top"])),
    "cytosol": Rule("Cytoplasm over nucleus", 0.6, _ratio([_CYTOPLASMIC, "cytoplasm_level_q50"], [_NUCLEAR])),
    "vesicles": Rule("Ninth cytoplasmic spot over the cytoplasm", 0.9, _ratio(["cytoplasm_peaks_rank9"])),
    "negative": Rule(
        "Noise over structure", 1, _ratio(["cytoplasm_band0_spread"], ["cytoplasm_band3_spread"])
    ),
}


def rule_values(features: Mapping[str, Array], name: str) -> Array:
    """NaN for the cells that lack the rule's channel, and for a class that has no rule."""
    if name not in RULES:
        return np.full(len(features["has_nucleus"]), np.nan)
    rule = RULES[name]
    return np.where(features[f"has_{rule.needs}"] > 0, rule.value(features.__getitem__), np.nan)


def evidence(name: str, value: float) -> str:
    if np.isnan(value):
        return ""
    rule = RULES[name]
    verdict = "Agrees" if value >= rule.threshold else "Disagrees"
    return f"{verdict}. {rule.title}: {value:.2f}; the rule asks for {rule.threshold:g}"
