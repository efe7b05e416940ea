"""The manifest of labelled images: the Kaggle challenge's `train.csv` as it comes, or a lab's own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from natsort import natsorted, ns

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, files_under, is_clutter
from analysis.io.names import stem
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.manifest import names_in, on_line, paths_in
from analysis.io.tables.splits import SPLIT, Splits, subject_key
from analysis.io.tables.table import read_table
from analysis.localization.inputs.file_names import DERIVED, field_name, group_files
from analysis.localization.inputs.sources import IMAGE_SUFFIXES
from analysis.localization.labels import ATLAS, NO_ANSWERS, class_value

COLUMNS = (
    TableColumn("id", str, ("files", "file", "image", "image id", "path", "field", "filename")),
    TableColumn(
        "labels",
        str,
        ("label", "labels19", "label19", "pattern", "patterns", "class", "classes", "outcome"),
        required=False,
    ),
    TableColumn("mask", str, ("masks", "nuclei", "nucleus mask", "nuclei mask"), required=False),
    TableColumn("group", str, ("subject", "antibody", "run", "sheet"), required=False),
    SPLIT,
    TableColumn("keep", str, required=False),
    TableColumn("drop", str, required=False),
)


@dataclass(frozen=True)
class Row:
    name: str
    files: list[InputFile]
    titles: list[str]
    group: str
    is_test: bool
    mask: InputFile | None  # of its nuclei
    keep: set[str]  # cells' keys
    drop: set[str]


def read_titles(text: str) -> list[str]:
    """The classes in a cell of the manifest, or in a sample's outcome."""
    numbers_only = re.fullmatch(r"[\d\s|;,]+", text)
    titles = [" ".join(part.split()) for part in re.split(r"[\s|;,]" if numbers_only else r"[|;,]", text)]
    for title in filter(None, titles):
        value = class_value(title)
        if not value or value in (label.value for label in NO_ANSWERS) or len(title) > 60:
            raise InputError(
                f"{title[:60]!r} cannot name a class.", "Give it another name, of up to 60 letters."
            )
        if re.fullmatch(r"[\d.+-]+", title) and value not in ATLAS:
            raise InputError(f"There is no Atlas class {title}.", "Use 0 to 18, or give your classes names.")
    return list(filter(None, titles))


def read_manifest(manifest: InputFile) -> list[Row]:
    folder, rows = manifest.path.parent, []
    fields = cache(lambda: _fields_under(folder))
    lines: dict[Path, int] = {}
    splits = Splits("group")
    for cells in read_table(manifest, COLUMNS).iter_rows(named=True):
        with on_line(manifest, cells["line"]):
            paths: list[Path] = []
            for name in names_in(cells["id"]):
                is_path = len(name) < 250 and (folder / name).exists()
                paths += [folder / name] if is_path else _one_field(name, fields(), stem(manifest.name))
            files = natsorted(files_under(paths), key=lambda file: file.name, alg=ns.IGNORECASE)
            titles = read_titles(cells.get("labels") or "")
            masks = [InputFile(path, path.name) for path in paths_in(manifest, cells.get("mask"))]
            if len(masks) > 1 or not all(mask.path.is_file() for mask in masks):
                raise InputError("A row takes one file as its mask.", "Give each field a row.")
            if not files or not (titles or masks):
                raise InputError("It needs files, and labels or a mask.")
            for file in files:
                if (line := lines.setdefault(file.path, cells["line"])) != cells["line"]:
                    raise InputError(
                        f"{file.name} is also on line {line}.", "Join its labels with | on one line."
                    )
            split = splits.add(cells.get("split"), cells.get("group"), (file.path for file in files))
        group = subject_key(cells.get("group")) or f"line {cells['line']}"
        keep, drop = _keys(cells.get("keep")), _keys(cells.get("drop"))
        rows.append(
            Row(cells["id"], files, titles, group, split == "test", next(iter(masks), None), keep, drop)
        )
    return rows


def _keys(text: str | None) -> set[str]:
    """A bare number is a cell of the row's first field."""
    return {key if "-" in key else f"1-{key}" for key in re.findall(r"\d+(?:-\d+)?", text or "")}


def _fields_under(folder: Path) -> dict[str, list[list[Path]]]:
    """By name, the files of each field that bears it."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    images = sorted(name for name in names if name.lower().endswith(IMAGE_SUFFIXES) and not is_clutter(name))
    images = [name for name in images if not DERIVED.search(stem(name))]
    fields = defaultdict(list)
    for key, members in group_files([name[: name.rfind("/") + 1] + stem(name) for name in images]).items():
        files = [folder / images[member.file] for member in members]
        path = field_name(key).lower()
        spellings = {path, path.rpartition("/")[2]}
        if len(members) == 1 and members[0].channel:
            spellings.add(
                re.sub(rf"[ _.-]*{re.escape(members[0].channel.lower())}$", "", stem(files[0].name).lower())
            )
        for spelling in spellings:
            fields[spelling].append(files)
    return fields


def _one_field(name: str, fields: dict[str, list[list[Path]]], manifest_stem: str) -> Sequence[Path]:
    found = fields.get(name.lower(), [])
    found = [files for files in found if files[0].parent.name == manifest_stem] or found
    if not found:
        raise InputError(
            f"There is no file, folder or field {name!r}.", "Give its path from the manifest's folder."
        )
    if len(found) > 1:
        raise InputError(f"Several folders hold a field {name!r}.", "Give its folder too.")
    return found[0]
