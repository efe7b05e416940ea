"""The experts against labelled cells and simulated swim modes, none of them used in fitting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.core.cards import Score
from analysis.motility.declaration import ANALYSIS
from analysis.motility.experts.model import EXPERTS, PROGRESSIVE, Experts
from analysis.motility.kinematics.cells import Cell, measure_cells
from analysis.motility.kinematics.grading import swim_mode
from analysis.motility.parameters import MotilityParameters
from analysis.motility.tracking.tracks import Points, Recording, Track
from analysis.motility.training.experts import fit_experts
from analysis.stats.intervals import wilson
from benchmarks.common import print_table
from benchmarks.motility import data

SWIM_CLUSTERS = 4
SIMULATED_UM_PER_PX = 0.8  # the simulator states none; this puts its heads at about 5 µm


@dataclass(frozen=True)
class Tally:
    name: str
    right: Sequence[bool]
    chance: float
    remark: str = ""

    def score(self) -> Score:
        count, total = sum(self.right), len(self.right)
        return Score(
            name=self.name,
            value=count / total,
            interval=wilson(count, total),
            chance=self.chance,
            measured_on=f"{total} cells",
        )


def cells_of(
    paths: Sequence[Points], um_per_px: float, fps: float, experts: Experts | None = None
) -> list[Cell]:
    tracks = [Track(str(n), np.arange(len(path)), path) for n, path in enumerate(paths)]
    recording = Recording("paths", "cell", tracks, max(map(len, paths)))
    return measure_cells([recording], MotilityParameters(um_per_px=um_per_px, fps=fps), experts)


def labelled_cells(experts: Experts) -> list[Tally]:
    labels, paths = data.followed_labels(), data.followed_paths()
    cells = cells_of([paths[name] for name in labels], data.FOLLOWED_UM_PER_PX, data.FOLLOWED_FPS, experts)
    votes = {"Progressive or not": [cell.pattern for cell in cells]}
    for number, expert in enumerate(EXPERTS):
        votes[f"The {expert} expert alone"] = [
            cell.opinion.votes[number] if cell.opinion else None for cell in cells
        ]
    return [
        Tally(
            name,
            [(vote == PROGRESSIVE) == truth for vote, truth in zip(own, labels.values(), strict=True)],
            0.5,
            f"{own.count(PROGRESSIVE)} called progressive",
        )
        for name, own in votes.items()
    ]


def swim_modes() -> list[Tally]:
    """The rule needs no fitting. The experts are fitted on each half of the cells in turn, at 60 Hz."""
    simulated = {fps: data.simulated_cells(fps) for fps in (60, 15)}
    by_rule, by_experts = [], []
    for half in (0, 1):
        paths, modes = zip(*simulated[60][half::2], strict=True)
        cells = cells_of(paths, SIMULATED_UM_PER_PX, 60)
        moving = [(cell.segments, mode) for cell, mode in zip(cells, modes, strict=True) if cell.segments]
        experts = fit_experts(
            [segments for segments, _ in moving], [mode for _, mode in moving], SWIM_CLUSTERS
        )
        for fps, everything in simulated.items():
            paths, modes = zip(*everything[1 - half :: 2], strict=True)
            for cell, mode in zip(cells_of(paths, SIMULATED_UM_PER_PX, fps, experts), modes, strict=True):
                by_experts.append((fps, cell.pattern == mode))
                by_rule.append((fps, cell.motion is not None and swim_mode(cell.motion, cell.still) == mode))
    return [
        Tally(
            f"Swim mode by {how}, {rate} frames/s (synthetic)",
            [ok for fps, ok in results if fps == rate],
            0.25,
        )
        for how, results in (("refitted experts", by_experts), ("rule", by_rule))
        for rate in simulated
    ]


def run() -> None:
    rows = []
    for tally in (*labelled_cells(Experts.load(ANALYSIS.starter_model)), *swim_modes()):
        low, high = wilson(sum(tally.right), len(tally.right))
        right = f"{sum(tally.right)} of {len(tally.right)}"
        rows.append([tally.name, right, f"{low:.0%}-{high:.0%}", f"{tally.chance:.0%}", tally.remark])
    print_table("Patterns", ["", "Right", "95% interval", "Chance", ""], rows)
