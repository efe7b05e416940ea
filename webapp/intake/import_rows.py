"""A manifest's row on its way through an import, and what became of it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from django.utils import timezone

from webapp.intake.archived_files import RowFile, place_of
from webapp.intake.matching import Identity
from webapp.jobs.models import Job
from webapp.reports.standing import failures
from webapp.samples import uploads
from webapp.samples.models import Sample, Upload

if TYPE_CHECKING:
    from analysis.run.manifest import ArchiveRow

Changes = dict[str, list[Any]]  # the old value and the new one, by name


@dataclass(frozen=True)
class RowOutcome:
    line: int
    state: Literal["imported", "updated", "skipped", "failed"]
    reason: str = ""
    sample: str | None = None
    accession: str = ""
    changes: Changes = field(default_factory=dict)


@dataclass
class Row:
    given: "ArchiveRow"
    problem: str
    files: list[RowFile] = field(default_factory=list)  # those found so far
    sample: Sample | None = None

    @property
    def uploads(self) -> list[Upload]:
        return [file.upload for file in self.files]

    @property
    def absent(self) -> list[str]:
        return [entry for entry, names in self.given.entries.items() if not names]

    @property
    def identity(self) -> Identity:
        details, entries = self.given.details, self.given.entries
        digest = uploads.joint_digest(self.uploads) if self.files and not self.problem else ""
        origin = place_of(*entries) if entries else ""
        return Identity(details["accession"].lower(), details["name"].lower(), origin, digest)

    @property
    def received(self) -> datetime | None:
        moment = self.given.received
        return moment if moment is None or moment.tzinfo else timezone.make_aware(moment)


def rows_as_they_stand(job: Job) -> list[dict[str, Any]]:
    """An import's rows, of which those count as failed whose analysis has failed since."""
    rows = job.output.get("rows", [])
    failed = failures(Sample.objects.filter(id__in=[row["sample"] for row in rows if row["sample"]]))
    return [
        row | {"state": "failed", "reason": failed[row["sample"]]}
        if row["sample"] in failed and row["state"] != "failed"
        else row
        for row in rows
    ]
