"""From a field's channels to its cells, as the parameters ask."""

import numpy as np

from analysis.localization.inputs.planes import Array, Planes
from analysis.localization.model import SEGMENTERS, Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.cells import Cells, central_disc, find_cells, only_central
from analysis.localization.segmentation.nuclei import find_nuclei

NUCLEUS_SHARE = 0.67  # of the side of a cut-out that has no nuclear stain
CAMERA_OFFSET = 12  # in counts: where the darkest pixels are above this, a zero was never measured


def segment(planes: Planes, model: Model, parameters: LocalizationParameters) -> Cells:
    planes = {role: _without_blanks(plane) for role, plane in planes.items()}
    role, diameter = "nucleus" if "nucleus" in planes else "protein", parameters.nucleus_diameter
    if parameters.single_cells and role == "protein":
        shape = planes[role].shape
        return find_cells(planes, central_disc(shape, diameter or NUCLEUS_SHARE * min(shape)))
    nuclei = find_nuclei(planes[role], model.network(SEGMENTERS[role]), diameter, stained=role == "nucleus")
    return find_cells(planes, only_central(nuclei) if parameters.single_cells else nuclei)


def _without_blanks(plane: Array) -> Array:
    """The black margins of stitching and alignment would otherwise pass for the background."""
    step = max(1, max(plane.shape) // 128)
    sample = plane[::step, ::step]
    measured = sample[sample != 0]
    if not sample.size / 2 < len(measured) < sample.size:
        return plane
    darkest, dark = np.percentile(measured, [0.5, 20], method="lower")
    return np.where(plane == 0, dark, plane) if darkest > max(CAMERA_OFFSET, dark / 2) else plane
