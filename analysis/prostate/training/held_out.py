"""A finished model, scored on examinations that it was not fitted on."""

from collections.abc import Sequence

from analysis.core.cards import ModelCard
from analysis.core.progress import no_progress
from analysis.prostate.model import GLAND_FILE, Model
from analysis.prostate.training.card import patient_scores
from analysis.prostate.training.dataset import Case, Dataset, Exam, as_examples
from analysis.prostate.training.evaluate import Scorer
from analysis.prostate.training.gland import score_segmenter


def report_test_rows(card: ModelCard, model: Model, exams: Sequence[Exam], patches: list[Case]) -> None:
    """Put the scores of a manifest's test rows first on the card."""
    dataset = Dataset(lesions=patches)
    dataset.add(exams, model.network(GLAND_FILE), no_progress)
    card.limits += dataset.left_out
    card.split += " The manifest's test rows were only scored."
    outlined = [exam.zones for exam in exams if exam.zones]
    scores = score_segmenter(model.folder / GLAND_FILE, (read() for read in outlined)) if outlined else []
    lesions = as_examples(dataset.lesions)
    judged, score = lesions, model.score_lesions
    if model.has_whole_gland_network:
        judged, score = as_examples(dataset.glands), model.score_glands
    if all(lesions.patients_by_class()) and all(judged.patients_by_class()):
        rows = lesions.labelled()
        auc = Scorer(lesions.labels[rows], lesions.patients[rows]).auc(
            model.score_lesions(lesions.inputs)[0][None, rows]
        )
        probabilities = model.settings.patient_curve(judged.by_exam(score(judged.inputs)[0]))
        scores.append(auc.score("Lesion AUC", f"{len(rows)} lesions"))
        scores += patient_scores(Scorer.of_exams(judged), probabilities[None], model.settings.threshold)
    else:
        card.limits.append("The test rows give no AUC: that needs men with significant cancer and without.")
    card.scores[:0] = [one.model_copy(update={"name": f"Test rows: {one.name}"}) for one in scores]
