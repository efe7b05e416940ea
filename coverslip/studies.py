"""The folder that `batch` wrote."""

import html
import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from coverslip.errors import InputError
from coverslip.results import FolderResult, read_csv

if TYPE_CHECKING:
    import polars as pl

SAMPLES_FOLDER = "samples"
INDEX_FILE = ".coverslip-samples.json"  # each sample's name, and its folder if it has a result
_TEXT_COLUMNS = ("name", "error", "accession", "subject", "group", "control")


class Study:
    """Many samples' figures and their comparison. `study["name"]` is one sample's result."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)

    @cached_property
    def samples(self) -> "pl.DataFrame":
        """`name`, `status`, `error`, the manifest's columns, then one for each summary key."""
        return self.table("samples")

    @cached_property
    def comparison(self) -> "pl.DataFrame | None":
        """Each group against the control, for each measurement. None without groups."""
        return self.table("comparison") if (self.folder / "comparison.csv").exists() else None

    def table(self, name: str) -> "pl.DataFrame":
        """Any CSV of the study, such as "dose_response"."""
        tables = {path.stem: path for path in sorted(self.folder.glob("*.csv"))}
        if (path := tables.get(name.removesuffix(".csv"))) is None:
            raise InputError(f"The study has no table {name!r}.", f"Choose from: {', '.join(tables)}.")
        return read_csv(path.read_bytes(), _TEXT_COLUMNS)

    def __getitem__(self, name: str) -> FolderResult:
        result = FolderResult(
            self.folder / SAMPLES_FOLDER / json.loads((self.folder / INDEX_FILE).read_bytes())[name]
        )
        vars(result)["_study"] = self  # whose temporary folder it needs
        return result

    def __repr__(self) -> str:
        failed = (self.samples["status"] == "failed").sum()
        return f"<study of {self.samples.height:,} samples, {failed:,} failed, in {self.folder}>"

    def _repr_html_(self) -> str:
        page = html.escape((self.folder / "report.html").read_text(encoding="utf-8"))
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox="allow-scripts" title="The study" style="{style}" srcdoc="{page}"></iframe>'
