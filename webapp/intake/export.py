"""Many samples as one table."""

from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet
from django.utils import timezone

from webapp.intake.submitting import DETAILS
from webapp.reports.measurements import measurement_table
from webapp.reports.models import Report
from webapp.samples.models import Sample

if TYPE_CHECKING:
    import polars as pl


def samples_sheet(samples: QuerySet[Any]) -> "pl.DataFrame":
    """`samples` has the annotation `status`. A withheld value is empty, with its reason under `withheld`."""
    import polars as pl

    fields = ["id", *DETAILS, "analysis", "clinic__name", "status", "created_at"]
    zone = timezone.get_current_timezone()
    rows = [
        (str(id), *texts, received.astimezone(zone).isoformat(timespec="seconds"))
        for id, *texts, received in samples.order_by("-created_at").values_list(*fields)
    ]
    titles = ["id", *DETAILS, "analysis", "clinic", "status", "received"]
    table = pl.DataFrame(rows, dict.fromkeys(titles, pl.String), orient="row")
    measured = measurement_table(Sample.objects.filter(id__in=samples.values("id")))
    headings = [column.heading for column in measured.columns]
    names = [
        heading if headings.count(heading) == 1 else f"{heading} [{column.key}]"
        for heading, column in zip(headings, measured.columns, strict=True)
    ]
    numbers = pl.DataFrame(
        {"id": pl.Series(map(str, measured.samples), dtype=pl.String)}
        | dict(zip(names, measured.values.T, strict=True))
    )
    reasons = Report.objects.filter(sample__in=samples.values("id"), is_current=True).exclude(withheld={})
    titles_by_key = {column.key: column.title for column in measured.columns}
    withheld = [
        (str(id), " ".join(f"{titles_by_key.get(key, key)}: {reason}" for key, reason in own.items()))
        for id, own in reasons.values_list("sample", "withheld")
    ]
    for part in (
        numbers.fill_nan(None),
        pl.DataFrame(withheld, {"id": pl.String, "withheld": pl.String}, orient="row"),
    ):
        table = table.join(part, on="id", how="left", maintain_order="left")
    return table
