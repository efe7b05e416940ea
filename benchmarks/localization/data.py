"""The public images, and which of them are held back."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.inputs import InputFile
from analysis.localization.inputs.fields import Planes, open_fields
from analysis.localization.labels import class_value
from benchmarks.common import data_folder

Array = NDArray[Any]

FOUR_CHANNELS, PROTEIN_ONLY = ("hpa_fields", "more_hpa/hpa_fields2"), "more_hpa/hpa_green"


def folder() -> Path:
    return data_folder() / "localization"


def grey(path: Path) -> Array:
    return np.asarray(cv2.imread(path, cv2.IMREAD_GRAYSCALE))


def outlined_nuclei(line: str, held_back: bool) -> list[tuple[Array, Array]]:
    """Images of `u2os` or `nih3t3` with their masks. Every third one is held back."""
    paths = sorted((folder() / "nuclei").glob(f"{line}_*.jpg"))
    return [
        (grey(path), np.asarray(cv2.imread(path.with_name(f"{path.stem}_mask.png"), cv2.IMREAD_UNCHANGED)))
        for index, path in enumerate(paths)
        if (index % 3 == 2) == held_back
    ]


def _zipped(name: str) -> Iterator[tuple[dict[str, Any], Array]]:
    with zipfile.ZipFile(folder() / f"{name}.zip") as zipped:
        for row in pl.read_csv(folder() / f"{name}.csv").to_dicts():
            content = np.frombuffer(zipped.read(row["file"]), np.uint8)
            yield row, np.asarray(cv2.imdecode(content, cv2.IMREAD_GRAYSCALE))


def atlas_cells() -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Each cell's row of the table, and its channels by role."""
    for row, panels in _zipped("hpa_cells"):
        planes = map(np.ascontiguousarray, np.hsplit(panels, 4))
        yield row, dict(zip(("tubules", "protein", "nucleus", "er"), planes, strict=True))


def hep2_cells() -> Iterator[tuple[dict[str, Any], Array]]:
    return _zipped("hep2_cells")


class LabelledField(NamedTuple):
    name: str
    group: str
    patterns: tuple[str, ...]
    planes: Planes


def _patterns(numbers: object) -> tuple[str, ...]:
    return tuple(class_value(number) for number in str(numbers).split("|"))


def read_field(paths: Iterable[Path], roles: Sequence[str] = ()) -> Planes:
    (field,), _ = open_fields([InputFile(path, path.name) for path in sorted(paths)], roles)
    return field.read()


def atlas_fields(*folders: str) -> Iterator[LabelledField]:
    for name in folders or (*FOUR_CHANNELS, PROTEIN_ONLY):
        for row in pl.read_csv(folder() / name / "labels.csv", infer_schema=False).to_dicts():
            planes = read_field((folder() / name).glob(f"{row['id']}_*"))
            yield LabelledField(row["id"], row.get("group", row["id"]), _patterns(row["labels19"]), planes)


def textbook_pictures() -> Iterator[LabelledField]:
    """Without red, since its absence gives some labels away. Those without blue are left out."""
    table = pl.read_csv(folder() / "hpa_exemplars/labels.csv")
    for row in table.drop_nulls("label19").filter(has_blue=1).to_dicts():
        blue, green, _ = cv2.split(np.asarray(cv2.imread(folder() / "hpa_exemplars" / row["file"])))
        blue[-40:, -170:] = green[-40:, -170:] = 0  # the scale bar
        yield LabelledField(
            row["file"], row["file"], _patterns(row["label19"]), {"nucleus": blue, "protein": green}
        )
