"""Multi-label stratified folds of whole groups (Sechidis, Tsoumakas and Vlahavas, 2011)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def stratified_folds(
    targets: NDArray[Any], groups: Sequence[str], folds: int, seed: int = 0
) -> NDArray[np.intp]:
    """Each row's fold, from 0, given its labels as flags (rows, labels) and its group.

    The rarest label is dealt out first, each group to the fold that has least of it. scikit-learn's
    `StratifiedGroupKFold` takes one label a row.
    """
    names, member = np.unique(np.array(groups), return_inverse=True)
    counts = np.zeros((len(names), targets.shape[1] + 1))
    np.add.at(counts, member, np.column_stack([targets, np.ones(len(targets))]))
    held, fold_of = np.zeros((folds, counts.shape[1])), np.full(len(names), -1)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    for label in np.argsort(np.count_nonzero(counts, axis=0), kind="stable"):
        waiting = shuffled[(fold_of[shuffled] < 0) & (counts[shuffled, label] > 0)]
        for group in waiting[np.argsort(-counts[waiting, label], kind="stable")]:
            fold_of[group] = np.lexsort((held @ (counts[group] > 0), held[:, label]))[0]
            held[fold_of[group]] += counts[group]
    return np.asarray(fold_of[member])
