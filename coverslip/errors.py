"""What the Python interface raises."""

from collections.abc import Mapping, Sequence
from typing import Any

# Codes that no change to the input would mend.
_NOT_THE_INPUT = {"internal_error", "cancelled"}


class InputError(ValueError):
    """The input was refused. `message` names the file, the cause and the fix.

    Ambiguous input has the `code` needs_input, and `choices` maps each parameter that would settle it to its
    possible values.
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
        self.message = ": ".join(filter(None, (file, f"{cause} {fix}".strip())))
        super().__init__(self.message)
        self.file, self.code, self.choices = file, code, choices


class AnalysisFailed(RuntimeError):
    """The input may be sound: the disk was full, the process was stopped, or the fault is Coverslip's."""


def error_from(error: Mapping[str, Any], log: str = "") -> InputError | AnalysisFailed:
    """From the `{code, message, file, retryable}` of a child or of a site."""
    if log or error["retryable"] or error["code"] in _NOT_THE_INPUT:
        return AnalysisFailed(f"{error['message']}\n{log}".strip())
    refusal = InputError(error["message"], code=error["code"], choices=error.get("choices"))
    refusal.file = error["file"]  # which the message already names
    return refusal
