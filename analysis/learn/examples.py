"""A lab's own examples, whether they are enough, and their split by subject."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.lab_labels import counts_as
from analysis.learn.rows import Rows

MIN_SUBJECTS = 6
MIN_HELD_BACK_SUBJECTS = 3
HELD_BACK_SHARE = 0.3
MIN_PER_LABEL = 20
MIN_SUBJECTS_PER_OUTCOME = 4
MIN_SHARE_OVERRULED = 0.9
ANCHORS = 20  # unreviewed findings of each report, which keep a model from forgetting the easy ones
# Taught only the machine's mistakes, a model learns to contradict it.
MAX_CHANGES_PER_CONFIRMATION = 3


def subjects_to_hold_back(unseen: Iterable[str], total: int) -> list[str]:
    """Of `total` subjects, some that the current model has not seen. Their codes alone decide."""
    in_order = sorted(unseen, key=lambda code: hashlib.sha256(code.encode()).digest())
    return in_order[: max(MIN_HELD_BACK_SUBJECTS, round(HELD_BACK_SHARE * total))]


@dataclass(frozen=True)
class Examples(Rows):
    """A row for each finding. `labels` and `outcomes` are "" where nobody gave one."""

    features: Array
    labels: Array
    machine_labels: Array
    confidence: Array  # the machine's; 0 where it gave no answer
    outcomes: Array
    samples: Array
    subjects: Array
    is_unseen: Array  # the current model never trained on this subject, so it can be scored on it
    input_kinds: Array  # its sample's `Extraction.input_kind`

    def save(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)

    def teachable_labels(self) -> list[str]:
        """The labels to learn. Fewer than two teach nothing."""
        counts = Counter(self.labels[self.labels != ""].tolist())
        enough = sorted(label for label, count in counts.items() if count >= MIN_PER_LABEL)
        return enough if len(enough) > 1 else []

    def overruled_by(self, taught: Sequence[str]) -> list[str]:
        """The taught labels, and the machine's labels that reviewers nearly always change to one of them."""
        labelled = self.labels != ""
        changed = [
            label
            for label, count in Counter(self.machine_labels[labelled].tolist()).items()
            if count >= MIN_PER_LABEL
            and np.isin(self.labels[labelled & (self.machine_labels == label)], taught).mean()
            >= MIN_SHARE_OVERRULED
        ]
        return sorted(set(map(counts_as, [*taught, *changed])))

    def reviewed_kinds(self) -> list[str]:
        return sorted(set(self.input_kinds[self.labels != ""].tolist()) - {""})

    def teachable_outcomes(self) -> list[str]:
        pairs = set(zip(self.outcomes.tolist(), self.subjects.tolist(), strict=True))
        counts = Counter(outcome for outcome, _ in pairs if outcome)
        enough = sorted(outcome for outcome, count in counts.items() if count >= MIN_SUBJECTS_PER_OUTCOME)
        return enough if len(enough) > 1 else []

    def held_back(self) -> Array:
        """Which rows to score on: those of whole subjects."""
        labelled = self.labels != ""
        useful = labelled if self.teachable_labels() else labelled | (self.outcomes != "")
        subjects = set(self.subjects[useful].tolist())
        unseen = subjects - set(self.subjects[~self.is_unseen].tolist())
        return np.isin(self.subjects, subjects_to_hold_back(unseen, len(subjects)))

    def check_enough(self) -> None:
        if needs := self.shortfalls():
            raise InputError(
                "There is too little to learn from. Still needed:", " ".join(needs), code="too_little_data"
            )

    def shortfalls(self) -> list[str]:
        """What is still needed before training, in sentences."""
        labelled = self.labels != ""
        has_labels = bool(self.teachable_labels())
        needs = []
        subjects = len(set(self.subjects[labelled if has_labels else slice(None)].tolist()))
        if subjects < MIN_SUBJECTS:
            needs.append(f"Examples from {MIN_SUBJECTS} subjects, which is {MIN_SUBJECTS - subjects} more.")
        if not has_labels and not self.teachable_outcomes():
            counts = [count for _, count in Counter(self.labels[labelled].tolist()).most_common(2)] + [0, 0]
            missing = sum(max(0, MIN_PER_LABEL - count) for count in counts[:2])
            needs.append(
                f"At least {missing} more corrected or confirmed findings, so that two labels have "
                f"{MIN_PER_LABEL} each; or else two outcomes with {MIN_SUBJECTS_PER_OUTCOME} subjects each."
            )
        confirmed = int((self.labels == self.machine_labels)[labelled].sum())
        changed = (
            int((self.confidence > 0)[labelled].sum()) - confirmed
        )  # an answer to "no answer" is neither
        missing = math.ceil(changed / MAX_CHANGES_PER_CONFIRMATION) - confirmed
        if has_labels and missing > 0:
            needs.append(f"{missing} more findings that the machine got right: confirm some, or approve.")
        missing = MIN_HELD_BACK_SUBJECTS - len(set(self.subjects[self.held_back()].tolist()))
        if missing > 0 and not needs:
            needs.append(f"Examples from {missing} more subjects that the current model has not seen.")
        return needs
