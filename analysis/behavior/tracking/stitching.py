"""Sharing fragments of track among a known number of animals, by motion and any other evidence."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from analysis.behavior.geometry.vectors import lengths
from analysis.core.arrays import Flags, Floats, Integers
from analysis.io.poses.poses import UNTRACKED, Poses
from analysis.vision.linking import link

DROPPED = -1
BREAK_COST = 2.5  # in nats, of doubting the track that a fragment came with
_BEAM = 48
_FIRST_COST = 4.0  # of an animal's first fragment
_LASTING, _USUALLY = 0.2, 0.9  # of the frames: in which a true track is, and for which the count holds
_FORGETTING = 30  # frames, after which an unseen animal wanders more than it runs straight
_DROP_COST = 3.0  # for each frame
_FASTEST = 4  # times the usual speed


@dataclass(frozen=True)
class Fragments:
    """Stretches of consecutive frames that surely show one animal, in order of their start."""

    of_row: Integers
    starts: Integers
    ends: Integers  # the last frame
    first: Floats
    last: Floats
    tracks: Integers

    @classmethod
    def cut(cls, frames: Integers, tracks: Integers, places: Floats, begins: Flags) -> "Fragments":
        """Rows that `begins` marks start a new fragment, as do those after a gap."""
        order = np.lexsort((frames, tracks))
        new = (
            begins[order]
            | (np.diff(tracks[order], prepend=-2) != 0)
            | (np.diff(frames[order], prepend=-2) != 1)
        )
        heads, tails = order[new], order[np.roll(new, -1)]
        by_start = np.lexsort((-frames[tails], frames[heads]))
        of_row = np.empty(len(frames), np.int64)
        of_row[order] = np.argsort(by_start)[np.cumsum(new) - 1]
        heads, tails = heads[by_start], tails[by_start]
        return cls(of_row, frames[heads], frames[tails], places[heads], places[tails], tracks[heads])

    def assign(self, costs: Floats, size: float, speed: float) -> Integers:
        """Each fragment's animal, or DROPPED. `costs` (fragments, animals) are negative log likelihoods."""
        chosen: Integers = _beam_search(
            self.starts, self.ends, self.first, self.last, self.tracks, costs, size, speed
        )
        return chosen


def count_animals(poses: Poses) -> int:
    """Those that are often in view together; a tracker's brief extra tracks do not count."""
    together = np.unique(poses.frames, return_counts=True)[1]
    rows = np.unique(poses.tracks[poses.tracks != UNTRACKED], return_counts=True)[1]
    lasting = min(int((rows > _LASTING * len(together)).sum()), int(together.max()))
    return max(int(np.quantile(together, _USUALLY, method="lower")), lasting)


def stitch(poses: Poses, centres: Floats, animals: int, size: float) -> Integers:
    """Each row's animal, or DROPPED. Every row needs a centre."""
    frames, tracks = poses.frames, poses.tracks.copy()
    loose = tracks == UNTRACKED
    first_in_frame = np.unique(tracks * 2**31 + frames, return_index=True)[1]
    loose[np.setdiff1d(np.arange(len(frames)), first_in_frame)] = True  # a track is in one place at a time
    if loose.any():
        linked = link(frames[loose], centres[loose], search_radius=2 * size, max_gap=5, precision=size / 20)
        tracks[loose] = tracks.max() + 1 + linked
    # Cut wherever there come to be too many, so that only the surplus frames of a track are dropped.
    offsets = frames - frames.min()
    crowded = np.bincount(offsets) > animals
    fragments = Fragments.cut(frames, tracks, centres, np.diff(crowded, prepend=False)[offsets])
    costs = np.zeros((len(fragments.starts), animals))
    return fragments.assign(costs, size, usual_speed(fragments, centres, frames))[fragments.of_row]


def usual_speed(fragments: Fragments, places: Floats, frames: Integers) -> float:
    order = np.lexsort((frames, fragments.of_row))
    steps = lengths(np.diff(places[order], axis=0))[np.diff(fragments.of_row[order]) == 0]
    return float(steps.mean()) if len(steps) else 0.0


@njit(cache=True, nogil=True)
def _beam_search(
    starts: Integers,
    ends: Integers,
    first: Floats,
    last: Floats,
    tracks: Integers,
    costs: Floats,
    size: float,
    speed: float,
) -> Integers:
    """A hypothesis is each animal's latest fragment. Those that agree on that have one future, and merge."""
    count, animals = costs.shape
    latest, totals, live = np.full((_BEAM, animals), -1), np.zeros(_BEAM), 1
    choices = np.zeros((count, _BEAM), np.int32)
    for fragment in range(count):
        options = np.full(live * (animals + 1), np.inf)
        alike = costs[fragment].max() == costs[fragment].min()
        for row in range(live):
            base, opened = row * (animals + 1), False
            options[base + animals] = totals[row] + _DROP_COST * (ends[fragment] - starts[fragment] + 1) + 4
            for animal in range(animals):
                before, cost = latest[row, animal], _FIRST_COST
                if before < 0:
                    if opened and alike:  # one unused animal is as good as another
                        continue
                    opened = True
                elif ends[before] >= starts[fragment]:
                    continue
                else:
                    gap = starts[fragment] - ends[before]
                    apart = np.hypot(
                        first[fragment, 0] - last[before, 0], first[fragment, 1] - last[before, 1]
                    )
                    reach = size / 4 + speed * gap / np.sqrt(1 + gap / _FORGETTING)
                    cost = 2.5 * np.log1p((apart / reach) ** 2 / 3) + 0.5 * np.log(reach / (size / 4))
                    cost += max(0.0, apart - size - _FASTEST * speed * gap) / size
                    cost += BREAK_COST * (tracks[before] != tracks[fragment])
                options[base + animal] = totals[row] + cost + costs[fragment, animal]
        earlier, latest, live = latest, np.empty_like(latest), 0
        marks = np.empty(_BEAM, np.int64)
        for _ in range(4 * _BEAM):
            option = options.argmin()
            if live == _BEAM or options[option] == np.inf:
                break
            row, choice = divmod(option, animals + 1)
            mark = 0
            for animal in range(animals):
                latest[live, animal] = fragment if animal == choice else earlier[row, animal]
                mark = mark * 1_000_003 + latest[live, animal]
            known = False
            for other in range(live):
                known |= marks[other] == mark
            if not known:
                marks[live], totals[live], choices[fragment, live] = mark, options[option], option
                live += 1
            options[option] = np.inf
    chosen, row = np.empty(count, np.int64), 0
    for fragment in range(count - 1, -1, -1):
        row, choice = divmod(np.int64(choices[fragment, row]), animals + 1)
        chosen[fragment] = DROPPED if choice == animals else choice
    return chosen
