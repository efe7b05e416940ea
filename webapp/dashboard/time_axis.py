"""The days, weeks or months up to today, each with a place on a chart whether or not it has a value."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any, Self

from django.utils import timezone

if TYPE_CHECKING:
    from numpy.typing import NDArray

FEWEST_DAYS = 7


@dataclass(frozen=True)
class TimeAxis:
    step: str
    starts: list[date]

    @classmethod
    def since(cls, first: datetime) -> Self:
        today = timezone.localdate()
        count = max(FEWEST_DAYS, (today - timezone.localdate(first)).days + 1)
        days = [today - timedelta(days=ago) for ago in range(count)]
        if count <= 45:
            return cls("day", sorted(days))
        if count <= 300:
            return cls("week", sorted({day - timedelta(days=day.weekday()) for day in days}))
        return cls("month", sorted({day.replace(day=1) for day in days}))

    @property
    def titles(self) -> list[str]:
        return [f"{day:%b %Y}" if self.step == "month" else f"{day.day} {day:%b}" for day in self.starts]

    def split(self, seconds: "NDArray[Any]", values: "NDArray[Any]") -> "list[NDArray[Any]]":
        """The rows of `values` that fall in each step, by their moments in seconds since 1970."""
        import numpy as np

        starts = [timezone.make_aware(datetime.combine(day, time.min)).timestamp() for day in self.starts]
        steps = np.searchsorted(starts[1:], seconds, side="right")
        return [values[steps == step] for step in range(len(starts))]
