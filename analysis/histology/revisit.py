"""The features and thumbnails of nuclei that were not listed, from a second look at their tiles alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.contract import Context
from analysis.core.inputs import InputFile
from analysis.histology.inputs.sample import open_sample
from analysis.histology.model import load_model
from analysis.histology.parameters import HistologyParameters
from analysis.histology.tiles.processor import TileProcessor
from analysis.histology.tiles.reading import read_tile, tiles_of
from analysis.vision.tiling import Box

# A nucleus belongs to the tile that holds its seed, which lies a little off its centre.
SEED_REACH_PX = 16


def revisit(
    inputs: Sequence[InputFile], parameters: HistologyParameters, context: Context, findings: pl.DataFrame
) -> tuple[list[NDArray[np.uint8]], NDArray[Any]]:
    sources = open_sample(inputs, parameters).sources
    processor = TileProcessor(load_model(context.model, context.threads), context.relabel)
    places = findings.select("x", "y").to_numpy()
    distances = np.full(len(places), np.inf)
    seen: dict[int, tuple[NDArray[np.uint8], NDArray[Any]]] = {}
    for source in sources:
        own = np.flatnonzero((findings["source"] == source.name).to_numpy())
        for tile in tiles_of(source) if len(own) else []:
            rows = own[_widened(tile.core).holds(places[own] / source.scale)]
            nuclei = processor.process(source, tile, read_tile(source, tile, None)[1]) if len(rows) else None
            if nuclei is None:
                continue
            for row in rows:
                gaps = np.hypot(*(nuclei.table.select("x", "y").to_numpy() - places[row]).T)
                nearest = gaps.argmin()
                if gaps[nearest] < distances[row]:
                    distances[row] = gaps[nearest]
                    seen[row] = nuclei.patches[nearest].copy(), nuclei.features[nearest].copy()
    patches, features = zip(*(seen[row] for row in range(len(places))), strict=True)
    return list(patches), np.stack(features)


def _widened(box: Box) -> Box:
    reach = SEED_REACH_PX
    return Box(box.x - reach, box.y - reach, box.width + 2 * reach, box.height + 2 * reach)
