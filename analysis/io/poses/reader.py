"""Telling which tracker wrote a file, by its content."""

from collections.abc import Sequence
from typing import Any

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.poses import anymaze, deeplabcut, ethovision, fasttrack, nwb, sleap, toxtrac, trackmate, trex
from analysis.io.poses.arrays import pickled, read_npy
from analysis.io.poses.grid import find_grids
from analysis.io.poses.hdf5 import as_text, open_hdf5, read_array
from analysis.io.poses.poses import Poses, from_dense, merged, positive
from analysis.io.poses.robofish import read_robofish
from analysis.io.poses.table import is_track_table, read_track_table
from analysis.io.tables.table import TABLE_SUFFIXES

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".slp", ".nwb")
FORMATS = (
    "SLEAP, DeepLabCut, EthoVision, ANY-maze, idtracker.ai, TRex, ToxTrac, FastTrack, TrackMate, NWB or "
    "robofish.io, or a table of animal, frame, x and y"
)
_DIALECTS = (
    (deeplabcut.is_deeplabcut, deeplabcut.read_csv),
    (trex.is_trex, trex.read_csv),
    (ethovision.is_ethovision, ethovision.read_ethovision),
    (anymaze.is_anymaze, anymaze.read_anymaze),
    (toxtrac.is_toxtrac, toxtrac.read_real_space),
    (fasttrack.is_fasttrack, fasttrack.read_fasttrack),
    (trackmate.is_trackmate, trackmate.read_spots),
    (is_track_table, read_track_table),
)


def read_poses(file: InputFile) -> Poses | None:
    """None for a file that is not meant to hold tracks, such as a table of something else."""
    if file.suffix in HDF5_SUFFIXES:
        return _read_hdf5(file)
    if file.suffix in (".pickle", ".pkl"):
        raise pickled(file.name)
    if file.suffix == ".npy":
        return _idtracker(file.name, read_npy(file))
    if file.suffix == ".npz":
        return trex.read_archive(file)
    if file.suffix not in TABLE_SUFFIXES:
        return None
    grid = next(find_grids(file, lambda cells: any(fits(cells) for fits, _ in _DIALECTS)), None)
    if grid is None:
        return toxtrac.read_pixels(file)
    return next(read(grid) for fits, read in _DIALECTS if fits(grid.header))


def group_recordings(files: Sequence[Poses]) -> list[Poses]:
    """Some trackers write a file for each animal or arena; every other file is a recording of its own."""
    groups: dict[str, list[Poses]] = {}
    for poses in files:
        groups.setdefault(poses.recording or poses.name, []).append(poses)
    return [merged(name, group) for name, group in groups.items()]


def _read_hdf5(file: InputFile) -> Poses:
    with open_hdf5(file) as content:
        if "nwb_version" in content.attrs:
            return nwb.read_nwb(file.name, content)
        if "instances" in content:
            return sleap.read_project(file, content)
        if "tracks" in content:
            return sleap.read_analysis(file.name, content)
        if "entities" in content:
            return read_robofish(file.name, content)
        if "trajectories" in content:
            return _idtracker(
                file.name,
                read_array(file.name, content["trajectories"]),
                track_names=[as_text(label) for label in content.attrs.get("identities_labels", ())],
                stated_rate=positive(content.attrs.get("frames_per_second")),
                body_length=positive(content.attrs.get("body_length")),
            )
        if (frame := deeplabcut.pandas_frame(content)) is not None:
            return deeplabcut.read_hdf5(file.name, frame)
    raise InputError(
        "No tracks were found in this HDF5 file.", f"Give a file from {FORMATS}.", file=file.name
    )


def _idtracker(name: str, points: Array, **details: Any) -> Poses:
    if points.ndim != 3 or points.shape[2] != 2:
        raise InputError(
            f"Its array has the shape {points.shape}.", "Give one of (frames, animals, 2).", file=name
        )
    return from_dense(name, "idtracker.ai trajectories", points[:, :, None], **details)
