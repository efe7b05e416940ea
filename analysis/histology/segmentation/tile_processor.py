"""The slow pass over a sample: every tile is read once, and all that is needed is taken from it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.contract import Relabel
from analysis.histology.features.nuclei import describe
from analysis.histology.features.texture import texture_features
from analysis.histology.inputs.sources import Source
from analysis.histology.model import STRIDE, TYPES, Maps, Model
from analysis.histology.segmentation import tissue
from analysis.histology.segmentation.detection import Detections, detect, outline_points
from analysis.vision.pyramid import PyramidWriter
from analysis.vision.tiling import Box, Tile, plan_tiles

TILE_PX, HALO_PX = 768, 80
PATCH_PX = 48


class Texture(NamedTuple):
    patch_size: int
    bins: int
    distance: int


FeatureSet = str | Texture  # "stain", "learned", or the texture features with these settings


@dataclass(frozen=True)
class TileNuclei:
    """Arrays that share their first axis. Places are in the image's own pixels."""

    table: pl.DataFrame
    outlines: NDArray[np.float16]  # from each nucleus's x and y
    cluster_features: dict[FeatureSet, NDArray[Any]]
    features: NDArray[Any]
    patches: NDArray[np.uint8]


@dataclass
class TileOutcome:
    nuclei: TileNuclei | None = None
    areas: Counter[str] = field(default_factory=Counter)  # mm² of the image, of tissue and of each fault
    region_areas: Counter[str] = field(default_factory=Counter)  # mm² of tissue


def tiles_of(source: Source) -> list[Tile]:
    return plan_tiles(source.slide.size_at(source.scale), TILE_PX, HALO_PX, STRIDE)


def read_tile(
    source: Source, tile: Tile, pyramid: PyramidWriter | None
) -> tuple[TileOutcome, NDArray[Any] | None, NDArray[Any]]:
    """The tile's areas, its picture if it may hold nuclei, and which of its pixels are near tissue."""
    window, core = (box.times(1 / tissue.SHRINK) for box in (tile.window, tile.core))
    overview = source.slide.read(*window, source.scale * tissue.SHRINK)
    maps = tissue.find_tissue(overview)
    outcome, allowed = _measure_areas(source, core, window, maps)
    if source.user_nuclei:
        wanted = len(source.user_nuclei_in(tile.core)[0]) > 0
    else:
        wanted = allowed and bool(maps.near_tissue[core.within(window)].any())
    zoom = source.view_zoom
    if not wanted:
        if pyramid:
            pyramid.add(
                overview[core.within(window)], core.x, core.y, (tissue.SHRINK * zoom).bit_length() - 1
            )
        return outcome, None, maps.near_tissue
    view = source.slide.read(*tile.window.times(zoom), source.scale / zoom)
    if pyramid:
        shown = tile.core.times(zoom)
        pyramid.add(view[shown.within(tile.window.times(zoom))], shown.x, shown.y)
    return outcome, view, maps.near_tissue


@dataclass(frozen=True)
class TileProcessor:
    model: Model
    relabel: Relabel
    feature_sets: Sequence[FeatureSet] = ()

    def all_nuclei(self, source: Source) -> Iterator[TileNuclei]:
        return filter(None, (self.process(source, tile).nuclei for tile in tiles_of(source)))

    def process(self, source: Source, tile: Tile, pyramid: PyramidWriter | None = None) -> TileOutcome:
        outcome, view, near_tissue = read_tile(source, tile, pyramid)
        if view is not None:
            rgb = tissue.whiten_unscanned(cv2.resize(view, tile.window[2:], interpolation=cv2.INTER_AREA))
            outcome.nuclei = self._nuclei(source, tile, rgb, near_tissue)
        return outcome

    def _nuclei(
        self, source: Source, tile: Tile, rgb: NDArray[Any], near_tissue: NDArray[Any]
    ) -> TileNuclei | None:
        maps = self.model.maps(rgb)
        corner = np.array(tile.window[:2])
        found, given_rows = self._find(source, tile, maps)
        if not len(found.seeds):
            return None
        in_slide = Box(0, 0, *source.slide.size_at(source.scale)).within(tile.window)
        described = describe(rgb, in_slide, maps, found, source.um_per_px * source.scale)

        own = tile.core.holds(found.seeds + corner + 0.5)
        if source.user_nuclei:
            places = source.user_nuclei.points[given_rows]
        else:
            places = _to_image(described.centres + corner, source.scale)
            places = np.clip(places, 0, np.array(source.slide.size) - 1).round(2)
            x, y = (found.seeds // tissue.SHRINK).astype(np.intp).T
            own &= near_tissue[y, x]
        columns: dict[str, Any] = {"x": places[:, 0], "y": places[:, 1]}
        if source.regions:
            region = source.regions.within(*_bounds(tile.window, source.scale)).locate(*places.T)
            own &= region >= 0
            columns["region"] = pl.Series(source.regions.names).gather(region)
        if not own.any():
            return None
        if source.user_nuclei:
            columns["nucleus"] = source.user_nuclei.numbers[given_rows].astype(np.int64)
            columns["given"] = pl.Series(source.user_nuclei.labels[given_rows].tolist()).replace("", None)
        measured = described.measurements | {"sharpness": tissue.sharpness(rgb, described.centres)}
        columns |= {name: values.astype(np.float32) for name, values in measured.items()}

        features = self.model.settings.scaled(described.features[own])
        scores = described.type_scores[own]
        labels, confidence = self.relabel(features, np.array(TYPES)[scores.argmax(1)], scores.max(1))
        table = pl.DataFrame(columns).filter(own).fill_nan(None)
        table = table.with_columns(label=pl.Series(labels.tolist()), confidence=confidence.astype(np.float32))

        ready: dict[FeatureSet, Any] = {"stain": described.stain[own], "learned": described.embedding[own]}
        ready |= _textures(source, [s for s in self.feature_sets if isinstance(s, Texture)], places[own])
        outlines = _to_image(found.outlines[own] + corner, source.scale) - places[own, None]
        return TileNuclei(
            table,
            outlines.astype(np.float16),
            {
                name: ready[name].astype(np.float16 if name == "learned" else np.float32)
                for name in self.feature_sets
            },
            features,
            _patches(rgb, _to_image(places[own], 1 / source.scale) - corner),
        )

    def _find(self, source: Source, tile: Tile, maps: Maps) -> tuple[Detections, NDArray[Any]]:
        """Nuclei in the window's pixels, and their rows among the given ones."""
        threshold = self.model.settings.centre_threshold
        if not source.user_nuclei:
            return detect(maps, threshold), np.zeros(0, np.intp)
        (rows, seeds), corner = source.user_nuclei_in(tile.window), np.array(tile.window[:2])
        if source.user_nuclei.outlines is None:
            return outline_points(maps, threshold, seeds - corner), rows
        outlines = _to_image(source.user_nuclei.outlines[rows], 1 / source.scale) - corner
        return Detections(seeds - corner, outlines, np.ones(len(rows), bool)), rows


def _to_image(points: NDArray[Any], scale: float) -> NDArray[Any]:
    return np.asarray((points + 0.5) * scale - 0.5)


def _bounds(box: Box, scale: float) -> tuple[float, float, float, float]:
    return box.x * scale - 1, box.y * scale - 1, (box.x + box.width) * scale, (box.y + box.height) * scale


def _measure_areas(
    source: Source, core: Box, window: Box, maps: tissue.TissueMaps
) -> tuple[TileOutcome, bool]:
    """Also says whether any region is near."""
    step = source.scale * tissue.SHRINK
    left, top = step * np.arange(core.x, core.x + core.width), step * np.arange(core.y, core.y + core.height)
    # The last row and column may lie partly outside the image.
    width, height = source.slide.size
    mm2 = (
        np.outer(np.clip(height - top, 0, step), np.clip(width - left, 0, step))
        * (source.um_per_px / 1000) ** 2
    )
    inner = core.within(window)
    outcome, allowed = TileOutcome(), True
    if source.regions:
        near = source.regions.within(*_bounds(window, step))
        allowed = not all(area.is_empty for area in near.areas)
        region = near.locate(*np.meshgrid(left + step / 2 - 0.5, top + step / 2 - 0.5))
        sums = np.bincount(region.ravel() + 1, (mm2 * maps.tissue[inner]).ravel(), len(near.names) + 1)
        outcome.region_areas = Counter(dict(zip(near.names, sums[1:].tolist(), strict=True)))
        mm2 = mm2 * (region >= 0)
    masks = maps.flags | {"tissue": maps.tissue}
    areas = {name: float(mm2[mask[inner]].sum()) for name, mask in masks.items()}
    outcome.areas = Counter(areas | {"image": float(mm2.sum())})
    return outcome, allowed


def _textures(source: Source, settings: Sequence[Texture], places: NDArray[Any]) -> dict[FeatureSet, Any]:
    """From the image's own pixels, as the method states its sizes in those."""
    if not settings:
        return {}
    reach = max(setting.patch_size for setting in settings) // 2 + 2
    low = np.maximum(places.min(0).astype(int) - reach, 0)
    high = np.minimum(places.max(0).astype(int) + reach + 1, source.slide.size)
    grey = np.asarray(
        cv2.cvtColor(source.slide.read(*low.tolist(), *(high - low).tolist()), cv2.COLOR_RGB2GRAY)
    )
    return {setting: texture_features(grey, places - low, *setting) for setting in settings}


def _patches(rgb: NDArray[Any], centres: NDArray[Any]) -> NDArray[np.uint8]:
    half = PATCH_PX // 2
    padded = cv2.copyMakeBorder(rgb, half, half, half, half, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    patches = np.lib.stride_tricks.sliding_window_view(padded, (PATCH_PX, PATCH_PX, 3))
    x, y = np.clip(np.rint(centres), 0, rgb.shape[1::-1]).astype(np.intp).T
    return np.asarray(patches[y, x, 0], np.uint8)
