"""Recall against NumPy's exact answer, and time against Postgres's."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any
from unittest import mock

import numpy as np

from analysis.stats.intervals import bootstrap
from benchmarks.common import print_table
from benchmarks.search.archive import FINDINGS_PER_SAMPLE, Archive, build_archive
from webapp.accounts import people
from webapp.accounts.models import User
from webapp.search import indexing, nearest
from webapp.search.models import Embedding

K = 10
QUERIES = 50
EXACT_QUERIES = 10


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments), 1000 * (time.perf_counter() - started)


def search(archive: Archive, user: User, query: int) -> set[int]:
    sample = archive.samples[query // FINDINGS_PER_SAMPLE]
    found = nearest.nearest_findings(archive.vectors[query], archive.model, sample, nearest.Search(user, K))
    return {finding.id.int for finding, _ in found}


def recall_row(archive: Archive, name: str, user: User, rows: Any) -> list[object]:
    vectors = archive.vectors[rows].astype(np.float32)
    recalls, times = [], []
    for query in np.random.default_rng(1).choice(rows, QUERIES):
        found, milliseconds = timed(search, archive, user, query)
        similarity = vectors @ archive.vectors[query].astype(np.float32)
        similarity[rows // FINDINGS_PER_SAMPLE == query // FINDINGS_PER_SAMPLE] = -np.inf
        recalls.append(len(found & set(rows[np.argpartition(-similarity, K)[:K]].tolist())) / K)
        times.append(milliseconds)
    low, high = bootstrap(recalls, lambda drawn: float(np.mean(drawn)))
    return [
        name,
        f"{len(rows):,}",
        f"{np.mean(recalls):.3f} ({low:.3f} to {high:.3f})",
        f"{median(times):.0f} ms",
    ]


def speed_rows(archive: Archive, user: User) -> list[list[object]]:
    rows = Embedding.objects.filter(model=archive.model)
    times = []
    for query in np.random.default_rng(2).integers(len(archive.vectors), size=EXACT_QUERIES):
        scans = [
            timed(scan, rows, archive.vectors[query], K)[1] for scan in (nearest.exactly, nearest.by_index)
        ]
        with mock.patch.object(nearest, "uses_index", return_value=False):
            exact = timed(search, archive, user, query)[1]
        times.append([*scans, exact, timed(search, archive, user, query)[1]])
    medians = np.median(times, axis=0).reshape(2, 2)
    names = ("The vector query alone", "The whole search, with access and filters")
    return [
        [name, f"{exact:.0f} ms", f"{ours:.1f} ms", f"{exact / ours:.0f}x"]
        for name, (exact, ours) in zip(names, medians, strict=True)
    ]


def main() -> None:
    archive = build_archive()
    building = timed(indexing.build_index, archive.model)[1] / 1000
    clinic_of_finding = np.repeat(archive.clinic_of_sample, FINDINGS_PER_SAMPLE)
    everyone = User.objects.create(username="all", manages_all_clinics=True)
    rows = [recall_row(archive, "All", everyone, np.arange(len(clinic_of_finding)))]
    for index, clinic in enumerate(archive.clinics):
        member = people.add_person(f"member{index}", clinic, "member", None)[0].user
        rows.append(recall_row(archive, clinic.name, member, np.flatnonzero(clinic_of_finding == index)))
    print_table(
        "Search in a synthetic archive", ["Searched", "Findings", "Recall@10 (95%)", "Median time"], rows
    )
    print_table(
        f"Across all of it; the index took {building:.0f} s to build",
        ["", "Exact", "Ours", "Ratio"],
        speed_rows(archive, everyone),
    )
