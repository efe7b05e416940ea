"""Running the survey over a sample's images on all threads, and gathering what it finds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.contract import MAX_LISTED_FINDINGS, Context
from analysis.core.errors import InputError
from analysis.histology.model import load_model, read_settings
from analysis.histology.sample import Source
from analysis.histology.survey import FeatureSet, Surveyor, TileNuclei, TileOutcome, tiles_of
from analysis.vision.outlines import VERTICES
from analysis.vision.pyramid import PyramidWriter
from analysis.vision.tiling import Tile, map_in_order

MAX_NUCLEI = 10_000_000
SURVEY_SHARE = 0.88
_MEASURED = (
    "area", "perimeter", "length", "width", "eccentricity", "circularity",
    "hematoxylin", "hematoxylin_sd", "eosin", "sharpness",
)  # fmt: skip
_SCHEMA = {
    "nucleus": pl.Int64, "x": pl.Float64, "y": pl.Float64, "label": pl.String, "confidence": pl.Float32,
    "region": pl.String, "given": pl.String, **dict.fromkeys(_MEASURED, pl.Float32),
}  # fmt: skip


@dataclass
class SurveyedImage:
    source: Source
    pyramid: PyramidWriter
    table: pl.DataFrame  # in order of `nucleus`; `found` counts the sample's nuclei as they were found
    outlines: NDArray[np.float16]
    areas: Counter[str]
    region_areas: Counter[str]


class Shortlist:
    """A uniform random sample of a stream of nuclei: only these keep their features and patches."""

    def __init__(self) -> None:
        self.seen = 0
        self._rng = np.random.default_rng(0)
        self._cut = 1.0
        self._parts: list[tuple[NDArray[Any], ...]] = []

    def offer(self, nuclei: TileNuclei) -> None:
        lots = self._rng.random(len(nuclei.table))
        rows = np.flatnonzero(lots <= self._cut)
        self._parts.append((lots[rows], self.seen + rows, nuclei.features[rows], nuclei.patches[rows]))
        self.seen += len(lots)
        if sum(len(part[0]) for part in self._parts) > 1.5 * MAX_LISTED_FINDINGS:
            self.take()

    def take(self) -> tuple[NDArray[Any], ...]:
        """The `found` numbers, in order, with their features and patches."""
        if not self._parts:
            return np.zeros(0, np.int64), np.zeros((0, 0), np.float32), np.zeros(0, np.uint8)
        self._cut = np.sort(np.concatenate([part[0] for part in self._parts]))[:MAX_LISTED_FINDINGS][-1]
        kept = [[values[part[0] <= self._cut] for values in part] for part in self._parts]
        self._parts = [tuple(np.concatenate(values) for values in zip(*kept, strict=True))]
        return self._parts[0][1:]


@dataclass
class Survey:
    images: list[SurveyedImage]
    cluster_features: dict[FeatureSet, NDArray[Any]]  # in the order of the images' tables
    shortlist: Shortlist
    checked_on: str


def survey_sample(sources: Sequence[Source], feature_sets: Sequence[FeatureSet], context: Context) -> Survey:
    plans = [tiles_of(source) for source in sources]
    total = sum(map(len, plans))
    # Tiles share the threads out best; a sample of few tiles lends the spare ones to the network.
    workers = min(context.threads, total)
    pyramids = [_pyramid(context.out, number, source) for number, source in enumerate(sources, 1)]
    checked_on = read_settings(context.model).checked_on

    def outcomes() -> Iterator[tuple[int, TileOutcome]]:
        # The network lives here, so that its memory is free before the last image's nuclei are joined.
        surveyor = Surveyor(
            load_model(context.model, context.threads // workers), context.relabel, feature_sets
        )

        def examine(job: tuple[int, Tile]) -> tuple[int, TileOutcome]:
            return job[0], surveyor.examine(sources[job[0]], job[1], pyramids[job[0]])

        jobs = ((index, tile) for index, plan in enumerate(plans) for tile in plan)
        for done, outcome in enumerate(map_in_order(examine, jobs, workers), 1):
            context.progress("Finding nuclei", SURVEY_SHARE * done / total)
            yield outcome

    shortlist, images = Shortlist(), []
    features: dict[FeatureSet, list[NDArray[Any]]] = {name: [] for name in feature_sets}
    for index, group in groupby(outcomes(), key=lambda outcome: outcome[0]):
        images.append(_gather(sources[index], pyramids[index], (o for _, o in group), shortlist, features))
        sources[index].slide.release()
    joined = {
        name: np.concatenate(parts) if parts[1:] else parts[0] for name, parts in features.items() if parts
    }
    return Survey(images, joined, shortlist, checked_on)


def _pyramid(out: Path, number: int, source: Source) -> PyramidWriter:
    (out / "view").mkdir(exist_ok=True)
    return PyramidWriter(out / f"view/{number}.tiles", source.slide.size_at(source.scale / source.view_zoom))


def _gather(
    source: Source,
    pyramid: PyramidWriter,
    outcomes: Iterator[TileOutcome],
    shortlist: Shortlist,
    features: dict[FeatureSet, list[NDArray[Any]]],
) -> SurveyedImage:
    image = SurveyedImage(
        source,
        pyramid,
        pl.DataFrame(schema=_SCHEMA),
        np.zeros((0, VERTICES, 2), np.float16),
        Counter(),
        Counter(),
    )
    first, tables, outlines = shortlist.seen, [image.table], [image.outlines]
    own: dict[FeatureSet, list[NDArray[Any]]] = {name: [] for name in features}
    for outcome in outcomes:
        image.areas.update(outcome.areas)
        image.region_areas.update(outcome.region_areas)
        if outcome.nuclei:
            shortlist.offer(outcome.nuclei)
            tables.append(outcome.nuclei.table)
            outlines.append(outcome.nuclei.outlines)
            for name, values in outcome.nuclei.cluster_features.items():
                own[name].append(values)
        if shortlist.seen > MAX_NUCLEI:
            raise InputError(f"The sample has over {MAX_NUCLEI:,} nuclei.", "Split it.", code="too_large")
    # Numbers follow place, so that they do not depend on the tiling.
    table = pl.concat(tables, how="diagonal_relaxed").with_row_index("found", first).sort("nucleus", "y", "x")
    order = table["found"].to_numpy() - first
    image.table = table if source.given else table.with_columns(nucleus=pl.int_range(1, pl.len() + 1))
    image.outlines = np.concatenate(outlines)[order]
    for name, parts in own.items():
        if parts:
            features[name].append(np.concatenate(parts)[order])
    return image
