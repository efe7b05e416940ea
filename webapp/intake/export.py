"""Many samples as one table."""

from typing import TYPE_CHECKING, Any

from django.db.models import QuerySet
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
    cells = [
        (str(id), f"{title} ({unit})" if unit else title, value)
        for id, title, unit, value in numbers.values_list(
            "report__sample", "title", "unit", "value"
        ).iterator()
    ]
    if not cells:
        return table
    wide = pl.DataFrame(cells, ["id", "column", "value"], orient="row").pivot(
        "column", index="id", aggregate_function="first"
    )
    return table.join(wide, on="id", how="left", maintain_order="left")
