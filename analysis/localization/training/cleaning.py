"""Finding the cells that do not show what their image is labelled with."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from analysis.core.arrays import Array
from analysis.learn.folds import stratified_folds
from analysis.localization.classification.rules import RULES, rule_values
from analysis.localization.features.patterns import by_name
from analysis.localization.training.dataset import Dataset

FOLDS = 5
ROUNDS = 2
MAX_FITTED_ROWS = 20_000
REGULARISATION = 0.01
DOUBT_BELOW = 0.4  # of a confidence for which the class and all others weigh the same
MIN_CELLS_TO_SPARE_ONE = 3


def doubted_labels(
    dataset: Dataset, rows: Array, targets: Array, classes: Sequence[str], views: Array, method: str
) -> tuple[Array, dict[int, str]]:
    """Which of these rows' labels do not fit, and why for each row of which none does.

    `targets` and `views`, the numbers that confidence is fitted on, have a row for every cell.
    """
    has, owners = targets[rows] > 0, dataset.owners[rows]
    if method == "none":
        return np.zeros_like(has), {}
    scores = np.full(has.shape, np.nan)
    if method == "heuristics":
        named = by_name(dataset.features[rows])
        scores = np.column_stack([rule_values(named, name) for name in classes])
    by_rule = ~np.isnan(scores)
    limits = np.where(
        by_rule, [RULES[name].threshold if name in RULES else 0 for name in classes], DOUBT_BELOW
    )
    groups, certain = [dataset.images[owner].group for owner in owners], dataset.is_certain[rows]
    folds, scaled = stratified_folds(has, groups, FOLDS), _standardised(views[rows])
    for index in np.flatnonzero((has & ~by_rule & ~certain[:, None]).any(axis=0)):
        confidence = _confidence(scaled, has[:, index], certain, folds)
        scores[:, index] = np.where(by_rule[:, index], scores[:, index], confidence)
    doubted = has & (scores < limits) & ~certain[:, None]
    _spare_the_best(doubted, scores, owners)
    reasons = {}
    for row in np.flatnonzero(doubted.any(axis=1) & (doubted == has).all(axis=1)):
        reasons[int(rows[row])] = "; ".join(
            f"{classes[index].replace('_', ' ').capitalize()}: "
            f"{RULES[classes[index]].title if by_rule[row, index] else 'cross-validated confidence'} is "
            f"{scores[row, index]:.2f}, under {limits[row, index]:g}"
            for index in np.flatnonzero(has[row]).tolist()
        )
    return doubted, reasons


def _standardised(views: Array) -> Array:
    spread = views.std(axis=0)
    return np.asarray(
        np.clip((views - views.mean(axis=0)) / np.maximum(spread, 0.1 * spread.mean() + 1e-6), -4, 4)
    )


def _confidence(views: Array, has: Array, certain: Array, folds: Array) -> Array:
    """Judged by models that saw other groups only; NaN where those groups cannot teach the class.

    Each round leaves out what the one before doubted, and the other images' cells that look like the class.
    """
    rng = np.random.default_rng(0)
    confidence, trusted = np.full(len(has), np.nan), np.ones(len(has), bool)
    for _ in range(ROUNDS):
        for fold in np.unique(folds):
            sides = [np.flatnonzero(trusted & (folds != fold) & (has == side)) for side in (False, True)]
            if min(map(len, sides)) < 3:
                continue
            fitted = np.concatenate([rng.permutation(side)[: MAX_FITTED_ROWS // 2] for side in sides])
            classifier = LogisticRegression(C=REGULARISATION, class_weight="balanced", max_iter=60, tol=1e-3)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                classifier.fit(views[fitted], has[fitted])
            confidence[folds == fold] = classifier.predict_proba(views[folds == fold])[:, 1]
        trusted = certain | ~np.where(has, confidence < 0.5, confidence > 0.5)
    return confidence


def _spare_the_best(doubted: Array, scores: Array, owners: Array) -> None:
    """A field's label says that at least one of its cells shows the pattern."""
    for cells in np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1):
        for index in (
            np.flatnonzero(doubted[cells].all(axis=0)) if len(cells) >= MIN_CELLS_TO_SPARE_ONE else []
        ):
            doubted[cells[scores[cells, index].argmax()], index] = False
