"""The public images, and which of them are held back."""

import csv
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.localization.inputs.planes import Planes
from analysis.localization.labels import class_value
from benchmarks.common import data_folder

COLOURS = {"red": "tubules", "green": "protein", "blue": "nucleus", "yellow": "er"}
FOUR_CHANNELS, PROTEIN_ONLY = ("hpa_fields", "more_hpa/hpa_fields2"), "more_hpa/hpa_green"


def folder() -> Path:
    return data_folder() / "localization"


def _rows(name: str) -> list[dict[str, str]]:
    with (folder() / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _decoded(content: bytes) -> Array:
    """A tinted picture is read by its brightest colour."""
    pixels = np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED))
    return pixels if pixels.ndim == 2 else np.asarray(np.maximum.reduce(cv2.split(pixels)))


class OutlinedField(NamedTuple):
    group: str  # the experiment
    is_held_back: bool  # from every segmenter
    image: Array
    mask: Array


def outlined_fields() -> Iterator[OutlinedField]:
    """Every third of Coelho's fields is held back, and every tenth of the other large groups'."""
    for line in ("u2os", "nih3t3"):
        for index, path in enumerate(sorted((folder() / "nuclei").glob(f"{line}_*.jpg"))):
            image, mask = (
                _decoded(one.read_bytes()) for one in (path, path.with_name(f"{path.stem}_mask.png"))
            )
            yield OutlinedField(line, index % 3 == 2, image, mask)
    with zipfile.ZipFile(folder() / "more_nuclei/nuclei.zip") as zipped:
        for index, row in enumerate(_rows("more_nuclei/index.csv")):
            image, mask = (_decoded(zipped.read(row["name"] + end)) for end in (".jpg", "_mask.png"))
            is_held_back = index % 10 == 9 and row["group"] in ("256x256", "u2os_screen")
            yield OutlinedField(row["group"], is_held_back, image, mask)


def _zipped(name: str) -> Iterator[tuple[dict[str, str], Array]]:
    with zipfile.ZipFile(folder() / f"{name}.zip") as zipped:
        for row in _rows(f"{name}.csv"):
            yield row, _decoded(zipped.read(row["file"]))


class LabelledField(NamedTuple):
    name: str
    group: str
    patterns: tuple[str, ...]
    planes: Planes


def _patterns(numbers: str) -> tuple[str, ...]:
    return tuple(map(class_value, numbers.split("|")))


def atlas_cells() -> Iterator[LabelledField]:
    for row, panels in _zipped("hpa_cells"):
        planes = dict(zip(COLOURS.values(), map(np.ascontiguousarray, np.hsplit(panels, 4)), strict=True))
        yield LabelledField(row["file"], row["sheet"], _patterns(row["label19"]), planes)


def hep2_cells() -> Iterator[LabelledField]:
    for row, pixels in _zipped("hep2_cells"):
        yield LabelledField(row["file"], row["run"], _patterns(row["pattern"]), {"protein": pixels})


def atlas_fields(*folders: str) -> Iterator[LabelledField]:
    for name in folders or (*FOUR_CHANNELS, PROTEIN_ONLY):
        for row in _rows(f"{name}/labels.csv"):
            planes = {
                role: _decoded(path.read_bytes())
                for colour, role in COLOURS.items()
                for path in (folder() / name).glob(f"{row['id']}_{colour}.*")
            }
            yield LabelledField(row["id"], row.get("group", row["id"]), _patterns(row["labels19"]), planes)


def textbook_pictures() -> Iterator[LabelledField]:
    """Without red, since its absence gives some labels away. Those without blue are left out."""
    for row in _rows("hpa_exemplars/labels.csv"):
        if not row["label19"] or row["has_blue"] != "1":
            continue
        blue, green, _ = cv2.split(np.asarray(cv2.imread(folder() / "hpa_exemplars" / row["file"])))
        blue[-40:, -170:] = green[-40:, -170:] = 0  # the scale bar
        yield LabelledField(
            row["file"], row["file"], _patterns(row["label19"]), {"nucleus": blue, "protein": green}
        )


def translocation_wells() -> list[Planes]:
    """The protein is nuclear in the first, and cytoplasmic in the second."""
    dna, protein = (sorted(folder().glob(f"translocation/Channel {number}*")) for number in (2, 1))
    return [
        {"nucleus": _decoded(one.read_bytes()), "protein": _decoded(other.read_bytes())}
        for one, other in zip(dna, protein, strict=True)
    ]
