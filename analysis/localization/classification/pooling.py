"""Letting each cell's probabilities lean on those of the cells in its field that look like it.

A field's cells mostly share their pattern, and what the networks get wrong differs from cell to cell.
"""

import numpy as np

from analysis.core.arrays import Array

MOST_VOICES = 12  # however many the others are, they weigh no more than so many, and a rare cell stands
MOST_COMPARED = 256


def pooled(probabilities: Array, width: float) -> Array:
    """(cells, classes). Another cell weighs 1/e where their Bhattacharyya coefficient is 1 - `width`."""
    roots = np.sqrt(probabilities / (probabilities.sum(axis=1, keepdims=True) + 1e-12))
    others = np.arange(0, len(roots), -(-len(roots) // MOST_COMPARED))
    weights = np.exp((roots @ roots[others].T - 1) / width) * min(1, MOST_VOICES / len(others))
    weights[others, np.arange(len(others))] = 0
    return np.asarray((probabilities + weights @ probabilities[others]) / (1 + weights.sum(1, keepdims=True)))
