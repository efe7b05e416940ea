"""Dates as people type them."""

import re
from datetime import datetime

import dateutil.parser

from analysis.core.errors import InputError


def read_moment(name: str, text: str, *, needs_time: bool = True) -> datetime:
    """Read with the day first and last, and over two defaults, since the text must leave nothing open."""
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 2, hour=int(needs_time)))
    orders = (False,) if re.match(r"\d{4}\D", text) else (False, True)
    fix = "Write it like 2026-03-25 14:05." if needs_time else "Write it like 2026-03-25."
    try:
        first, second = (
            {dateutil.parser.parse(text, default=default, dayfirst=order) for order in orders}
            for default in defaults
        )
    except (ValueError, ArithmeticError):
        first, second = set(), set()
    if not first & second:
        wanted = "a date and a time" if needs_time else "a date"
        raise InputError(f"{name} is {text!r:.60}, which is not {wanted}.", fix, code="bad_parameter")
    if len(first) > 1:
        raise InputError(
            f"{name} is {text!r}, where the day and the month could swap.", fix, code="bad_parameter"
        )
    return first.pop()
