"""The figures that a report gives by default, against people's: `python -m benchmarks.histology.headline`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.core.result import Measurement
from analysis.histology.declaration import ANALYSIS
from analysis.histology.labels import TYPES, Classes
from analysis.histology.training.dataset import true_classes
from analysis.run.pipeline import analyze
from analysis.stats.intervals import bootstrap_mean
from benchmarks.histology.data import Row, held_out_rows, source_of
from benchmarks.publishing import publish, publish_table

FIGURES = {"density": "Density (%)", "inflammatory_share": "Inflammatory share (points)"}


class Comparison(NamedTuple):
    given: float
    true: float
    is_in_interval: bool


def compare(measurement: Measurement, true: float) -> Comparison | None:
    """None where the figure is withheld."""
    if measurement.value is None or measurement.interval is None:
        return None
    low, high = measurement.interval
    return Comparison(float(measurement.value), true, low <= true <= high)


def comparisons_of(row: Row) -> dict[str, Comparison | None]:
    """Of the figures that people's marks give too."""
    with tempfile.TemporaryDirectory() as out:
        summary = analyze(ANALYSIS, [Path(row["image"])], Path(out), {"um_per_px": row["um_per_px"]}).summary
    types = true_classes(source_of(row), Classes(None), TYPES)
    found = {"density": compare(summary["density"], len(types) / float(summary["tissue_area"].value or 1))}
    if (types >= 0).all():
        share = 100 * float(np.mean(types == TYPES.index("inflammatory")))
        found["inflammatory_share"] = compare(summary["inflammatory_share"], share)
    return found


def errors_of(key: str, given: Sequence[Comparison]) -> list[float]:
    return [abs(c.given - c.true) * (100 / c.true if key == "density" else 1) for c in given]


def main() -> None:
    sets = {name: [comparisons_of(row) for row in rows] for name, rows in held_out_rows().items()}
    rows, worst = [], dict[str, list[float]]()
    for key, title in FIGURES.items():
        for name, images in sets.items():
            if not (given := [own for image in images if (own := image.get(key))]):
                continue
            errors = errors_of(key, given)
            low, high = bootstrap_mean(errors)
            scores = f"{np.mean(errors):.1f} ({low:.1f}–{high:.1f})", f"{max(errors):.1f}"
            covered = f"{sum(c.is_in_interval for c in given)} of {len(given)}"
            rows.append([title, name, f"{len(images) - len(given)} of {len(images)}", *scores, covered])
            worst[key] = max(errors, worst.get(key, errors), key=np.mean)
    header = ["Figure", "Images", "Withheld", "Mean error", "Worst", "People's figure in its interval"]
    publish_table("histology/headline", header, rows)
    density, share = worst.values()
    publish(
        "histology/error",
        f"On the worst unseen set, a patch's density is on average {np.mean(density):.0f}% off people's "
        f"count; its inflammatory share is {np.mean(share):.1f} points off, and {max(share):.0f} at worst",
    )


if __name__ == "__main__":
    main()
