"""Parameters are declared once; the web form, the API schema and `--set` all come from that."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from analysis.core.dates import read_moment
from analysis.core.errors import InputError

Section = Literal["Microscope", "Sample", "Analysis", "Advanced"]

_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def parameter(
    default: Any,
    title: str,
    help: str,
    *,
    unit: str = "",
    section: Section = "Analysis",
    summary_only: bool = False,
    **limits: Any,
) -> Any:
    """Declare a number, flag, `Literal` choice, text or datetime; a default of None means "not given".

    `limits` are pydantic's (`gt`, `le`, `max_length`, ...). A clinic's presets hold the Microscope section.
    `summary_only` marks one that `extract` never reads, so that changing it needs no new extraction.
    """
    extra: dict[str, Any] = {"unit": unit, "section": section, "summary_only": summary_only}
    return Field(default, title=title, description=help, json_schema_extra=extra, **limits)


@dataclass(frozen=True)
class ParameterInfo:
    name: str
    title: str
    help: str
    unit: str
    section: Section
    kind: type
    choices: tuple[str, ...]
    default: Any
    summary_only: bool


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @classmethod
    def describe(cls) -> list[ParameterInfo]:
        described = []
        for name, field in cls.model_fields.items():
            kind: Any = field.annotation
            if get_origin(kind) in (Union, UnionType):
                kind = next(option for option in get_args(kind) if option is not NoneType)
            choices = get_args(kind) if get_origin(kind) is Literal else ()
            extra: Any = field.json_schema_extra
            described.append(
                ParameterInfo(
                    name=name,
                    title=field.title or name,
                    help=field.description or "",
                    unit=extra["unit"],
                    section=extra["section"],
                    kind=str if choices else kind,
                    choices=choices,
                    default=field.default,
                    summary_only=extra["summary_only"],
                )
            )
        return described

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate values as people type them. An empty value counts as not given."""
        known = {info.name: info for info in cls.describe()}
        cleaned = {}
        for typed_name, value in values.items():
            name = typed_name.strip().lower().replace("-", "_")
            if name not in known:
                raise InputError(
                    f"There is no parameter {typed_name!r}.",
                    f"Choose from: {', '.join(known)}.",
                    code="bad_parameter",
                )
            if isinstance(value, bool) and known[name].kind is not bool:
                raise InputError(f"{name} cannot be true or false.", code="bad_parameter")
            if isinstance(value, str):
                value = _as_typed(known[name], value.strip())
            if value is not None and value != "":
                cleaned[name] = value
        try:
            return cls.model_validate(cleaned)
        except ValidationError as error:
            raise InputError(" ".join(map(_sentence, error.errors())), code="bad_parameter") from None

    def given(self) -> dict[str, Any]:
        """The values that someone chose, as JSON."""
        return self.model_dump(mode="json", exclude_unset=True)


def _as_typed(info: ParameterInfo, text: str) -> str:
    if "\0" in text:
        raise InputError(f"{info.name} holds a null character.", code="bad_parameter")
    if info.choices:
        return next((choice for choice in info.choices if choice.lower() == text.lower()), text)
    if info.kind is datetime and text:
        return read_moment(info.name, text).isoformat()
    if info.kind is float and _DECIMAL_COMMA.fullmatch(text):
        if _THOUSANDS_OR_DECIMALS.fullmatch(text):
            raise InputError(
                f"{info.name} is {text}, where the comma could mark decimals or thousands.",
                f"Write {text.replace(',', '.')} or {text.replace(',', '')}.",
                code="bad_parameter",
            )
        return text.replace(",", ".")
    return text


def _sentence(problem: Mapping[str, Any]) -> str:
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        return f"{reason}."
    return f"{problem['loc'][0]} is {problem['input']!r:.60}: {reason.replace('Input should', 'it should')}."
