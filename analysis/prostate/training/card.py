"""Cross-validated predictions, put on a model's card."""

import numpy as np

from analysis.core.cards import ModelCard
from analysis.core.figures import Figure, Series
from analysis.io.mri.volume import Array
from analysis.prostate.training.cross_validation import BASELINE, CHOSEN, Examples, Held
from analysis.prostate.training.evaluate import Estimate, Scorer

MAX_POINTS_PLOTTED = 1000
CALIBRATION_GROUPS = 5


def method_figures(examples: Examples, held: Held, threshold: float) -> dict[str, Estimate]:
    rows = examples.taught()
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
    card: ModelCard, title: str, examples: Examples, results: dict[str, Held], threshold: float
) -> dict[str, float]:
    """Gives each method's AUC."""
    labels, patients = examples.labels[examples.taught()], len(set(examples.patients[examples.taught()]))
    cases = f"{len(labels)} cases ({labels.sum()} significant) of {patients} patients"
    figures = {method: method_figures(examples, held, threshold) for method, held in results.items()}
    if CHOSEN in figures:
        gains = {name: one - figures[BASELINE][name] for name, one in figures[CHOSEN].items()}
        figures["Gain over logistic regression"] = gains
    for method, estimates in figures.items():
        card.scores += [one.score(f"{title} {name}: {method}", cases) for name, one in estimates.items()]
    return {method: figures[method]["AUC"].value for method in results}


def report_patients(card: ModelCard, examples: Examples, held: Held, threshold: float) -> None:
    scorer, probabilities = Scorer.of_exams(examples), examples.by_exam(held.exam_probabilities)
    cases = scorer.describe()
    card.scores.append(scorer.auc(probabilities).score("Patient AUC", cases))
    card.scores.append(scorer.brier(probabilities).score("Patient Brier score (lower is better)", cases))
    for name, estimate in scorer.biopsies(probabilities, threshold).items():
        card.scores.append(estimate.score(f"Share of {name} at a threshold of {threshold:g}", cases))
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
    centred, labels = embeddings[shown] - embeddings.mean(axis=0), labels[shown]
    plane = (centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T).astype(float).round(2)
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
