"""A training manifest's `split` column, and the checks that keep what is scored apart from what is fitted."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from analysis.core.errors import InputError
from analysis.io.tables.layout import TableColumn

Split = Literal["train", "validation", "test"]

SPLIT = TableColumn("split", str, required=False)
_SPELLINGS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


def subject_key(code: str | None) -> str:
    """A subject's code without its letter case or stray spaces. Empty where none is given."""
    return " ".join((code or "").split()).casefold()


class Splits:
    """Takes a manifest's rows in turn, and refuses one that would leak between splits.

    `noun` is what the analysis calls a subject, such as "donor".
    """

    def __init__(self, noun: str, allowed: tuple[Split, ...] = ("train", "test")) -> None:
        self.noun, self.allowed = noun, allowed
        self._splits: dict[str | Path, Split] = {}
        self._owners: dict[Path, str] = {}

    def add(self, cell: str | None, subject: str | None, files: Iterable[Path]) -> Split:
        """The row's split. An empty cell means train."""
        split = _SPELLINGS.get((cell or "").strip().lower() or "train")
        if split is None or split not in self.allowed:
            raise InputError(f"The split is {cell!r:.40}.", f"Write {' or '.join(self.allowed)}.")
        if owner := subject_key(subject):
            self._keep_together(owner, f"The {self.noun} {subject}", split)
        for file in files:
            path = file.resolve()
            self._keep_together(path, f"The file {file.name}", split)
            if owner and self._owners.setdefault(path, owner) != owner:
                raise InputError(f"{file.name} is also listed under another {self.noun}.")
        return split

    def _keep_together(self, key: str | Path, described: str, split: Split) -> None:
        if (earlier := self._splits.setdefault(key, split)) != split:
            raise InputError(
                f"{described} is in both the {earlier} and the {split} rows.",
                "Keep each on one side, or the scores would flatter the model.",
            )
