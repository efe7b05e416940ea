"""Segmentation, lesion scoring, retrieval and detection, each on patients that the model never saw."""

import math
import re

import numpy as np
import torch
from scipy import ndimage

from analysis.core.cards import Score, read_card
from analysis.io.mri.volume import Array, Volume
from analysis.learn.inference import open_network
from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.detection.candidates import search
from analysis.prostate.detection.lesions import find_lesions
from analysis.prostate.detection.patches import CENTRE, PIXEL_MM, SIDE, ZONES, model_input
from analysis.prostate.model import GLAND_FILE, load_model
from analysis.prostate.parameters import TrainingParameters
from analysis.prostate.segmentation.scan import prepare
from analysis.prostate.training.card import method_figures
from analysis.prostate.training.cross_validation import (
    BASELINE,
    CHOSEN,
    Examples,
    baseline,
    cross_validate,
    learners,
    regression,
)
from analysis.prostate.training.evaluate import Scorer
from analysis.prostate.training.gland import score_segmenter
from analysis.prostate.training.networks import SOFTMAX, lesion_recipe
from analysis.prostate.training.train import HELD_BACK
from analysis.stats.intervals import wilson
from benchmarks.common import print_table
from benchmarks.prostate import data, starter

HIT_MM = 5
CROP_MM = 72
PLAIN = "Baseline: simple features and zone"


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


def plain_features() -> Array:
    """The baseline's: statistics of the patches as published, about the point and in a ring, and the zone."""
    stored = data.equalised_patches()
    radius = np.hypot(*(np.indices((SIDE, SIDE)) - np.array(CENTRE)[:, None, None]))
    columns = [stored["zone"] == zone for zone in ZONES]
    for role, mm in PIXEL_MM.items():
        near, ring = (stored[role][:, mask] / 65535 for mask in (radius * mm <= 4, abs(radius * mm - 8) < 4))
        columns += [
            near.mean(axis=1),
            near.std(axis=1),
            near.min(axis=1),
            near.max(axis=1),
            ring.mean(axis=1),
        ]
    return np.column_stack(columns)


def lesion_scoring() -> None:
    stored, plain, defaults = data.restored_patches(), plain_features(), TrainingParameters()
    labels, patients = stored["significant"].astype(int), stored["patient"]
    inputs = model_input(np.stack([stored[role] for role in PIXEL_MM], axis=1), stored["zone"].tolist())
    outcomes = np.isin(patients, patients[labels == 1]).astype(int)
    examples = Examples(inputs, labels, outcomes, patients, patients, np.ones(len(labels), bool))
    methods = learners(lesion_recipe(defaults.lesion_epochs))
    methods |= {BASELINE: baseline, PLAIN: lambda examples, rows, seed: regression(plain, labels, rows)}
    torch.set_num_threads(1)
    results = cross_validate(examples, methods, defaults.folds, defaults.repeats, nested=True)
    figures = {name: method_figures(examples, held, defaults.threshold) for name, held in results.items()}
    figures["Chosen less baseline, paired"] = {n: e - figures[PLAIN][n] for n, e in figures[CHOSEN].items()}
    scores = {method: {n: e.score(n, "") for n, e in row.items()} for method, row in figures.items()}
    print_methods(f"Lesions: {len(labels)} ({labels.sum()} significant)", scores)


def print_methods(title: str, methods: dict[str, dict[str, Score]]) -> None:
    first = next(iter(methods.values()))
    rows = [[method, *map(shown, figures.values())] for method, figures in methods.items()]
    print_table(title, ["Method", *first], [*rows, ["Chance", *(f"{s.chance:.2f}" for s in first.values())]])


def starter_card() -> None:
    """What `benchmarks.prostate.starter` measured as it trained."""
    scores = read_card(ANALYSIS.starter_model, "prostate").scores
    methods: dict[str, dict[str, Score]] = {}
    for score in scores:
        if score.name.startswith("3D ResNet10"):
            figure, method = score.name.removeprefix("3D ResNet10 ").split(": ")
            methods.setdefault(method, {})[figure] = score
    print_methods(f"3D ResNet10: {methods[SOFTMAX]['AUC'].measured_on}", methods)
    rest = [(s.name, shown(s), s.chance, s.measured_on) for s in scores if not re.search(": |Dice", s.name)]
    print_table("Patients, by their given points", ["Figure", "Value", "Chance", "Measured on"], rest)


def detection() -> None:
    """A lesion is hit by a point within HIT_MM of its mask. Chance is two random points in the gland."""
    studies, outcomes = data.studies("bpmri_crops", "nifti_native", "dicom"), data.outcomes()
    folder = starter.MODELS / "prostate-unseen"
    starter.train(folder, ANALYSIS.starter_model, studies, repeats=1)
    model, network = load_model(folder), open_network(folder / GLAND_FILE, 1)
    ranks: list[float] = []
    plain: list[float] = []
    chances, probabilities = [], {}
    for patient, paths in studies.items():
        scan = prepare(data.study_of(paths), network)
        lesions = find_lesions(scan, [], model)
        if lesions and lesions[0].score is not None and not scan.obstacles:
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
