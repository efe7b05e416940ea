"""What the analyses' trainings on the site share: which samples have something to teach, and their split."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from analysis.core.contract import ArchivedSample
from analysis.core.corrected import IS_ADDED
from analysis.core.errors import InputError
from analysis.learn import examples

IS_CORRECTED = pl.col("reviewed") | pl.col("is_false")
CHANGES_DETECTION = IS_ADDED ^ pl.col("is_false")  # a finding that was added and then excluded says nothing


def having(samples: Sequence[ArchivedSample[Any]], rows: pl.Expr) -> list[ArchivedSample[Any]]:
    return [sample for sample in samples if sample.findings.select(rows.any()).item()]


def can_split(samples: Sequence[ArchivedSample[Any]]) -> bool:
    subjects, held = _subjects(samples)
    return len(subjects) >= examples.MIN_SUBJECTS and len(held) >= examples.MIN_HELD_BACK_SUBJECTS


def split_subjects(samples: Sequence[ArchivedSample[Any]], what: str) -> tuple[list[str], list[str]]:
    """Those to fit on, and those to hold back. `what` says what the samples have, for a refusal."""
    subjects, held = _subjects(samples)
    if not can_split(samples):
        raise InputError(
            f"There are {what} from {len(subjects)} subjects, of which {len(held)} can be held back.",
            f"Training needs {examples.MIN_SUBJECTS}, with {examples.MIN_HELD_BACK_SUBJECTS} that the "
            "current model has not seen.",
            code="too_little_data",
        )
    return sorted(subjects - set(held)), held


def _subjects(samples: Sequence[ArchivedSample[Any]]) -> tuple[set[str], list[str]]:
    subjects = {sample.subject for sample in samples}
    seen = {sample.subject for sample in samples if not sample.may_be_held_back}
    return subjects, examples.subjects_to_hold_back(subjects - seen, len(subjects))
