"""Neurodata Without Borders: ndx-pose's `PoseEstimation`, or else the spatial series of a `Position`.

pynwb would build classes from the schema that the file itself carries, so the groups are read as they lie.
"""

from collections import defaultdict
from pathlib import PurePosixPath

import h5py
import numpy as np

from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.io.poses.hdf5 import as_text, read_array
from analysis.io.poses.poses import Poses, check_size, from_dense, positive
from analysis.io.poses.timing import evenly_timed

_CM_IN = {
    "m": 100.0,
    "meter": 100.0,
    "metre": 100.0,
    "cm": 1.0,
    "centimeter": 1.0,
    "mm": 0.1,
    "millimeter": 0.1,
}
_PIXELS = ("pixel", "px")

Series = dict[tuple[str, str], h5py.Group]  # by animal and node


def read_nwb(name: str, content: h5py.File) -> Poses:
    """Each series may have times of its own, so all are laid on one clock."""
    series = _series(name, content)
    animals, nodes = (list(dict.fromkeys(key[level] for key in series)) for level in (0, 1))
    check_size(name, sum(len(own["data"]) for own in series.values()), 1)
    stamps = {key: _times(name, own) for key, own in series.items()}
    times = np.unique(np.concatenate(list(stamps.values())))
    check_size(name, len(times) * len(animals), len(nodes))
    dense, factor = np.full((len(times), len(animals), len(nodes), 3), np.nan), _cm_per_unit(name, series)
    for (animal, node), own in series.items():
        data = own["data"]
        places = read_array(name, data)[:, :2] * data.attrs.get("conversion", 1) + data.attrs.get("offset", 0)
        at = np.searchsorted(times, stamps[animal, node]), animals.index(animal), nodes.index(node)
        dense[*at, :2] = places * (factor or 1)
        if "confidence" in own and _is_from_deeplabcut(own.parent):
            dense[*at, 2] = read_array(name, own["confidence"])
    # Without a rate, SLEAP writes frame numbers for times.
    if (times % 1 == 0).all() and (np.diff(times) == 1).any():
        frames, rate = times.astype(np.int64), None
    else:
        frames, dense, rate = evenly_timed(name, times, dense)
    return from_dense(
        name,
        "NWB file",
        dense[..., :2],
        animals,
        nodes,
        frames,
        likelihoods=dense[..., 2] if np.isfinite(dense[..., 2]).any() else None,
        unit="cm" if factor else "px",
        fps=positive(rate),
        own_clock=len(frames) != len(times),
    )


def _series(name: str, content: h5py.File) -> Series:
    by_type = defaultdict(list)

    def note(_: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Group):
            by_type[as_text(item.attrs.get("neurodata_type", ""))].append(item)

    content.visititems(note)
    if posed := by_type["PoseEstimationSeries"]:
        if len({own.parent.parent.name for own in posed}) > 1:
            raise InputError("It holds the poses of several videos.", "Export one at a time.", file=name)
        return {(_title(own.parent), _title(own)): own for own in posed}
    placed = [
        own
        for own in by_type["SpatialSeries"]
        if own.parent in by_type["Position"] and own["data"].shape[1:] in ((2,), (3,))
    ]
    if not placed:
        cause = "It holds no PoseEstimation, and no Position in two dimensions."
        raise InputError(cause, "Give the session's file of behavior.", file=name)
    return {(_title(own), "center"): own for own in placed}


def _title(group: h5py.Group) -> str:
    return PurePosixPath(group.name).name.removeprefix("track=")


def _times(name: str, series: h5py.Group) -> Floats:
    if "timestamps" in series:
        times = read_array(name, series["timestamps"])
    else:
        start = series["starting_time"]
        times = read_array(name, start) + np.arange(len(series["data"])) / (
            positive(start.attrs["rate"]) or np.nan
        )
    if not np.isfinite(times).all():
        raise ValueError("times that are no numbers")
    return np.asarray(times, np.float64)


def _cm_per_unit(name: str, series: Series) -> float | None:
    """None for pixels."""
    units = {
        as_text(own["data"].attrs.get("unit", "px")).lower().removesuffix("s") for own in series.values()
    }
    if len(units) > 1 or not units <= {*_CM_IN, *_PIXELS}:
        cause = f"Its positions are in {', '.join(sorted(units))[:60]}."
        raise InputError(cause, "Export them all in pixels, mm, cm or m.", file=name)
    return _CM_IN.get(units.pop())


def _is_from_deeplabcut(estimation: h5py.Group) -> bool:
    """It gives a place even to the points that it does not see."""
    software = estimation.get("source_software")
    return software is not None and not software.shape and "deeplabcut" in as_text(software[()]).lower()
