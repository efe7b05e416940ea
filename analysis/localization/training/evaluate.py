"""Scoring held-back images, whose probabilities are the means of their cells'."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import mannwhitneyu

from analysis.core.arrays import Array
from analysis.core.cards import Comparison, Score
from analysis.localization.classification.ensemble import predict
from analysis.localization.model import Check, Model
from analysis.localization.training.dataset import Dataset
from analysis.stats.intervals import bootstrap
from analysis.vision.instance_scores import matched_overlaps

# A class is checked when it has this many held-back groups, this average precision, and beats chance.
MIN_GROUPS, MIN_PRECISION, MAX_P_VALUE = 3, 0.4, 0.05
MACRO_AP = "Macro average precision"


def cell_probabilities(model: Model, dataset: Dataset, images: Array, classes: Sequence[str]) -> Array:
    """(all cells, classes), before calibration: 0 for a class that the model lacks, NaN in other images."""
    found = np.full((len(dataset.owners), len(classes)), np.nan)
    picks = np.equal.outer(model.settings.classes, classes)
    starts = np.searchsorted(dataset.owners, np.arange(len(dataset.images) + 1))
    for image in images:
        cells = slice(starts[image], starts[image + 1])
        picture = dataset.pictures[image] if len(dataset.pictures) else None
        found[cells] = (
            predict(model, dataset.crops[cells], dataset.features[cells], picture=picture)[0] @ picks
        )
    return found


def image_means(dataset: Dataset, images: Array, of_cells: Array) -> Array:
    starts = np.searchsorted(dataset.owners, np.arange(len(dataset.images)))
    return np.asarray((np.add.reduceat(of_cells, starts) / np.bincount(dataset.owners)[:, None])[images])


def average_precision(scores: Array, truth: Array) -> float:
    """As scikit-learn's, which is too slow to bootstrap. Equal scores share one threshold."""
    ranked, hits = np.sort(-scores), np.sort(-scores[truth > 0])
    return float(np.mean(np.searchsorted(hits, hits, "right") / np.searchsorted(ranked, hits, "right")))


def macro_precision(probabilities: Array, targets: Array) -> float:
    """Over the classes that some of these images show."""
    shown = np.flatnonzero(targets.any(axis=0))
    return float(np.mean([average_precision(probabilities[:, index], targets[:, index]) for index in shown]))


def over_groups(groups: Sequence[str], statistic: Callable[[Array], float]) -> tuple[float, float]:
    """The 95% interval of a function of rows."""
    member = np.unique(np.array(groups), return_inverse=True)[1]
    rows = np.split(np.argsort(member, kind="stable"), np.cumsum(np.bincount(member))[:-1])
    return bootstrap(rows, lambda drawn: statistic(np.concatenate(drawn)), rounds=400)


def precision_score(probabilities: Array, targets: Array, groups: Sequence[str], measured_on: str) -> Score:
    return Score(
        name=MACRO_AP,
        value=macro_precision(probabilities, targets),
        interval=over_groups(groups, lambda rows: macro_precision(probabilities[rows], targets[rows])),
        chance=macro_precision(np.zeros_like(probabilities), targets),
        measured_on=measured_on,
    )


def compare(
    candidate: Array, current: Array, targets: Array, groups: Sequence[str], measured_on: str
) -> Comparison:
    def gain(rows: Array) -> float:
        return macro_precision(candidate[rows], targets[rows]) - macro_precision(current[rows], targets[rows])

    new, old = (precision_score(one, targets, groups, measured_on) for one in (candidate, current))
    return Comparison(candidate=new, current=old, gain=over_groups(groups, gain))


def check_class(scores: Array, truth: Array, groups: Sequence[str], measured_on: str = "images") -> Check:
    has, member = truth > 0, np.unique(np.array(groups), return_inverse=True)[1]
    # A group's images are not independent, so each group gets one voice on either side.
    sides = []
    for side in (has, ~has):
        counts = np.bincount(member[side])
        sides.append(np.bincount(member[side], scores[side])[counts > 0] / counts[counts > 0])
    check = Check(images=int(has.sum()), groups=len(sides[0]), measured_on=measured_on)
    if min(map(len, sides)) >= MIN_GROUPS:
        check.precision, check.chance = (
            round(average_precision(scores, truth), 3),
            round(float(has.mean()), 3),
        )
        beats_chance = mannwhitneyu(*sides, alternative="greater").pvalue <= MAX_P_VALUE + 1e-9
        check.passed = bool(beats_chance and check.precision >= MIN_PRECISION)
    return check


def check_sentences(titles: Sequence[str], checks: Sequence[Check]) -> list[str]:
    """A line for each class, for the card."""
    lines = []
    for title, check in zip(titles, checks, strict=True):
        line = f"{title}: {check.verdict.lower()}; real held-back {check.measured_on}: {check.images:,}"
        if check.precision is not None:
            line += f", with average precision {check.precision:.2f} where chance is {check.chance:.2f}"
        lines.append(line + ("." if check.passed else ". It is only suggested."))
    return lines


def match_counts(true: Array, found: Array) -> tuple[int, int]:
    """Of two masks: the objects that overlap one of the other mask by over a half, and all objects."""
    return 2 * len(matched_overlaps(true, found)), sum(
        len(np.unique(mask[mask > 0])) for mask in (true, found)
    )


def pooled_f1(counts: Array) -> float:
    """Of rows of `match_counts`."""
    matched, total = counts.sum(axis=0)
    return float(matched / total) if total else 1.0


def nucleus_f1(counts: Array, groups: Sequence[str], measured_on: str) -> Score:
    interval = over_groups(groups, lambda rows: pooled_f1(counts[rows]))
    return Score(name="Nucleus F1", value=pooled_f1(counts), interval=interval, measured_on=measured_on)
