"""From a lab's examples to a candidate model: the current weights, a new head, and a card."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.core.cards import ModelCard, TrainingData, read_card
from analysis.core.errors import InputError
from analysis.core.figures import Figure, Series
from analysis.core.progress import Progress
from analysis.learn.comparing import compare, labels_by
from analysis.learn.examples import Examples
from analysis.learn.head import Head
from analysis.learn.head_fitting import STEPS, fit_head

NOISES = (0.2, 0.7, 1.4)
FOLDS = 3
STEPS_PER_POINT = 10
LAB_DATA = "The lab's own reviewed findings"

OnStep = Callable[[int, Callable[[], Head]], None]
Fit = Callable[[Examples, float, OnStep], tuple[Head, list[float]]]


@dataclass(frozen=True)
class _Trial:
    noise: float
    accuracies: list[float]
    sharpness: float
    log_loss: float


def retrain(
    analysis: str, examples: Examples, model: Path, out: Path, name: str, progress: Progress
) -> ModelCard:
    examples.check_enough()
    held = examples.held_back()
    training = examples[~held]
    labels = [label for label in examples.teachable_labels() if (training.labels == label).any()]
    outcomes = [outcome for outcome in examples.teachable_outcomes() if (training.outcomes == outcome).any()]
    if len(labels) < 2:
        labels = []
    if not labels and len(outcomes) < 2:
        fix = "Each label or outcome needs examples from more subjects."
        raise InputError("The subjects that are not held back show only one.", fix, code="too_little_data")

    fits = count()

    def fit_with(part: Examples, noise: float, on_step: OnStep) -> tuple[Head, list[float]]:
        done = next(fits)

        def report(step: int, head: Callable[[], Head]) -> None:
            progress("Training", 0.9 * (done + step / STEPS) / (FOLDS * len(NOISES) + 1))
            on_step(step, head)

        return fit_head(part, labels, outcomes, noise, report)

    trials = [trial for noise in NOISES if (trial := _cross_validate(training, labels, noise, fit_with))]
    best = min(trials, key=lambda trial: trial.log_loss, default=None)
    head, losses = fit_with(training, best.noise if best else NOISES[0], lambda step, head: None)
    if best:
        head.weights["sharpness"][:] = best.sharpness

    progress("Comparing with the current model", 0.9)
    base = read_card(model, analysis)
    comparisons = compare(head, Head.load(model), examples, held)
    subjects, held_subjects = len(set(training.subjects)), len(set(examples.subjects[held]))
    learned = [
        f"{kind} {', '.join(names)}"
        for kind, names in (("the labels", labels), ("the outcomes", outcomes))
        if names
    ]
    card = ModelCard(
        analysis=analysis,
        name=name,
        description=f"A head that learned {' and '.join(learned)} from {len(training.labels):,} findings. "
        f"It was compared with {base.name}, and finds and measures as that does.",
        data=[
            *(data for data in base.data if data.name != LAB_DATA),
            TrainingData(name=LAB_DATA, terms="Private to the clinics whose samples they are"),
        ],
        split=f"By subject: {subjects} to train and choose settings, {held_subjects} held back to score.",
        scores=[comparison.candidate for comparison in comparisons],
        comparisons=comparisons,
        labels=base.labels,
        limits=[
            "Reviewers choose the findings that they correct, so these scores are not of random ones.",
            "A finding keeps the analysis's own label where reviewers said too little of that label, or "
            "where it is unlike the findings that were learned from.",
        ],
        figures=_curves(losses, trials),
    )
    shutil.copytree(model, out, copy_function=shutil.copyfile, dirs_exist_ok=True)
    head.save(out)
    card.save(out)
    return card


def _cross_validate(training: Examples, labels: list[str], noise: float, fit: Fit) -> _Trial | None:
    """Leave out each third of the training subjects in turn. None where that leaves nothing to check."""
    taught = np.isin(training.labels, labels)
    subjects = np.unique(training.subjects[taught])
    if len(subjects) < 2:
        return None
    right = np.zeros(STEPS // STEPS_PER_POINT)
    cosines, truth = [], []
    for fold in range(min(FOLDS, len(subjects))):
        aside = np.isin(training.subjects, subjects[fold::FOLDS])
        checked = training[aside & taught]

        def check(step: int, head: Callable[[], Head], checked: Examples = checked) -> None:
            if (step + 1) % STEPS_PER_POINT == 0:
                right[step // STEPS_PER_POINT] += (labels_by(head(), checked) == checked.labels).sum()

        cosines.append(fit(training[~aside], noise, check)[0].cosines(checked.features))
        truth.append(np.searchsorted(labels, checked.labels))
    sharpness, log_loss = _calibrate(np.concatenate(cosines), np.concatenate(truth))
    return _Trial(noise, (right / taught.sum()).tolist(), sharpness, log_loss)


def _calibrate(cosines: NDArray[Any], truth: NDArray[Any]) -> tuple[float, float]:
    """The scale of the cosines under which the true labels are likeliest, and the log loss there."""
    scales = np.geomspace(0.5, 32, 40)
    logits = scales[:, None, None] * cosines
    losses = (np.logaddexp.reduce(logits, axis=2) - logits[:, np.arange(len(truth)), truth]).mean(axis=1)
    return float(scales[losses.argmin()]), float(losses.min())


def _curves(losses: list[float], trials: list[_Trial]) -> list[Figure]:
    steps: list[Any] = list(range(STEPS_PER_POINT, STEPS + 1, STEPS_PER_POINT))
    smoothed = np.reshape(losses, (-1, STEPS_PER_POINT)).mean(axis=1).tolist()
    loss = Figure(
        key="loss",
        title="Training loss",
        x_title="Step",
        y_title="Loss",
        series=[Series(kind="line", x=steps, y=smoothed)],
    )
    accuracy = Figure(
        key="choice",
        title="Choosing how much noise to train with",
        caption="Cross-validated over the training subjects. The held-back ones play no part.",
        x_title="Step",
        y_title="Share of labels right",
        series=[Series(kind="line", name=f"Noise {t.noise}", x=steps, y=list(t.accuracies)) for t in trials],
    )
    return [loss, accuracy] if trials else [loss]
