"""Protein localization, as the registry lists it."""

from collections.abc import Sequence

from analysis.core.contract import Analysis
from analysis.localization.labels import ATLAS, NO_ANSWERS
from analysis.localization.parameters import LocalizationParameters, TrainingParameters
from analysis.localization.words import CHANNEL_NUMBER, CHANNEL_WORD

_IMAGES = (".tif", ".tiff", ".png", ".jpg", ".jpeg")


def _recognises(names: Sequence[str]) -> float:
    if any(name.lower().endswith((".nd2", ".lif", ".czi", ".lsm")) for name in names):
        return 0.9
    images = [name for name in names if name.lower().endswith(_IMAGES)]
    named = sum(bool(CHANNEL_WORD.search(name) or CHANNEL_NUMBER.search(name)) for name in images)
    return 0.9 if named > max(1, len(images) / 2) else 0.3 if images else 0.0


ANALYSIS = Analysis(
    name="localization",
    title="Protein localization",
    version="1",
    package="analysis.localization",
    description="Outlines the cells of fluorescence fields, measures a protein in each, and calls its pattern.",
    accepts=(
        "Fields as OME-TIFF, ImageJ stacks, ND2, LIF, CZI or RGB pictures, or as a file for each channel "
        "(a_DAPI.tif and a_GFP.tif). A nucleus and a protein channel are enough."
    ),
    parameters=LocalizationParameters,
    finding="cell",
    findings="cells",
    labels=(*ATLAS.values(), *NO_ANSWERS),
    training_parameters=TrainingParameters,
    learns_from_archive=(
        "Trains the pattern networks on whole samples. Give each sample's patterns as its outcome, with | "
        "between them: Atlas classes, such as Nucleoplasm|Cytosol, or names of your own."
    ),
    recognises=_recognises,
)
