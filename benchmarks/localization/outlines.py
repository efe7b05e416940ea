"""Nuclei against people's outlines, and cells against the machine masks that come with four fields."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from analysis.core.cards import Score
from analysis.localization.declaration import ANALYSIS
from analysis.localization.inputs.planes import Array
from analysis.localization.model import Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.field import segment
from analysis.localization.segmentation.nuclei import Nuclei, usual_diameter
from analysis.localization.synthetic.patterns import blur
from analysis.localization.training.evaluate import match_counts, nucleus_f1
from analysis.vision.regions import resized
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


def f1(pairs: Iterable[tuple[Array, Array]], measured_on: str) -> Score:
    """Of (true, found) masks. The interval is over images."""
    counts = np.array([match_counts(*pair) for pair in pairs])
    return nucleus_f1(counts, list(map(str, range(len(counts)))), measured_on)


def found_nuclei(image: Array, model: Model) -> Nuclei:
    return segment({"nucleus": image}, model, LocalizationParameters())[1].nuclei


def nucleus_scores(model: Model, fields: Sequence[data.OutlinedField], how: str) -> list[Score]:
    return [
        f1(
            ((one.mask, found_nuclei(one.image, model).mask(one.mask.shape)) for one in own),
            f"{len(own)} fields of {title}, {how}",
        )
        for group, title in GROUPS.items()
        if (own := [field for field in fields if field.group == group])
    ]


def count_changes(model: Model, fields: Sequence[data.OutlinedField]) -> list[tuple[str, ...]]:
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
        np.bincount(groups[1], [found_nuclei(change(field), model).count for field in fields])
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
        score = f1(pairs, what)
        rows.append((what, score.value, "{:.3f} to {:.3f}".format(*score.interval or ())))

    for group in dict.fromkeys(field.group for field in held):
        own = [field for field in held if field.group == group]
        add(GROUPS[group], ((one.mask, found_nuclei(one.image, model).mask(one.mask.shape)) for one in own))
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
            segment({r: planes[r] for r in roles}, model, LocalizationParameters())[1] for _, planes in masked
        )
        pairs = ((true, cells.masks(true.shape)[1]) for (true, _), cells in zip(masked, found, strict=True))
        add(f"Cells against machine masks, {len(roles)} channels", pairs)
    print_table("Outlines", ("What", "F1", "95%"), rows)
    header, *changes = count_changes(model, held)
    print_table("Change in the count", header, changes)


if __name__ == "__main__":
    main()
