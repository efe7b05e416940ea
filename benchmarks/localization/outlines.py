"""Nuclei against people's outlines, and cells against the machine masks that come with four fields."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from analysis.core.cards import Score
from analysis.learn.inference import Network
from analysis.localization.declaration import ANALYSIS
from analysis.localization.inputs.planes import Array
from analysis.localization.model import Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.field import segment
from analysis.localization.segmentation.nuclei import find_nuclei
from analysis.localization.synthetic.patterns import blur
from analysis.localization.training.scenes import usual_diameter
from analysis.stats.intervals import bootstrap
from analysis.vision.instance_scores import matched_overlaps
from analysis.vision.regions import resized, resized_ids
from benchmarks.common import print_table
from benchmarks.localization import data, peers

GROUPS = {
    "u2os": "U2OS (Coelho)",
    "nih3t3": "NIH 3T3 (Coelho)",
    "u2os_screen": "U2OS (BBBC039)",
    "256x256": "the Data Science Bowl's 256 px sets",
    "640x512": "its 640 px set",
    "347x260": "its 347 px set",
}


def f1(pairs: Iterable[tuple[Array, Array]]) -> tuple[float, tuple[float, float]]:
    """Of (true, found) masks, at an overlap of a half. The interval is over images."""
    counts = [
        (
            2 * len(matched_overlaps(true, found)),
            sum(len(np.unique(mask[mask > 0])) for mask in (true, found)),
        )
        for true, found in pairs
    ]

    def pooled(drawn: list[tuple[int, int]]) -> float:
        return float(np.divide(*np.sum(drawn, axis=0)))

    return pooled(counts), bootstrap(counts, pooled)


def found_nuclei(image: Array, network: Network) -> Array:
    nuclei = find_nuclei(image, network)
    return resized_ids(nuclei.ids, nuclei.inside, image.shape)


def nucleus_scores(network: Network, fields: Sequence[data.OutlinedField], how: str) -> list[Score]:
    scores = []
    for group, title in GROUPS.items():
        if own := [field for field in fields if field.group == group]:
            value, interval = f1((field.mask, found_nuclei(field.image, network)) for field in own)
            on = f"{len(own)} fields of {title}, {how}"
            scores.append(Score(name="Nucleus F1", value=value, interval=interval, measured_on=on))
    return scores


def count_changes(network: Network, fields: Sequence[data.OutlinedField]) -> list[tuple[str, ...]]:
    """For each change, that of each group's count. A blur's size is its standard deviation."""

    def blurred(field: data.OutlinedField, diameters: float) -> Array:
        return np.rint(blur(field.image, diameters * usual_diameter(field.mask)))

    changes: dict[str, Callable[[data.OutlinedField], Array]] = {
        "None": lambda field: field.image,
        "Blur of an eighth of a nucleus": lambda field: blurred(field, 1 / 8),
        "Blur of a quarter": lambda field: blurred(field, 1 / 4),
        "A stack": lambda field: np.max([field.image, blurred(field, 1 / 8), blurred(field, 1 / 4)], axis=0),
        "Half size": lambda field: resized(field.image, tuple(side // 2 for side in field.image.shape)),
    }
    groups = np.unique([field.group for field in fields], return_inverse=True)
    before, *after = (
        np.bincount(groups[1], [find_nuclei(change(field), network).count for field in fields])
        for change in changes.values()
    )
    rows = [
        (name, *(f"{one:+.1%}" for one in counts / before - 1))
        for name, counts in zip(list(changes)[1:], after, strict=True)
    ]
    return [("Change", *(GROUPS[group] for group in groups[0])), *rows]


def main() -> None:
    model, rows = Model(ANALYSIS.starter_model), []
    held = [field for field in data.outlined_fields() if field.is_held_back]

    def add(what: str, pairs: Iterable[tuple[Array, Array]]) -> None:
        value, (low, high) = f1(pairs)
        rows.append((what, value, f"{low:.3f} to {high:.3f}"))

    for group in dict.fromkeys(field.group for field in held):
        own = [field for field in held if field.group == group]
        add(GROUPS[group], ((one.mask, found_nuclei(one.image, model.network("nuclei"))) for one in own))
        add(
            "The same, watershed",
            ((one.mask, peers.watershed_nuclei(one.image, usual_diameter(one.mask))) for one in own),
        )
    masked = [
        (np.asarray(cv2.imread(path, cv2.IMREAD_UNCHANGED)), field.planes)
        for field in data.atlas_fields("hpa_fields")
        if (path := data.folder() / "hpa_fields" / f"{field.name}_predictedmask.png").exists()
    ]
    for roles in (("nucleus", "protein", "tubules", "er"), ("nucleus", "protein")):
        found = (
            segment({r: planes[r] for r in roles}, model, LocalizationParameters()) for _, planes in masked
        )
        pairs = ((true, cells.masks(true.shape)[1]) for (true, _), cells in zip(masked, found, strict=True))
        add(f"Cells against machine masks, {len(roles)} channels", pairs)
    print_table("Outlines", ("What", "F1", "95%"), rows)
    header, *changes = count_changes(model.network("nuclei"), held)
    print_table("Change in the count", header, changes)


if __name__ == "__main__":
    main()
