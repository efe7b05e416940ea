"""What reviewed nuclei do for a network that never saw their hospital, and how soon.

Pathologists' labels stand in for a reviewer. The starter has trained on every typed public set, so networks
of its recipe that lack one stand in for it. The method was chosen on the reviewed subjects alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from analysis.core.arrays import Array
from analysis.learn import advice
from analysis.learn.comparing import labels_by
from analysis.learn.examples import ANCHORS, Examples
from analysis.learn.head import Head
from analysis.learn.kernel_ridge import fit_classifier
from analysis.stats.intervals import bootstrap
from benchmarks.common import CACHE, print_table
from benchmarks.histology import data, starter
from benchmarks.publishing import publish_table
from benchmarks.retraining.nuclei import typed_nuclei

COUNTS = (60, 100, 160, 250, 500, 1000, 2000)  # of reviewed nuclei
RETRAINED_AT = (250, 1000)  # whereupon the new model's doubts choose the next ones
DRAWS = 3
MISTAKES_TRIED, OFFERED = 500, 20


@dataclass(frozen=True)
class Setting:
    title: str
    model: Path
    rows: Callable[[], list[data.Row]]
    reviewed_subjects: int


SETTINGS = (
    Setting("Colon only, on breast (BRCA-M2C)", CACHE / "models" / "histology-outliner", data.brca_rows, 40),
    Setting("Five organs, on other colon (CRCHisto)", starter.FOLD_FOLDERS[1], data.crchisto_rows, 25),
)


def head_from(pool: Examples, reviewed: list[list[int]], reports: list[Array], seed: int) -> Head | None:
    """The labels of the site's head, with its anchors, its least numbers and its held-back subjects."""
    random, rows = np.random.default_rng(seed), np.concatenate(reviewed).astype(int)
    others = [np.setdiff1d(report, own) for report, own in zip(reports, reviewed, strict=True) if own]
    examples = pool[np.concatenate([rows, *(random.permutation(own)[:ANCHORS] for own in others)])]
    examples = replace(
        examples, labels=np.where(np.arange(len(examples.labels)) < len(rows), examples.labels, "")
    )
    if examples.shortfalls():
        return None
    training, labels = examples[~examples.held_back()], examples.teachable_labels()
    classifier = fit_classifier(training, labels)
    return Head(classifier.labels, training.overruled_by(labels), classifier.weights)


def heads(pool: Examples, is_advised: bool, seed: int) -> Iterator[Head | None]:
    """One for each of COUNTS. The reviewer takes as many nuclei from each report, as far as it has them."""
    random, confidence = np.random.default_rng(seed), pool.confidence.copy()
    reports = [np.flatnonzero(pool.samples == name) for name in random.permutation(np.unique(pool.samples))]
    turns = np.concatenate([np.arange(len(own)) * len(reports) + n for n, own in enumerate(reports)])
    reviewed: list[list[int]] = [[] for _ in reports]
    for count in COUNTS:
        quotas = np.bincount(np.sort(turns)[:count] % len(reports), minlength=len(reports))
        for rows, own, quota in zip(reports, reviewed, quotas, strict=True):
            is_reviewed, more = np.isin(rows, own), quota - len(own)
            if is_advised:
                own += rows[
                    advice.most_instructive(pool.features[rows], confidence[rows], is_reviewed, more)
                ].tolist()
            else:
                own += random.permutation(rows[~is_reviewed])[:more].tolist()
        yield (head := head_from(pool, reviewed, reports, seed))
        for rows in reports if head and is_advised and count in RETRAINED_AT else []:
            assert head
            confidence[rows] = head.relabel(
                pool.features[rows], pool.machine_labels[rows], pool.confidence[rows]
            )[1]


def errors_by_subject(head: Head | None, scored: Examples) -> Array:
    subject = np.unique(scored.subjects, return_inverse=True)[1]
    return np.bincount(subject, labels_by(head, scored) != scored.labels)


def gains(subjects: list[Array]) -> Array:
    """The share of errors that are gone, by order and count. A subject's first error is the starter's."""
    before, *after = np.sum(subjects, axis=0)
    return np.asarray(1 - np.reshape(after, (2, len(COUNTS))) / before)


def needed_for_half(subjects: list[Array]) -> Array:
    """For each order, the count at which half of random order's last gain is first reached."""
    curves = gains(subjects)
    rising = np.maximum.accumulate(curves, axis=1)
    return np.exp([np.interp(curves[0, -1] / 2, curve, np.log(COUNTS)) for curve in rising])


def look_alike_row(scored: Examples) -> list[object]:
    """Of the look-alikes that are offered for a mistake, how many truly have its corrected label."""
    mistakes = np.random.default_rng(0).permutation(np.flatnonzero(scored.labels != scored.machine_labels))
    counts = {subject: np.zeros(3) for subject in scored.subjects}
    for row in mistakes[:MISTAKES_TRIED]:
        own = scored[(scored.samples == scored.samples[row]) & (np.arange(len(scored.labels)) != row)]
        is_open, is_right = own.machine_labels == scored.machine_labels[row], own.labels == scored.labels[row]
        if offered := advice.look_alikes(
            scored.features[row], own.features, np.zeros_like(is_open), is_open, OFFERED
        ):
            counts[scored.subjects[row]] += (
                len(offered),
                is_right[offered].sum(),
                len(offered) * is_right[is_open].mean(),
            )
    offered_in_all, _, by_chance = np.sum(list(counts.values()), axis=0)
    precision = _percent(list(counts.values()), lambda drawn: np.divide(*np.sum(drawn, axis=0)[1::-1]))
    return [
        f"{offered_in_all / len(mistakes[:MISTAKES_TRIED]):.1f}",
        precision,
        f"{by_chance / offered_in_all:.0%}",
    ]


def _percent(subjects: list[Array], statistic: Callable[[list[Array]], float]) -> str:
    low, high = bootstrap(subjects, statistic)
    return f"{statistic(subjects):.0%} ({low:.0%} to {high:.0%})"


def measure(setting: Setting) -> tuple[list[object], ...]:
    """A row for each of the three tables."""
    nuclei = typed_nuclei(setting.rows, setting.model)
    shuffled = np.random.default_rng(0).permutation(np.unique(nuclei.subjects))
    is_reviewed = np.isin(nuclei.subjects, shuffled[: setting.reviewed_subjects])
    pool, scored = nuclei[is_reviewed], nuclei[~is_reviewed]
    after = [
        np.mean(
            [[errors_by_subject(head, scored) for head in heads(pool, order, seed)] for seed in range(DRAWS)],
            0,
        )
        for order in (False, True)
    ]
    subjects = list(np.vstack([errors_by_subject(None, scored), *after]).T)
    print_table(
        setting.title, ["Reviewed", "Random", "Teach most"], zip(COUNTS, *gains(subjects), strict=True)
    )
    total, commonest = len(scored.labels), np.unique(scored.labels, return_counts=True)[1].max()
    errors = [f"{1 - commonest / total:.0%}", f"{np.sum(subjects, axis=0)[0] / total:.1%}"]
    fewer = [_percent(subjects, lambda drawn, n=order: gains(drawn)[n, -1]) for order in (0, 1)]  # type: ignore[misc]
    ratio = _percent(subjects, lambda drawn: np.divide(*needed_for_half(drawn)[::-1]))
    return (
        [setting.title, f"{total:,} of {len(subjects)}", *errors, *fewer],
        [setting.title, *needed_for_half(subjects), ratio],
        [setting.title, *look_alike_row(scored)],
    )


def main() -> None:
    if missing := [setting.model.name for setting in SETTINGS if not setting.model.exists()]:
        raise SystemExit(f"`python -m benchmarks.histology.starter` trains {' and '.join(missing)}.")
    gain, effort, look_alikes = zip(*map(measure, SETTINGS), strict=True)
    fewer = ["Fewer errors, random order", "Fewer errors, Teach most"]
    publish_table(
        "learning/gain", ["Network", "Nuclei of subjects", "Errors by chance", "Errors before", *fewer], gain
    )
    publish_table(
        "learning/effort", ["Network", "Random order", "Teach most", "Share of random order's"], effort
    )
    publish_table(
        "learning/look-alikes", ["Network", "Offered", "With the corrected label", "Chance"], look_alikes
    )
