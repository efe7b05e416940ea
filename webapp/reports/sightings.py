"""Having some weights look at findings again, and keeping what they saw."""

import base64
from collections.abc import Sequence
from pathlib import Path

from django.dispatch import Signal

from analysis.core.findings import Described, Mark
from webapp.catalog.models import Model
from webapp.jobs.run import Run
from webapp.reports.looking_again import laid_out
from webapp.reports.models import Finding, Result, Sighting

findings_seen = Signal()  # with `result`


def look_at(run: Run, result: Result, findings: Sequence[Finding], weights: Path) -> list[Described | None]:
    marks = [Mark.model_validate(finding, from_attributes=True).model_dump() for finding in findings]
    with laid_out(run, result, weights) as arguments:
        seen = run.in_child("revisit", arguments | {"marks": marks}, watch=run.check)
    return [Described(**one) if one else None for one in seen]


def keep(result: Result, model: Model, seen: Sequence[tuple[Finding, Described | None]]) -> None:
    """The caller holds the sample's lock."""
    rows = [Sighting(finding=finding, feature_space=model.feature_space, features=b"") for finding, _ in seen]
    for row, (_, described) in zip(rows, seen, strict=True):
        if described:
            row.features = base64.b64decode(described.features)
            row.label, row.confidence = described.label, described.confidence
    Sighting.objects.bulk_create(rows, ignore_conflicts=True)
    findings_seen.send(Result, result=result)
