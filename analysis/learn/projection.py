"""Principal components, for maps of findings and for short embeddings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def principal_axes(rows: NDArray[Any], count: int = 2) -> NDArray[Any]:
    """The directions (d, count) in which rows (n, d) vary most, strongest first.

    scikit-learn's `PCA` gives the same, but importing it takes longer than a small analysis.
    """
    centred = rows - rows.mean(axis=0)
    return np.asarray(np.linalg.eigh(centred.T @ centred)[1][:, : -count - 1 : -1])


def principal_components(rows: NDArray[Any], count: int = 2) -> NDArray[Any]:
    """Rows (n, d), centred and laid on their own principal axes: (n, count)."""
    return np.asarray((rows - rows.mean(axis=0)) @ principal_axes(rows, count))
