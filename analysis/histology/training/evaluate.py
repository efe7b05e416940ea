"""Scoring a model against labelled images."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.core.cards import Score
from analysis.histology.inputs.sources import Source
from analysis.histology.model import TYPES, Model
from analysis.histology.segmentation.tile_processor import TileProcessor
from analysis.histology.training.dataset import true_mask, true_types
from analysis.learn.head import keep_labels
from analysis.stats.intervals import bootstrap
from analysis.vision.instance_scores import count_close_pairs, matched_overlaps, pair_centres
from analysis.vision.instances import paint_outlines
from analysis.vision.outlines import VERTICES

PAIRING_UM = 3.0


@dataclass(frozen=True)
class ImageCounts:
    """One image's counts."""

    true: int
    found: int
    paired: int
    close: int  # pairs when the distance is cut first
    paired_by_chance: int  # with as many points placed at random
    quality: float | None  # panoptic; None without true outlines
    true_types: Counter[int]  # of the paired nuclei
    types_right: int


def count_matches_of(model: Model, source: Source) -> ImageCounts:
    places, outlines, types = [np.zeros((0, 2))], [np.zeros((0, VERTICES, 2))], []
    for part in TileProcessor(model, keep_labels).all_nuclei(replace(source, user_nuclei=None)):
        places.append(part.table.select("x", "y").to_numpy())
        outlines.append(part.outlines + places[-1][:, None])
        types += [TYPES.index(label) for label in part.table["label"]]
    mask = paint_outlines(np.concatenate(outlines), np.arange(1, len(types) + 1), source.slide.size[::-1])
    return count_matches(source, np.concatenate(places), mask, np.array(types, int))


def count_matches(
    source: Source, places: NDArray[Any], mask: NDArray[Any], types: NDArray[Any]
) -> ImageCounts:
    assert source.user_nuclei
    true, radius = source.user_nuclei.points, PAIRING_UM / source.um_per_px
    rows, columns = pair_centres(true, places, radius)
    scattered = np.random.default_rng(0).uniform(0, source.slide.size, places.shape)
    truth, known = true_mask(source), true_types(source)[rows]
    quality = (
        None if truth is None else 2 * matched_overlaps(truth, mask).sum() / max(len(true) + len(places), 1)
    )
    return ImageCounts(
        true=len(true),
        found=len(places),
        paired=len(rows),
        close=count_close_pairs(true, places, radius),
        paired_by_chance=len(pair_centres(true, scattered, radius)[0]),
        quality=quality,
        true_types=Counter(known[known >= 0].tolist()),
        types_right=int((known == types[columns]).sum()),
    )


def detection_f1(counts: Sequence[ImageCounts]) -> float:
    return 2 * sum(t.paired for t in counts) / max(sum(t.true + t.found for t in counts), 1)


def cut_first_f1(counts: Sequence[ImageCounts]) -> float:
    return detection_f1([replace(t, paired=t.close) for t in counts])


def panoptic_quality(counts: Sequence[ImageCounts]) -> float:
    """The mean over images, as HoVer-Net reports it."""
    return float(np.mean([t.quality for t in counts if t.quality is not None] or [0]))


def type_accuracy(counts: Sequence[ImageCounts]) -> float:
    return sum(t.types_right for t in counts) / max(sum(t.true_types.total() for t in counts), 1)


def scores_of(counts: Sequence[ImageCounts], measured_on: str) -> list[Score]:
    """Intervals resample the images."""

    def score(
        name: str,
        statistic: Callable[[Sequence[ImageCounts]], float],
        own: Sequence[ImageCounts],
        chance: float,
    ) -> Score:
        interval = bootstrap(own, statistic) if len(own) > 1 else None
        return Score(
            name=name, value=statistic(own), interval=interval, chance=chance, measured_on=measured_on
        )

    by_chance = detection_f1([replace(t, paired=t.paired_by_chance) for t in counts])
    scores = [score("Detection F1", detection_f1, counts, by_chance)]
    if outlined := [t for t in counts if t.quality is not None]:
        scores.append(score("Panoptic quality", panoptic_quality, outlined, 0.0))
    if typed := [t for t in counts if t.true_types]:
        classes = sum((t.true_types for t in typed), Counter[int]())
        scores.append(score("Type accuracy", type_accuracy, typed, max(classes.values()) / classes.total()))
    return scores
