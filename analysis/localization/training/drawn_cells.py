"""Patterns drawn into real cells' reference channels, which the starter learns from before any real label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Literal, NamedTuple

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.learn.inference import Network
from analysis.localization.inputs.planes import Planes
from analysis.localization.labels import ATLAS
from analysis.localization.segmentation.cells import Cells, find_cells, only_central
from analysis.localization.segmentation.nuclei import Nuclei, find_nuclei
from analysis.localization.synthetic.patterns import Painter, Random, ReferenceCell, blur
from analysis.localization.training.dataset import ImageCells, LabelledImage, image_cells
from analysis.vision.regions import resized

Kind = Literal["drawn", "blend", "widefield"]

# How many of the challenge's 21,806 training images carry each class.
ATLAS_COUNTS = np.array(
    [8797, 1095, 2451, 1262, 1425, 1792, 775, 1846, 964, 1011, 818, 78, 1734, 3216, 2013, 252, 5685, 621, 34]
)
# The channels besides the protein, and how often each set is drawn.
REFERENCES = {
    ("nucleus", "tubules", "er"): 0.42,
    ("nucleus",): 0.3,
    ("nucleus", "tubules"): 0.1,
    ("nucleus", "er"): 0.03,
    (): 0.15,
}
# A cut-out cell with a smaller nucleus, or less around it, is taken for a fragment.
MIN_NUCLEUS_PX, MIN_BODY_OVER_NUCLEUS = 600, 2.2


class RealCell(NamedTuple):
    host: ReferenceCell
    nuclei: Nuclei
    protein: Array
    pattern: str
    group: str


def real_cell(planes: Planes, pattern: str, group: str, segmenter: Network) -> RealCell | None:
    """Of a cut-out with all four channels, at 0.32 µm a pixel. None unless the cell is whole."""
    references = {role: plane for role, plane in planes.items() if role != "protein"}
    cells = find_cells(references, only_central(find_nuclei(planes["nucleus"], segmenter)))
    nucleus, body = (mask > 0 for mask in cells.masks(planes["nucleus"].shape))
    if nucleus.sum() < MIN_NUCLEUS_PX or body.sum() < MIN_BODY_OVER_NUCLEUS * nucleus.sum():
        return None
    dna, tubules, er = (
        (planes[role] / max(planes[role][where].mean(), 1)).astype(np.float32)
        for role, where in (("nucleus", nucleus), ("tubules", body & ~nucleus), ("er", body & ~nucleus))
    )
    protein = (planes["protein"] / (np.percentile(planes["protein"][body], 85) + 1)).astype(np.float32)
    return RealCell(ReferenceCell(dna, tubules, er, nucleus, body), cells.nuclei, protein, pattern, group)


def drawn_cells(real: Sequence[RealCell], kind: Kind, nucleus_px: int, seed: int) -> Iterator[ImageCells]:
    """Without end.

    A blend is drawn over the cell's real protein, so that a real look does not give the class away, and
    belongs to that cell's group. The other kinds do not use the real protein.
    """
    rng = np.random.default_rng(seed)
    real = [cell for cell in real if kind != "blend" or cell.pattern in ("cytosol", "nucleoplasm")]
    for number in count():
        cell, patterns = real[rng.integers(len(real))], draw_patterns(rng)
        painter, group = Painter(cell.host, rng), f"drawn {seed} {number}"
        if kind == "drawn":
            protein = painter.paint(patterns)
        elif kind == "widefield":
            if "plasma_membrane" in patterns or "negative" in patterns:
                continue  # so blurred, they look like the cytosol
            patterns = patterns[:1] if rng.random() < 0.6 else [str(rng.choice(["cytosol", "nucleoplasm"]))]
            protein = _widefield(
                painter.paint(patterns, clean=True), cell.host, patterns[0] == "cytosol", rng
            )
        elif patterns[0] in ("negative", "mitotic_spindle", cell.pattern):
            continue
        else:
            shows = rng.random() < 0.45  # otherwise the real pattern is faint, as unspecific staining is
            protein = painter.paint(patterns[:1], clean=True) * painter.grain(0.5)
            protein += cell.protein * (rng.uniform(0.6, 1.2) if shows else rng.uniform(0.15, 0.45))
            group, patterns = cell.group, [patterns[0], cell.pattern][: 1 + shows]
        stains = {"nucleus": painter.dna, "tubules": painter.tubules, "er": cell.host.er}
        roles = list(REFERENCES)[rng.choice(len(REFERENCES), p=list(REFERENCES.values()))]
        planes = {"protein": protein} | {role: stains[role] for role in roles}
        if rng.random() < (0.6 if kind == "widefield" else 0.15):  # a lower magnification
            scale = rng.uniform(0.25, 0.6)
            planes = {
                role: resized(p, tuple(round(scale * n) for n in p.shape)) for role, p in planes.items()
            }
        cells = find_cells(planes, cell.nuclei if roles else _misplaced(cell.nuclei, rng))
        if rng.random() < (0.15 if kind == "drawn" else 0.4):
            cells = _crowded(cells, rng)
        image = LabelledImage("", group, tuple(patterns), kind, may_be_scored=False, is_certain=True)
        yield image_cells(image, planes, cells, {0: "1"}, nucleus_px)


def draw_patterns(rng: Random) -> list[str]:
    """The first is any class, with the rare ones favoured. Others join it as often as the Atlas has them."""
    first = np.sqrt(ATLAS_COUNTS + 100)
    further = ATLAS_COUNTS * (ATLAS_COUNTS > 100)
    chosen = [rng.choice(19, p=first / first.sum())]
    chosen += list(rng.choice(19, rng.choice(3, p=[0.42, 0.42, 0.16]), p=further / further.sum()))
    names = [list(ATLAS)[index] for index in dict.fromkeys(chosen)]
    return names[:1] if names[0] in ("negative", "mitotic_spindle") else names


def _widefield(light: Array, host: ReferenceCell, fills_the_cell: bool, rng: Random) -> Array:
    """Without a pinhole, light from above and below adds to the plane in focus, over the nucleus too."""
    over_nucleus = light[host.body & ~host.nucleus].mean() * rng.uniform(0, 0.8) * fills_the_cell
    light = light + np.float32(over_nucleus) * host.nuclear
    haze = rng.uniform(0.1, 0.6)
    return (1 - haze) * blur(light, rng.uniform(0.6, 3)) + haze * blur(light, rng.uniform(4, 10))


def _crowded(cells: Cells, rng: Random) -> Cells:
    """Neighbours leave the cell only what lies near its nucleus."""
    reach = resized(rng.uniform(0.1, 0.4, (4, 4)) * rng.uniform(0.8, 2.5), cells.ids.shape)
    return replace(cells, ids=cells.ids * (cells.beyond < reach))


def _misplaced(nuclei: Nuclei, rng: Random) -> Nuclei:
    """As when the nucleus is estimated from the protein."""
    rows, columns = nuclei.ids.shape
    move: Array = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.normal(0, 10), rng.lognormal(0, 0.06))
    move[:, 2] += rng.normal(0, 1, 2)
    inside: Array = cv2.warpAffine(
        np.where(nuclei.ids > 0, np.float32(1), -1), move, (columns, rows), borderValue=-1
    )
    return Nuclei((inside > 0).astype(np.int32), inside, 1, nuclei.diameter) if inside.max() > 0 else nuclei
