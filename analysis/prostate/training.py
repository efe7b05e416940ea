"""`coverslip train prostate`: the segmenter, the lesion model and the whole-gland ResNet10."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from analysis.core.cards import ModelCard, Score, TrainingData, read_card
from analysis.core.contract import Context
from analysis.core.errors import InputError
from analysis.core.figures import Figure, Series
from analysis.core.inputs import InputFile
from analysis.io.volume import Array, Volume
from analysis.learn.fitting import export_onnx
from analysis.learn.inference import open_network
from analysis.learn.intervals import bootstrap
from analysis.prostate.declaration import TrainingParameters
from analysis.prostate.gland import dice_scores, segment
from analysis.prostate.gland_fitting import fit_segmenter
from analysis.prostate.manifest import Exam, gather, read_manifest
from analysis.prostate.model import GLAND_FILE, LESION_FILE, SETTINGS_FILE, WHOLE_GLAND_FILE, Settings
from analysis.prostate.networks import LOSSES, Recipe, lesion_recipe, whole_gland_recipe
from analysis.prostate.scoring import Estimate, Scorer
from analysis.prostate.validation import (
    BASELINE,
    CHOSEN,
    Examples,
    Held,
    baseline,
    calibrate,
    cross_validate,
    learners,
)

MIN_PATIENTS = 4  # of each class
MIN_OUTLINED = 5
HELD_BACK = slice(2, None, 5)  # of the patients with zone masks
MAX_POINTS_PLOTTED = 1000
ZONE_MASKS = "Zone masks"  # starts the names of the data that a segmenter carries from card to card


def train(manifest: InputFile, parameters: TrainingParameters, context: Context) -> ModelCard:
    def stage(title: str, start: float, end: float) -> Callable[[float], None]:
        return lambda share: context.progress(title, start + share * (end - start))

    torch.set_num_threads(context.threads)
    exams = read_manifest(manifest)
    card = ModelCard(
        analysis="prostate",
        name=parameters.name,
        description="",
        data=[TrainingData(name=parameters.cohort, terms="As the owner of the data sets them")],
        split=f"By patient, in {parameters.folds} folds, repeated {parameters.repeats} times for lesions.",
    )
    _segmenter(exams, parameters, context, card, stage("Training the segmenter", 0, 0.2))
    segmenter = open_network(context.out / GLAND_FILE, context.threads)
    gathered = gather(exams, segmenter, stage("Reading the examinations", 0.2, 0.3))
    lesions, glands = gathered.lesions, gathered.glands
    card.limits += gathered.left_out
    if not _is_enough(lesions):
        raise InputError(
            f"It gives lesions of fewer than {MIN_PATIENTS} patients with significant cancer, or without.",
            " ".join(["Add examinations.", *gathered.left_out[:3]]),
            file=manifest.name,
        )

    recipe = lesion_recipe(parameters.lesion_steps)
    results = cross_validate(
        lesions,
        learners(recipe) | {BASELINE: baseline},
        parameters.folds,
        parameters.repeats,
        nested=True,
        progress=stage("Comparing lesion models", 0.3, 0.5),
    )
    loss = _report(card, "Lesion", lesions, results, parameters.threshold)
    embeddings = _ship(recipe, lesions, loss, context.out / LESION_FILE)
    card.figures.append(_embedding_plot(f"Lesion embeddings, {loss}", embeddings, lesions.labels))
    card.description = f"A U-Net for the gland's zones, and a late-fusion lesion model ({loss})."
    judged, held, shown = lesions, results[loss], results[CHOSEN]

    if parameters.resnet_steps and _is_enough(glands):
        recipe = whole_gland_recipe(parameters.resnet_steps, parameters.resnet_width)
        progress = stage("Comparing 3D networks", 0.5, 0.95)
        whole = cross_validate(glands, learners(recipe), parameters.folds, 1, nested=False, progress=progress)
        loss = _report(card, "3D ResNet10", glands, whole, parameters.threshold)
        gain = _gain(glands, whole[loss], lesions, shown)
        if gain:
            card.scores.append(
                gain.score("Patient AUC, best 3D ResNet10 less the lesion model", "the examinations of both")
            )
        # The best of four flatters itself, so it must win clearly.
        is_better = gain is not None and gain.interval[0] > 0
        path = (context.out if is_better else context.scratch) / WHOLE_GLAND_FILE
        card.figures.append(
            _embedding_plot(
                f"3D ResNet10 embeddings, {loss}", _ship(recipe, glands, loss, path), glands.labels
            )
        )
        if is_better:
            judged, held, shown = glands, whole[loss], whole[loss]
            card.description += f" A whole-gland 3D ResNet10 ({loss}) gives the patient's probability."
        else:
            card.limits.append(
                "The 3D ResNet10 did not clearly beat the lesion model, so it is not included."
            )
    else:
        card.limits.append(
            "No 3D ResNet10 was fitted: resnet_steps was 0, or there were too few examinations."
        )

    outcomes = judged.by_exam(judged.labels)
    _report_patients(card, judged, shown, parameters.threshold)
    lesion_scores = results[_best(lesions, results)].scores
    settings = Settings(
        cohort=f"{parameters.cohort} ({len(outcomes)} studies, {outcomes.sum()} with significant cancer)",
        vendors=gathered.vendors,
        threshold=parameters.threshold,
        lesion_curve=calibrate(lesion_scores, lesions.labels),
        patient_curve=calibrate(judged.by_exam(held.scores), outcomes),
        embedding_mean=embeddings.mean(axis=0).round(5).tolist(),
    )
    (context.out / SETTINGS_FILE).write_text(settings.model_dump_json() + "\n", encoding="utf-8")
    return card


def _segmenter(
    exams: list[Exam],
    parameters: TrainingParameters,
    context: Context,
    card: ModelCard,
    progress: Callable[[float], None],
) -> None:
    """Train one where the manifest has zone masks, and otherwise keep the starting model's."""
    outlined = sorted((exam for exam in exams if exam.zones), key=lambda exam: exam.patient)
    patients = sorted({exam.patient for exam in outlined})
    path, steps = context.out / GLAND_FILE, parameters.segmenter_steps
    if len(patients) < MIN_OUTLINED:
        shutil.copy(context.model / GLAND_FILE, path)
        start = read_card(context.model, "prostate")
        card.data += [data for data in start.data if data.name.startswith(ZONE_MASKS)]
        card.scores += [score for score in start.scores if "Dice" in score.name]
        card.limits.append(
            f"The segmenter is the starting model's: a new one needs {MIN_OUTLINED} patients' zone masks."
        )
        return
    cases = [exam.outlined() for exam in outlined if exam.patient not in patients[HELD_BACK]]
    fit_segmenter(cases, path, steps, lambda step, _: progress(step / steps))
    card.data.append(card.data[0].model_copy(update={"name": f"{ZONE_MASKS} of {parameters.cohort}"}))
    card.scores += score_segmenter(path, [e.outlined() for e in outlined if e.patient in patients[HELD_BACK]])


def score_segmenter(path: Path, cases: list[tuple[Volume, Volume]]) -> list[Score]:
    network = open_network(path, 1)
    rows = [dice_scores(segment(t2, network).zones.data, zones.data) for t2, zones in cases]
    return [
        Score(
            name=f"{part} Dice",
            value=np.mean([row[part] for row in rows]),
            interval=bootstrap([row[part] for row in rows], lambda drawn: float(np.mean(drawn))),
            measured_on=f"{len(rows)} held-back examinations",
        )
        for part in rows[0]
    ]


def _is_enough(examples: Examples) -> bool:
    with_cancer = set(examples.patients[examples.labels == 1])
    return min(len(with_cancer), len(set(examples.patients) - with_cancer)) >= MIN_PATIENTS


def _best(examples: Examples, results: dict[str, Held]) -> str:
    scorer = Scorer(examples.labels, examples.patients)
    return max(LOSSES, key=lambda loss: scorer.auc(results[loss].probabilities).value)


def _report(
    card: ModelCard, title: str, examples: Examples, results: dict[str, Held], threshold: float
) -> str:
    """Put each method's figures on the card, and name the best loss."""
    scorer = Scorer(examples.labels, examples.patients)
    labels, patients = examples.labels, len(set(examples.patients))
    cases = f"{len(labels)} cases ({labels.sum()} significant) of {patients} patients"
    figures = {
        method: {
            "AUC": scorer.auc(held.probabilities),
            **scorer.decisions(held.probabilities, threshold),
            **scorer.retrieval(held.retrieval, held.chance),
        }
        for method, held in results.items()
    }
    if CHOSEN in figures:
        figures["Gain over simple features"] = {
            n: e - figures[BASELINE][n] for n, e in figures[CHOSEN].items()
        }
    for method, estimates in figures.items():
        card.scores += [one.score(f"{title} {name}: {method}", cases) for name, one in estimates.items()]
    return _best(examples, results)


def _exam_scorer(examples: Examples, rows: Array | slice = slice(None)) -> Scorer:
    patients = np.unique(examples.patients, return_inverse=True)[1]
    return Scorer(examples.by_exam(examples.labels, rows), examples.by_exam(patients, rows))


def _gain(glands: Examples, whole: Held, lesions: Examples, by_lesion: Held) -> Estimate | None:
    """Of the 3D network's AUC over the top lesion's, in the examinations that both have judged."""
    own, other = np.isin(glands.exams, lesions.exams), np.isin(lesions.exams, glands.exams)
    if len(set(glands.labels[own])) < 2:
        return None
    scorer = _exam_scorer(glands, own)
    return scorer.auc(glands.by_exam(whole.probabilities, own)) - scorer.auc(
        lesions.by_exam(by_lesion.exam_probabilities, other)
    )


def _report_patients(card: ModelCard, examples: Examples, held: Held, threshold: float) -> None:
    scorer, probabilities = _exam_scorer(examples), examples.by_exam(held.exam_probabilities)
    cases = f"{len(scorer.positive)} examinations ({scorer.positive.sum()} significant)"
    card.scores.append(scorer.auc(probabilities).score("Patient AUC", cases))
    card.scores.append(scorer.brier(probabilities).score("Patient Brier score (lower is better)", cases))
    for name, estimate in scorer.biopsies(probabilities, threshold).items():
        card.scores.append(estimate.score(f"Share of {name} at a threshold of {threshold:g}", cases))
    thresholds = np.linspace(0, 0.6, 25).round(3).tolist()
    curves = [scorer.biopsies(probabilities, one) for one in thresholds]
    card.figures.append(
        Figure(
            key="biopsies",
            title="Biopsies avoided and cancers missed",
            caption="If men below the threshold had no biopsy, against a biopsy for all. Cross-validated.",
            x_title="Threshold",
            y_title="Share",
            series=[
                Series(
                    kind="line",
                    name=name.capitalize(),
                    x=thresholds,
                    y=[round(c[name].value, 3) for c in curves],
                )
                for name in curves[0]
            ],
        )
    )


def _ship(recipe: Recipe, examples: Examples, loss: str, path: Path) -> Array:
    network = recipe.fit(examples.inputs, examples.labels, loss)
    axes = {name: {0: "cases"} for name in ("input", "score", "embedding")}
    export_onnx(network, torch.from_numpy(examples.inputs[:2]).float(), path, ["score", "embedding"], axes)
    return network.predict(examples.inputs)[1]


def _embedding_plot(title: str, embeddings: Array, labels: Array) -> Figure:
    centred, labels = (embeddings - embeddings.mean(axis=0))[:MAX_POINTS_PLOTTED], labels[:MAX_POINTS_PLOTTED]
    plane = (centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T).astype(float).round(3)
    return Figure(
        key=title.split(",")[0].lower().replace(" ", "_"),
        title=title,
        caption="The first two principal components, for the training cases: new ones separate less well.",
        series=[
            Series(
                kind="points",
                name=name,
                x=plane[labels == label, 0].tolist(),
                y=plane[labels == label, 1].tolist(),
            )
            for label, name in enumerate(("Not significant", "Significant"))
        ],
    )
