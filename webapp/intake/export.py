"""Many samples as one table."""

from typing import TYPE_CHECKING, Any

from django.contrib.postgres.aggregates import ArrayAgg, StringAgg
from django.db.models import Min, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from webapp.intake.submitting import DETAILS
from webapp.reports.models import Value

if TYPE_CHECKING:
    import polars as pl


def samples_sheet(samples: QuerySet[Any]) -> "pl.DataFrame":
    """`samples` has the annotation `status`."""
    import polars as pl

    fields = ["id", *DETAILS, "analysis", "clinic__name", "status", "created_at"]
    rows = [
        (str(id), *texts, timezone.localtime(received).isoformat(timespec="seconds"))
        for id, *texts, received in samples.order_by("-created_at").values_list(*fields)
    ]
    titles = ["id", *DETAILS, "analysis", "clinic", "status", "received"]
    table = pl.DataFrame(rows, dict.fromkeys(titles, pl.String), orient="row")
    numbers = Value.objects.filter(report__is_current=True, report__sample__in=samples.values("id"))
    # A row for each measurement, since a row for each number costs more than the query.
    columns = numbers.values_list("title", "unit").annotate(
        ids=StringAgg(Cast("report__sample", TextField()), " "),
        numbers=ArrayAgg("value"),
        first=Min("position"),
    )
    for title, unit, ids, values, _ in columns.order_by("first", "title", "unit"):
        name = f"{title} ({unit})" if unit else title
        column = pl.DataFrame([ids.split(), values], ["id", name], orient="col").unique("id")
        table = table.join(column, on="id", how="left", maintain_order="left")
    return table
