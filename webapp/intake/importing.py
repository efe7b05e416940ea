"""Turning the rows of an archive's manifest into samples, or into changes to those that it made before."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Lower
from django.http import Http404
from django.utils import timezone

from analysis.core.errors import InputError
from analysis.core.progress import Progress, no_progress
from webapp.accounts.models import Clinic, User
from webapp.common.errors import Conflict
from webapp.intake import amending, archived_files, submitting
from webapp.intake.archived_files import EarlierFiles, place_of
from webapp.intake.import_changes import as_date, check_is_same_sample, differences, join_study
from webapp.intake.import_rows import Changes, Row, RowOutcome
from webapp.intake.matching import Identity, Known, continued_study, match_rows
from webapp.reports import reruns
from webapp.reports.review import amend_sample
from webapp.reports.standing import failures
from webapp.samples import uploads
from webapp.samples.models import Sample, Upload
from webapp.studies.membership import free_name, study_named
from webapp.studies.models import Member, Study

if TYPE_CHECKING:
    from analysis.run.manifest import Archive, ArchiveRow

READING_FRACTION = 0.3  # of an import's progress
UNKNOWN_ORIGIN = "?"  # of a study's sample that no manifest brought


class Import:
    """Reads the files and settles the study when it is made. `apply` then changes the samples.

    `is_uploaded` says that the archive lies in the site's own scratch folder, and is gone afterwards.
    """

    def __init__(
        self,
        archive: "Archive",
        analysis: str,
        clinic: Clinic,
        user: User | None,
        manifest: str,
        study: Study | None = None,
        *,
        is_uploaded: bool = False,
        progress: Progress = no_progress,
    ) -> None:
        self._archive, self._analysis, self._clinic, self._user = archive, analysis, clinic, user
        self._is_uploaded, self._progress = is_uploaded, progress
        self._samples = Sample.objects.filter(clinic=clinic, analysis=analysis)
        self._studies = Study.objects.filter(clinic=clinic, analysis=analysis)
        self._failures = failures(self._samples)
        self._replaced: list[Upload] = []
        self._rows = []
        for index, given in enumerate(archive.rows):
            progress("Reading the files", READING_FRACTION * index / len(archive.rows))
            self._rows.append(self._read(given))
        self.study = study or self._continued_study() or self._new_study(manifest)
        self._find_earlier_files()
        self._find_samples()

    def apply(self) -> Iterator[RowOutcome]:
        """Each row commits by itself and whole, so an import that was cut off can be run again."""
        lines: dict[str, int] = {}  # of the row that has each set of files
        for row in sorted(self._rows, key=lambda row: not self._has_its_files(row)):
            digest = row.identity.digest
            if digest and lines.setdefault(digest, row.given.line) != row.given.line:
                row.problem = f"Its files are the same as line {lines[digest]}'s."
        settled = []
        for index, row in enumerate(self._rows):
            self._progress("Importing", READING_FRACTION + (1 - READING_FRACTION) * index / len(self._rows))
            try:
                outcome = self._apply(row)
                settled.append(row)
            except InputError as error:
                outcome = self._outcome(row, "failed", error.message)
            except Conflict as error:
                outcome = self._outcome(row, "failed", str(error.detail))
            except Http404:
                outcome = self._outcome(row, "failed", "Its sample was deleted meanwhile.")
            yield outcome
        self._tidy(settled)

    def _read(self, given: "ArchiveRow") -> Row:
        row = Row(given, given.problem)
        try:
            if not given.problem or given.only_lacks_files:
                row.files = [
                    archived_files.local_file(self._user, name, path, self._archive.folders)
                    for name, path in given.files.items()
                ]
            for name, value in given.details.items():
                if len(value) > (limit := getattr(Sample, name).field.max_length):
                    raise InputError(f"The {name} is over {limit} characters long.", "Shorten it.")
        except InputError as error:
            row.problem, given.only_lacks_files = error.message, False
        return row

    def _continued_study(self) -> Study | None:
        imported = Member.objects.filter(study__in=self._studies).exclude(origin="")
        parts = (Lower("sample__accession"), Lower("sample__name"), "origin", "sample__digest")
        found = imported.order_by("-study__created_at").values_list("study", "sample", *parts)
        members = [Known(study, Identity(*rest), str(id) in self._failures) for study, id, *rest in found]
        if id := continued_study([row.identity for row in self._rows], members):
            return self._studies.get(id=id)
        # Failing that, one whose spare files the rows ask for, unless they may be a new archive's with a gap.
        wanted = [place_of(entry) for row in self._rows for entry in row.absent]
        studies = (
            self._studies.filter(members=None) if any(row.files for row in self._rows) else self._studies
        )
        spare = Q(archived_files__places__has_any_keys=wanted, archived_files__upload__sample=None)
        return studies.filter(spare).order_by("-created_at").first() if wanted else None

    def _new_study(self, manifest: str) -> Study:
        """Named after the manifest, or else its folder, or else the day."""
        path, today = PurePosixPath(manifest), timezone.localdate()
        name = path.parent.name.removesuffix(".zip") if path.stem.lower() == "manifest" else path.stem
        name = free_name(name or f"Import of {today.day} {today:%b %Y}", self._studies.exclude(members=None))
        return study_named(name, self._clinic, self._analysis, self._user)

    def _find_earlier_files(self) -> None:
        lacking = [row for row in self._rows if row.given.only_lacks_files and row.absent]
        earlier = EarlierFiles(self.study, self._user) if lacking else None
        for row in lacking:
            assert earlier
            found = [earlier.under(entry) for entry in row.absent]
            if all(found):
                row.files += [file for files in found for file in files]
                row.problem = ""

    def _find_samples(self) -> None:
        identities = [row.identity for row in self._rows]
        origins = dict(self.study.members.values_list("sample", "origin"))
        candidates = self._samples.alias(key=Lower("accession")).filter(
            Q(key__in={it.accession for it in identities} - {""})
            | Q(digest__in={it.digest for it in identities})
            | Q(id__in=self.study.members.values("sample"))
        )
        in_study = {id: origin or UNKNOWN_ORIGIN for id, origin in origins.items()}
        known = [
            Known(it, Identity(it.accession.lower(), it.name.lower(), in_study.get(it.id, ""), it.digest))
            for it in candidates.order_by("created_at")
        ]
        for index, sample in match_rows(identities, known).items():
            row = self._rows[index]
            row.sample = sample
            has_no_files = row.given.only_lacks_files and not row.files
            if has_no_files and self._names_its_files(row, sample, origins.get(sample.id, "")):
                row.problem = ""

    def _names_its_files(self, row: Row, sample: Sample, origin: str) -> bool:
        """Whether a row that has no files names those of its sample, or none at all."""
        if origin and row.absent:
            return origin == row.identity.origin
        tops = {PurePosixPath(name).parts[0] for name in sample.files.values_list("name", flat=True)}
        return not row.absent or tops == {PurePosixPath(entry).name for entry in row.absent}

    def _has_its_files(self, row: Row) -> bool:
        return bool(row.sample and (not row.files or row.sample.digest == row.identity.digest))

    def _apply(self, row: Row) -> RowOutcome:
        if row.problem:
            raise InputError(row.problem)
        parameters = submitting.anonymise(row.uploads, row.given.parameters)
        columns = {name: row.given.columns[name] for name in self._archive.unused_columns}
        member = Member(study=self.study, columns=columns, origin=row.identity.origin)
        if row.sample:
            return self._update(row, row.sample, parameters, member)
        submission = submitting.Submission(
            self._clinic,
            self._analysis,
            row.uploads,
            parameters,
            row.given.details,
            is_imported=True,
            received=row.received,
            member=member,
        )
        row.sample = submitting.submit_sample(
            submission, self._user, keep_files=lambda: self._store(row)
        ).sample
        assert row.sample
        other = Sample.objects.with_same_accession(row.sample).first()
        return self._outcome(row, "imported", "Another sample has this accession too." if other else "")

    def _update(self, row: Row, sample: Sample, parameters: Mapping[str, Any], member: Member) -> RowOutcome:
        """An empty cell changes nothing, since the site may know more by now than the manifest does."""
        has_failed = str(sample.id) in self._failures and not sample.reports.exists()
        is_replaced = not self._has_its_files(row)
        given = {name: value for name, value in row.given.details.items() if value}
        details = differences(vars(sample), given)
        check_is_same_sample(sample, details, is_replaced and not has_failed)
        if is_replaced:
            amending.check_replaceable(sample)
            self._store(row)
        before = reruns.starting_job(sample).arguments["parameters"]
        # Where the analysis failed, the mend may be to take a value away.
        emptied = {name: None for name in before if has_failed and row.given.columns.get(name) == ""}
        values = differences(before, emptied | dict(parameters))
        new_values = {name: new for name, (_, new) in values.items()}
        changes = details | values
        with transaction.atomic():
            sample = amending.lock_with_jobs(sample)
            if is_replaced:
                _, old = amending.replace_files(sample, self._user, row.uploads, new_values)
                self._replaced += old
                changes["files"] = [submitting.name_of(old), submitting.name_of(row.uploads)]
            elif values:
                submitting.rerun(sample, self._user, new_values)
            amend_sample(sample, self._user, given)
            if row.received and row.received != sample.created_at:
                Sample.objects.filter(id=sample.id).update(created_at=row.received)
                changes["received"] = [as_date(sample.created_at), as_date(row.received)]
            changes |= join_study(sample, member)
        if has_failed and not (is_replaced or values):
            return self._outcome(row, "failed", self._failures[str(sample.id)], changes)
        if changes:
            return self._outcome(row, "updated", changes=changes)
        return self._outcome(row, "skipped", "The clinic has these files already.")

    def _store(self, row: Row) -> None:
        archived_files.store(row.files, self.study, may_link=self._is_uploaded)

    def _outcome(self, row: Row, state: Any, reason: str = "", changes: Changes | None = None) -> RowOutcome:
        sample, accession = str(row.sample.id) if row.sample else None, row.given.details["accession"]
        return RowOutcome(row.given.line, state, reason, sample, accession[:64], changes or {})

    def _tidy(self, settled: Sequence[Row]) -> None:
        """Only now, since a later row may have needed the files that an earlier one gave up."""
        uploads.discard_all(Upload.objects.filter(id__in=[file.id for file in self._replaced]))
        entries = (entry for row in settled for entry in row.given.entries)
        archived_files.discard_spares(self.study, map(place_of, entries))
        if self._is_uploaded:
            used = {path for row in settled for path in row.given.files.values()}
            archived_files.keep_spares(self._archive, used, self.study, self._user)
