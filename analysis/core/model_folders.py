"""Reading and writing the files of a model folder, with one refusal for any that is missing or damaged."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from analysis.core.errors import InputError

SETTINGS_FILE = "settings.json"

Stored = TypeVar("Stored", bound=BaseModel)


def bad_model(folder: Path, cause: str) -> InputError:
    fix = "Give a folder that `coverslip train` wrote for this analysis."
    return InputError(cause, fix, file=str(folder), code="bad_model")


def model_file(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise bad_model(folder, f"It has no readable {name}.")
    return folder / name


def read_json(folder: Path, kind: type[Stored], name: str = SETTINGS_FILE) -> Stored:
    try:
        return kind.model_validate_json((folder / name).read_bytes())
    except (OSError, ValidationError):
        raise bad_model(folder, f"It has no readable {name}.") from None


def write_json(
    folder: Path, content: BaseModel, name: str = SETTINGS_FILE, indent: int | None = None
) -> None:
    (folder / name).write_text(content.model_dump_json(indent=indent) + "\n", encoding="utf-8")
