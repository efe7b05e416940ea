"""Running the survey over a sample's images on all threads, and gathering what it finds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analysis.core.contract import Context
from analysis.histology.inputs.sources import Source
from analysis.histology.model import load_model, read_settings
from analysis.histology.segmentation.accumulator import Catch, Shortlist
from analysis.histology.segmentation.tile_processor import (
    FeatureSet,
    Surveyor,
    TileOutcome,
    read_tile,
    tiles_of,
)
from analysis.vision.pyramid import PyramidWriter
from analysis.vision.tiling import Tile, map_in_order

SURVEY_SHARE = 0.88


class Stop(NamedTuple):
    number: int  # in the whole sample
    image: int
    tile: Tile


@dataclass
class SurveyedImage:
    source: Source
    pyramid: PyramidWriter
    table: pl.DataFrame = field(init=False)  # in order of `nucleus`
    outlines: NDArray[np.float16] = field(init=False)
    areas: Counter[str] = field(default_factory=Counter)
    region_areas: Counter[str] = field(default_factory=Counter)


@dataclass
class Survey:
    images: list[SurveyedImage]
    cluster_features: dict[FeatureSet, NDArray[Any]]  # in the order of the images' tables
    shortlist: Shortlist
    checked_on: str


def route(sources: Sequence[Source]) -> list[Stop]:
    tiles = ((image, tile) for image, source in enumerate(sources) for tile in tiles_of(source))
    return [Stop(number, image, tile) for number, (image, tile) in enumerate(tiles)]


def visit(
    stops: Sequence[Stop],
    sources: Sequence[Source],
    catch: Catch,
    context: Context,
    pyramids: Sequence[PyramidWriter] = (),
) -> Iterator[tuple[Stop, TileOutcome]]:
    """Read each tile and, unless `context.parts` hold them already, add its nuclei to the catch."""
    # Tiles share the threads out best; a sample of few tiles lends the spare ones to the network.
    workers = max(1, min(context.threads, len(stops)))
    model = None if context.parts else load_model(context.model, context.threads // workers)

    def examine(stop: Stop) -> tuple[Stop, TileOutcome]:
        place = sources[stop.image], stop.tile, pyramids[stop.image] if pyramids else None
        if model is None:
            return stop, read_tile(*place)[0]
        return stop, Surveyor(model, context.relabel, catch.feature_sets).examine(*place)

    cv2.setNumThreads(1)  # our own threads take a tile each, so libraries must not start more
    with threadpool_limits(1):
        for done, (stop, outcome) in enumerate(map_in_order(examine, stops, workers), 1):
            context.progress("Finding nuclei", SURVEY_SHARE * done / len(stops))
            if outcome.nuclei:
                catch.add(stop.image, stop.number, outcome.nuclei)
            if done == len(stops) or stops[done].image != stop.image:
                sources[stop.image].slide.release()
            yield stop, outcome


def survey_sample(sources: Sequence[Source], feature_sets: Sequence[FeatureSet], context: Context) -> Survey:
    (context.out / "view").mkdir(exist_ok=True)
    images = [
        SurveyedImage(
            s, PyramidWriter(context.out / f"view/{n}.tiles", s.slide.size_at(s.scale / s.view_zoom))
        )
        for n, s in enumerate(sources, 1)
    ]
    catch = Catch(feature_sets)
    for stop, outcome in visit(route(sources), sources, catch, context, [image.pyramid for image in images]):
        images[stop.image].areas.update(outcome.areas)
        images[stop.image].region_areas.update(outcome.region_areas)
    for folder in context.parts:
        catch.load(folder)

    features = []
    for index, image in enumerate(images):
        table, (image.outlines, *own) = catch.take(index)
        image.table = (
            table if image.source.given else table.with_columns(nucleus=pl.int_range(1, pl.len() + 1))
        )
        features += [own] if own else []
    joined = [np.concatenate(parts) if parts[1:] else parts[0] for parts in zip(*features, strict=True)]
    named = dict(zip(feature_sets, joined, strict=False))  # there are none without nuclei
    return Survey(images, named, catch.shortlist, read_settings(context.model).checked_on)
