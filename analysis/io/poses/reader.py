"""Telling which tracker wrote a file, by its content."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.poses import deeplabcut, sleap, trex
from analysis.io.poses.arrays import pickled, read_npy
from analysis.io.poses.grid import find_grid
from analysis.io.poses.hdf5 import as_text, open_hdf5, read_array
from analysis.io.poses.poses import Poses, from_dense, positive
from analysis.io.poses.robofish import read_robofish
from analysis.io.poses.table import is_track_table, read_track_table
from analysis.io.tables.table import TABLE_SUFFIXES

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".slp")
FORMATS = "SLEAP, DeepLabCut, idtracker.ai, TRex or robofish.io, or a table of animal, frame, x and y"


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
    dialects = (
        (deeplabcut.is_deeplabcut, deeplabcut.read_csv),
        (trex.is_trex, trex.read_csv),
        (is_track_table, read_track_table),
    )
    grid = find_grid(file, lambda cells: any(fits(cells) for fits, _ in dialects))
    return None if grid is None else next(read(grid) for fits, read in dialects if fits(grid.header))


def group_recordings(files: Sequence[Poses]) -> list[Poses]:
    """TRex writes a file for each animal; every other file is a recording of its own."""
    groups: dict[str, list[Poses]] = {}
    for poses in files:
        key = trex.recording_of(poses.name) if poses.kind == trex.KIND else poses.name
        groups.setdefault(key, []).append(poses)
    return [trex.merge(name, group) if len(group) > 1 else group[0] for name, group in groups.items()]


def _read_hdf5(file: InputFile) -> Poses:
    with open_hdf5(file) as content:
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


def _idtracker(name: str, points: NDArray[Any], **details: Any) -> Poses:
    if points.ndim != 3 or points.shape[2] != 2:
        raise InputError(
            f"Its array has the shape {points.shape}.", "Give one of (frames, animals, 2).", file=name
        )
    return from_dense(name, "idtracker.ai trajectories", points[:, :, None], **details)
