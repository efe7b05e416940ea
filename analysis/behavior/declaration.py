"""Animal behavior, as the registry lists it."""

from typing import TYPE_CHECKING

from analysis.behavior.labels import LABELS
from analysis.behavior.parameters import BehaviorParameters, TrainingParameters
from analysis.core.contract import Analysis
from analysis.core.name_clues import by_clues

ANALYSIS = Analysis(
    name="behavior",
    title="Animal behavior",
    version="2",
    package="analysis.behavior",
    description="Tracks a group of animals, measures how they move alone and together, and simulates them.",
    accepts="One recording: a video, or tracks from SLEAP, DeepLabCut, idtracker.ai, TRex or robofish.io, "
    "or a table of animal, frame, x, y. Optionally the arena and zones, as tables of x, y.",
    parameters=BehaviorParameters,
    finding="bout",
    findings="bouts",
    labels=LABELS,
    training_parameters=TrainingParameters,
    recognises=by_clues(
        {
            r"\.(slp|h5|hdf5|npz|npy)$": 1.0,
            r"dlc|sleap|trex|idtracker|trajector|fish|gupp|shoal|arena|tank|mouse|mice|flies": 0.9,
            r"\.(mp4|m4v|mov|avi|mkv|webm|wmv)$": 0.5,
            r"\.(csv|tsv|xlsx)$": 0.35,
        }
    ),
)

if TYPE_CHECKING:
    from analysis.behavior import demo, pipeline
    from analysis.behavior.report.facts import Facts
    from analysis.behavior.training import train

    ANALYSIS.is_served_by(facts=Facts, pipeline=pipeline, training=train, demo=demo)
