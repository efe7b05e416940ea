"""The reports that a training may learn from, and their subjects."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from uuid import UUID

from django.db.models import Q

from analysis.core.errors import InputError
from analysis.core.registry import get_analysis
from webapp.catalog.labels import with_lab_labels
from webapp.catalog.models import Model
from webapp.reports.models import Correction, Report, Status
from webapp.samples.models import Sample

MAX_REPORTS = 5000  # the newest


class TrainingSet:
    """Some clinics' current reports that hold corrections or an outcome. A rejected one is not current.

    A head learns from labels alone. The analysis's own weights also learn from exclusions, and in some
    analyses from any approved report.
    """

    def __init__(self, clinics: Sequence[UUID], model: Model, *, for_head: bool = True) -> None:
        self.model, self.labels = model, with_lab_labels(model.labels, clinics, model.analysis)
        teaching = Correction.objects.filter(Q(is_labelled=True, excluded=False) if for_head else Q())
        # As lists of ids, these spare Postgres a look at every report's sample.
        with_outcome = Sample.objects.filter(clinic__in=clinics, analysis=model.analysis).exclude(outcome="")
        wanted = Q(id__in=teaching.values("report")) | Q(sample__in=with_outcome)
        if not for_head and get_analysis(model.analysis).learns_from_approved:
            wanted |= Q(status=Status.APPROVED)
        reports = Report.objects.filter(
            wanted, is_current=True, sample__clinic__in=clinics, sample__analysis=model.analysis
        )
        self._newest_first = reports.order_by("-created_at")

    @cached_property
    def reports(self) -> list[Report]:
        bulky = ("assessment_json", "result__document_json", "result__model__card_json")
        return list(self._newest_first.select_related("sample", "result__model").defer(*bulky)[:MAX_REPORTS])

    @cached_property
    def subject_codes(self) -> dict[UUID, str]:
        """By sample. A page that only counts them need not load thousands of reports."""
        return dict(self._newest_first.values_list("sample", "sample__subject")[:MAX_REPORTS])

    @cached_property
    def teaching_labels(self) -> set[str]:
        return get_analysis(self.model.analysis).teaching(self.labels)

    @property
    def without_subject(self) -> list[Sample]:
        lacking = [id for id, code in self.subject_codes.items() if not code]
        return list(Sample.objects.filter(id__in=lacking).order_by("-created_at"))

    def check_subjects(self) -> None:
        if samples := self.without_subject:
            raise InputError(
                f"The split is by subject, and {len(samples)} of the samples have no subject code.",
                "Give each its code.",
                code="needs_input",
                choices={"subject": [str(sample.id) for sample in samples]},
            )

    def subjects(self) -> dict[UUID, str]:
        """A key for each sample's subject. Codes that were given to the same files share one."""
        samples = [report.sample for report in reversed(self.reports)]
        merged: dict[str, str] = {}

        def key(code: str) -> str:
            while code in merged:
                code = merged[code]
            return code

        codes = {
            s.id: hashlib.sha256((s.subject.upper() or s.id.hex).encode()).hexdigest()[:16] for s in samples
        }
        first_with_files: dict[str, str] = {}
        for sample in samples:
            own, other = (
                key(codes[sample.id]),
                key(first_with_files.setdefault(sample.digest, codes[sample.id])),
            )
            if own != other:
                merged[own] = other
        return {id: key(code) for id, code in codes.items()}
