"""The robofish.io format: centimetres from the middle of the tank, and a heading vector."""

import h5py
import numpy as np

from analysis.core.arrays import Floats
from analysis.io.poses.hdf5 import as_text, read_array
from analysis.io.poses.poses import Poses, check_size, from_dense, positive


def read_robofish(name: str, content: h5py.File) -> Poses:
    category = {key: as_text(entity.attrs.get("category", "")) for key, entity in content["entities"].items()}
    entities = {key: content["entities"][key] for key in category if category[key] != "obstacle"}
    length = max(len(entity["poses" if "poses" in entity else "positions"]) for entity in entities.values())
    check_size(name, length * len(entities), 1)
    points, headings = (
        np.full((length, len(entities), 1, 2), np.nan),
        np.full((length, len(entities)), np.nan),
    )
    for index, entity in enumerate(entities.values()):
        stored = read_array(name, entity["poses" if "poses" in entity else "positions"])
        facing = read_array(name, entity["orientations"]) if "orientations" in entity else stored[:, 2:]
        facing = facing.reshape(len(facing), -1) if facing.size else np.full((len(stored), 1), np.nan)
        points[: len(stored), index, 0] = stored[:, :2]
        is_vector = facing.shape[1] == 2
        headings[: len(facing), index] = np.arctan2(facing[:, 1], facing[:, 0]) if is_vector else facing[:, 0]
    return from_dense(
        name,
        "robofish.io file",
        points,
        list(entities),
        headings=headings if np.isfinite(headings).any() else None,
        unit="cm",
        fps=_rate(content, list(entities.values())),
        arena=_tank(content),
        robots=[key for key in entities if category[key] == "robot"],
    )


def _rate(content: h5py.File, entities: list[h5py.Group]) -> float | None:
    samplings = content.get("samplings")
    if samplings is None:
        return None
    names = {as_text(entity.attrs.get("sampling", samplings.attrs.get("default"))) for entity in entities}
    if len(names) > 1:
        raise ValueError("the entities are sampled at different times")
    sampling = samplings.get(names.pop())
    return None if sampling is None else positive(sampling.attrs.get("frequency_hz"))


def _tank(content: h5py.File) -> Floats | None:
    size = [positive(side) for side in content.attrs.get("world_size_cm", ())]
    if len(size) != 2 or not all(size):
        return None
    outline = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
    if as_text(content.attrs.get("world_shape", "")) == "ellipse":
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        outline = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.asarray(outline * np.array(size, np.float64) / 2)
