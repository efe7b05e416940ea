"""Real cells' reference channels, for patterns to be drawn into."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from analysis.learn.inference import Network
from analysis.localization.labels import ATLAS, class_value
from analysis.localization.segmentation.cells import find_cells, only_central
from analysis.localization.segmentation.nuclei import Nuclei, find_nuclei
from analysis.localization.synthetic.patterns import Host, Random
from benchmarks.localization.data import Array, atlas_cells

# How many of the challenge's 21,806 training images carry each class.
ATLAS_COUNTS = np.array(
    [8797, 1095, 2451, 1262, 1425, 1792, 775, 1846, 964, 1011, 818, 78, 1734, 3216, 2013, 252, 5685, 621, 34]
)


class RealCell(NamedTuple):
    host: Host
    nuclei: Nuclei
    protein: Array
    pattern: str
    sheet: str


def real_hosts(segmenter: Network) -> Iterator[RealCell]:
    """The Atlas cells that are whole."""
    for row, planes in atlas_cells():
        protein = planes.pop("protein").astype(np.float32)
        cells = find_cells(planes, only_central(find_nuclei(planes["nucleus"], segmenter)))
        nucleus, body = (mask > 0 for mask in cells.masks(planes["nucleus"].shape))
        if nucleus.sum() < 600 or body.sum() < 2.2 * nucleus.sum():
            continue
        dna, tubules, er = (
            (planes[role] / max(planes[role][where].mean(), 1)).astype(np.float32)
            for role, where in (("nucleus", nucleus), ("tubules", body & ~nucleus), ("er", body & ~nucleus))
        )
        host, pattern = Host(dna, tubules, er, nucleus, body), class_value(str(row["label19"]))
        yield RealCell(
            host, cells.nuclei, protein / (np.percentile(protein[body], 85) + 1), pattern, row["sheet"]
        )


def draw_patterns(rng: Random) -> list[str]:
    """The first is any class, with the rare ones favoured. Others join it as often as the Atlas has them."""
    first = np.sqrt(ATLAS_COUNTS + 100)
    further = ATLAS_COUNTS * (ATLAS_COUNTS > 100)
    chosen = [rng.choice(19, p=first / first.sum())]
    chosen += list(rng.choice(19, rng.choice(3, p=[0.42, 0.42, 0.16]), p=further / further.sum()))
    names = [list(ATLAS)[index] for index in dict.fromkeys(chosen)]
    return names[:1] if names[0] in ("negative", "mitotic_spindle") else names
