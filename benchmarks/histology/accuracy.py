"""Detection, outlines, types and shares on held-out images: `python -m benchmarks.histology.accuracy`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.core.cards import CARD_FILE, Score
from analysis.histology.declaration import ANALYSIS
from analysis.histology.labels import TYPES, Classes
from analysis.histology.model import MIN_NUCLEI_TO_JUDGE, Model, Settings, load_model
from analysis.histology.report.measurements import share_interval
from analysis.histology.training import evaluate
from analysis.histology.training.evaluate import ImageCounts
from analysis.stats.intervals import bootstrap, bootstrap_mean
from benchmarks.common import print_table
from benchmarks.histology import data
from benchmarks.histology.starter import FOLD_FOLDERS, out_of_fold_counts
from benchmarks.publishing import publish_table

Sets = dict[str, list[ImageCounts]]

CONFIDENCE_BINS = 10
DETECTION_HEADER = ["Images", "Detection F1", "Panoptic quality", "Type accuracy", "Found / true"]


def shown(score: Score) -> str:
    assert score.interval
    chance = f"; {score.chance:.2f}" if score.chance else ""
    return f"{score.value:.3f} ({score.interval[0]:.2f}–{score.interval[1]:.2f}{chance})"


def detection_row(name: str, counts: Sequence[ImageCounts]) -> list[Any]:
    scores = {score.name: shown(score) for score in evaluate.scores_of(counts, name)}
    counted = sum(c.found for c in counts) / sum(c.true for c in counts) if counts[0].complete else ""
    named = (scores.get(title, "") for title in ("Detection F1", "Panoptic quality", "Type accuracy"))
    return [f"{name}, {len(counts)} images", *named, counted and f"{counted:.2f}"]


def _recall(counts: Sequence[ImageCounts], name: str) -> str:
    def recall(drawn: Sequence[ImageCounts]) -> float:
        row = np.sum([c.confusion[TYPES.index(name)] for c in drawn], axis=0)
        return float(row[TYPES.index(name)] / row.sum()) if row.any() else np.nan

    low, high = bootstrap(counts, recall)
    return f"{recall(counts):.3f} ({low:.2f}–{high:.2f})"


def _calibration_error(counts: Sequence[ImageCounts], settings: Settings) -> float:
    """The expected calibration error: how far the confidence lies from how often such a type is right."""
    classes, logits = np.concatenate([c.classes for c in counts]), np.concatenate([c.logits for c in counts])
    labels, confidence, _ = settings.typed(logits[classes >= 0])
    gaps = (labels == np.array(TYPES)[classes[classes >= 0]]) - confidence
    return float(np.abs(np.bincount((confidence * CONFIDENCE_BINS).astype(int), gaps)).sum() / len(gaps))


def is_withheld(counts: ImageCounts, settings: Settings) -> bool:
    if counts.found < MIN_NUCLEI_TO_JUDGE:
        return False
    confidence, ambiguity = settings.typed(counts.all_logits)[1], settings.ambiguity(counts.all_logits)
    return bool(settings.sign_of_unfamiliarity(confidence.mean(), ambiguity.mean(), counts.novelty))


def _with_shares(counts: Sequence[ImageCounts], settings: Settings) -> list[ImageCounts]:
    return [c for c in counts if c.has_shares and not is_withheld(c, settings)]


def _share_errors(known: Sequence[ImageCounts], name: str) -> NDArray[np.float64]:
    return np.abs(evaluate.share_errors(known)[:, TYPES.index(name)])


def _share_cells(known: Sequence[ImageCounts], name: str, settings: Settings) -> list[str]:
    errors, index, held = _share_errors(known, name), TYPES.index(name), 0
    for c in known:
        error = settings.share_error[name] * (1 - settings.typed(c.all_logits)[1].mean())
        low, high = share_interval(c.found_types[index], c.found, error)
        held += low <= c.true_types[index] / c.true_types.sum() <= high
    low, high = bootstrap_mean(errors.tolist())
    return [f"{errors.mean():.1f} ({low:.1f}–{high:.1f})", f"{errors.max():.1f}", f"{held} of {len(known)}"]


def publish_shares(sets: Sets, settings: Settings) -> None:
    known = {title: own for title, counts in sets.items() if (own := _with_shares(counts, settings))}
    rows = [
        [name.capitalize(), title, *_share_cells(own, name, settings)]
        for name in ("inflammatory", "epithelial")
        for title, own in known.items()
    ]
    header = ["Share", "Images", "Mean error, in points", "Worst", "True share in its interval"]
    publish_table("histology/shares", header, rows)


def publish_types(sets: Sets, settings: Settings) -> None:
    rows = []
    for name, counts in sets.items():
        row = [name, f"{sum(is_withheld(c, settings) for c in counts)} of {len(counts)}", "", "", ""]
        if any(c.confusion.any() for c in counts):
            row[2:4] = _recall(counts, "epithelial"), _recall(counts, "inflammatory")
            row[4] = f"{_calibration_error(counts, settings):.3f}"
        rows.append(row)
    header = ["Images", "Types withheld", "Epithelial right", "Inflammatory right", "Calibration error"]
    publish_table("histology/types", header, rows)


def held_out_sets(model: Model) -> Sets:
    return {
        name: [evaluate.count_matches_of(model, data.image_of(row), Classes(None)) for row in rows]
        for name, rows in data.held_out_rows().items()
    }


def unseen_sets(out_of_fold: Sequence[tuple[data.Row, ImageCounts]]) -> Sets:
    sets = {
        "BRCA-M2C, unseen hospitals": data.more_brca_rows(),
        "MoNuSAC, unseen organs": [row for row in data.monusac_rows() if row["site"] != data.MONUSAC_BREAST],
        "CRCHisto, an unseen set": data.crchisto_rows(),
    }
    return {name: [counts for row, counts in out_of_fold if row in rows] for name, rows in sets.items()}


def main() -> None:
    model = load_model(ANALYSIS.starter_model)
    sets = held_out_sets(model)
    if not all((folder / CARD_FILE).exists() for folder in FOLD_FOLDERS):
        title = "Without unseen hospitals, for which `python -m benchmarks.histology.starter` trains"
        return print_table(title, DETECTION_HEADER, [detection_row(*one) for one in sets.items()])
    sets |= unseen_sets(out_of_fold_counts(data.starter_rows(), FOLD_FOLDERS))
    publish_table("histology/detection", DETECTION_HEADER, [detection_row(*one) for one in sets.items()])
    publish_types(sets, model.settings)
    publish_shares(sets, model.settings)


if __name__ == "__main__":
    main()
