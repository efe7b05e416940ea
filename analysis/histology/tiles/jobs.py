"""Processing a sample's tiles on all threads, and gathering what they hold."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from analysis.core.contract import Context
from analysis.histology.features.compartments import CompartmentMap
from analysis.histology.features.neighbours import nearest_distances, places_um
from analysis.histology.features.texture import FeatureSet
from analysis.histology.inputs.sources import Source
from analysis.histology.model import STRIDE, load_model
from analysis.histology.tiles.accumulator import Accumulator, ReservoirSample
from analysis.histology.tiles.processor import PATCH_PX, TileNuclei, TileProcessor
from analysis.histology.tiles.reading import TileAreas, read_tile, tiles_of
from analysis.vision.pyramid import PyramidWriter
from analysis.vision.tiling import Box, Tile, map_in_order

SEGMENTATION_SHARE = 0.88
MAX_TILES_AT_ONCE = 4  # each takes 0.5 GB, and a worker is promised to need 4


class TileJob(NamedTuple):
    number: int  # in the whole sample
    image: int
    tile: Tile


class SegmentedImage:
    table: pl.DataFrame  # in order of `nucleus`
    outlines: NDArray[np.float16]
    compartments: CompartmentMap | None = None  # None where the types are withheld

    def __init__(self, source: Source, pyramid_file: Path) -> None:
        self.source, self.cell_px = source, source.scale * STRIDE
        self.pyramid = PyramidWriter(pyramid_file, source.slide.size_at(source.scale / source.view_zoom))
        self.areas, self.region_areas = Counter[str](), Counter[str]()
        self.tissue_cells = np.zeros(
            [-(-side // STRIDE) for side in source.slide.size_at(source.scale)[::-1]], np.uint8
        )

    def add(self, tile: Tile, measured: TileAreas) -> None:
        self.areas.update(measured.areas)
        self.region_areas.update(measured.region_areas)
        self.tissue_cells[tile.core.times(1 / STRIDE).within(Box(0, 0, 0, 0))] = measured.tissue_cells


@dataclass
class Segmentation:
    images: list[SegmentedImage]
    cluster_features: dict[FeatureSet, NDArray[Any]]  # in the order of the images' tables
    reservoir: ReservoirSample

    def findings(self) -> pl.DataFrame:
        """Every image's nuclei in one table, with their keys and nearest neighbours."""
        findings = pl.concat(
            image.table.select(
                pl.format(f"{number}-{{}}", "nucleus").alias("key"),
                pl.lit(image.source.name).alias("source"),
                pl.all(),
            )
            for number, image in enumerate(self.images, 1)
        )
        places = places_um(findings, {image.source.name: image.source.um_per_px for image in self.images})
        nearest = nearest_distances(places, places, np.ones(len(places), bool))
        return findings.with_columns(
            nearest=pl.Series(nearest, dtype=pl.Float32, nan_to_null=True),
            in_gallery=pl.col("found").is_in(self.reservoir.take()[1].tolist()),
        )

    def adopt(self, findings: pl.DataFrame) -> None:
        """Give each image its own rows of the finished table."""
        start = 0
        for image in self.images:
            image.table, start = findings.slice(start, len(image.table)), start + len(image.table)

    def listed(self) -> "ListedNuclei":
        """Those `in_gallery`, in the table's order, but with those whose patch an image's edge cuts last."""
        _, found, features, patches = self.reservoir.take()
        table = pl.concat(
            image.table.select("found", "in_gallery", at_edge=_at_edge(image.source)) for image in self.images
        )
        table = (
            table.with_row_index("row").filter("in_gallery").with_row_index("place").sort("at_edge", "row")
        )
        outlines = np.concatenate([_outlines_in_patches(image) for image in self.images])
        order = np.searchsorted(found, table["found"].to_numpy())
        rows = table["row"].to_numpy().astype(np.intp)
        return ListedNuclei(rows, features[order], patches[order], outlines[table["place"].to_numpy()])


class ListedNuclei(NamedTuple):
    rows: NDArray[np.intp]  # among all the sample's nuclei
    features: NDArray[Any]
    patches: NDArray[np.uint8]
    outlines: NDArray[Any]  # in the patches' pixels


def _outlines_in_patches(image: SegmentedImage) -> NDArray[Any]:
    """Of its listed nuclei. A patch's middle is the network's pixel that is nearest to the centre."""
    is_listed, scale = image.table["in_gallery"], image.source.scale
    centres = (image.table.filter(is_listed).select("x", "y").to_numpy()[:, None] + 0.5) / scale - 0.5
    outlines = image.outlines[is_listed.to_numpy()] / np.float32(scale)
    return np.asarray(outlines + centres - np.rint(centres) + PATCH_PX // 2)


def _at_edge(source: Source) -> pl.Expr:
    reach, (width, height) = source.scale * PATCH_PX / 2, source.slide.size
    return ~(pl.col("x").is_between(reach, width - reach) & pl.col("y").is_between(reach, height - reach))


def plan_jobs(sources: Sequence[Source]) -> list[TileJob]:
    tiles = ((image, tile) for image, source in enumerate(sources) for tile in tiles_of(source))
    return [TileJob(number, image, tile) for number, (image, tile) in enumerate(tiles)]


def run_jobs(
    jobs: Sequence[TileJob],
    sources: Sequence[Source],
    accumulator: Accumulator,
    context: Context,
    pyramids: Sequence[PyramidWriter] = (),
) -> Iterator[tuple[TileJob, TileAreas]]:
    """Read each tile and, unless `context.parts` hold them already, add its nuclei to the accumulator."""
    # Tiles share the threads out best; the spare ones go to the network.
    workers = max(1, min(context.threads, len(jobs), MAX_TILES_AT_ONCE))
    model = None if context.parts else load_model(context.model, math.ceil(context.threads / workers))

    def process(job: TileJob) -> tuple[TileJob, TileAreas, TileNuclei | None]:
        source = sources[job.image]
        areas, window = read_tile(source, job.tile, pyramids[job.image] if pyramids else None)
        if model is None:
            return job, areas, None
        processor = TileProcessor(model, context.relabel, accumulator.feature_sets)
        return (
            job,
            areas,
            processor.process(source, job.tile, window, partial(accumulator.candidates, job.number)),
        )

    cv2.setNumThreads(1)  # our own threads take a tile each, so libraries must not start more
    with threadpool_limits(1):
        for done, (job, areas, nuclei) in enumerate(map_in_order(process, jobs, workers), 1):
            context.progress("Finding nuclei", SEGMENTATION_SHARE * done / len(jobs))
            if nuclei:
                accumulator.add(job.image, job.number, nuclei)
            if done == len(jobs) or jobs[done].image != job.image:
                sources[job.image].slide.release()
            yield job, areas


def segment_sample(
    sources: Sequence[Source], feature_sets: Sequence[FeatureSet], context: Context
) -> Segmentation:
    (context.out / "view").mkdir(exist_ok=True)
    images = [SegmentedImage(source, context.out / f"view/{n}.tiles") for n, source in enumerate(sources, 1)]
    accumulator, pyramids = Accumulator(feature_sets), [image.pyramid for image in images]
    for job, areas in run_jobs(plan_jobs(sources), sources, accumulator, context, pyramids):
        images[job.image].add(job.tile, areas)
    for folder in context.parts:
        accumulator.load(folder)

    features = []
    for index, image in enumerate(images):
        table, (image.outlines, *own) = accumulator.take(index)
        image.table = (
            table if image.source.user_nuclei else table.with_columns(nucleus=pl.int_range(1, pl.len() + 1))
        )
        features += [own] if own else []
    joined = [np.concatenate(parts) if parts[1:] else parts[0] for parts in zip(*features, strict=True)]
    named = dict(zip(feature_sets, joined, strict=False))  # there are none without nuclei
    return Segmentation(images, named, accumulator.reservoir)
