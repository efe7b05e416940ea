"""Right, or withheld: the worst change in each headline number when what must not matter is changed.

Takes the names of analyses, or runs all. Exits 1 if a figure is wrong, or withheld though it could be read.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence

from analysis.core.registry import analyses
from benchmarks.common import data_folder, print_table
from tests.support.robustness.frame import Outcome, cases_of, run_cases

HEADER = ("Change", "Figure", "Worst value", "Its right value", "Wrong", "Withheld")


def row(outcomes: Sequence[Outcome]) -> list[object]:
    given = [outcome for outcome in outcomes if outcome.value is not None]
    worst = max(given, key=lambda one: (one.is_wrong, abs((one.value or 0) - (one.right or 0))), default=None)
    return [
        outcomes[0].case.change,
        outcomes[0].key,
        worst.value if worst else "withheld",
        "withheld" if (right := (worst or outcomes[0]).right) is None else right,
        f"{sum(outcome.is_wrong for outcome in outcomes)} of {len(outcomes)}",
        f"{len(outcomes) - len(given)} of {len(outcomes)}",
    ]


def main(names: Sequence[str]) -> int:
    faults = 0
    for name in names:
        rows = defaultdict(list)
        for outcome in run_cases(name, cases_of(name, data_folder())):
            rows[outcome.case.change, outcome.key].append(outcome)
            faults += outcome.is_fault
        print_table(f"{name}: right, or withheld", HEADER, map(row, rows.values()))
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(analyses())))
