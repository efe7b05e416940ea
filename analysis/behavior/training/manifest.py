"""The table that lists the recordings to train on."""

import tempfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.behavior.inputs.recording import Recording, read_recording
from analysis.behavior.inputs.sources import find_sources
from analysis.behavior.parameters import RecordingParameters
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, gather_inputs
from analysis.io.tables.manifest import is_test_row, on_line, paths_in
from analysis.io.tables.table import TableColumn, read_table

_SETTINGS = ("fps", "cm_per_px", "animals", "body_length", "start_frame", "end_frame", "swaps")
_COLUMNS = (
    TableColumn("file", str, ("files", "path", "video", "input", "inputs", "tracks", "recording")),
    TableColumn("group", str, ("subject", "tank"), required=False),
    *(TableColumn(name, str, required=False) for name in ("arena", "split", *_SETTINGS)),
)


@dataclass(frozen=True)
class Entry:
    manifest: InputFile
    row: dict[str, Any]

    @property
    def held_out(self) -> bool:
        return is_test_row(self.row.get("split"))

    def named_in_refusals(self) -> AbstractContextManager[None]:
        return on_line(self.manifest, self.row["line"])

    def paths(self, column: str) -> list[Path]:
        return [path.resolve() for path in paths_in(self.manifest, self.row.get(column))]

    def read(self, defaults: RecordingParameters) -> Recording:
        values = defaults.model_dump(include=set(RecordingParameters.model_fields))
        with self.named_in_refusals():
            parameters = RecordingParameters.parse(
                values | {n: self.row[n] for n in _SETTINGS if self.row.get(n)}
            )
            with tempfile.TemporaryDirectory() as scratch:
                inputs = gather_inputs([*self.paths("file"), *self.paths("arena")], Path(scratch))
                return read_recording(find_sources(inputs), parameters, lambda stage, share: None)


def read_manifest(manifest: InputFile) -> list[Entry]:
    entries = [Entry(manifest, row) for row in read_table(manifest, _COLUMNS).to_dicts()]
    sides: dict[object, bool] = {}
    for entry in entries:
        with entry.named_in_refusals():
            files, group = frozenset(entry.paths("file")), (entry.row.get("group") or "").casefold()
            if any(sides.setdefault(key, entry.held_out) != entry.held_out for key in (files, group) if key):
                raise InputError(
                    "Its file or group is in both the train and the test rows.", "Keep each on one side."
                )
    if all(entry.held_out for entry in entries):
        raise InputError("Every row is a test row.", "Mark some as train.", file=manifest.name)
    return entries
