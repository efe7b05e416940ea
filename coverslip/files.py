"""Paths, arrays and data frames all become files, which the analyses read in one way."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from coverslip.errors import InputError

StrPath = str | os.PathLike[str]

MAX_TABLE_COLUMNS = 8  # a plain array that is no wider is a table, since no image is this narrow


def absolute(path: StrPath) -> Path:
    # Not resolve(): a link keeps the name that the user knows it by.
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def as_files(inputs: Sequence[object], scratch: Path) -> list[Path]:
    """An input is a path, an array, a data frame, a list of those, or a dict of arrays and frames by name."""
    named = list(_named(inputs))
    paths = []
    for number, (name, content) in enumerate(named, 1):
        if isinstance(content, str | os.PathLike):
            paths.append(absolute(content))
        else:
            # In folders of their own, so that same-sized arrays are not taken for the frames of one video.
            folder = scratch / (f"input-{number}" if name is None and len(named) > 1 else "")
            folder.mkdir(exist_ok=True)
            paths.append(_written(content, folder, name))
    if not paths:
        raise InputError("There is no input.", "Give a path, an array or a data frame.", code="empty_file")
    return paths


def as_values(parameters: Mapping[str, object]) -> dict[str, object]:
    """Parameters as JSON. What JSON lacks, such as a date or a polygon's corners, is sent as it prints."""
    values = {name: one.tolist() if hasattr(one, "tolist") else one for name, one in parameters.items()}
    return {
        name: one if isinstance(one, int | float | None) else _as_typed(one) for name, one in values.items()
    }


def _as_typed(value: object) -> str:
    if isinstance(value, Mapping):  # named polygons
        return "; ".join(f"{name}: {corners}" for name, corners in as_values(value).items())
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return str(value)


def _named(inputs: Sequence[object]) -> Iterator[tuple[str | None, object]]:
    for given in inputs:
        if isinstance(given, Mapping):
            for name, content in given.items():
                if isinstance(content, str | os.PathLike) or Path(str(name)).name != name:
                    raise InputError("A dict of inputs maps plain file names to arrays or data frames.")
                yield name, content
        elif isinstance(given, list | tuple | Iterator):
            yield from _named(list(given))
        else:
            yield None, given


def _written(content: Any, folder: Path, name: str | None) -> Path:
    import numpy as np
    import polars as pl

    def path(default: str, *suffixes: str) -> Path:
        given = name or default
        return folder / (given if given.lower().endswith(suffixes) else given + suffixes[0])

    table = path("table", ".csv")
    if isinstance(content, pl.DataFrame):
        content.write_csv(table)
    elif hasattr(content, "to_csv"):  # pandas. An index that has a name, such as frame, is a column.
        has_index = any(level and level not in content for level in content.index.names)
        content.to_csv(table, index=has_index or content.columns.nlevels > 1)
    elif (array := np.asarray(content)).dtype.names:
        pl.DataFrame(array).write_csv(table)
    elif array.dtype.kind not in "buif" or not 2 <= array.ndim <= 4 or not array.size:
        raise InputError(
            f"A {type(content).__name__} of the shape {array.shape} is no image or table.",
            "Give a path, a data frame, or an array of numbers with 2 to 4 axes.",
        )
    elif array.ndim == 2 and array.shape[1] <= MAX_TABLE_COLUMNS:
        pl.DataFrame(array, orient="row").write_csv(table, include_header=False)
    else:
        return _write_image(array, path("image", ".tif", ".tiff"))
    return table


def _write_image(array: Any, path: Path) -> Path:
    """(height, width), with any frames or channels before, and red, green and blue after."""
    import numpy as np
    import tifffile

    is_colour = array.ndim > 2 and array.shape[-1] in (3, 4)
    if array.ndim == 3 and not is_colour and array.shape[-1] <= MAX_TABLE_COLUMNS:
        array = np.moveaxis(array, -1, 0)  # channels came last
    if is_colour and array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = (array * 255).round()  # as scikit-image gives pictures
    if array.dtype not in (np.uint8, np.uint16):
        is_whole = array.min() >= 0 and (array == np.round(array.astype(float))).all()
        smallest = np.min_scalar_type(int(array.max())) if is_whole and array.max() < 2**32 else np.float32
        array = array.astype(smallest)
    tifffile.imwrite(path, array, photometric="rgb" if is_colour else "minisblack", metadata=None)
    return path
