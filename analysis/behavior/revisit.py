"""The bouts at given places and times, from a second look at the recording."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from analysis.behavior.features.bouts import bouts_of
from analysis.behavior.features.ethogram import ethogram_of
from analysis.behavior.inputs.sources import find_sources
from analysis.behavior.model import load_repertoire
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.report.pictures import thumbnails
from analysis.behavior.tracking.trial import Trial, read_trial
from analysis.core.contract import Context, Sighting
from analysis.core.inputs import InputFile

REACH_BODIES = 1.5  # from an animal's centre, since a reviewer may click on its head or its trail


def revisit(
    inputs: Sequence[InputFile], parameters: BehaviorParameters, context: Context, places: pl.DataFrame
) -> dict[int, Sighting]:
    """Bouts leave no time between them, so an added one is described by the bout that it falls in."""
    trial = read_trial(find_sources(inputs), parameters, context.progress)
    repertoire = load_repertoire(context.model)
    bouts = [bouts_of(recording, parameters) for recording in trial.recordings]
    findings = ethogram_of(trial, bouts, repertoire, None, context.relabel).findings.with_row_index()
    features, sightings = repertoire.scaled(np.concatenate([own.features for own in bouts])), {}
    for index, (x, y, frame) in enumerate(places.select("x", "y", pl.col("frame").fill_null(-1)).iter_rows()):
        animal = pl.col("animal") == _animal_at(trial, x, y, frame)
        bout = findings.filter(animal, pl.col("frame") <= frame, pl.col("end_frame") >= frame).tail(1)
        for row, label, confidence in bout.select("index", "label", "confidence").iter_rows():
            sightings[index] = Sighting(thumbnails(trial, bout)[0], features[row], label, confidence)
    return sightings


def _animal_at(trial: Trial, x: float, y: float, frame: int) -> str:
    """Empty where none is near."""
    tracks = trial.tracks
    if not 0 <= frame - tracks.first_frame < len(tracks.centres):
        return ""
    apart = np.linalg.norm(tracks.centres[frame - tracks.first_frame] - (x, y), axis=1)
    nearest = int(np.nan_to_num(apart, nan=np.inf).argmin())
    return tracks.names[nearest] if apart[nearest] <= REACH_BODIES * trial.size else ""
