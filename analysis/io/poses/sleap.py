"""SLEAP's analysis files and projects."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from analysis.core.arrays import Array, Flags, Floats
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.poses.hdf5 import (
    MAX_READ_BYTES,
    MAX_TEXT_BYTES,
    as_text,
    check_declared,
    read_array,
    read_texts,
)
from analysis.io.poses.poses import UNTRACKED, Poses, check_size, numbered

_VALUES_AT_ONCE = 8_000_000
_USER, _PREDICTED = 0, 1


def read_analysis(name: str, content: h5py.File) -> Poses:
    """A file with hundreds of broken tracks is mostly empty, so it is read a stretch of frames at a time.

    sleap-io would load it whole, and fails on files without scores.
    """
    dataset, nodes = content["tracks"], read_texts(name, content, "node_names")
    check_declared(name, dataset, 8 * MAX_READ_BYTES)
    axes = _axes(dataset, len(nodes))
    length, count, node_count, _ = (dataset.shape[axis] for axis in axes)
    check_size(name, count, node_count)
    stride = max(1, _VALUES_AT_ONCE // max(1, 2 * count * node_count))
    parts, rows = [], 0
    for start in range(0, max(length, 1), stride):
        where = tuple(slice(start, start + stride) if axis == axes[0] else slice(None) for axis in range(4))
        block = dataset[where].transpose(axes)
        frames, tracks = np.nonzero(np.isfinite(block[..., 0]).any(2))
        rows += len(frames)
        check_size(name, rows, node_count)
        parts.append((frames + start, tracks, block[frames, tracks]))
    frames, tracks, points = map(np.concatenate, zip(*parts, strict=True))
    names = read_texts(name, content, "track_names")
    edges: Any = read_array(name, content["edge_inds"]).reshape(-1, 2) if "edge_inds" in content else []
    return Poses(
        name,
        "SLEAP analysis file",
        frames,
        tracks,
        points,
        names if len(names) == count else numbered(count),
        nodes or numbered(node_count),
        [(int(a), int(b)) for a, b in edges[:1000] if 0 <= a < node_count and 0 <= b < node_count],
        frame_count=length,
    )


def write_analysis(
    path: Path,
    points: Floats,
    measured: Flags,
    first_frame: int,
    names: Sequence[str],
    nodes: Sequence[str],
    edges: Sequence[tuple[int, int]],
    video: str,
) -> None:
    """Points are (frames, tracks, nodes, xy). Their score is 1 where `measured`, and 0 where filled in.

    Frames before `first_frame` are empty, and take no room. sleap-io would need an object for each instance.
    """
    present = np.isfinite(points[..., 0])
    scores = np.where(present, measured, np.nan)
    occupied = present.any(2)
    arrays = {
        "tracks": points.transpose(1, 3, 2, 0),
        "point_scores": scores.transpose(1, 2, 0),
        "instance_scores": np.where(occupied, measured.mean(2), np.nan).T,
        "tracking_scores": np.full(occupied.T.shape, np.nan),
    }
    length, packing = first_frame + len(points), {"compression": 1, "shuffle": True}
    with h5py.File(path, "w") as content:
        for key, values in arrays.items():
            shape = (*values.shape[:-1], length)
            content.create_dataset(key, shape, "f4", fillvalue=np.nan, **packing)[..., first_frame:] = values
        content.create_dataset("track_occupancy", (length, len(names)), "u1", **packing)[first_frame:] = (
            occupied
        )
        content["track_names"], content["node_names"] = (
            [text.encode() for text in own] for own in (names, nodes)
        )
        content["edge_inds"] = np.array(edges, np.int64).reshape(-1, 2)
        content["edge_names"] = [(nodes[a].encode(), nodes[b].encode()) for a, b in edges]
        content["video_path"], content.attrs["skeleton_name"] = video, "animal"


def _axes(dataset: h5py.Dataset, nodes: int) -> tuple[int, ...]:
    """Which axes are frame, track, node and xy. SLEAP's own order comes first."""
    orders: list[tuple[int, ...]] = [(3, 0, 2, 1), (0, 3, 1, 2), (0, 1, 2, 3)]
    if "dims" in dataset.attrs:
        stated = dataset.attrs["dims"]
        dims = json.loads(stated) if isinstance(stated, str | bytes) else list(map(as_text, stated))
        orders = [tuple(map(dims.index, ("frame", "track", "node", "xy")))]
    for order in orders:
        if dataset.ndim == 4 and dataset.shape[order[3]] == 2 and nodes in (0, dataset.shape[order[2]]):
            return order
    raise ValueError("no known order of axes")


def read_project(file: InputFile, content: h5py.File) -> Poses:
    """sleap-io reads the skeleton and tracks. Its `load_slp` would also look for the videos that the file
    names, and make an object of every instance.
    """
    from sleap_io.io import slp

    name = file.name
    frames, instances = read_array(name, content["frames"]), read_array(name, content["instances"])
    if len(np.unique(frames["video"])) > 1 or len(np.unique(instances["skeleton"])) > 1:
        raise InputError(
            "The project holds several videos or skeletons.",
            "In SLEAP, export an analysis file for each video.",
            file=name,
        )
    if not len(instances):
        raise InputError("The project holds no instances.", "Run inference.", file=name, code="empty_file")
    check_declared(name, content["tracks_json"], MAX_TEXT_BYTES)
    skeleton = slp.read_skeletons(str(file.path))[int(instances["skeleton"][0])]
    nodes, names = skeleton.node_names, [str(track.name) for track in slp.read_tracks(str(file.path))]
    check_size(name, len(instances), len(nodes))
    instances = _without_corrected(instances)
    points = np.full((len(instances), len(nodes), 2), np.nan)
    for kind, key in ((_USER, "points"), (_PREDICTED, "pred_points")):
        own = instances["instance_type"] == kind
        if own.any():
            starts = instances["point_id_start"][own].astype(np.int64)
            stored = read_array(name, content[key])[starts[:, None] + np.arange(len(nodes))]
            points[own] = np.where(
                stored["visible"][..., None], np.stack([stored["x"], stored["y"]], -1), np.nan
            )
    if content["metadata"].attrs["format_id"] < 1.1:  # these count from a pixel's corner
        points -= 0.5
    tracks = instances["track"].astype(np.int64)
    tracks[(tracks < 0) | (tracks >= len(names))] = UNTRACKED
    numbers = frames["frame_idx"][instances["frame_id"].astype(np.int64)].astype(np.int64)
    return Poses(name, "SLEAP project", numbers, tracks, points, names, nodes, skeleton.edge_inds)


def _without_corrected(instances: Array) -> Array:
    """A prediction gives way to the instance that a person made from it, or put on its track."""
    by_user = instances["instance_type"] == _USER
    place = instances["frame_id"].astype(np.int64) * 2**31 + instances["track"]
    replaced = np.isin(instances["instance_id"], instances["from_predicted"][by_user])
    replaced |= (instances["track"] >= 0) & np.isin(place, place[by_user])
    kept: Array = instances[by_user | ~replaced]
    return kept
