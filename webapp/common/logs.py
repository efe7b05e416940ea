"""Logs, as a JSON object a line. An exception's message may quote a patient's file, so none is written."""

import logging
import re
import traceback
from typing import Any

from pythonjsonlogger.json import JsonFormatter

_FRAME = re.compile(r'^ *File "[^"]*?((?:[\w-]+/){0,2}\w+\.py)", line (\d+),? in ([\w<>]+)', re.MULTILINE)
_ENDING = re.compile(r"^(?:[\w.]+(?:Error|Exception)\b|Exit status -?\d+)", re.MULTILINE)


def frames_in(text: str) -> list[str]:
    """The places and the kinds of exception in a printed traceback."""
    return [f"{file}:{line} {name}" for file, line, name in _FRAME.findall(text)] + _ENDING.findall(text)


class Formatter(JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger"}
        super().__init__("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time")

    def add_fields(self, fields: dict[str, Any], record: logging.LogRecord, message: dict[str, Any]) -> None:
        super().add_fields(fields, record, message)
        if not record.name.startswith("webapp."):
            # Libraries put paths and values into their messages, so only the pattern is kept.
            kept = {name: fields[name] for name in ("level", "logger", "time")}
            fields.clear()
            fields.update(
                kept, message=str(record.msg).partition("\n")[0] if record.args else record.funcName
            )
        if match := getattr(getattr(record, "request", None), "resolver_match", None):
            fields.update(message="A request failed", route=match.route)
        fields.pop("exc_info", None)
        if record.exc_info and record.exc_info[1]:
            error = record.exc_info[1]
            frames = frames_in("".join(traceback.format_tb(error.__traceback__)))
            fields["trace"] = [*frames, type(error).__name__]
