"""A random sample of the cells, for people to browse, that holds few thumbnails at a time."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from analysis.core.arrays import Array
from analysis.learn.projection import principal_components
from analysis.localization.features.crops import thumbnail


class ListedCell(NamedTuple):
    priority: float  # the lowest are kept
    key: str
    thumbnail: Array
    embedding: Array


class Listing(NamedTuple):
    findings: pl.DataFrame
    rows: Array
    thumbnails: list[Array]
    embeddings: Array


class Reservoir:
    def __init__(self, size: int) -> None:
        self.size = size
        self.cells: list[ListedCell] = []
        self._highest = 1.0  # no cell of a higher priority can still be kept

    def candidates(self, keys: Iterable[str], crops: Array, embeddings: Array, seed: int) -> list[ListedCell]:
        """Those of a field's cells that may be kept, so only they get a thumbnail. Safe from any thread."""
        names, priorities = list(keys), np.random.default_rng(seed).random(len(crops))
        return [
            ListedCell(float(priorities[row]), names[row], thumbnail(crops[row]), embeddings[row].copy())
            for row in np.argsort(priorities)[: self.size]
            if priorities[row] < self._highest
        ]

    def take(self, offered: list[ListedCell]) -> None:
        """Empties `offered`, so that what is not kept can be freed."""
        self.cells += offered
        offered.clear()
        if len(self.cells) > self.size:
            self.cells = sorted(self.cells, key=attrgetter("priority"))[: self.size]
            self._highest = self.cells[-1].priority

    def listing(self, table: pl.DataFrame, embedding_size: int, has_protein: bool) -> Listing:
        """The table gains `label`, `listed`, and the listed cells' principal components."""
        row_of = {key: row for row, key in enumerate(table["key"])}
        cells = sorted(self.cells, key=lambda cell: row_of[cell.key])
        rows = np.array([row_of[cell.key] for cell in cells], int)
        embeddings = np.reshape([cell.embedding for cell in cells], (-1, embedding_size))
        components = np.full((2, table.height), np.nan)
        if has_protein and len(rows) > 2:
            components[:, rows] = principal_components(embeddings).T
        findings = table.with_columns(
            pc1=pl.Series(components[0], nan_to_null=True),
            pc2=pl.Series(components[1], nan_to_null=True),
            label=pl.col("pattern"),
            listed=pl.int_range(pl.len()).is_in(rows.tolist()),
        )
        return Listing(findings, rows, [cell.thumbnail for cell in cells], embeddings)
