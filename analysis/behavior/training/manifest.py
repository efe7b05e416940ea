"""The table that lists the recordings to train on."""

import tempfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.behavior.inputs.sources import find_sources
from analysis.behavior.parameters import RecordingParameters
from analysis.behavior.tracking.recording import Recording
from analysis.behavior.tracking.trial import read_trial
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, gather_inputs
from analysis.core.progress import no_progress
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.manifest import on_line, paths_in
from analysis.io.tables.splits import SPLIT, Splits
from analysis.io.tables.table import read_table

_SETTINGS = ("fps", "cm_per_px", "animals", "body_length", "start_frame", "end_frame", "swaps")
_COLUMNS = (
    TableColumn("file", str, ("files", "path", "video", "input", "inputs", "tracks", "recording")),
    TableColumn("group", str, ("subject", "tank"), required=False),
    *(TableColumn(name, str, required=False) for name in ("arena", *_SETTINGS)),
    SPLIT,
)


@dataclass(frozen=True)
class Entry:
    manifest: InputFile
    row: dict[str, Any]
    held_out: bool

    @property
    def name(self) -> str:
        return str(self.row["file"])

    def named_in_refusals(self) -> AbstractContextManager[None]:
        return on_line(self.manifest, self.row["line"])

    def paths(self, column: str) -> list[Path]:
        return [path.resolve() for path in paths_in(self.manifest, self.row.get(column))]

    def read(self, defaults: RecordingParameters) -> list[Recording]:
        """One for each arena."""
        values = defaults.model_dump(include=set(RecordingParameters.model_fields))
        with self.named_in_refusals():
            parameters = RecordingParameters.parse(
                values | {n: self.row[n] for n in _SETTINGS if self.row.get(n)}
            )
            with tempfile.TemporaryDirectory() as scratch:
                inputs = gather_inputs([*self.paths("file"), *self.paths("arena")], Path(scratch))
                return read_trial(find_sources(inputs), parameters, no_progress).recordings


def read_manifest(manifest: InputFile) -> list[Entry]:
    entries, splits = [], Splits("group")
    for row in read_table(manifest, _COLUMNS).to_dicts():
        with on_line(manifest, row["line"]):
            # A recording's first file names it: others, such as its arena, may be shared.
            split = splits.add(row.get("split"), row.get("group"), paths_in(manifest, row["file"])[:1])
        entries.append(Entry(manifest, row, split == "test"))
    if all(entry.held_out for entry in entries):
        raise InputError("Every row is a test row.", "Mark some as train.", file=manifest.name)
    return entries
