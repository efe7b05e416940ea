"""Rebuild the starter from the public data: `python -m benchmarks.localization.starter`.

The shipped segmenters outline the Atlas's cells for it. The pattern networks first learn from drawn patterns
alone; that model, which has seen no real label, is where every benchmark of training starts.
Finished stages are kept in `.cache`.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from analysis.core.cards import ModelCard, Score, TrainingData
from analysis.localization.classification.decisions import compartment_probabilities
from analysis.localization.classification.ensemble import predict
from analysis.localization.declaration import ANALYSIS
from analysis.localization.features.crops import cut_crops
from analysis.localization.features.patterns import describe
from analysis.localization.inputs.planes import Array
from analysis.localization.labels import ATLAS
from analysis.localization.model import ENCODER, FEATURE_NETWORK, THREE_ARCHITECTURES, Check, Model, Settings
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.field import segment
from analysis.localization.training.calibrate import HeldBackCells, calibrated, call_scores, nested_verdicts
from analysis.localization.training.dataset import as_targets, gather
from analysis.localization.training.drawn_cells import drawn_cells
from analysis.localization.training.ensemble import complete_model
from analysis.localization.training.evaluate import check_class, check_sentences
from analysis.localization.training.segmenter import Pool, fit_segmenter
from benchmarks.common import print_table
from benchmarks.localization import data, stages
from benchmarks.localization.outlines import nucleus_scores
from benchmarks.localization.stages import STAGES

SEGMENTER_STEPS = {"nuclei": 4250, "unseen": 3000, "nuclei_from_protein": 2250}
# On drawn patterns, and then with the real images.
MEMBER_STEPS = dict(zip(THREE_ARCHITECTURES, [(2200, 300), (1800, 250), (2000, 300)], strict=True))
MEMBER_STEPS |= {ENCODER: (2200, 300), FEATURE_NETWORK: (4000, 500)}
NO_LICENCE = "The public copies state no licence; see the Human Protein Atlas's own terms"
DATA = [
    TrainingData(
        name="Human Protein Atlas: 591 cells, 52 fields and 47 textbook pictures",
        terms=NO_LICENCE,
        credit="The Human Protein Atlas and its annotators",
    ),
    TrainingData(
        name="Patterns drawn into those cells' reference channels", terms="As the cells", synthetic=True
    ),
    TrainingData(
        name="44 fields of U2OS and NIH 3T3 nuclei",
        terms="No licence stated; the authors ask to be cited",
        credit="Outlined by Coelho, Shariff and Murphy, ISBI 2009",
    ),
    TrainingData(
        name="About 520 fields of nuclei from the 2018 Data Science Bowl (BBBC038) and BBBC039",
        terms="CC0",
        credit="The Broad Bioimage Benchmark Collection and its annotators",
    ),
    TrainingData(name=f"ImageNet, through the weights {stages.IMAGENET}", terms="The weights are Apache 2.0"),
]


def fit_segmenters(outliner: Model) -> Model:
    pools: dict[str, Callable[[], list[Pool]]] = {
        "nuclei": stages.nucleus_pools,
        "unseen": partial(stages.nucleus_pools, stages.UNSEEN_GROUPS),
        "nuclei_from_protein": lambda: stages.unstained_pools(stages.whole_cells(outliner), outliner),
    }
    (folder := STAGES / "segmenters").mkdir(parents=True, exist_ok=True)
    fit = partial(fit_segmenter, batch_size=stages.CROPS_A_BATCH, workers=(os.cpu_count() or 1) - 1)
    for name, steps in SEGMENTER_STEPS.items():
        if not (path := folder / f"{name}.onnx").exists():
            fit(pools[name](), path, steps, stained=name != "nuclei_from_protein")
    Settings(labels=[]).save(folder)
    return Model(folder)


def fit_members(outliner: Model, segmenters: Model, scratch: Path) -> None:
    """Into the folders `drawn`, `all`, and one for each fold."""
    real, fold_of = stages.whole_cells(outliner), stages.fold_of_groups()
    drawn = (
        islice(drawn_cells(real, kind, stages.NUCLEUS_PX, seed), count)
        for seed, (kind, count) in enumerate(stages.DRAWN.items())
    )
    labelled = (stages.labelled_cells(kind, field, outliner) for kind, field in stages.labelled())
    dataset = gather(chain.from_iterable(chain(drawn, labelled)), scratch)
    sample = np.arange(0, len(dataset.crops), 80)
    for stage in ("drawn", *map(str, range(stages.FOLDS)), "all"):
        is_first, held = stage == "drawn", {group for group, fold in fold_of.items() if str(fold) == stage}
        base = segmenters if is_first else Model(STAGES / "drawn")
        shares = stages.DRAWN_SHARES if is_first else stages.SHARES
        for name, steps in MEMBER_STEPS.items():
            stages.fit_on(name, dataset, shares, held, base, STAGES / stage, steps[not is_first])
        settings = stages.settings().model_copy(update={"channel_sets": dataset.channel_sets})
        complete_model(STAGES / stage, segmenters, settings, dataset.crops[sample], dataset.features[sample])


def fit_stages() -> None:
    outliner = Model(ANALYSIS.starter_model)
    segmenters = fit_segmenters(outliner)
    if not (STAGES / "all/settings.json").exists():
        with tempfile.TemporaryDirectory() as scratch:
            fit_members(outliner, segmenters, Path(scratch))


def held_back_cells() -> tuple[HeldBackCells, list[tuple[str, data.LabelledField]]]:
    """The whole cells of the fields and pictures, each by the model of its fold; and the image of each."""
    fold_of, parts, images = stages.fold_of_groups(), [], []
    models = [Model(STAGES / str(fold)) for fold in range(stages.FOLDS)]
    for kind, field in (pair for pair in stages.labelled() if pair[0] != "cell"):
        model = models[fold_of[field.group]]
        planes, cells = segment(field.planes, model, LocalizationParameters())
        crops = cut_crops(planes, cells, stages.NUCLEUS_PX)[~cells.nucleus_cut | cells.nucleus_cut.all()]
        if len(crops):
            parts.append(
                predict(model, crops, describe(crops), cells.diameter_in(planes["protein"].shape))[0]
            )
            images += [(kind, field)] * len(crops)
    fields = [field for _, field in images]
    return HeldBackCells(
        np.concatenate(parts),
        as_targets((field.patterns for field in fields), list(ATLAS)),
        np.array(["nucleus" in field.planes for field in fields]),
        np.array([field.group for field in fields]),
    ), images


def class_checks(cells: HeldBackCells, names: Array) -> dict[str, Check]:
    _, first, image = np.unique(names, return_index=True, return_inverse=True)
    means = np.array([cells.probabilities[image == index].mean(axis=0) for index in range(len(first))])
    pairs = zip(ATLAS, means.T, cells.targets[first].T, strict=True)
    return {name: check_class(scores, truth, cells.groups[first].tolist()) for name, scores, truth in pairs}


def pattern_scores(settings: Settings, cells: HeldBackCells, kinds: Array) -> list[Score]:
    """Chance is what calling every cell as the Atlas's commonest class, or compartment, would get right."""
    verdicts, scores = nested_verdicts(settings, cells), []
    for what, rows in {
        "everyday fields": kinds == "field",
        "everyday fields with a nuclear stain": (kinds == "field") & cells.is_stained,
        "textbook pictures": kinds == "picture",
        "fields and pictures": kinds != "",
    }.items():
        own = cells[rows]
        guesses = own.targets[:, 0], compartment_probabilities(own.targets, list(ATLAS))[:, :2].T
        chance = {"Pattern": guesses[0] @ own.weights, "Compartment": max(guesses[1] @ own.weights)}
        on = f"{len(set(own.groups))} groups of {what}"
        for score in call_scores({kind: verdict[rows] for kind, verdict in verdicts.items()}, own, on):
            if score.name.endswith("right"):
                score.chance = float(chance[score.name.partition(":")[0]] / own.weights.sum())
            scores.append(score)
    return scores


def segmenter_scores(starter: Model, scratch: Path) -> list[Score]:
    fields = list(data.outlined_fields())
    shutil.copyfile(STAGES / "segmenters/unseen.onnx", scratch / "nuclei.onnx")
    Settings(labels=[]).save(scratch)
    unseen = [
        field
        for field in fields
        if field.group in stages.UNSEEN_GROUPS and (field.is_held_back or "x" in field.group)
    ]
    return [
        *nucleus_scores(starter, [field for field in fields if field.is_held_back], "held back"),
        *nucleus_scores(Model(scratch), unseen, "by a twin network that saw none of that set"),
    ]


def main() -> None:
    fit_stages()
    cells, images = held_back_cells()
    settings, out = Model(STAGES / "all").settings, ANALYSIS.starter_model
    settings.checks = class_checks(cells, np.array([field.name for _, field in images]))
    scores = pattern_scores(settings, cells, np.array([kind for kind, _ in images]))
    shutil.rmtree(out)
    shutil.copytree(STAGES / "all", out)
    calibrated(settings, cells).save(out)
    with tempfile.TemporaryDirectory() as scratch:
        scores += segmenter_scores(Model(out), Path(scratch))
    ModelCard(
        analysis=ANALYSIS.name,
        name="Localization starter",
        description="Outlines nuclei and cells, and gives each cell probabilities for the 19 Atlas classes. "
        "It learned its patterns from few real images and many drawn ones, so it leaves many cells unclear.",
        data=DATA,
        split=f"Patterns: {stages.FOLDS} folds by antibody, image or sheet, and then a fit to all. "
        "Each group is scored under a calibration fitted without it. Nuclei: part of each large set "
        "is held back.",
        scores=scores,
        limits=[
            "The real patterns are confocal pictures of cultured human cells. Other samples are unchecked.",
            "Most of the real fields have no nuclear stain, so their nuclei were estimated from the protein.",
            "A call counts as right if it is among its image's labels. The same images chose the ensemble's "
            "members and checked its classes, and half are textbook pictures, so the figures are optimistic.",
            *check_sentences([label.title for label in ATLAS.values()], list(settings.checks.values())),
        ],
    ).save(out)
    rows = [
        (s.name, s.value, "{:.3f} to {:.3f}".format(*s.interval or ()), s.chance, s.measured_on)
        for s in scores
    ]
    print_table("The starter", ("Score", "Value", "95%", "Chance", "On"), rows)


if __name__ == "__main__":
    main()
