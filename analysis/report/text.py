"""Values as every report prints them."""

MISSING = "–"


def number(value: object, digits: int = 1) -> str:
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:z,.{digits}f}" if isinstance(value, float) else str(value)


def with_unit(value: object, digits: int, unit: str) -> str:
    return MISSING if value is None else f"{number(value, digits)} {unit}".strip()


def interval(bounds: tuple[float, float] | None, digits: int = 1) -> str:
    return f"{number(bounds[0], digits)} to {number(bounds[1], digits)}" if bounds else ""


def cell(value: object) -> str:
    """A table's cell, which has no declared precision: three significant figures, or the whole number."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:z.3g}"
    return number(value)
