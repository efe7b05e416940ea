"""What 2,000 reviewed nuclei do for a model that has never seen their tissue.

The pathologists' labels of BRCA-M2C stand in for a reviewer. The training runs as the site runs it.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from analysis.learn.comparing import labels_by
from analysis.learn.examples import Examples
from analysis.learn.head import Head
from analysis.stats.intervals import bootstrap
from benchmarks.common import print_table
from benchmarks.histology.starter import consep_model
from benchmarks.nuclei import brca_nuclei
from coverslip.supervisor import Limits, run_task

REVIEWED_NUCLEI = 2000
REVIEWED_CASES = 40
SEEDS = (0, 1, 2)


def trained_head(reviewed: Examples) -> tuple[Head | None, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        reviewed.save(folder / "examples.npz")
        arguments = {"examples": folder / "examples.npz", "model": consep_model(), "out": folder / "model"}
        started = time.monotonic()
        run_task(
            "retrain",
            arguments | {"analysis": "histology", "name": "Trial"},
            folder,
            Limits(2),
            lambda *_: None,
        )
        return Head.load(folder / "model"), time.monotonic() - started


def fewer_errors(cases: list[Any]) -> float:
    before, after = np.sum(cases, axis=0)
    return float(1 - after / before)


def trial(nuclei: Examples, seed: int) -> list[object]:
    # The same cases every time: the head's design was chosen on these, and never on the scored ones.
    reviewed_cases = np.random.default_rng(0).permutation(np.unique(nuclei.subjects))[:REVIEWED_CASES]
    of_reviewed_case = np.isin(nuclei.subjects, reviewed_cases)
    random = np.random.default_rng(seed)
    head, seconds = trained_head(
        nuclei[random.choice(np.flatnonzero(of_reviewed_case), REVIEWED_NUCLEI, False)]
    )
    scored = nuclei[~of_reviewed_case]
    wrong = np.column_stack([labels_by(model, scored) != scored.labels for model in (None, head)])
    cases = [wrong[scored.subjects == case].sum(axis=0) for case in np.unique(scored.subjects)]
    low, high = bootstrap(cases, fewer_errors)
    chance = 1 - np.unique(scored.labels, return_counts=True)[1].max() / len(wrong)
    errors = [f"{share:.1%}" for share in (chance, *wrong.mean(axis=0))]
    return [
        seed,
        f"{len(wrong):,} of {len(cases)} cases",
        *errors,
        f"{fewer_errors(cases):.0%} ({low:.0%} to {high:.0%})",
        f"{seconds:.0f} s",
    ]


def main() -> None:
    nuclei = brca_nuclei()
    print_table(
        f"Typing errors on other cases, after reviewing {REVIEWED_NUCLEI:,} nuclei of {REVIEWED_CASES} cases",
        ["Draw", "Nuclei scored", "Commonest type", "Before", "After", "Fewer errors (95%)", "Training"],
        (trial(nuclei, seed) for seed in SEEDS),
    )


if __name__ == "__main__":
    main()
