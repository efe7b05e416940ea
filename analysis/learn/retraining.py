"""From a lab's examples to a candidate model: the current weights, a new head, and a card."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.core.cards import ModelCard, TrainingData, read_card
from analysis.core.contract import Progress
from analysis.core.errors import InputError
from analysis.core.figures import Figure, Series
from analysis.learn.comparing import compare, labels_by
from analysis.learn.examples import Examples
from analysis.learn.head import Head
from analysis.learn.head_fitting import STEPS, fit_head

DROPOUTS = (0.1, 0.3, 0.5)
STEPS_PER_POINT = 20
LAB_DATA = "The lab's own reviewed findings"


@dataclass
class _Trial:
    """A fit without some of the training subjects, which then choose the settings."""

    dropout: float
    accuracies: list[float] = field(default_factory=list)
    sharpness: float = 0.0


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

    def report(stage: str, fit: int, step: int) -> None:
        progress(stage, 0.9 * (fit + step / STEPS) / (len(DROPOUTS) + 1))

    trials = [
        _try(training, labels, outcomes, dropout, partial(report, "Choosing settings", fit))
        for fit, dropout in enumerate(DROPOUTS if labels else ())
    ]
    trials = [trial for trial in trials if trial.accuracies]
    best = max(trials, key=lambda trial: trial.accuracies[-1], default=_Trial(DROPOUTS[1]))
    head, losses = fit_head(
        training, labels, outcomes, best.dropout, lambda step, _: report("Training", len(DROPOUTS), step)
    )
    if best.sharpness:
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
        limits=[
            "Reviewers choose the findings that they correct, so these scores are not of random ones.",
            "A finding keeps the analysis's own label where the head was not taught that label.",
        ],
        figures=_curves(losses, trials),
    )
    shutil.copytree(model, out, copy_function=shutil.copyfile, dirs_exist_ok=True)
    head.save(out)
    card.save(out)
    return card


def _try(
    training: Examples, labels: list[str], outcomes: list[str], dropout: float, report: Callable[[int], None]
) -> _Trial:
    trial = _Trial(dropout)
    everyone = replace(training, is_unseen=np.ones(len(training.labels), bool))
    aside = everyone.held_back(share=0.25, at_least=1)
    taught = np.isin(training.labels, labels)
    if not (aside & taught).any() or not (~aside & taught).any():
        return trial
    checked = training[aside & taught]

    def on_step(step: int, head: Callable[[], Head]) -> None:
        report(step)
        if (step + 1) % STEPS_PER_POINT == 0:
            trial.accuracies.append(float((labels_by(head(), checked) == checked.labels).mean()))

    head, _ = fit_head(training[~aside], labels, outcomes, dropout, on_step)
    trial.sharpness = _calibrated_sharpness(
        head.cosines(checked.features), np.searchsorted(labels, checked.labels)
    )
    return trial


def _calibrated_sharpness(cosines: NDArray[Any], truth: NDArray[Any]) -> float:
    """The scale of the cosines under which the true labels are likeliest."""
    scales = np.geomspace(0.5, 32, 40)
    logits = scales[:, None, None] * cosines
    likelihoods = logits[:, np.arange(len(truth)), truth] - np.logaddexp.reduce(logits, axis=2)
    return float(scales[likelihoods.sum(axis=1).argmax()])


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
        title="Choosing the dropout",
        caption="On a quarter of the training subjects, set aside. The held-back subjects play no part.",
        x_title="Step",
        y_title="Share of labels right",
        series=[
            Series(kind="line", name=f"Dropout {t.dropout}", x=steps, y=list(t.accuracies)) for t in trials
        ],
    )
    return [loss, accuracy] if trials else [loss]
