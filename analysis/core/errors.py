"""The one error for input that cannot be analysed."""

from collections.abc import Mapping, Sequence
from typing import Any


class InputError(Exception):
    """Input that cannot be analysed. Any other exception is a fault of ours.

    `cause` and `fix` are whole sentences. Ambiguous input has the code `needs_input`, and `choices`
    maps each parameter that would settle it to its possible values (none, for a free value).
    """

    def __init__(
        self,
        cause: str,
        fix: str = "",
        *,
        file: str | None = None,
        code: str = "bad_input",
        choices: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        sentences = f"{cause} {fix}".strip()
        self.message = f"{file}: {sentences}" if file else sentences
        super().__init__(self.message)
        self.file = file
        self.code = code
        self.choices = choices

    def as_json(self) -> dict[str, Any]:
        error = {"code": self.code, "message": self.message, "file": self.file, "retryable": False}
        return error if self.choices is None else error | {"choices": dict(self.choices)}
