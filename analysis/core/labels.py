"""What a finding can be called."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    value: str
    title: str
    colour: str
    assignable: bool = True  # False for "no answer", which reviewers cannot give and models do not learn


def assignable(labels: Iterable[Label]) -> list[Label]:
    return [label for label in labels if label.assignable]
