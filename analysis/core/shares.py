"""Shares of a whole, of which a summary may leave out those that are zero."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SHARE_SUFFIX = "_share"
_ROUNDING = 1e-6


def fill_absent_shares(
    keys: Sequence[str], values: NDArray[np.float64], is_absent: NDArray[np.bool_]
) -> None:
    """Set to 0 the shares that a sample lacks, where those that it has make up 100%.

    `values` is (samples, keys), NaN where there is no number, and is changed in place. `is_absent` marks
    the keys that a sample's summary does not have. So a withheld share stays unknown, and so do all the
    shares of a sample to which they do not apply.
    """
    import numpy as np

    is_share = np.array([key.endswith(SHARE_SUFFIX) for key in keys], bool)
    is_whole = np.abs(np.nansum(values[:, is_share], axis=1) - 100) < _ROUNDING
    values[is_absent & is_share & is_whole[:, None]] = 0
