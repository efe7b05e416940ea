"""Protein localization, as the registry lists it."""

from typing import TYPE_CHECKING

from analysis.core.contract import Analysis
from analysis.core.name_clues import by_clues
from analysis.localization.inputs.channel_names import CHANNEL_NUMBER
from analysis.localization.inputs.file_names import files_by_sample, files_of_wells
from analysis.localization.labels import ATLAS, NO_ANSWERS, UNCLEAR
from analysis.localization.parameters import LocalizationParameters, TrainingParameters

_IMAGE = r"\.(tiff?|png|jpe?g)$"
_CLUES = {
    r"\.(nd2|lif|czi|lsm)$": 1.0,
    rf"(dapi|hoechst|gfp|fitc|_green|{CHANNEL_NUMBER.pattern}).*{_IMAGE}": 0.9,
    _IMAGE: 0.45,
}

ANALYSIS = Analysis(
    name="localization",
    title="Protein localization",
    version="3",
    package="analysis.localization",
    description="Outlines the cells of fluorescence fields, measures a protein in "
    "each, and calls its pattern.",
    accepts=(
        "Fields as OME-TIFF, ImageJ stacks, ND2, LIF, CZI or RGB pictures, or as a file for each channel "
        "(a_DAPI.tif and a_GFP.tif), or a plate imager's export. A nucleus and a protein channel are enough."
    ),
    parameters=LocalizationParameters,
    finding="cell",
    findings="cells",
    labels=(*ATLAS.values(), *NO_ANSWERS),
    training_parameters=TrainingParameters,
    learns_from_archive=(
        "Trains the pattern networks on whole samples. Give each sample's patterns as its outcome, with | "
        "between them: Atlas classes, such as Nucleoplasm|Cytosol, or names of your own. Added and excluded "
        "cells train the network that finds nuclei."
    ),
    undecided=UNCLEAR.value,
    recognises=by_clues(_CLUES),
    group_files=files_by_sample,
    group_wells=files_of_wells,
    separates_specimens=True,
)

if TYPE_CHECKING:
    from analysis.localization import demo, pipeline, preview, revisit
    from analysis.localization.report import corrections
    from analysis.localization.report.facts import Facts
    from analysis.localization.training import on_site, train

    ANALYSIS.is_served_by(
        facts=Facts,
        pipeline=pipeline,
        training=train,
        archive_training=on_site,
        demo=demo,
        revisit=revisit,
        corrections=corrections,
        preview=preview,
    )
