"""Training on the site, where biopsy results are the samples' outcomes."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from analysis.core.arrays import Array
from analysis.core.cards import Comparison, ModelCard
from analysis.core.contract import ArchivedSample, Context
from analysis.prostate.detection.candidates import Search
from analysis.prostate.inputs.points import Point
from analysis.prostate.inputs.reading import read_study
from analysis.prostate.labels import SUSPICIOUS
from analysis.prostate.model import Model, load_model
from analysis.prostate.parameters import ProstateParameters, TrainingParameters
from analysis.prostate.preprocessing.scan import Scan
from analysis.prostate.report.viewer import display_grid
from analysis.prostate.training.cross_validation import UNKNOWN, Examples
from analysis.prostate.training.dataset import Dataset, Exam, Mark
from analysis.prostate.training.evaluate import Estimate, Scorer
from analysis.prostate.training.outcomes import HOW_TO_WRITE, read_outcomes
from analysis.prostate.training.train import Training, check_enough

MIN_COMPARED = 3  # patients with significant cancer, and without


def train_on_archive(
    samples: Sequence[ArchivedSample[ProstateParameters]], parameters: TrainingParameters, context: Context
) -> tuple[ModelCard, Sequence[str]]:
    """Fit the models afresh, and set them against the current one on men whom neither has seen."""
    exams, unclear = read_archive(samples)
    check_enough([{exam.patient for exam in exams if exam.outcome == n} for n in (1, 0)], unclear)
    done = Training(parameters, context, exams, Dataset(left_out=unclear))
    seen = {sample.subject for sample in samples if not sample.may_be_held_back}
    unseen = {exam.patient for exam in exams} - seen
    current = load_model(context.model, context.threads)
    done.card.comparisons = _compare(done.held_out, done.lesions, done.glands, current, unseen)
    if not done.card.comparisons:
        done.card.limits.append(
            f"It was not compared with the current model. That needs {MIN_COMPARED} men with significant "
            f"cancer and {MIN_COMPARED} without, whom the current model was not trained on."
        )
    return done.card, sorted(set(done.glands.patients.tolist()))


def read_archive(samples: Sequence[ArchivedSample[ProstateParameters]]) -> tuple[list[Exam], list[str]]:
    """The samples that have a biopsy result, and what to say of those whose result is unclear."""
    answers = read_outcomes(sample.outcome for sample in samples if sample.outcome.strip())
    exams = [
        Exam(
            name=f"Sample {sample.id}",
            patient=sample.subject,
            outcome=outcome,
            study=partial(read_study, sample.inputs, sample.parameters),
            marks=partial(_marks, sample, outcome),
        )
        for sample in samples
        if (outcome := answers.get(sample.outcome)) is not None
    ]
    unclear = [text for text, answer in answers.items() if answer is None]
    if not unclear:
        return exams, []
    count, quoted = sum(sample.outcome in unclear for sample in samples), ", ".join(map(repr, unclear[:3]))
    return exams, [f"Samples left out for an unclear outcome, such as {quoted}: {count}. {HOW_TO_WRITE}"]


def _marks(
    sample: ArchivedSample[ProstateParameters], outcome: int, scan: Scan, searched: Search
) -> list[Mark]:
    """A man's cancer lies in the lesions that a reviewer called suspicious, or else in the first.

    It does not lie in one that they excluded.
    """
    rows = sample.findings.sort("lesion", nulls_last=True).to_dicts()
    usable = [row for row in rows if not row["excluded"]]
    confirmed = [row for row in usable if row["reviewed"] and row["label"] == SUSPICIOUS]
    labelled = (confirmed or [row for row in usable if not row["reviewed"]][:1]) if outcome else usable
    marks = []
    for row in rows:
        label = outcome if row in labelled else 0 if row["is_false"] else UNKNOWN
        if row["lesion"] is not None:
            marks.append(
                Mark(Point([row[f"{axis}_mm"] for axis in "xyz"], row["zone"], row["is_found"]), label)
            )
        elif row in labelled:
            position = display_grid(scan).position((row["frame"], row["y"], row["x"]))
            marks.append(Mark(Point(position.tolist()), label, is_listed=False))
    return marks


def _compare(
    held_out: dict[str, Array], lesions: Examples, glands: Examples, current: Model, unseen: Collection[str]
) -> list[Comparison]:
    """`held_out` has the new method's cross-validated probabilities for each examination, by repeat."""
    examples, score = (
        (glands, current.score_glands)
        if current.has_whole_gland_network
        else (lesions, current.score_lesions)
    )
    rows = np.flatnonzero(np.isin(examples.exams, list(held_out)) & np.isin(examples.patients, list(unseen)))
    rows = rows[examples.listed[rows]]
    if min(len(set(examples.patients[rows][examples.outcomes[rows] == n])) for n in (0, 1)) < MIN_COMPARED:
        return []
    scores = np.zeros(len(examples.labels))
    scores[rows] = score(examples.inputs[rows])[0]
    old = current.settings.patient_curve(examples.by_exam(scores, rows))[None]
    new = np.column_stack([held_out[exam] for exam in np.unique(examples.exams[rows])])
    scorer = Scorer.of_exams(examples, rows)
    cases = f"{scorer.describe()}, each held back in turn"

    def paired(name: str, candidate: Estimate, present: Estimate) -> Comparison:
        return Comparison(
            candidate=candidate.score(name, cases),
            current=present.score(name, cases),
            gain=(candidate - present).interval,
        )

    certain = Estimate(np.ones(1), 1)
    return [
        paired("Patient AUC", scorer.auc(new), scorer.auc(old)),
        paired(
            "Patient probability, 1 less the Brier score",
            certain - scorer.brier(new),
            certain - scorer.brier(old),
        ),
    ]
