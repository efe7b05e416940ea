"""Tidy tables of what each animal, pair and group did, over the whole recording or in time bins."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from analysis.behavior.features.freezing import freezing_bouts
from analysis.behavior.features.kinematics import Kinematics, group_measures
from analysis.behavior.features.pairs import Pairs
from analysis.behavior.features.zones import Occupancy, zone_occupancy
from analysis.behavior.geometry.notation import parse_periods
from analysis.behavior.geometry.vectors import mean_of, ratio
from analysis.behavior.inputs.units import Units
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.tracking.crossings import Crossing
from analysis.behavior.tracking.recording import Recording
from analysis.core.arrays import Array, Flags, Floats, Integers
from analysis.core.errors import InputError

WHOLE = np.zeros(1, np.int64)  # the one bin that is the recording
_NEGLIGIBLE = 0.03  # of the frames


def period_frames(text: str | None, ticks: Floats, units: Units) -> dict[str, range]:
    """The frames of each period, counted from the first analysed. One that outlasts them is cut short."""
    periods = {}
    for name, times in parse_periods(text or "").items():
        periods[name] = range(*np.searchsorted(ticks, np.multiply(times, units.rate) - 1e-6).tolist())
        if not periods[name]:
            length = (ticks[-1] + 1) / units.rate
            raise InputError(
                f"The period {name} holds no frame: {length:g} {units.duration} are analysed.",
                "Count from the first analysed frame.",
                code="bad_parameter",
            )
    return periods


@dataclass
class Measures:
    """Of one arena. Methods take the first frame of each bin."""

    recording: Recording
    kinematics: Kinematics
    hidden_zones: Collection[str]
    bouts: pl.DataFrame
    parameters: BehaviorParameters

    def bins(self, frames: float) -> Integers:
        return np.flatnonzero(np.diff((self.recording.tracks.ticks + 1e-6) // max(frames, 1), prepend=-1))

    def during(
        self, periods: Mapping[str, range], table_of: Callable[[Integers], pl.DataFrame]
    ) -> pl.DataFrame:
        """One of the tables below, for each range of frames."""
        parts, length = [], len(self.recording.tracks.ticks)
        for name, frames in periods.items():
            table = table_of(np.array([frames.start, frames.stop][: 1 + (frames.stop < length)]))
            if table.height:
                table = table.filter(pl.col("start") == pl.min("start"))
                parts.append(table.select(pl.lit(name).alias("period"), pl.all()))
        return pl.concat(parts) if parts else pl.DataFrame()

    def animals(self, bins: Integers) -> pl.DataFrame:
        recording, motion, units = self.recording, self.kinematics, self.recording.units
        tracks, per_time, body = recording.tracks, units.scale * units.rate, recording.body_lengths
        speed, nearest = self._mean(motion.speed, bins), self._mean(motion.nearest, bins)
        walls = recording.wall_distances
        near_wall = np.where(np.isfinite(walls), walls < self.parameters.wall_band * recording.sizes, np.nan)
        starts, frozen = self._freezing
        columns = {
            "seen": 100 * self._mean(tracks.present & ~tracks.filled, bins),
            "filled_share": 100 * self._mean(tracks.filled, bins),
            "distance": np.where(np.isnan(speed), np.nan, self._sum(motion.speed, bins) * units.scale),
            "speed": speed * per_time,
            "speed_bl": speed * units.rate / body,
            "top_speed": np.fmax.reduceat(motion.speed, bins) * per_time,
            "acceleration": self._mean(motion.acceleration, bins) * per_time * units.rate,
            "turn_rate": np.degrees(self._mean(np.abs(motion.turning), bins)) * units.rate,
            "wall_distance": self._mean(walls, bins) * units.scale,
            "thigmotaxis": 100 * self._mean(near_wall, bins),
            "nnd": nearest * units.scale,
            "nnd_bl": nearest / body,
            "freezing_bouts": np.add.reduceat(starts, bins) * (1 if units.fps else np.nan),
            "freezing": self._sum(frozen, bins) / (units.fps or np.nan),
            "body_length": np.broadcast_to(body * units.scale, speed.shape),
            "identity_in_doubt": np.broadcast_to(self.identity_in_doubt, speed.shape),
        }
        return self._by_animal(bins, columns)

    def group(self, bins: Integers) -> pl.DataFrame:
        scale = self.recording.units.scale
        factors = {"iid": scale, "hull_area": scale**2}
        means = {
            name: self._mean(v[:, None], bins)[:, 0] * factors.get(name, 1) for name, v in self._group.items()
        }
        return pl.DataFrame(self._times(bins) | means).fill_nan(None)

    def zone_use(self, bins: Integers) -> pl.DataFrame:
        tracks, rate = self.recording.tracks, self.recording.units.rate
        parts = []
        for name, (inside, hidden, entries) in self.occupancy.items():
            time, first = self._sum(inside, bins), np.where(inside, tracks.ticks[:, None], np.nan)
            columns = {
                "zone_time": time / rate,
                "zone_share": 100 * ratio(time, self._sum(self.located, bins)),
                "visits": np.add.reduceat(entries.astype(np.int64), bins),
                "latency": (np.fmin.reduceat(first, bins) - tracks.ticks[bins, None]) / rate,
                "hidden_time": self._sum(hidden, bins) / rate,
            }
            parts.append(self._by_animal(bins, columns).insert_column(0, pl.lit(name).alias("zone")))
        return pl.concat(parts) if parts else pl.DataFrame()

    def pairs(self) -> pl.DataFrame:
        pairs = self.pair_measures
        names, units = np.array(self.recording.tracks.names), self.recording.units
        first, second = np.nonzero(~np.eye(len(names), dtype=bool))
        speed = units.scale * units.rate
        values = {
            "iid": (pairs.distance, units.scale),
            "follow": (pairs.follow, speed),
            "tlvc": (pairs.tlvc, speed**2),
        }
        means = {name: mean_of(own, 0)[first, second] * factor for name, (own, factor) in values.items()}
        return pl.DataFrame({"animal": names[first], "other": names[second], **means}).fill_nan(None)

    @cached_property
    def _group(self) -> dict[str, Floats]:
        return group_measures(self.recording.tracks)

    @cached_property
    def pair_measures(self) -> Pairs:
        return Pairs.of(self.recording.tracks, self.recording.units.second)

    @cached_property
    def occupancy(self) -> dict[str, Occupancy]:
        return zone_occupancy(self.recording, self.parameters.zone_entry == "nose", self.hidden_zones)

    @cached_property
    def hidden(self) -> Flags:
        """(frames, animals): out of view in a hidden zone."""
        nowhere = np.zeros_like(self.recording.tracks.jumps)
        return np.asarray(np.logical_or.reduce([nowhere, *(own.hidden for own in self.occupancy.values())]))

    @cached_property
    def located(self) -> Flags:
        return self.recording.tracks.present | self.hidden

    @cached_property
    def possible_swaps(self) -> list[Crossing]:
        """A file's identities are its maker's, and stand unless one track leaps onto another."""
        recording = self.recording
        if self.parameters.identities_checked:
            return []
        return [
            own
            for own in recording.crossings
            if own.doubtful and (recording.from_video or not own.confidence)
        ]

    @cached_property
    def identity_in_doubt(self) -> Flags:
        """For each animal: whether enough of its track to matter may be another's."""
        frames, animals = self.recording.tracks.jumps.shape
        in_doubt = np.zeros(animals, bool)
        for crossing in self.possible_swaps:
            if _NEGLIGIBLE < crossing.frame / frames < 1 - _NEGLIGIBLE:
                in_doubt[[crossing.first, crossing.second]] = True
        return in_doubt

    def is_latency_in_doubt(self, zone: str) -> bool:
        """Whether an animal that had been in the zone may have been swapped with one that had not."""
        has_been = np.logical_or.accumulate(self.occupancy[zone].inside)
        return any(
            has_been[own.frame, own.first] != has_been[own.frame, own.second] for own in self.possible_swaps
        )

    @cached_property
    def _freezing(self) -> tuple[Integers, Flags]:
        tracks = self.recording.tracks
        starts, frozen = np.zeros(tracks.headings.shape, np.int64), np.zeros(tracks.headings.shape, bool)
        rests = freezing_bouts(self.bouts, self.parameters.freezing_s)
        for name, first, last in rests.select("animal", "frame", "end_frame").rows():
            animal = tracks.names.index(name)
            starts[first - tracks.first_frame, animal] = 1
            frozen[first - tracks.first_frame : last - tracks.first_frame, animal] = True
        return starts, frozen

    def _sum(self, values: Array, bins: Integers) -> Floats:
        """Over time, so that a frame before dropped ones counts for them too."""
        return np.add.reduceat(np.nan_to_num(values * self.kinematics.intervals), bins)

    def _mean(self, values: Array, bins: Integers) -> Floats:
        return np.asarray(ratio(self._sum(values, bins), self._sum(np.isfinite(values), bins)))

    def _times(self, bins: Integers) -> dict[str, Floats]:
        ticks, rate = self.recording.tracks.ticks, self.recording.units.rate
        return {"start": ticks[bins] / rate, "duration": np.diff(ticks[bins], append=ticks[-1] + 1) / rate}

    def _by_animal(self, bins: Integers, columns: Mapping[str, Array]) -> pl.DataFrame:
        names = self.recording.tracks.names
        times = {name: np.tile(values, len(names)) for name, values in self._times(bins).items()}
        flat = {name: values.T.ravel() for name, values in columns.items()}
        return pl.DataFrame({"animal": np.repeat(names, len(bins))} | times | flat).fill_nan(None)
