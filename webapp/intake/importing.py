"""Turning the rows of an archive's manifest into samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from django.utils import timezone

from analysis.core.errors import InputError
from webapp.accounts.models import Clinic, User
from webapp.intake.submitting import Submission, submit_sample
from webapp.samples import uploads
from webapp.samples.models import Sample, Upload

if TYPE_CHECKING:
    from analysis.run.archive import Archive, ArchiveRow

Keep = Callable[[Sequence[tuple[Upload, Path]]], object]


@dataclass(frozen=True)
class RowOutcome:
    line: int
    state: Literal["imported", "skipped", "failed"]
    reason: str = ""
    sample: str | None = None


def import_rows(
    archive: "Archive", analysis: str, clinic: Clinic, user: User | None, keep: Keep
) -> Iterator[RowOutcome]:
    """Rows whose files the clinic has already are skipped, so a mended manifest can be imported again."""
    lines: dict[str | None, int] = {}
    for row in archive.rows:
        try:
            outcome = _import_row(row, analysis, clinic, user, keep)
        except InputError as error:
            outcome = RowOutcome(row.line, "failed", error.message)
        if outcome.sample and lines.setdefault(outcome.sample, row.line) != row.line:
            outcome = RowOutcome(
                row.line, "failed", f"Its files are the same as line {lines[outcome.sample]}'s."
            )
        yield outcome


def _import_row(
    row: "ArchiveRow", analysis: str, clinic: Clinic, user: User | None, keep: Keep
) -> RowOutcome:
    if row.problem:
        raise InputError(row.problem)
    for name, value in row.details.items():
        limit = getattr(Sample, name).field.max_length
        if len(value) > limit:
            raise InputError(f"The {name} is over {limit} characters long.", "Shorten it.")
    files = [(uploads.whole_file(user, name, path), path) for name, path in row.files.items()]
    described = [upload for upload, _ in files]
    twin = (
        Sample.objects.duplicates(clinic.id, uploads.joint_digest(described))
        .filter(analysis=analysis)
        .first()
    )
    if twin:
        return RowOutcome(row.line, "skipped", "The clinic has these files already.", str(twin.id))
    submission = Submission(clinic, analysis, described, row.parameters, row.details, is_imported=True)
    job = submit_sample(submission, user, keep_files=lambda: keep(files))
    if row.received:
        received = row.received if row.received.tzinfo else timezone.make_aware(row.received)
        Sample.objects.filter(jobs=job).update(created_at=received)
    return RowOutcome(row.line, "imported", sample=str(job.sample_id))
