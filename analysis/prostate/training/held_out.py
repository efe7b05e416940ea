"""A finished model, scored on examinations that it was not fitted on."""

from collections.abc import Sequence

import numpy as np

from analysis.core.cards import ModelCard
from analysis.core.progress import no_progress
from analysis.io.mri.volume import Array
from analysis.learn.inference import open_network
from analysis.prostate.model import GLAND_FILE, LESION_FILE, WHOLE_GLAND_FILE, Model
from analysis.prostate.training.card import patient_scores
from analysis.prostate.training.cross_validation import Examples
from analysis.prostate.training.dataset import Case, Dataset, Exam, as_examples
from analysis.prostate.training.evaluate import Scorer
from analysis.prostate.training.gland import score_segmenter


def scores_of(model: Model, file: str, examples: Examples) -> Array:
    batches = np.array_split(examples.inputs, 1 + len(examples.inputs) // 32)
    return np.concatenate([model.run(file, batch)[0] for batch in batches])


def report_test_rows(card: ModelCard, model: Model, exams: Sequence[Exam], patches: list[Case]) -> None:
    """Put the scores of a manifest's test rows first on the card."""
    dataset = Dataset(lesions=patches)
    dataset.add(exams, open_network(model.folder / GLAND_FILE, model.threads), no_progress)
    card.limits += dataset.left_out
    card.split += " The manifest's test rows were only scored."
    outlined = [exam.zones for exam in exams if exam.zones]
    scores = score_segmenter(model.folder / GLAND_FILE, (read() for read in outlined)) if outlined else []
    lesions = as_examples(dataset.lesions)
    judged, file = lesions, LESION_FILE
    if model.has_whole_gland_network:
        judged, file = as_examples(dataset.glands), WHOLE_GLAND_FILE
    if all(lesions.patients_by_class()) and all(judged.patients_by_class()):
        rows = lesions.labelled()
        auc = Scorer(lesions.labels[rows], lesions.patients[rows]).auc(
            scores_of(model, LESION_FILE, lesions)[None, rows]
        )
        probabilities = model.settings.patient_curve(judged.by_exam(scores_of(model, file, judged)))
        scores.append(auc.score("Lesion AUC", f"{len(rows)} lesions"))
        scores += patient_scores(Scorer.of_exams(judged), probabilities[None], model.settings.threshold)
    else:
        card.limits.append("The test rows give no AUC: that needs men with significant cancer and without.")
    card.scores[:0] = [score.model_copy(update={"name": f"Test rows: {score.name}"}) for score in scores]
