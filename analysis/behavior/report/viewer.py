"""What `viewers/arena.js` shows."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from analysis.behavior.features.ray_casts import AGENT_FIELD, AGENT_RAYS, WALL_FIELD, WALL_RAYS
from analysis.behavior.inputs.recording import Recording
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.report.pictures import COLOURS, extent
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.arrays import Floats
from analysis.core.result import View

VIDEO_FILE = "views/video.mp4"
_MISSING = 2**16 - 1
_TURN_STEPS = 2**15 - 1
_EMBEDDED_BYTES = 24 * 1024**2  # past this, `report.html` has no room for the video
_MOST_BYTES = 12 * 1024**2  # past this, only the spine is shown


def write_views(
    out: Path,
    recording: Recording,
    zones: Mapping[str, Floats],
    bouts: pl.DataFrame,
    simulated: Tracks | None,
    parameters: BehaviorParameters,
    video_rate: float | None,
) -> list[View]:
    tracks, box, units = recording.tracks, extent(recording), recording.units
    skeleton = tracks.skeleton
    nodes, edges = list(range(len(skeleton.nodes))), list(skeleton.edges)
    if 2 * tracks.points.size > _MOST_BYTES:
        nodes = [node for node in (skeleton.head, skeleton.centre, skeleton.tail) if node is not None]
        edges = [(n, n + 1) for n in range(len(nodes) - 1)]
    files = {"poses": "views/poses.bin", "events": "views/events.json"}
    (out / files["poses"]).write_bytes(_packed(tracks, nodes, box))
    if simulated:
        files["simulated"] = "views/simulated.bin"
        (out / files["simulated"]).write_bytes(_packed(simulated, nodes, box))
    if video_rate:
        files["video"] = VIDEO_FILE
    first = tracks.first_frame
    events = {
        "bouts": bouts.select("animal", "frame", "end_frame", "label").rows(),
        "crossings": [(c.frame + first, c.first, c.second, c.doubtful) for c in recording.crossings],
    }
    (out / files["events"]).write_text(json.dumps(events, separators=(",", ":")), encoding="utf-8")
    settings: dict[str, Any] = {
        "box": box.tolist(),
        "first_frame": first,
        "frames": len(tracks.ticks),
        "fps": units.fps,
        "video_rate": video_rate,
        "unit": units.length,
        "scale": units.scale,
        "size": recording.size,
        "names": tracks.names,
        "colours": COLOURS,
        "nodes": len(nodes),
        "centre": nodes.index(skeleton.centre),
        "head": None if skeleton.head is None else nodes.index(skeleton.head),
        "edges": edges,
        "arena": recording.arena.corners.round(3).tolist(),
        "estimated": recording.arena.origin == "estimated",
        "zones": {name: corners.tolist() for name, corners in zones.items()},
        "rays": {
            "wall": [WALL_RAYS, WALL_FIELD],
            "agent": [AGENT_RAYS, AGENT_FIELD],
            "reach": recording.arena.chord,
        },
        "given": {"zones": parameters.zones or "", "swaps": parameters.swaps or ""},
    }
    views = [View(kind="arena", source=recording.name, files=files, settings=settings, embeddable=True)]
    if video_rate and sum((out / path).stat().st_size for path in files.values()) > _EMBEDDED_BYTES:
        alone = {role: path for role, path in files.items() if role != "video"}
        views.append(
            views[0].model_copy(update={"source": f"{recording.name}, tracks alone", "files": alone})
        )
    return views


def _packed(tracks: Tracks, nodes: list[int], box: Floats) -> bytes:
    """16 bits each, for every frame and animal: twice the heading plus 1 if filled, then each node's x and y.

    Places span three times the box, so that those outside it are still where they belong.
    """
    packed = np.empty((*tracks.headings.shape, 1 + 2 * len(nodes)), "<u2")
    turns = np.round(tracks.headings % (2 * np.pi) / (2 * np.pi) * _TURN_STEPS) % _TURN_STEPS
    packed[..., 0] = 2 * np.nan_to_num(turns, nan=_TURN_STEPS) + tracks.filled
    for n, node in enumerate(nodes):
        shares = ((tracks.points[:, :, node] - box[:2]) / box[2:] + 1) / 3
        packed[..., 1 + 2 * n : 3 + 2 * n] = np.nan_to_num(
            (shares.clip(0, 1) * (_MISSING - 1)).round(), nan=_MISSING
        )
    return packed.tobytes()
