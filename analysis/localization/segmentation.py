"""From a field's channels to its cells, as the parameters ask."""

from analysis.localization.cells import Cells, central_disc, find_cells, only_central
from analysis.localization.fields import Planes
from analysis.localization.model import SEGMENTERS, Model
from analysis.localization.nuclei import find_nuclei
from analysis.localization.parameters import LocalizationParameters

NUCLEUS_SHARE = 0.67  # of the side of a cut-out that has no nuclear stain


def segment(planes: Planes, model: Model, parameters: LocalizationParameters) -> Cells:
    role, diameter = "nucleus" if "nucleus" in planes else "protein", parameters.nucleus_diameter
    if parameters.single_cells and role == "protein":
        shape = planes[role].shape
        return find_cells(planes, central_disc(shape, diameter or NUCLEUS_SHARE * min(shape)))
    nuclei = find_nuclei(planes[role], model.network(SEGMENTERS[role]), diameter, stained=role == "nucleus")
    return find_cells(planes, only_central(nuclei) if parameters.single_cells else nuclei)
