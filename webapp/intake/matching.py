"""Telling which study a manifest continues, and which of a clinic's samples each of its rows is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from uuid import UUID

Item = TypeVar("Item")


@dataclass(frozen=True)
class Identity:
    """What a row or a sample is known by. Any part may be empty."""

    accession: str  # in lower case, as is the name
    name: str
    origin: str  # the paths that the manifest gives, hashed
    digest: str  # of the files' contents


@dataclass(frozen=True)
class Known(Generic[Item]):
    """A sample, as a study holds it. Outside a study, its `origin` is empty."""

    item: Item
    identity: Identity
    has_failed: bool = False


def continued_study(rows: Sequence[Identity], members: Sequence[Known[UUID]]) -> UUID | None:
    """The study with the most samples that the rows are of. Each item is a study's id, the newest first.

    Names and paths recur from one plate to the next, so with other contents they speak against it.
    """
    accessions, digests = {row.accession for row in rows} - {""}, {row.digest for row in rows}
    by_label = {row.name or row.origin: row for row in rows}
    votes: Counter[UUID] = Counter()
    supported = {}
    for member in members:
        sample = member.identity
        namesake = by_label.get(sample.name) or by_label.get(sample.origin)
        if sample.accession in accessions or sample.digest in digests:
            agrees = True
        elif namesake and not (namesake.accession and sample.accession):
            agrees = member.has_failed or not namesake.digest
        else:
            continue
        votes[member.item] += 1 if agrees else -1
        if agrees:
            supported[member.item] = True
    return max((study for study in supported if votes[study] >= 0), key=votes.__getitem__, default=None)


@dataclass(frozen=True)
class _Rule:
    key: Callable[[Identity], tuple[str, ...]]  # with an empty part, it matches nothing
    allows: Callable[[Identity, Identity], bool] = lambda row, sample: True


def _one_lacks_accession(row: Identity, sample: Identity) -> bool:
    return bool(sample.origin) and not (row.accession and sample.accession)


# From the surest down. Several slides may share an accession, so a row with another name is another sample.
_RULES = (
    _Rule(lambda it: (it.accession, it.digest)),
    _Rule(lambda it: (it.accession, it.name)),
    _Rule(lambda it: (it.accession, it.origin)),
    _Rule(lambda it: (it.accession,), lambda row, sample: not row.name),
    _Rule(lambda it: (it.name,), _one_lacks_accession),
    _Rule(lambda it: (it.origin,), lambda row, sample: not row.name and _one_lacks_accession(row, sample)),
    _Rule(lambda it: (it.digest,)),
)


def match_rows(rows: Sequence[Identity], samples: Sequence[Known[Item]]) -> dict[int, Item]:
    """Each row's sample, by the row's index. No sample gets two rows, and a tie matches nothing.

    Where the contents are the same, any of the tied is as good as another, so the first is taken.
    """
    matched: dict[int, int] = {}
    for rule in _RULES:
        claimed = set(matched.values())
        tied: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for index, row in enumerate(rows):
            if index not in matched and all(key := rule.key(row)):
                tied[key][0].append(index)
        for index, sample in enumerate(samples):
            rivals = None if index in claimed else tied.get(rule.key(sample.identity))
            if rivals and rule.allows(rows[rivals[0][0]], sample.identity):
                rivals[1].append(index)
        for of_rows, of_samples in (pair for pair in tied.values() if pair[1]):
            digest = rows[of_rows[0]].digest
            are_same = all(samples[index].identity.digest == digest for index in of_samples)
            if are_same or len(of_rows) == len(of_samples) == 1:
                matched[of_rows[0]] = of_samples[0]
    return {row: samples[sample].item for row, sample in matched.items()}
