"""Detection, outlines, types and clusters on held-out images: `python -m benchmarks.histology.accuracy`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

from analysis.core.cards import Score
from analysis.histology.declaration import ANALYSIS
from analysis.histology.features import clusters
from analysis.histology.model import Model, load_model
from analysis.histology.segmentation.tile_processor import FeatureSet, Texture, TileProcessor
from analysis.histology.training import evaluate
from analysis.learn import clustering
from analysis.learn.head import keep_labels
from analysis.stats.intervals import bootstrap
from benchmarks.common import print_table
from benchmarks.histology.data import Row, brca_rows, consep_rows, course_rows, monuseg_rows, source_of

SEEDS = range(10)


def shown(score: Score) -> str:
    assert score.interval
    return f"{score.value:.3f} ({score.interval[0]:.2f}–{score.interval[1]:.2f}); chance {score.chance:.2f}"


def detection_row(name: str, counts: Sequence[evaluate.ImageCounts]) -> list[Any]:
    scores = {score.name: shown(score) for score in evaluate.scores_of(counts, name)}
    counted = sum(t.found for t in counts) / sum(t.true for t in counts)
    named = (scores.get(title, "") for title in ("Detection F1", "Panoptic quality", "Type accuracy"))
    return [f"{name}, {len(counts)} images", *named, evaluate.cut_first_f1(counts), counted]


def print_detection(rows: Sequence[Sequence[Any]]) -> None:
    header = ["Images", "Detection F1", "Panoptic quality", "Type accuracy", "F1, cut first", "Found / true"]
    print_table("Detection and typing (95% intervals resample images)", header, rows)


def score_detection(model: Model) -> None:
    sets: dict[str, list[Row]] = {
        "CoNSeP, held out": [row for row in consep_rows() if row["split"] == "test"],
        "MoNuSeg, never trained on": monuseg_rows(),
        "BRCA-M2C, other cases": [row for row in brca_rows() if row["split"] == "test"],
    }
    print_detection(
        [
            detection_row(name, [evaluate.count_matches_of(model, source_of(row)) for row in rows])
            for name, rows in sets.items()
        ]
    )
    print(
        "\nCoNSeP gives no table of patients, so its held-out tiles may share patients with those trained on."
    )


def _adjusted_rand(table: NDArray[Any]) -> float:
    return float(
        adjusted_rand_score(*np.divmod(np.repeat(np.arange(table.size), table.ravel()), table.shape[1]))
    )


def score_clusters(model: Model) -> None:
    sets: list[FeatureSet] = [Texture(30, 10, 2), "stain", "learned"]
    parts = [
        part
        for row in course_rows()
        for part in TileProcessor(model, keep_labels, sets).all_nuclei(source_of(row))
    ]
    classes = np.unique([label for part in parts for label in part.table["given"]], return_inverse=True)[1]
    images = np.split(np.arange(len(classes)), np.cumsum([len(part.table) for part in parts])[:-1])
    measures: list[Callable[[NDArray[Any]], float]] = [
        lambda t: clustering.match_clusters(t)[1],
        _adjusted_rand,
    ]

    def over_seeds(runs: Sequence[NDArray[Any]], measure: Callable[[NDArray[Any]], float]) -> str:
        tables = [
            [clustering.contingency(run[rows], classes[rows], (3, 3)) for rows in images] for run in runs
        ]
        values = [measure(np.sum(by_image, axis=0)) for by_image in tables]
        low, high = bootstrap(tables[0], lambda drawn: measure(np.sum(drawn, axis=0)))
        return f"{np.mean(values):.3f} ({low:.2f}–{high:.2f}); lowest seed {min(values):.3f}"

    rows = []
    for kind in sets:
        features = np.concatenate([part.cluster_features[kind] for part in parts])
        runs = [clusters.fit(features, kind, 3, seed=seed)[0].assign(features)[0] for seed in SEEDS]
        rows.append([kind if isinstance(kind, str) else "texture", *(over_seeds(runs, m) for m in measures)])
    rows.append(["largest class", f"{np.bincount(classes).max() / len(classes):.3f}", "0"])
    title = f"Clustering {len(classes):,} given cells, k = 3, unbalanced, mean of {len(SEEDS)} seeds"
    print_table(title, ["Features", "Accuracy", "Adjusted Rand index"], rows)


def main() -> None:
    model = load_model(ANALYSIS.starter_model)
    score_detection(model)
    score_clusters(model)


if __name__ == "__main__":
    main()
