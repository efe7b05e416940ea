"""Segmentation, lesion scoring, retrieval and detection, each on patients that the model never saw."""

import math

import numpy as np
from scipy import ndimage

from analysis.core.cards import Score, read_card
from analysis.io.volume import Volume
from analysis.learn.inference import open_network
from analysis.learn.intervals import wilson
from analysis.prostate.candidates import search
from analysis.prostate.gland_fitting import score_segmenter
from analysis.prostate.lesions import find_lesions
from analysis.prostate.model import GLAND_FILE, load_model
from analysis.prostate.scan import prepare
from analysis.prostate.scoring import Scorer
from benchmarks.common import print_table
from benchmarks.prostate import data, starter

HIT_MM = 5
CROP_MM = 72


def shown(score: Score) -> str:
    low, high = score.interval or (math.nan, math.nan)
    return f"{score.value:.2f} ({low:.2f} to {high:.2f})"


def segmentation() -> None:
    def cropped(t2: Volume, zones: Volume) -> tuple[Volume, Volume]:
        middle, reach = np.argwhere(zones.data).mean(axis=0), CROP_MM / 2 / t2.spacing
        box = (
            slice(None),
            *(slice(round(middle[n] - reach[n]), round(middle[n] + reach[n])) for n in (1, 2)),
        )
        return t2.part(box), zones.part(box)

    whole = starter.outlined(held_back=True)
    other = [
        (
            data.volume(path).upright(),
            data.volume(path.with_name(path.name.replace("_t2", "_zones"))).upright(),
        )
        for path in sorted((data.folder() / "t2_volumes").glob("*_t2.nii.gz"))
    ]
    sets = {
        "NCI-ISBI, experts' masks, whole field": whole,
        f"The same, cut to {CROP_MM} mm": [cropped(*case) for case in whole],
        "PROSTATEx, 64 mm crops, another algorithm's masks": other,
    }
    path = starter.segmenter() / GLAND_FILE
    rows = [(name, len(cases), *map(shown, score_segmenter(path, cases))) for name, cases in sets.items()]
    print_table("Dice", ["Held-out set", "Patients", "Gland", "Peripheral zone"], rows)


def cross_validation() -> None:
    scores = read_card(starter.trained("prostate-starter"), "prostate").scores
    for title in ("Lesion", "3D ResNet10"):
        methods: dict[str, dict[str, Score]] = {}
        for score in scores:
            if score.name.startswith(title):
                figure, method = score.name.removeprefix(f"{title} ").split(": ")
                methods.setdefault(method, {})[figure] = score
        first = next(iter(methods.values()))
        rows = [[method, *map(shown, figures.values())] for method, figures in methods.items()]
        rows.append(["Chance", *(f"{score.chance:.2f}" for score in first.values())])
        print_table(f"{title}: {first['AUC'].measured_on}", ["Method", *first], rows)
    rest = [
        (s.name, shown(s), s.chance, s.measured_on)
        for s in scores
        if ": " not in s.name and "Dice" not in s.name
    ]
    print_table("Patients", ["Figure", "Value", "Chance", "Measured on"], rest)


def detection() -> None:
    """A lesion is hit by a point within HIT_MM of its mask. Chance is two random points in the gland."""
    studies, outcomes = data.studies("bpmri_crops", "nifti_native", "dicom"), data.outcomes()
    folder = starter.trained("prostate-unseen", studies, repeats=1)
    model, network = load_model(folder), open_network(folder / GLAND_FILE, 1)
    ranks: list[float] = []
    plain: list[float] = []
    chances, probabilities = [], {}
    for patient, paths in studies.items():
        scan = prepare(data.study_of(paths), network)
        lesions = find_lesions(scan, [], model)
        if lesions and not scan.obstacles:
            probabilities[patient] = float(model.settings.patient_curve(lesions[0].score))
        if not outcomes[patient]:
            continue
        mask = data.volume(paths[0].with_name(f"{patient}_lesion.nii.gz")).onto(scan.t2, nearest=True)
        pieces, count = ndimage.label(mask.data > 0, np.ones((3, 3, 3)))
        for piece in range(1, count + 1):
            near = ndimage.distance_transform_edt(pieces != piece, scan.t2.spacing) <= HIT_MM
            for found, positions in (
                (ranks, [one.position for one in lesions]),
                (plain, search(scan).peaks()),
            ):
                hits = [near[tuple(scan.t2.index(p).round().astype(int))] for p in positions]
                found.append(hits.index(True) + 1 if any(hits) else math.inf)
            chances.append(near[scan.gland.zones.data > 0].mean())
    rows = []
    for name, found, top in (
        ("Model", ranks, 1),
        ("Model", ranks, 2),
        ("Model", ranks, 4),
        ("Conspicuity alone", plain, 2),
    ):
        hit = sum(rank <= top for rank in found)
        low, high = wilson(hit, len(found))
        chance = float(np.mean(1 - (1 - np.array(chances)) ** top))
        rows.append(
            (name, top, f"{hit} of {len(found)}", f"{hit / len(found):.2f} ({low:.2f} to {high:.2f})", chance)
        )
    print_table(
        "Significant lesions found", ["Ranked by", "Among the top", "Lesions", "Share", "Chance"], rows
    )
    labels, values = np.array([outcomes[p] for p in probabilities]), np.array(list(probabilities.values()))
    auc = Scorer(labels, np.array(list(probabilities))).auc(values[None]).score("AUC", "")
    row = (f"{len(labels)} of {len(studies)}", shown(auc), float(values.mean()), float(labels.mean()))
    print_table(
        "Patients, with no points given",
        ["Given a probability", "AUC", "Mean probability", "Prevalence"],
        [row],
    )
