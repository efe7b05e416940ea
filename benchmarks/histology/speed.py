"""The whole job against HistomicsTK's, with the accuracy of each: `python -m benchmarks.histology.speed`.

Set COVERSLIP_HISTOMICSTK_PYTHON to the Python of an environment that has HistomicsTK 1.4.
"""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from skimage.measure import regionprops

from analysis.histology.declaration import ANALYSIS
from analysis.histology.labels import Classes
from analysis.histology.model import load_model
from analysis.histology.training import evaluate
from analysis.histology.training.evaluate import ImageCounts
from benchmarks.histology.accuracy import detection_row
from benchmarks.histology.data import Row, consep_rows, image_of
from benchmarks.histology.mosaic import TILE_MM2, TILE_PX, write_mosaic
from benchmarks.histology.slide import cpu_seconds, run_command, usage_of
from benchmarks.publishing import publish, publish_table

TILES_ACROSS = 8
# Its command shrinks a slide to 20x unless told otherwise, and finds nuclei far better at 40x.
SHRINKS = {"HistomicsTK 1.4 at 40x": 1, "HistomicsTK 1.4 at 20x, its default": 2}


def run_peer(python: str, images: Sequence[Path], shrink: int, out: Path) -> float:
    """Gives its CPU seconds."""
    script = Path(__file__).with_name("histomicstk_peer.py")
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return cpu_seconds(usage_of([python, "-W", "ignore", script, out, shrink, *images], one_thread))


def peer_counts(python: str, rows: Sequence[Row], shrink: int, out: Path) -> list[ImageCounts]:
    images, counts = [Path(row["image"]) for row in rows], []
    run_peer(python, images, shrink, out)
    for row, image in zip(rows, images, strict=True):
        mask = np.load(out / f"{image.stem}.npy").repeat(shrink, 0).repeat(shrink, 1)
        places = np.array([region.centroid[::-1] for region in regionprops(mask)])
        types = np.zeros(len(places), int)
        counts.append(evaluate.count_matches(image_of(row), places, mask, types, Classes(None))[0])
    return counts


def main() -> None:
    if not (python := os.environ.get("COVERSLIP_HISTOMICSTK_PYTHON")):
        return print("\nHistomicsTK was not run: set COVERSLIP_HISTOMICSTK_PYTHON.")
    rows, model = [row for row in consep_rows() if row["split"] == "test"], load_model(ANALYSIS.starter_model)
    counts = {"Coverslip": [evaluate.count_matches_of(model, image_of(row), Classes(None)) for row in rows]}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        slide = write_mosaic(out / "slide.tif", TILES_ACROSS, 2 * TILE_PX)
        seconds = {"Coverslip": cpu_seconds(run_command(slide, out / "result", 1))}
        for name, shrink in SHRINKS.items():
            counts[name] = peer_counts(python, rows, shrink, out)
            seconds[name] = run_peer(python, [slide], shrink, out)
    times, table = {name: own / seconds["Coverslip"] for name, own in seconds.items()}, []
    for name, own in counts.items():
        _, f1, quality, _, found = detection_row(name, own)
        table.append([name, seconds[name] / (TILES_ACROSS**2 * TILE_MM2), times[name], f1, quality, found])
    header = ["Program", "CPU s / mm²", "Times ours", "Detection F1", "Panoptic quality", "Found / true"]
    publish_table("histology/peers", header, table)
    ours, fine, coarse = (f"{evaluate.detection_f1(own):.2f}" for own in counts.values())
    _, at_40x, at_20x = times.values()
    publish(
        "histology/speed",
        f"{at_40x:.1f}x HistomicsTK from slide to measured nuclei (detection F1 {ours}, against its {fine}); "
        f"{at_20x:.1f}x its coarser default ({coarse})",
    )


if __name__ == "__main__":
    main()
