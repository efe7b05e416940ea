"""`coverslip train behavior`: cluster the bouts of many recordings, and fit one movement model to them."""

import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from analysis.behavior.features.bouts import SHAPE_FEATURES, bouts_of
from analysis.behavior.features.repertoire import Repertoire
from analysis.behavior.model import save_repertoire
from analysis.behavior.parameters import BehaviorParameters, RecordingParameters, TrainingParameters
from analysis.behavior.simulation.episodes import MAX_STEPS, Episode
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.training.manifest import read_manifest
from analysis.core.arrays import Floats
from analysis.core.cards import ModelCard, Score, TrainingData
from analysis.core.contract import Context
from analysis.core.errors import InputError
from analysis.core.extras import can_train, missing_train_extra
from analysis.core.figures import Figure
from analysis.core.inputs import InputFile
from analysis.stats.intervals import bootstrap

_READING_FRACTION = 0.1
_BOUTS_A_CLUSTER = 5
_DEFAULTS = BehaviorParameters()


class TrainingEntry(Protocol):
    """One recording, from a manifest or from the site."""

    @property
    def name(self) -> str: ...

    @property
    def held_out(self) -> bool: ...

    def read(self, defaults: RecordingParameters) -> list[Recording]: ...

    def named_in_refusals(self) -> AbstractContextManager[None]: ...


def train(manifest: InputFile, parameters: TrainingParameters, context: Context) -> ModelCard:
    return train_on(read_manifest(manifest), manifest.name, parameters, context)


def train_on(
    entries: Sequence[TrainingEntry], name: str, parameters: TrainingParameters, context: Context
) -> ModelCard:
    """`name` says where the entries come from."""
    if parameters.movement and not can_train():
        raise missing_train_extra()
    features: dict[bool, list[Floats]] = {False: [], True: []}
    episodes: list[Episode] = []
    unseen: list[tuple[Recording, Episode]] = []
    kind = None
    for number, entry in enumerate(entries):
        context.progress(f"Reading {entry.name}", _READING_FRACTION * number / len(entries))
        recordings = entry.read(parameters)
        features[entry.held_out] += [bouts_of(recording, _DEFAULTS).features for recording in recordings]
        if parameters.movement:
            kind = kind or RecordingKind.of(recordings[0])
            if unlike := kind.unlike(RecordingKind.of(recordings[0])):
                with entry.named_in_refusals():
                    raise InputError(
                        f"It is unlike the first recording: {unlike}.", "Train a model for each kind."
                    )
            steps = 2 * MAX_STEPS // (len(entries) * len(recordings))
            if entry.held_out:
                unseen += [(own, Episode.of(own, True, steps)) for own in recordings]
            else:
                episodes += [Episode.of(own, False, steps) for own in recordings]
    bouts = np.concatenate(features[False])
    if len(bouts) < (needed := _BOUTS_A_CLUSTER * parameters.clusters):
        raise InputError(
            f"It gives {len(bouts)} bouts, and the clusters need {needed}.",
            "Add recordings.",
            file=name,
        )
    repertoire = Repertoire.fit(bouts, parameters.clusters)
    staged = context.scratch / "model"  # until all has worked, nothing goes into `context.out`
    staged.mkdir()
    save_repertoire(staged, repertoire)
    scores, figures = _cluster_scores(repertoire, features[True]), list[Figure]()
    if kind:
        from analysis.behavior.training.card import fit_for_card

        scored, figures = fit_for_card(kind, episodes, unseen, parameters, staged, context.progress)
        scores += scored
    shutil.copytree(staged, context.out, dirs_exist_ok=True)
    fitted, held_out = len(features[False]), len(features[True])
    return ModelCard(
        analysis="behavior",
        name=f"Behavior, trained on {name}",
        description=f"{len(repertoire.centres)} clusters of {len(bouts):,} "
        f"bouts{', and a movement model' * bool(kind)}.",
        data=[TrainingData(name=f"{fitted} recordings of {name}", terms="Those of your data")],
        split=f"{held_out} recordings were held out whole."
        + " Of the others, every fifth block of time was held back." * bool(kind),
        scores=scores,
        limits=["The movement model suits recordings with the same body points, unit and rate."] * bool(kind),
        figures=figures,
    )


def _cluster_scores(repertoire: Repertoire, recordings: Sequence[Floats]) -> list[Score]:
    sums = []
    for features in filter(len, recordings):
        places = repertoire.scaled(features)[:, :SHAPE_FEATURES]
        centres = np.array(repertoire.centres)[repertoire.clusters(features) - 1]
        sums.append((((places - centres) ** 2).sum(), (places**2).sum()))

    def explained(drawn: Sequence[tuple[float, float]]) -> float:
        return float(1 - np.divide(*np.sum(drawn, axis=0)))

    if not sums:
        return []
    return [
        Score(
            name="Share of the bouts' variance that the clusters explain",
            value=explained(sums),
            interval=bootstrap(sums, explained) if len(sums) > 2 else None,
            chance=0,
            measured_on=f"{len(sums)} held-out recordings",
        )
    ]
