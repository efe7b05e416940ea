"""Cross-validated predictions, put on a model's card."""

import numpy as np

from analysis.core.arrays import Array
from analysis.core.cards import ModelCard, Score
from analysis.core.figures import Figure, Series
from analysis.learn.projection import principal_components
from analysis.prostate.training.cross_validation import BASELINE, CHOSEN, Examples, OutOfFold
from analysis.prostate.training.evaluate import Estimate, Scorer

MAX_POINTS_PLOTTED = 1000
CALIBRATION_GROUPS = 5


def method_figures(
    examples: Examples, held: OutOfFold, threshold: float, rows: Array | None = None
) -> dict[str, Estimate]:
    rows = examples.labelled(rows)
    scorer, probabilities = (
        Scorer(examples.labels[rows], examples.patients[rows]),
        held.probabilities[:, rows],
    )
    return {
        "AUC": scorer.auc(probabilities),
        **scorer.decisions(probabilities, threshold),
        **scorer.retrieval(held.retrieval[..., rows], held.chance[..., rows]),
    }


def report_methods(
    card: ModelCard, title: str, examples: Examples, results: dict[str, OutOfFold], threshold: float
) -> dict[str, float]:
    """Gives each method's AUC."""
    cases = _counted(examples, examples.labelled())
    figures = {method: method_figures(examples, held, threshold) for method, held in results.items()}
    if CHOSEN in figures:
        gains = {name: one - figures[BASELINE][name] for name, one in figures[CHOSEN].items()}
        figures["Gain over logistic regression"] = gains
    for method, estimates in figures.items():
        card.scores += [one.score(f"{title} {name}: {method}", cases) for name, one in estimates.items()]
    return {method: figures[method]["AUC"].value for method in results}


def report_kinds(card: ModelCard, lesions: Examples, held: OutOfFold, threshold: float) -> None:
    """People's points and the search's candidates apart, where there are both: most candidates are easy."""
    kinds = {"Given points": ~lesions.found, "Found candidates": lesions.found}
    rows = {kind: lesions.labelled(np.flatnonzero(flags)) for kind, flags in kinds.items()}
    if all(len(set(lesions.labels[own])) == 2 for own in rows.values()):
        for kind, own in rows.items():
            figures = method_figures(lesions, held, threshold, own)
            card.scores += [
                one.score(f"Lesion {name}: {kind}", _counted(lesions, own)) for name, one in figures.items()
            ]


def report_searched(
    card: ModelCard, lesions: Examples, held: OutOfFold, exams: Array, threshold: float
) -> None:
    """Whole examinations by the search alone: a man is flagged where a lesion is called suspicious."""
    rows = np.flatnonzero(np.isin(lesions.exams, exams) & lesions.found & lesions.listed)
    if len(set(lesions.outcomes[rows])) == 2:
        scorer, highest = Scorer.of_exams(lesions, rows), lesions.by_exam(held.probabilities, rows)
        estimates = {
            "Patient AUC by the search alone": scorer.auc(highest),
            **scorer.flagged(highest, threshold),
        }
        card.scores += [one.score(name, scorer.describe()) for name, one in estimates.items()]


def _counted(examples: Examples, rows: Array) -> str:
    patients = len(set(examples.patients[rows]))
    return f"{len(rows)} cases ({examples.labels[rows].sum()} significant) of {patients} patients"


def patient_scores(scorer: Scorer, probabilities: Array, threshold: float) -> list[Score]:
    """`probabilities` is (repeat, examination)."""
    estimates = {
        "Patient AUC": scorer.auc(probabilities),
        "Patient Brier score (lower is better)": scorer.brier(probabilities),
    }
    for name, estimate in scorer.biopsies(probabilities, threshold).items():
        estimates[f"Share of {name} at a threshold of {threshold:g}"] = estimate
    return [estimate.score(name, scorer.describe()) for name, estimate in estimates.items()]


def report_patients(card: ModelCard, examples: Examples, held: OutOfFold, threshold: float) -> None:
    scorer, probabilities = Scorer.of_exams(examples), examples.by_exam(held.exam_probabilities)
    card.scores += patient_scores(scorer, probabilities, threshold)
    thresholds = np.linspace(0, 0.6, 25).round(3).tolist()
    curves = [scorer.biopsies(probabilities, one) for one in thresholds]
    stated = probabilities.mean(axis=0)
    groups = np.array_split(np.argsort(stated), CALIBRATION_GROUPS)
    said, seen = (
        [round(float(values[rows].mean()), 3) for rows in groups] for values in (stated, scorer.positive)
    )
    card.figures += [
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
        ),
        Figure(
            key="calibration",
            title="Calibration",
            caption="The examinations in five groups of equal size, by their cross-validated probability.",
            x_title="Mean probability",
            y_title="Share with significant cancer",
            series=[
                Series(kind="line", name="Perfect", x=[0, 1], y=[0, 1]),
                Series(kind="points", name="Measured", x=said, y=seen),
            ],
        ),
    ]


def embedding_plot(title: str, embeddings: Array, labels: Array) -> Figure:
    shown = np.random.default_rng(0).permutation(len(labels))[:MAX_POINTS_PLOTTED]
    plane, labels = principal_components(embeddings[shown]).astype(float).round(2), labels[shown]
    return Figure(
        key="_".join(title.lower().replace(",", "").replace("-", " ").split()),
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
