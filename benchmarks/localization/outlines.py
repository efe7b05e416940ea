"""Nuclei against people's outlines, and cells against the machine masks that come with four fields."""

from collections.abc import Iterable

import cv2
import numpy as np

from analysis.core.cards import Score
from analysis.localization.declaration import ANALYSIS
from analysis.localization.model import Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.field import segment
from analysis.stats.intervals import bootstrap
from analysis.vision.instance_scores import matched_overlaps
from analysis.vision.regions import resized
from benchmarks.common import print_table
from benchmarks.localization import data, peers
from benchmarks.localization.data import Array

LINES = {"u2os": "U2OS", "nih3t3": "NIH 3T3"}


def f1(pairs: Iterable[tuple[Array, Array]]) -> tuple[float, tuple[float, float]]:
    """Of (true, found) masks, at an overlap of a half. The interval is over images."""
    counts = [
        (
            2 * len(matched_overlaps(true, found)),
            sum(len(np.unique(mask[mask > 0])) for mask in (true, found)),
        )
        for true, found in pairs
    ]

    def pooled(drawn: list[tuple[int, int]]) -> float:
        return float(np.divide(*np.sum(drawn, axis=0)))

    return pooled(counts), bootstrap(counts, pooled)


def found_nuclei(image: Array, model: Model, zoom: float = 1) -> Array:
    shown = resized(image, tuple(round(zoom * side) for side in image.shape))
    return segment({"nucleus": shown}, model, LocalizationParameters()).masks(image.shape)[0]


def nucleus_scores(model: Model) -> list[Score]:
    scores = []
    for line, title in LINES.items():
        fields = data.outlined_nuclei(line, held_back=True)
        value, interval = f1((true, found_nuclei(image, model)) for image, true in fields)
        on = f"{len(fields)} held-back fields of {title}"
        scores.append(Score(name="Nucleus F1", value=value, interval=interval, measured_on=on))
    return scores


def _diameter(mask: Array) -> float:
    return float(2 * np.sqrt(np.median(np.bincount(mask.ravel())[mask[mask > 0]]) / np.pi))


def main() -> None:
    model, rows = Model(ANALYSIS.starter_model), []

    def add(what: str, pairs: Iterable[tuple[Array, Array]]) -> None:
        value, (low, high) = f1(pairs)
        rows.append((what, value, f"{low:.3f} to {high:.3f}"))

    for line, title in LINES.items():
        fields = data.outlined_nuclei(line, held_back=True)
        add(
            f"{title}, watershed",
            ((true, peers.watershed_nuclei(image, _diameter(true))) for image, true in fields),
        )
        for zoom in (1, 0.2, 3):
            add(f"{title}, at {zoom}x", ((true, found_nuclei(image, model, zoom)) for image, true in fields))
    masked = [
        (np.asarray(cv2.imread(path, cv2.IMREAD_UNCHANGED)), field.planes)
        for field in data.atlas_fields("hpa_fields")
        if (path := data.folder() / "hpa_fields" / f"{field.name}_predictedmask.png").exists()
    ]
    for roles in (("nucleus", "protein", "tubules", "er"), ("nucleus", "protein")):
        found = (
            segment({r: planes[r] for r in roles}, model, LocalizationParameters()) for _, planes in masked
        )
        pairs = ((true, cells.masks(true.shape)[1]) for (true, _), cells in zip(masked, found, strict=True))
        add(f"Cells against machine masks, {len(roles)} channels", pairs)
    print_table("Outlines", ("What", "F1", "95%"), rows)


if __name__ == "__main__":
    main()
