"""What every file of animal tracks becomes: a row for each animal seen in each frame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from analysis.core.arrays import Array, Flags, Floats, Integers
from analysis.core.errors import InputError

MAX_POINTS = 40_000_000  # frames × animals × nodes: three hours of 8 animals with 15 nodes fit
MAX_NODES = 200
MAX_COORDINATE = 1e7
MAX_FRAME = 2**31 - 1
UNTRACKED = -1

CM_IN = {"cm": 1.0, "mm": 0.1, "m": 100.0}

Unit = Literal["px", "cm", "TRex cm"]  # TRex's "cm" rest on a default width, unless someone set it


@dataclass
class Poses:
    """Rows are in any order. Points are finite or NaN, and every row has at least one."""

    name: str
    kind: str  # in words, such as "SLEAP project"
    frames: Integers
    tracks: Integers  # into `track_names`, or UNTRACKED
    points: Floats  # (rows, nodes, xy)
    track_names: list[str]
    nodes: list[str]
    edges: list[tuple[int, int]] = field(default_factory=list)
    headings: Floats | None = None  # radians, where the file gives them apart from nodes
    likelihoods: Floats | None = None  # (rows, nodes), where even unseen nodes are given a place
    unit: Unit = "px"
    fps: float | None = None  # a rate that was measured
    stated_rate: float | None = None  # one copied from a video file, which may be wrong
    body_length: float | None = None
    arena: Floats | None = None
    arena_of_track: list[str] = field(default_factory=list)  # where the file has several arenas
    span: range | None = None  # the trial's frames, where it may start or end with no animal in view
    recording: str = ""  # the same in the files that hold one recording's animals; see `merged`
    own_clock: bool = False  # frames were made from its times, so `fps` is no camera's
    landmarks: list[str] = field(default_factory=list)  # points that never move, and were left out
    robots: list[str] = field(default_factory=list)
    frame_count: int = 0  # of the whole recording, where the file says

    def __post_init__(self) -> None:
        check_size(self.name, len(self.frames), len(self.nodes))
        with np.errstate(invalid="ignore"):
            known = np.abs(self.points) < MAX_COORDINATE
        known = known[..., 0] & known[..., 1]
        self.points = np.where(known[..., None], self.points, np.nan).astype(np.float64, copy=False)
        if self.headings is not None:
            self.headings = np.where(np.isfinite(self.headings), self.headings, np.nan)
        self.keep(np.asarray(known.any(1)))
        if not len(self.frames):
            raise InputError(
                "It holds no positions.",
                "Track the video, and export again.",
                file=self.name,
                code="empty_file",
            )
        if self.frames.min() < 0 or self.frames.max() > MAX_FRAME:
            raise InputError(
                "It has a negative or huge frame number.", "Count frames from 0.", file=self.name
            )
        if len(set(self.arena_of_track)) > 1 and len(set(self.track_names)) < len(self.track_names):
            pairs = zip(self.arena_of_track, self.track_names, strict=True)
            self.track_names = [f"{arena}-{track}" for arena, track in pairs]
        self.track_names, self.nodes = distinct(self.track_names), distinct(self.nodes)

    def keep(self, rows: Flags) -> None:
        """Drop the other rows, in place."""
        if rows.all():
            return
        self.frames, self.tracks, self.points = self.frames[rows], self.tracks[rows], self.points[rows]
        self.headings = None if self.headings is None else self.headings[rows]
        self.likelihoods = None if self.likelihoods is None else self.likelihoods[rows]

    def describe(self) -> str:
        count = len(np.unique(self.tracks[self.tracks != UNTRACKED]))
        frames = int(np.ptp(self.frames)) + 1
        return f"{self.kind}: {count or 'no'} tracks, {len(self.nodes)} body points, {frames:,} frames"


def from_dense(
    name: str,
    kind: str,
    points: Array,
    track_names: Sequence[str] = (),
    nodes: Sequence[str] = ("center",),
    frames: Array | None = None,
    **details: Any,
) -> Poses:
    """From (frames, tracks, nodes, xy). `headings` and `likelihoods` start with the same two axes."""
    length, count = points.shape[:2]
    check_size(name, length * count, len(nodes))
    for key in ("headings", "likelihoods"):
        if details.get(key) is not None:
            details[key] = details[key].reshape(length * count, *details[key].shape[2:])
    return Poses(
        name,
        kind,
        np.repeat(np.arange(length) if frames is None else frames.astype(np.int64), count),
        np.tile(np.arange(count), length),
        points.reshape(length * count, len(nodes), 2),
        list(track_names) if len(track_names) == count else numbered(count),
        list(nodes),
        frame_count=length if frames is None else 0,
        **details,
    )


def merged(name: str, parts: Sequence[Poses]) -> Poses:
    """The animals of several files or sheets, as one recording."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if any((part.unit, part.nodes) != (first.unit, first.nodes) for part in parts):
        cause = "Its animals are in different units, or have different body points."
        raise InputError(cause, "Export them together.", file=name)
    earlier = accumulate((len(part.track_names) for part in parts), initial=0)
    spans = [part.span for part in parts if part.span]
    headings = [part.headings for part in parts if part.headings is not None]
    return replace(
        first,
        name=name,
        frames=np.concatenate([part.frames for part in parts]),
        tracks=np.concatenate([part.tracks + offset for part, offset in zip(parts, earlier, strict=False)]),
        points=np.concatenate([part.points for part in parts]),
        track_names=[track for part in parts for track in part.track_names],
        headings=np.concatenate(headings) if len(headings) == len(parts) else None,
        span=range(min(own.start for own in spans), max(own.stop for own in spans)) if spans else None,
        arena_of_track=[arena for part in parts for arena in part.arena_of_track],
    )


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def distinct(names: Sequence[str]) -> list[str]:
    """Short, printable and all different."""
    result: dict[str, None] = {}
    for index, name in enumerate(names):
        name = " ".join("".join(filter(str.isprintable, name)).split())[:60] or str(index)
        while name in result:
            name = f"{name}_{index}"
        result[name] = None
    return list(result)


def split_prefixes(parts: Sequence[str]) -> list[tuple[str, str]]:
    """(animal, node) for names such as `B_Nose` and `W_Nose`, where each prefix has the same nodes."""
    one_animal = [("", part) for part in parts]
    numbered_animal = r"(?i)((?:fish|animal|mouse|rat|fly|ind|individual|id|track)[\W_]?\d+)[\W_]?(.*)"
    matches = [re.fullmatch(numbered_animal, p) or re.fullmatch(r"([^\W_]+)[\W_](.+)", p) for p in parts]
    if all(part.isdigit() for part in parts):
        return [(part, "center") for part in parts]
    if not all(matches):
        return one_animal
    pairs = [(match[1], match[2] or "center") for match in matches if match]
    animals, nodes = {animal for animal, _ in pairs}, {node for _, node in pairs}
    sides = {animal.lower() for animal in animals} & {"l", "r", "left", "right", "front", "hind", "tail"}
    plain_numbers = all(node.isdigit() for node in nodes)  # spine_1, spine_2
    if sides or plain_numbers or len(set(pairs)) != len(animals) * len(nodes):
        return one_animal
    return pairs


def positive(value: Any) -> float | None:
    """A number from a file's header, where it is a usable one."""
    try:
        number = float(np.ravel(value)[0])
    except (TypeError, ValueError, IndexError):
        return None
    return number if 0 < number < MAX_COORDINATE else None


def check_size(name: str, rows: int, nodes: int) -> None:
    """Refuse a file by its declared size, before room is made for it."""
    if nodes > MAX_NODES or rows * max(nodes, 1) > MAX_POINTS:
        raise InputError(
            f"It has over {MAX_POINTS:,} points, or over {MAX_NODES} for each animal.",
            "Export a part of it.",
            file=name,
            code="too_large",
        )


def damaged(name: str) -> InputError:
    """The refusal of a file that a reader cannot make sense of."""
    return InputError(
        "It is damaged, cut off, or not laid out as its tracker writes it.",
        "Export it again.",
        file=name,
        code="unreadable_file",
    )
