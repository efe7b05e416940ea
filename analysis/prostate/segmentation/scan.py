"""A study made ready for the models: upright, segmented, and on scales that all scanners share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.core.errors import InputError
from analysis.io.mri.volume import Array, Volume
from analysis.prostate.inputs.study import TITLES, Study
from analysis.prostate.segmentation.gland import PERIPHERAL, Gland, segment

POSSIBLE_GLAND_ML, MIN_CERTAINTY = (3, 600), 0.84  # past these, what was found is no gland
JUDGED_CERTAINTY = 0.87  # sound outlines of real glands score over 0.9
JUDGED_GLAND_ML = (10, 250)
JUDGED_ADC = (800, 2000)  # the gland's median
MAX_SLICE_MM, MAX_DIFFUSION_PIXEL_MM = 5.1, 3.1
MIN_COVERAGE = 0.85
MAX_TILT_DEGREES, MAX_T2_PIXEL_MM = 45, 2
# For naming a place:
OUTSIDE_MM, MIDLINE_MM = 8, 2
STROMA_DEPTH, STROMA_HALF_WIDTH_MM = 0.3, 12  # the depth is a fraction of the gland's, from the front
ZONE_REACH_MM, PERIPHERAL_FRACTION = 2.5, 0.4  # of the gland's voxels that near
WHOLE_GLAND_SHAPE, WHOLE_GLAND_SPACING = (16, 64, 64), (3.6, 1.25, 1.25)


@dataclass(frozen=True)
class Scan:
    sequences: dict[str, Volume]  # T2 and DWI over their medians in the gland; ADC in 1e-3 mm²/s
    gland: Gland
    obstacles: list[str]  # why the model cannot judge this study, if it cannot

    @property
    def t2(self) -> Volume:
        return self.sequences["t2"]

    @property
    def is_complete(self) -> bool:
        return self.sequences.keys() == TITLES.keys()

    @cached_property
    def voxels(self) -> Array:
        """The gland's indices."""
        return np.argwhere(self.gland.zones.data)

    @cached_property
    def centre(self) -> Array:
        return self.t2.position(self.voxels.mean(axis=0))

    def place(self, position: Array) -> dict[str, str]:
        """The side, zone and level of a position, by the nearest part of the gland."""
        index = self.t2.index(position)
        distances = np.linalg.norm((self.voxels - index) * self.t2.spacing, axis=1)
        near = self.voxels[distances <= distances.min() + ZONE_REACH_MM]
        low, high = self.voxels.min(axis=0), self.voxels.max(axis=0)
        height, depth, _ = (index - low + 0.5) / (high - low + 1)
        leftwards = (index[2] - self.voxels[:, 2].mean()) * self.t2.spacing[2]
        if distances.min() > OUTSIDE_MM:
            zone = "outside"
        elif depth < STROMA_DEPTH and abs(leftwards) < STROMA_HALF_WIDTH_MM:
            zone = "AS"
        else:
            zone = (
                "PZ"
                if (self.gland.zones.data[tuple(near.T)] == PERIPHERAL).mean() > PERIPHERAL_FRACTION
                else "TZ"
            )
        return {
            "side": "midline" if abs(leftwards) < MIDLINE_MM else "left" if leftwards > 0 else "right",
            "zone": zone,
            "level": "apex" if height < 1 / 3 else "mid" if height < 2 / 3 else "base",
        }

    def whole_gland(self) -> Array:
        """(sequence, slice, row, column), as the 3D network takes it."""
        grid = self.t2.grid(self.centre, WHOLE_GLAND_SHAPE, WHOLE_GLAND_SPACING)
        sources = self.sequences | {"t2": self.t2.at_pixel_size(WHOLE_GLAND_SPACING[1])}
        return np.stack([sources[role].onto(grid).data.clip(0, 5) - 1 for role in TITLES])


def prepare(study: Study, segmenter: Callable[[Array], list[Array]]) -> Scan:
    t2 = study.t2.upright()
    if (
        abs(t2.affine[2, 0]) / t2.spacing[0] < np.cos(np.radians(MAX_TILT_DEGREES))
        or t2.spacing[1:].max() > MAX_T2_PIXEL_MM
    ):
        raise InputError(
            "The T2 is not axial, or its pixels are over 2 mm.", "Give the axial T2.", code="no_t2"
        )
    gland = segment(t2, segmenter)
    if not POSSIBLE_GLAND_ML[0] <= gland.ml <= POSSIBLE_GLAND_ML[1] or gland.certainty < MIN_CERTAINTY:
        raise InputError(
            "No prostate was found in the T2 image.",
            "Check that it is an axial T2 of the prostate, and that the gland has not been removed.",
            code="no_gland",
        )
    if gland.is_cut_off:
        study.warn(
            "gland_cut_off",
            "The gland reaches the edge of the T2 image, so its volume may be too low and the PSA density "
            "too high. Give an image that holds all of it.",
        )
    obstacles = []
    if gland.certainty < JUDGED_CERTAINTY:
        obstacles.append("the gland's outline, and so its volume, is uncertain")
    if not JUDGED_GLAND_ML[0] <= gland.ml <= JUDGED_GLAND_ML[1]:
        obstacles.append(f"the gland measures {gland.ml:.0f} mL, outside {_span(JUDGED_GLAND_ML)} mL")
    positions = t2.position(np.argwhere(gland.zones.data)[::7])
    sequences = {}
    for role, title in TITLES.items():
        stored: Volume | None = getattr(study, role)
        if stored is None:
            obstacles.append(f"there is no {title} image")
            continue
        volume = t2 if role == "t2" else stored.upright()
        covered = volume.contains(positions)
        index = np.clip(volume.index(positions[covered]).round(), 0, np.array(volume.data.shape) - 1)
        values = volume.data[tuple(index.astype(int).T)]
        median = float(np.median(values)) if covered.any() else 0
        if covered.mean() < MIN_COVERAGE:
            obstacles.append(f"the {title} image covers {covered.mean():.0%} of the gland")
        elif np.quantile(values, 0.05) < 0:
            obstacles.append(f"the {title} image has negative values, so it is not as the scanner made it")
        elif median <= 0:
            obstacles.append(f"the {title} image has no signal in the gland")
        elif role == "adc" and not JUDGED_ADC[0] <= median <= JUDGED_ADC[1]:
            obstacles.append(f"the gland's median ADC is {median:.0f}, outside {_span(JUDGED_ADC)} µm²/s")
        if volume.spacing[0] > MAX_SLICE_MM or volume.spacing[1:].max() > MAX_DIFFUSION_PIXEL_MM:
            obstacles.append(f"the {title} image has slices over 5 mm or pixels over 3 mm")
        if median > 0 or role == "t2":
            sequences[role] = volume.holding(volume.data / (1000 if role == "adc" else median or 1))
    return Scan(sequences, gland, obstacles)


def _span(limits: tuple[int, int]) -> str:
    return f"{limits[0]} to {limits[1]}"
