"""Segmentation and lesion scoring, each on patients that the model never saw."""

import math

import numpy as np

from analysis.core.cards import Score, read_card
from analysis.io.mri.volume import Volume
from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.model import GLAND_FILE
from analysis.prostate.training.gland import score_segmenter
from analysis.prostate.training.train import HELD_BACK
from benchmarks.common import print_table
from benchmarks.prostate import data, starter

CROP_MM = 72


def shown(score: Score) -> str:
    low, high = score.interval or (math.nan, math.nan)
    return f"{score.value:.3f} ({low:.2f} to {high:.2f})"


def segmentation() -> None:
    def cropped(t2: Volume, zones: Volume) -> tuple[Volume, Volume]:
        middle, reach = np.argwhere(zones.data).mean(axis=0), CROP_MM / 2 / t2.spacing
        box = (
            slice(None),
            *(slice(round(middle[n] - reach[n]), round(middle[n] + reach[n])) for n in (1, 2)),
        )
        return t2.part(box), zones.part(box)

    whole, names = starter.outlined(held_back=True), list(data.zone_cases())[HELD_BACK]
    other = [
        (
            data.volume(path).upright(),
            data.volume(path.with_name(path.name.replace("_t2", "_zones"))).upright(),
        )
        for path in sorted((data.folder() / "t2_volumes").glob("*_t2.nii.gz"))
    ]
    sets = {
        "NCI-ISBI, experts' masks, whole field": whole,
        **{
            f"Of those, {title}": [
                case for name, case in zip(names, whole, strict=True) if name.startswith(start)
            ]
            for start, title in (
                ("Prostate3T", "Siemens 3 T"),
                ("ProstateDx", "Philips 1.5 T, endorectal coil"),
            )
        },
        f"All, cut to {CROP_MM} mm": [cropped(*case) for case in whole],
        "PROSTATEx, 64 mm crops, another algorithm's masks": other,
    }
    path = ANALYSIS.starter_model / GLAND_FILE
    rows = [(name, len(cases), *map(shown, score_segmenter(path, cases))) for name, cases in sets.items()]
    print_table("Dice", ["OutOfFold-out set", "Patients", "Gland", "Peripheral zone"], rows)


def starter_card() -> None:
    """The cross-validation that `benchmarks.prostate.starter` ran as it trained."""
    scores = [one for one in read_card(ANALYSIS.starter_model, "prostate").scores if "Dice" not in one.name]
    methods: dict[str, dict[str, Score]] = {}
    for score in (one for one in scores if ": " in one.name):
        figure, method = score.name.removeprefix("Lesion ").split(": ")
        methods.setdefault(f"{method}; {score.measured_on}", {})[figure] = score
    first = next(iter(methods.values()))
    rows = [[method, *map(shown, figures.values())] for method, figures in methods.items()]
    print_table(
        "Lesions", ["Method", *first], [*rows, ["Chance", *(f"{s.chance:.2f}" for s in first.values())]]
    )
    rest = [(s.name, shown(s), s.chance, s.measured_on) for s in scores if ": " not in s.name]
    print_table("Patients", ["Figure", "Value", "Chance", "Measured on"], rest)
