"""A 96-well plate on one thread, from files to the report, beside what a lab would assemble."""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import tifffile
from threadpoolctl import threadpool_limits

from analysis.localization.declaration import ANALYSIS
from analysis.run.pipeline import analyze
from benchmarks.localization import assembled, data
from benchmarks.publishing import publish, publish_table

WELLS, WELL_PX, NUCLEUS_PX = 96, 256, 15
CHANNELS = {"DAPI": "nucleus", "GFP": "protein"}


def write_plate(folder: Path, wells: int = WELLS) -> list[Path]:
    """Each well is another window of the two real translocation wells, named as Cytation names them."""
    rng, source = np.random.default_rng(0), data.translocation_wells()
    for index in range(wells):
        top, left = rng.integers(WELL_PX, size=2)
        for order, (name, role) in enumerate(CHANNELS.items(), 1):
            window = (
                source[index % 2][role][top : top + WELL_PX, left : left + WELL_PX].astype(np.uint16) * 16
            )
            well = f"{'ABCDEFGH'[index // 12]}{index % 12 + 1}"
            tifffile.imwrite(folder / f"{well}_01_{order}_1_{name}_001.tif", window)
    return sorted(folder.iterdir())


def seconds(work: Callable[[list[Path]], object], files: list[Path]) -> float:
    """Processor time, after a warm-up on one well."""
    work(files[: len(CHANNELS)])
    start = time.process_time()
    work(files)
    return time.process_time() - start


def main() -> None:
    if not find_spec("cp_measure"):
        sys.exit("The speed is measured beside cp_measure: pip install cp-measure.")
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as plate, tempfile.TemporaryDirectory() as out:
        files = write_plate(Path(plate))
        network = assembled.resnet18(Path(out))
        classifiers, scores = assembled.trained_and_scored(network)
        times = {assembled.COVERSLIP: seconds(lambda some: analyze(ANALYSIS, some, Path(out)), files)}
        for name, own in ((assembled.MEASURES, None), (assembled.WITH_NETWORK, network)):
            work = partial(
                assembled.plate, diameter=NUCLEUS_PX, call=classifiers[name], network=own, out=Path(out)
            )
            times[name] = seconds(work, files)
    titles = {
        assembled.COVERSLIP: "Coverslip, as one sample, with its report",
        assembled.MEASURES: "A watershed, cp_measure and logistic regression",
        assembled.WITH_NETWORK: "The same, with a ResNet-18's features",
    }
    rows = [
        (
            title,
            times[name],
            "{:.2f} ({:.2f} to {:.2f})".format(scores[name].value, *scores[name].interval or ()),
            f"{scores[name].chance:.2f}",
        )
        for name, title in titles.items()
    ]
    publish_table(
        "localization/plate", ("Program", "Seconds", "Patterns: macro average precision", "Chance"), rows
    )
    ours, plain, with_network = times.values()
    own_score, *theirs = (scores[name].value for name in titles)
    publish(
        "localization/speed",
        f"A plate: {with_network / ours:.1f}x a watershed, cp_measure and a ResNet-18, but "
        f"{ours / plain:.1f} times as slow as those without the network. Their patterns score "
        f"{max(theirs):.2f} at best, against {own_score:.2f}",
    )


if __name__ == "__main__":
    main()
