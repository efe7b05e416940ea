"""BRCA-M2C's labelled nuclei, as the CoNSeP-only model sees them."""

import numpy as np

from analysis.core.cards import feature_space
from analysis.histology.labels import type_named
from analysis.histology.model import load_model
from analysis.histology.tiles.processor import TileProcessor
from analysis.learn.examples import Examples
from analysis.learn.head import keep_labels
from benchmarks.common import CACHE
from benchmarks.histology.data import brca_rows, source_of
from benchmarks.histology.starter import consep_model


def brca_nuclei() -> Examples:
    cached = CACHE / f"brca-nuclei-{feature_space(consep_model())}.npz"
    if not cached.exists():
        processor = TileProcessor(load_model(consep_model()), keep_labels)
        parts = [(row, part) for row in brca_rows() for part in processor.all_nuclei(source_of(row))]
        subjects = np.array([row["patient"] for row, part in parts for _ in range(part.table.height)])
        Examples(
            features=np.concatenate([part.features for _, part in parts]).astype(np.float16),
            labels=np.array([type_named(given) for _, part in parts for given in part.table["given"]]),
            machine_labels=np.array([label for _, part in parts for label in part.table["label"]]),
            outcomes=np.full(len(subjects), ""),
            samples=subjects,
            subjects=subjects,
            is_unseen=np.ones(len(subjects), bool),
        ).save(cached)
    return Examples.load(cached)
