"""Dates as people type them."""

import contextlib
import re
from collections.abc import Iterable
from datetime import datetime

import dateutil.parser

from analysis.core.errors import InputError


def read_moment(name: str, text: str, *, needs_time: bool = True, day_first: bool | None = None) -> datetime:
    """Without `day_first`, the text must settle the order by itself."""
    fix = "Write it like 2026-03-25 14:05." if needs_time else "Write it like 2026-03-25."
    readings = _readings(text, needs_time)
    if not readings:
        wanted = "a date and a time" if needs_time else "a date"
        raise InputError(f"{name} is {text!r:.60}, which is not {wanted}.", fix, code="bad_parameter")
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    if day_first is None:
        raise InputError(
            f"{name} is {text!r}, where the day and the month could swap.", fix, code="bad_parameter"
        )
    return readings[day_first]


def day_order(texts: Iterable[str]) -> bool | None:
    """Whether a table's dates put the day first, where those with a day past 12 all agree."""
    starts = (re.match(r"(\d\d?)\D(\d\d?)\D", text) for text in texts)
    orders = {int(start[1]) > 12 for start in starts if start and max(map(int, start.groups())) > 12}
    return orders.pop() if len(orders) == 1 else None


def _readings(text: str, needs_time: bool) -> dict[bool, datetime]:
    """By whether the day comes first. Reading over two defaults shows if the text leaves a part out."""
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 2, hour=int(needs_time)))
    readings = {}
    for order in (False,) if re.match(r"\d{4}", text) else (False, True):
        with contextlib.suppress(ValueError, ArithmeticError):
            first, second = (
                dateutil.parser.parse(text, default=default, dayfirst=order) for default in defaults
            )
            if first == second:
                readings[order] = first
    return readings
