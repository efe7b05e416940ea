"""A study made ready for the models: upright, segmented, registered and scaled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.io.mri.volume import Volume
from analysis.prostate.inputs.diffusion import HIGH_B, at_high_b, missing_b
from analysis.prostate.inputs.study import TITLES, Study
from analysis.prostate.preprocessing.registration import register
from analysis.prostate.segmentation.gland import Gland, segment
from analysis.prostate.segmentation.user_outline import edited, from_mask

POSSIBLE_GLAND_ML, MIN_CERTAINTY = (3, 600), 0.84  # past these, what was found is no gland
JUDGED_GLAND_ML = (10, 250)
JUDGED_ADC = (800, 2000)  # the gland's median
MAX_SLICE_MM, MAX_DIFFUSION_PIXEL_MM = 5.1, 3.1
MIN_COVERAGE = 0.85
MAX_TILT_DEGREES, MAX_T2_PIXEL_MM = 45, 2
NOTED_CUT_OFF, MAX_CUT_OFF = 0.02, 0.08  # of the gland's volume
MIN_CORRELATION = 0.25  # six whole studies have 0.45 to 0.66, and 0.06 to 0.28 when 15 mm apart
SAME_IMAGE = 0.99  # a correlation within the gland
NOTED_SHIFT_MM = 2
LOW_B_SHORTFALL = 900  # s/mm²; b = 50 falls short by 1100 to 1600, and b = 800 by 300 to 850
WHOLE_GLAND_SHAPE, WHOLE_GLAND_SPACING = (16, 64, 64), (3.6, 1.25, 1.25)


@dataclass(frozen=True)
class Scan:
    sequences: dict[str, Volume]  # T2 and DWI over their medians in the gland; ADC in 1e-3 mm²/s
    gland: Gland
    unedited_gland: Gland  # the viewer's field follows this one, so that an edit moves no finding
    obstacles: list[str]  # why the model cannot judge this study, if it cannot
    volume_obstacle: str = ""  # why the gland cannot be measured

    @property
    def t2(self) -> Volume:
        return self.sequences["t2"]

    @property
    def is_complete(self) -> bool:
        return self.sequences.keys() == TITLES.keys()

    def whole_gland(self) -> Array:
        """(sequence, slice, row, column), as the 3D network takes it."""
        grid = self.t2.grid(self.t2.position(self.gland.middle), WHOLE_GLAND_SHAPE, WHOLE_GLAND_SPACING)
        sources = self.sequences | {"t2": self.t2.at_pixel_size(WHOLE_GLAND_SPACING[1])}
        return np.stack([sources[role].onto(grid).data.clip(0, 5) - 1 for role in TITLES])


def prepare(study: Study, segmenter: Callable[[Array], list[Array]]) -> Scan:
    """What it changes or doubts goes into the study's origins and warnings."""
    t2 = _axial(study.t2)
    unedited = segment(t2, segmenter)
    if study.gland_mask:
        unedited = from_mask(unedited, study.gland_mask)
    gland = edited(unedited, study.gland_outlines) if study.gland_outlines else unedited
    for one in (unedited, gland):
        if not POSSIBLE_GLAND_ML[0] <= one.ml <= POSSIBLE_GLAND_ML[1] or one.certainty < MIN_CERTAINTY:
            raise InputError(
                "No prostate was found in the T2 image.",
                "Check that it is an axial T2 of the prostate, and that the gland has not been removed.",
                code="no_gland",
            )
    volume_obstacle = _volume_obstacle(study, gland)
    obstacles = [volume_obstacle] if volume_obstacle else []
    if not JUDGED_GLAND_ML[0] <= gland.ml <= JUDGED_GLAND_ML[1]:
        obstacles.append(f"the gland measures {gland.ml:.0f} mL, outside {_span(JUDGED_GLAND_ML)} mL")

    images = {role: one.upright() for role, one in (("adc", study.adc), ("dwi", study.dwi)) if one}
    positions = t2.position(gland.voxels[:: 1 + len(gland.voxels) // 20_000])
    for role, title in TITLES.items():
        obstacles += _faults(role, title, ({"t2": t2} | images).get(role), positions)
    if not obstacles:
        obstacles += _copies({"t2": t2} | images, positions)
    if not obstacles:
        registration = register(t2, gland.zones, images["adc"])
        if registration.correlation < MIN_CORRELATION:
            obstacles.append(
                "the ADC image does not line up with the T2, and no shift of 8 mm or less mends that"
            )
        else:
            images = {role: image.shifted(registration.shift) for role, image in images.items()}
            if (mm := np.linalg.norm(registration.shift)) >= NOTED_SHIFT_MM:
                study.origins |= {
                    role: f"{study.origins[role]}; moved {mm:.0f} mm onto the T2" for role in images
                }
            images["dwi"] = _with_high_b(study, images["dwi"], images["adc"], positions)
    sequences = {}
    for role, image in ({"t2": t2} | images).items():
        if (median := _median(image.at(positions))) > 0 or role == "t2":
            sequences[role] = image.holding(image.data / (1000 if role == "adc" else median or 1))
    return Scan(sequences, gland, unedited, obstacles, volume_obstacle)


def _axial(stored: Volume) -> Volume:
    t2 = stored.upright()
    is_tilted = abs(t2.affine[2, 0]) / t2.spacing[0] < np.cos(np.radians(MAX_TILT_DEGREES))
    if is_tilted or t2.spacing[1:].max() > MAX_T2_PIXEL_MM:
        raise InputError(
            "The T2 is not axial, or its pixels are over 2 mm.", "Give the axial T2.", code="no_t2"
        )
    return t2


def _volume_obstacle(study: Study, gland: Gland) -> str:
    if gland.cut_off > NOTED_CUT_OFF:
        study.warn(
            "gland_cut_off", "The gland reaches the edge of the T2 image. Give one that holds all of it."
        )
    if gland.cut_off > MAX_CUT_OFF:
        return "part of the gland lies outside the T2 image"
    return "" if gland.is_sure or study.gland_outlines else "the gland's outline is uncertain"


def _faults(role: str, title: str, image: Volume | None, positions: Array) -> Iterator[str]:
    if image is None:
        yield f"there is no {title} image"
        return
    values = image.at(positions)
    covered, median = np.isfinite(values).mean(), _median(values)
    if covered < MIN_COVERAGE:
        yield f"the {title} image covers {covered:.0%} of the gland"
    elif np.nanquantile(values, 0.05) < 0:
        yield f"the {title} image has negative values, so it is not as the scanner made it"
    elif median <= 0:
        yield f"the {title} image has no signal in the gland"
    elif role == "adc" and not JUDGED_ADC[0] <= median <= JUDGED_ADC[1]:
        yield f"the gland's median ADC is {median:.0f}, outside {_span(JUDGED_ADC)} µm²/s"
    if image.spacing[0] > MAX_SLICE_MM or image.spacing[1:].max() > MAX_DIFFUSION_PIXEL_MM:
        yield f"the {title} image has slices over 5 mm or pixels over 3 mm"


def _copies(images: dict[str, Volume], positions: Array) -> Iterator[str]:
    """One sequence given under two names would pass every other check."""
    values = {role: np.nan_to_num(image.at(positions)) for role, image in images.items()}
    for first, second in combinations(values, 2):
        one, other = (values[role] - values[role].mean() for role in (first, second))
        if one @ other > SAME_IMAGE * np.linalg.norm(one) * np.linalg.norm(other):
            yield f"the {TITLES[first]} and {TITLES[second]} images are the same"


def _with_high_b(study: Study, dwi: Volume, adc: Volume, positions: Array) -> Volume:
    """Names and headers can be silent or wrong, so the image's own contrast has the last word."""
    shortfall = missing_b(dwi.at(positions), adc.at(positions))
    if shortfall > LOW_B_SHORTFALL:
        study.warn(
            "low_b_value",
            "The DWI has the contrast of a low b-value, so a high one was computed from it and the ADC. "
            "Give the high b-value image if there is one.",
        )
    if (shown := round(shortfall, -2)) > 0:
        study.origins["dwi"] += f"; by its contrast, raised by b = {shown:.0f} with the ADC"
    return at_high_b(dwi, HIGH_B - shortfall, adc)


def _median(values: Array) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else 0.0


def _span(limits: tuple[int, int]) -> str:
    return f"{limits[0]} to {limits[1]}"
