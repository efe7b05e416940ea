"""Telling from file names alone which analysis they are for."""

import re
from collections.abc import Callable, Sequence


def by_clues(clues: dict[str, float]) -> Callable[[Sequence[str]], float]:
    """Each pattern is worth its number if some name holds it, in any letter case. The best one counts."""

    def fit(names: Sequence[str]) -> float:
        found = (
            worth for clue, worth in clues.items() if any(re.search(clue, n, re.IGNORECASE) for n in names)
        )
        return max(found, default=0.0)

    return fit
