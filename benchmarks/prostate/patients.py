"""Men by the user's path, with no points given. Each is analysed by a model that was trained without him."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy import ndimage

from analysis.core.findings import FINDINGS_FILE
from analysis.io.mri.nifti import write_nifti
from analysis.learn.folds import stratified_folds
from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.parameters import ProstateParameters, TrainingParameters
from analysis.prostate.training.dataset import MASK_HIT_MM
from analysis.prostate.training.evaluate import Scorer
from analysis.run import pipeline
from analysis.stats.intervals import wilson
from benchmarks.common import CACHE, print_table
from benchmarks.prostate import data, starter
from benchmarks.prostate.accuracy import shown

FOLDS = 4
RESULTS = CACHE / "prostate-results"
PARTS = {"the images": (), "with PSA density": ("psa",), "with PSA density and age": ("psa", "age")}
PICAI_EVAL = (
    "import json, sys; from picai_eval import evaluate; maps, masks = json.loads(sys.argv[1]);"
    "m = evaluate(maps, masks, y_true_postprocess_func=lambda y: y > 0, verbose=0); print(m.AP, m.auroc)"
)


@dataclass(frozen=True)
class Man:
    name: str
    probabilities: dict[str, float]  # by `PARTS`
    highest: float  # of his lesions' probabilities
    cancer_ranks: list[float]  # infinite for a cancer that no listed lesion hits
    chances: list[float]  # that a random point in the gland hits each


def patients() -> None:
    studies, start = data.studies(*data.ALL), starter.starting_model()
    outcomes = np.array([data.outcomes()[name] for name in studies])
    folds = stratified_folds(np.column_stack([outcomes, 1 - outcomes]), list(studies), FOLDS)
    men: list[Man] = []
    for fold in range(FOLDS):
        unseen = [name for name, own in zip(studies, folds, strict=True) if own == fold]
        starter.train(model := starter.MODELS / f"prostate-fold-{fold}", start, unseen, repeats=1, folds=3)
        men += filter(None, (_analysed(name, studies[name], model) for name in unseen))
    print(f"\n{len(men)} of {len(studies)} men were given a probability.")
    whole = data.studies(*data.WHOLE)
    _report("The cropped studies, which guided no score", [man for man in men if man.name not in whole])
    _report("All men", men)
    rows = [(m.name, data.outcomes()[m.name], m.highest, m.cancer_ranks) for m in men if m.name in whole]
    print_table(
        "The whole studies", ["Man", "Significant", "First lesion", "Ranks of his cancers"], sorted(rows)
    )
    _picai_eval([man.name for man in men])


def _mask_of(name: str) -> Path:
    return data.studies(*data.ALL)[name][0].with_name(f"{name}_lesion.nii.gz")


def _analysed(name: str, paths: list[Path], model: Path) -> Man | None:
    result = pipeline.analyze(ANALYSIS, paths, out := RESULTS / name, model=model)
    if result.summary["probability"].value is None:
        print(f"{name}: {result.summary['probability'].note}")
        return None
    findings, known, probabilities = pl.read_parquet(out / FINDINGS_FILE), data.psa_and_age(name), {}
    for part, names in PARTS.items():
        parameters = ProstateParameters.parse({key: known.get(key) for key in names})
        summary = ANALYSIS.summarize(findings, result.facts, parameters).summary
        probabilities[part] = float(summary["probability"].value or 0)
    ranks, chances = [], []
    if data.outcomes()[name]:
        gland = data.volume(out / "gland.nii.gz")
        pieces, count = ndimage.label(
            data.volume(_mask_of(name)).onto(gland, nearest=True).data, np.ones((3, 3, 3))
        )
        for piece in range(1, count + 1):
            near = ndimage.distance_transform_edt(pieces != piece, gland.spacing) <= MASK_HIT_MM
            hits = np.flatnonzero(gland.holding(near).at(findings.select(data.POSITION).to_numpy()))
            ranks.append(float(hits[0] + 1) if len(hits) else np.inf)
            chances.append(float(near[gland.data > 0].mean()))
    return Man(name, probabilities, findings["probability"][0], ranks, chances)


def _report(title: str, men: list[Man]) -> None:
    labels = np.array([data.outcomes()[man.name] for man in men])
    scorer, highest = Scorer(labels, np.arange(len(men))), np.array([man.highest for man in men])
    rows: list[tuple[str, str, float | None]] = []
    for part in PARTS:
        probabilities = np.array([[man.probabilities[part] for man in men]])
        for name, estimate in (
            ("AUC", scorer.auc(probabilities)),
            ("Brier score", scorer.brier(probabilities)),
        ):
            rows.append((f"{name}, {part}", shown(estimate.score("", "")), estimate.chance))
    flagged = highest >= TrainingParameters().threshold
    sensitive = highest >= np.quantile(highest[labels == 1], 0.1, method="lower")
    ranks, chances = (
        np.concatenate(values) for values in zip(*((m.cancer_ranks, m.chances) for m in men), strict=True)
    )
    shares = [
        ("Flagged, with significant cancer", flagged[labels == 1], None),
        ("Flagged, without", flagged[labels == 0], None),
        ("Flagged, without, where 90% of these cancers are", sensitive[labels == 0], 0.9),
        *(
            (f"Cancers among the top {n}", ranks <= n, float(np.mean(1 - (1 - chances) ** n)))
            for n in (1, 2, 4)
        ),
    ]
    for name, flags, chance in shares:
        low, high = wilson(flags.sum(), len(flags))
        rows.append((name, f"{flags.sum()} of {len(flags)} ({low:.2f} to {high:.2f})", chance))
    print_table(f"{title}: {scorer.describe()}", ["Figure", "Measured", "Chance"], rows)


def _picai_eval(names: list[str]) -> None:
    if not (peer := os.environ.get("COVERSLIP_PEER_PYTHON")):
        return
    masks = []
    for name in names:  # an empty mask where there is no cancer, and each on its map's grid
        grid = data.volume(RESULTS / name / "lesions.nii.gz")
        drawn = (
            data.volume(_mask_of(name)).onto(grid, nearest=True).data
            if data.outcomes()[name]
            else 0 * grid.data
        )
        write_nifti(grid.holding(drawn.astype(np.uint8)), RESULTS / name / "drawn.nii.gz")
        masks.append(str(RESULTS / name / "drawn.nii.gz"))
    maps = [str(RESULTS / name / "detection_map.nii.gz") for name in names]
    printed = subprocess.check_output([peer, "-I", "-c", PICAI_EVAL, json.dumps([maps, masks])], text=True)
    print_table("picai_eval, all men", ["Average precision", "AUROC"], [[*map(float, printed.split()[-2:])]])
