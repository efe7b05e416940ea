"""A backup is a folder: `database.dump`, `files/`, and `backup.json`, which is written last."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile

CONTENTS_FILE = "backup.json"
DUMP_FILE = "database.dump"


class Contents(BaseModel):
    format: Literal[1] = 1
    coverslip_version: str
    is_demo: bool
    secret_key: str  # subject codes are keyed by it
    migrations: list[tuple[str, str]]
    digests: dict[str, str]  # SHA-256, by path in the folder


def read_contents(folder: Path) -> Contents:
    try:
        return Contents.model_validate_json((folder / CONTENTS_FILE).read_bytes())
    except (OSError, ValidationError):
        raise InputError(
            f"It has no readable {CONTENTS_FILE}, so it is no backup, or one that was cut off.",
            file=str(folder),
        ) from None


def check_files(folder: Path, contents: Contents) -> None:
    for name, digest in contents.digests.items():
        path = folder / name
        if not (
            path.resolve().is_relative_to(folder.resolve())
            and path.is_file()
            and InputFile(path, name).sha256() == digest
        ):
            raise InputError("This file of the backup is missing or damaged.", file=str(path))
