"""Training on the site: the clusters of bouts and the movement model, on the lab's reviewed recordings."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from analysis.behavior.features.bouts import SHAPE_FEATURES, bouts_of
from analysis.behavior.features.repertoire import Repertoire
from analysis.behavior.inputs.sources import find_sources
from analysis.behavior.model import load_repertoire
from analysis.behavior.parameters import BehaviorParameters, RecordingParameters, TrainingParameters
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.tracking.trial import read_trial
from analysis.behavior.training.train import train_on
from analysis.core.arrays import Floats
from analysis.core.cards import Comparison, ModelCard
from analysis.core.contract import ArchivedSample, Context
from analysis.core.progress import between, no_progress
from analysis.learn.archive import split_subjects
from analysis.learn.comparing import paired

MAX_SAMPLES = 60  # the newest; their tracks are in memory together
READING_SHARE = 0.2


@dataclass(frozen=True)
class _Entry:
    sample: ArchivedSample[BehaviorParameters]
    recordings: list[Recording]
    held_out: bool = False
    name: str = "a sample"

    def read(self, defaults: RecordingParameters) -> list[Recording]:
        return self.recordings

    def named_in_refusals(self) -> AbstractContextManager[None]:
        return nullcontext()


def train_on_archive(
    samples: Sequence[ArchivedSample[BehaviorParameters]], parameters: TrainingParameters, context: Context
) -> tuple[ModelCard, Sequence[str]]:
    """Each sample is read as its report was, with its arenas and its mended identities."""
    samples, read = samples[:MAX_SAMPLES], []
    split_subjects(samples, "reviewed recordings")  # refuses before the slow part
    for done, sample in enumerate(samples):
        context.progress("Reading the recordings", READING_SHARE * done / len(samples))
        read.append(
            _Entry(sample, read_trial(find_sources(sample.inputs), sample.parameters, no_progress).recordings)
        )
    entries = _of_commonest_kind(read) if parameters.movement else read
    fitted, held = split_subjects([entry.sample for entry in entries], "recordings of one kind")
    entries = [replace(entry, held_out=entry.sample.subject in held) for entry in entries]
    rest = replace(context, progress=between(context.progress, READING_SHARE, 1))
    card = train_on(entries, "the lab's reviewed samples", parameters, rest)
    card.split = f"By subject: {len(fitted)} to train on, {len(held)} held back to score."
    card.comparisons = _compare(entries, [load_repertoire(folder) for folder in (context.out, context.model)])
    if left_out := len(read) - len(entries):
        card.limits.append(f"Samples left out for other body points, units or rates: {left_out}.")
    return card, fitted


def _of_commonest_kind(entries: Sequence[_Entry]) -> list[_Entry]:
    kinds = [RecordingKind.of(entry.recordings[0]) for entry in entries]
    groups = (
        [entry for entry, own in zip(entries, kinds, strict=True) if not kind.unlike(own)] for kind in kinds
    )
    return max(groups, key=len)


def _compare(entries: Sequence[_Entry], repertoires: Sequence[Repertoire]) -> list[Comparison]:
    """Both in the held-back bouts' own standard deviations, since each repertoire has a scale of its own."""
    held = [(entry.sample, own) for entry in entries if entry.held_out for own in entry.recordings]
    parts = [bouts_of(recording, sample.parameters).features for sample, recording in held]
    features = np.concatenate(parts)
    if len(features) < 2:
        return []
    shapes = features[:, :SHAPE_FEATURES]
    spread = np.maximum(shapes.std(axis=0), 0.1)
    total = max((((shapes - shapes.mean(axis=0)) / spread) ** 2).sum(axis=1).mean(), 1e-9)

    def explained(repertoire: Repertoire) -> Floats:
        scaled = repertoire.scaled(features)[:, :SHAPE_FEATURES]
        misses = scaled - np.array(repertoire.centres)[repertoire.clusters(features) - 1]
        return np.asarray(
            1 - ((misses * repertoire.scale[:SHAPE_FEATURES] / spread) ** 2).sum(axis=1) / total
        )

    subjects = np.repeat([sample.subject for sample, _ in held], [len(part) for part in parts])
    name = "Share of the bouts' variance that the clusters explain"
    return [paired(name, list(map(explained, repertoires)), subjects, 0, "bouts")]
