"""Gathering what `summarize` needs from the analysed fields."""

from collections.abc import Sequence

from analysis.core.result import QualityWarning
from analysis.localization.inputs.field import Field
from analysis.localization.inputs.planes import extras_among
from analysis.localization.labels import MARKER_CLASSES
from analysis.localization.model import Settings
from analysis.localization.report.facts import Facts, FieldFacts


def facts_of(
    fields: Sequence[Field], own: Sequence[FieldFacts], settings: Settings, warnings: list[QualityWarning]
) -> Facts:
    """`own` has each field's facts."""
    roles = fields[0].roles
    return Facts(
        fields={field.name: one for field, one in zip(fields, own, strict=True)},
        labels=settings.labels if "protein" in roles else [],
        checks=settings.checks if "protein" in roles else {},
        trained_on=settings.trained_on,
        warnings=warnings,
        extras=extras_among(roles),
        marked=[name for role, name in MARKER_CLASSES.items() if role in roles and name in settings.classes],
    )
