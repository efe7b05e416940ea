"""Which findings to review next, and which to correct along with one. NumPy loads on first use."""

from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.core.errors import InputError
from analysis.core.lab_labels import counts_as
from webapp.catalog.current import current_model, head_of
from webapp.reports.models import LISTED_FROM_THE_START, Report
from webapp.reports.tables import stored_features

if TYPE_CHECKING:
    from numpy.typing import NDArray

USUAL_COUNT = 20


class _Listed(NamedTuple):
    keys: "NDArray[Any]"
    labels: "NDArray[Any]"  # the machine's
    confidence: "NDArray[Any]"
    features: "NDArray[Any]"


def _listed(report: Report) -> _Listed:
    import numpy as np

    findings = report.result.findings.filter(LISTED_FROM_THE_START).order_by("position")
    rows = np.array(list(findings.values_list("key", "label", "confidence")), object).reshape(-1, 3)
    keys, labels, confidence = rows.T
    return _Listed(
        keys.astype(str), labels.astype(str), confidence.astype(float), stored_features(report.result)
    )


def most_instructive(report: Report, count: int) -> list[str]:
    """The doubt is that of the clinic's current model, so that a report made before it is not asked twice."""
    import numpy as np

    from analysis.learn import advice

    listed, sample, made_by = _listed(report), report.sample, report.result.model
    model, confidence = current_model(sample.clinic_id, sample.analysis), listed.confidence
    labels = np.array(list(map(counts_as, listed.labels)), str)
    confidence = np.where(labels == sample.declared.undecided, 0, confidence)
    if model != made_by and model.feature_space == made_by.feature_space and (head := head_of(model)):
        confidence = head.relabel(listed.features, labels, confidence, report.result.document.input_kind)[1]
    rows = np.flatnonzero(np.isin(labels, list(sample.declared.teaching(made_by.labels))))
    is_reviewed = np.isin(listed.keys[rows], list(report.corrections.values_list("key", flat=True)))
    chosen = advice.most_instructive(listed.features[rows], confidence[rows], is_reviewed, count)
    return list(listed.keys[rows[chosen]])


def look_alikes(report: Report, key: str, count: int) -> list[str]:
    """There are none of a finding without features. Those offered are uncorrected, so a reset undoes all."""
    import numpy as np

    from analysis.learn import advice

    correction = report.corrections.filter(key=key).select_related("finding").first()
    if correction is None:
        raise InputError(f"The report has no correction of {key!r}.", "Correct it first.", code="bad_request")
    finding = correction.finding
    if finding is None or finding.is_added or finding.features == b"":
        return []
    listed, [own] = _listed(report), stored_features(report.result, [finding.position])
    alike = {"excluded": True} if correction.excluded else {"excluded": False, "label": correction.label}
    reviewed, contrary = (
        np.isin(listed.keys, list(rows.values_list("key", flat=True)))
        for rows in (report.corrections.all(), report.corrections.exclude(**alike))
    )
    is_open = ~reviewed & (listed.labels == correction.machine_label)
    return list(listed.keys[advice.look_alikes(own, listed.features, contrary, is_open, count)])
