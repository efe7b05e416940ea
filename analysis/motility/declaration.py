"""Sperm motility, as the registry lists it."""

from typing import TYPE_CHECKING

from analysis.core.contract import Analysis
from analysis.core.name_clues import by_clues
from analysis.motility.inputs.file_names import numbered_frames
from analysis.motility.labels import LABELS
from analysis.motility.parameters import MotilityParameters, TrainingParameters

ANALYSIS = Analysis(
    name="motility",
    title="Sperm motility",
    version="3",
    package="analysis.motility",
    description="Tracks every sperm in a video, and reports WHO grades, kinematics and swimming patterns.",
    accepts="Videos (MP4, AVI, MOV, MKV), TIFF stacks or numbered images, one for each field of a sample; "
    "or a table of track, frame, x, y.",
    parameters=MotilityParameters,
    finding="track",
    findings="tracks",
    labels=LABELS,
    training_parameters=TrainingParameters,
    learns_from_archive=(
        "Fits the swimming patterns to your reviewed samples. Videos with added or excluded cells also train "
        "the detector. Grades then follow WHO's speeds again, until you learn from corrections."
    ),
    learns_from_approved=True,
    group_files=numbered_frames,
    recognises=by_clues(
        {
            r"sperm|semen|motil|casa\b": 1.0,
            r"\.(mp4|m4v|mov|avi|mkv|webm|wmv|mpe?g)$": 0.5,
            r"\.(csv|tsv|xlsx)(\.gz)?$|\d{3}\.(tiff?|png|jpe?g|bmp)$": 0.35,
        }
    ),
)

if TYPE_CHECKING:
    from analysis.motility import demo, pipeline, preview, revisit
    from analysis.motility.report import corrections
    from analysis.motility.report.facts import Facts
    from analysis.motility.training import on_site, train

    ANALYSIS.is_served_by(
        facts=Facts,
        pipeline=pipeline,
        training=train,
        archive_training=on_site,
        revisit=revisit,
        demo=demo,
        corrections=corrections,
        preview=preview,
    )
