"""Training on the site: tracks, less the excluded and with the added, become labelled heads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from analysis.core.cards import ModelCard
from analysis.core.contract import ArchivedSample, Context
from analysis.core.corrected import IS_ADDED
from analysis.core.progress import between, no_progress
from analysis.learn.archive import CHANGES_DETECTION, split_subjects
from analysis.motility.detection.detector import Detector
from analysis.motility.inputs.sources import Sources, find_sources
from analysis.motility.model import load_detector
from analysis.motility.parameters import MotilityParameters, TrainingParameters
from analysis.motility.revisit import tracks_at
from analysis.motility.tracking.recordings import track_recordings
from analysis.motility.tracking.tracks import Recording
from analysis.motility.training.evaluate import Rows, as_rows
from analysis.motility.training.manifest import Entry
from analysis.motility.training.train import train_on

MAX_SAMPLES = 100  # the newest
TRACKING_SHARE = 0.15


def train_on_archive(
    samples: Sequence[ArchivedSample[MotilityParameters]], parameters: TrainingParameters, context: Context
) -> tuple[ModelCard, Sequence[str]]:
    """The experts learn from calibrated samples, and the detector from videos whose cells were changed."""
    samples = samples[:MAX_SAMPLES]
    fitted, _ = split_subjects(samples, "reviewed samples")
    detector, entries = load_detector(context.model), list[Entry]()
    for done, sample in enumerate(samples):
        context.progress("Following the corrected cells", TRACKING_SHARE * done / len(samples))
        if sample.subject in fitted:
            entries += _entries(sample, detector, context)
    rest = replace(context, progress=between(context.progress, TRACKING_SHARE, 1))
    card = train_on(entries, "the lab's reviewed samples", parameters, rest)
    card.split = f"By subject: {len(fitted)} to train on, and the others held back to score."
    card.limits = [*card.limits, "Cells that nobody corrected were model-labelled."]
    return card, fitted


def _entries(
    sample: ArchivedSample[MotilityParameters], detector: Detector, context: Context
) -> Iterator[Entry]:
    sources, changes = find_sources(sample.inputs), sample.findings.filter(CHANGES_DETECTION)
    # A counting area would leave the heads outside it to be taught as background.
    whole = sample.parameters.model_copy(update={"region": None})
    for own in [*(Sources([video], [], [], []) for video in sources.videos), replace(sources, videos=[])]:
        heads, places = None, changes.filter(pl.col("source").is_in([video.name for video in own.videos]))
        if places.height:
            [recording] = track_recordings(own, whole, detector, context, no_progress)
            heads = _heads(recording, places.with_columns(is_added=IS_ADDED), whole, detector)
        if (own.videos or own.tables) and (heads is not None or whole.calibrated):
            yield Entry("a sample", own, whole, heads, None, held_out=False)


def _heads(
    recording: Recording, places: pl.DataFrame, parameters: MotilityParameters, detector: Detector
) -> Rows | None:
    """A frame's heads must all be known, so with added cells only the frames that show them serve."""
    if not recording.is_filmed_field:
        return None
    found = zip(tracks_at(recording, places, parameters, detector), places["is_added"], strict=True)
    changed = [(track, is_added) for track, is_added in found if track]
    added, excluded = [own for own, is_added in changed if is_added], {id(own) for own, _ in changed}
    heads = as_rows([*(track for track in recording.tracks if id(track) not in excluded), *added])
    if added:
        heads = heads[np.isin(heads[:, 0], np.concatenate([track.frames for track in added]))]
    return heads if len(heads) else None
