"""The days, weeks or months up to today, each with a place on a chart whether or not it has a value."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

from django.utils import timezone

FEWEST_DAYS = 7


@dataclass(frozen=True)
class TimeAxis:
    step: str  # as Postgres's date_trunc names it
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

    def spread(self, values: Mapping[datetime, float]) -> list[float | None]:
        by_day = {moment.date(): value for moment, value in values.items()}
        return [by_day.get(day) for day in self.starts]
