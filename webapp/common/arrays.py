"""Tens of thousands of rows of numbers, from Postgres to NumPy as one string of bytes.

That is several times faster than making a Python object of each. NumPy loads on first use.
"""

from typing import TYPE_CHECKING, Any

from django.db.models import Aggregate, BinaryField, FloatField, Func, QuerySet

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Seconds(Func):
    """Of a duration, or of a moment since 1970. Django's `Extract` gives a decimal, which is far slower."""

    template = "date_part('epoch', %(expressions)s)"
    output_field = FloatField()


class FloatBytes(Func):
    """A big-endian float64, with NaN for null."""

    template = "float8send(coalesce(%(expressions)s, 'NaN'))"
    output_field = BinaryField()


class Joined(Aggregate):
    """The bytes of these expressions for every row, end to end."""

    function = "string_agg"
    template = "%(function)s(%(expressions)s, ''::bytea)"
    arg_joiner = " || "
    output_field = BinaryField()


def floats_of(rows: QuerySet[Any], *expressions: Any) -> "NDArray[np.float64]":
    """(rows, expressions), in no order."""
    import numpy as np

    packed = rows.aggregate(all=Joined(*map(FloatBytes, expressions)))["all"] or b""
    return np.frombuffer(packed, ">f8").astype(float).reshape(-1, len(expressions))
