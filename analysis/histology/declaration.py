"""Histology, as the registry lists it."""

from typing import TYPE_CHECKING

from analysis.core.contract import Analysis
from analysis.core.name_clues import by_clues
from analysis.histology.inputs.file_names import group_files
from analysis.histology.labels import LABELS, UNTYPED
from analysis.histology.parameters import HistologyParameters, TrainingParameters

ANALYSIS = Analysis(
    name="histology",
    title="H&E histology",
    version="2",
    package="analysis.histology",
    description="Finds, types, measures and clusters every nucleus of an H&E slide.",
    accepts=(
        "Slides (SVS, NDPI, SCN, MIRAX, CZI, DICOM, TIFF, OME-TIFF) or images (PNG, JPEG, WebP). "
        "Optionally points, masks or regions, each named after its image, and an earlier clusters.json."
    ),
    parameters=HistologyParameters,
    finding="nucleus",
    findings="nuclei",
    labels=LABELS,
    training_parameters=TrainingParameters,
    learns_from_archive=(
        "Trains the network that finds and types nuclei, on the tissue about your corrections. Added nuclei "
        "teach it what it missed, and excluded ones what is no nucleus."
    ),
    undecided=UNTYPED,
    group_files=group_files,
    warm_up_with={"features": "texture"},
    recognises=by_clues(
        {
            r"\.(svs|ndpi|scn|mrxs|geojson)$": 1.0,
            r"h&e|histo|tissue|slide": 0.8,
            r"\.(tiff?|png|jpe?g|webp)$": 0.45,
        }
    ),
)

if TYPE_CHECKING:
    from analysis.histology import demo, parts, pipeline, preview, revisit
    from analysis.histology.report import corrections
    from analysis.histology.report.facts import Facts
    from analysis.histology.training import on_site, train

    ANALYSIS.is_served_by(
        facts=Facts,
        pipeline=pipeline,
        training=train,
        archive_training=on_site,
        demo=demo,
        preview=preview,
        revisit=revisit,
        parts=parts,
        corrections=corrections,
    )
