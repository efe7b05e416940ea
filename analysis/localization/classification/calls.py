"""From probabilities to each cell's pattern, and the columns that explain it."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from analysis.core.contract import Relabel
from analysis.localization.classification.rules import RULES, evidence, rule_values
from analysis.localization.classification.settings import Settings
from analysis.localization.features.crops import cut_crops, field_picture
from analysis.localization.features.patterns import by_name, describe
from analysis.localization.inputs.planes import Array, Planes
from analysis.localization.labels import NOT_CALLED, UNCLEAR
from analysis.localization.model import Model
from analysis.localization.segmentation.cells import Cells

MIN_PROBABILITY = 0.25
MIN_SHARE_OF_BEST = 0.6
LIKELY = 0.5


class Calls(NamedTuple):
    columns: dict[str, Any]
    crops: Array
    embeddings: Array  # (cells, n)


def call_cells(planes: Planes, cells: Cells, model: Model, relabel: Relabel, is_weak: bool) -> Calls:
    """Where the protein's signal `is_weak`, every cell is unclear."""
    settings, count = model.settings, cells.nuclei.count
    crops = cut_crops(planes, cells, settings.nucleus_px)
    features = describe(crops)
    probabilities = np.full((count, len(settings.labels)), np.nan)
    embeddings = np.zeros((count, len(settings.embedding_mean)), np.float32)
    labels, confidence = np.full(count, NOT_CALLED.value), np.ones(count)
    if count and "protein" in planes:
        probabilities, embeddings = model.predict(crops, features)
        if settings.has_field_network:
            probabilities = model.with_field(probabilities, field_picture(planes, cells))
        labels, confidence = choose_patterns(probabilities, settings)
        if is_weak:
            labels, confidence = np.full(count, UNCLEAR.value), np.ones(count)
        labels, confidence = relabel(embeddings, labels, confidence)
    columns = {"confidence": confidence.astype(float), "pattern": pl.Series(labels.tolist(), dtype=pl.String)}
    columns |= {f"p_{name}": probabilities[:, i].astype(float) for i, name in enumerate(settings.classes)}
    if "protein" in planes:
        columns |= _explanations(probabilities, labels, features, settings)
    return Calls(columns, crops, embeddings)


def choose_patterns(probabilities: Array, settings: Settings) -> tuple[Array, Array]:
    """The likeliest checked class, unless it is unlikely or an unchecked one is far likelier."""
    checked = probabilities * np.isin(settings.classes, settings.checked)
    best = checked.max(axis=1)
    is_clear = best >= np.maximum(MIN_PROBABILITY, MIN_SHARE_OF_BEST * probabilities.max(axis=1))
    names = np.array(settings.classes)[checked.argmax(axis=1)]
    return np.where(is_clear, names, UNCLEAR.value), np.where(is_clear, best, 1 - best)


def _explanations(probabilities: Array, labels: Array, features: Array, settings: Settings) -> dict[str, Any]:
    named, classes, checked = by_name(features), settings.classes, set(settings.checked)
    rules = {name: rule_values(named, name) for name in classes if name in RULES}
    texts = dict[str, list[str]](likeliest=[], also=[], suggestion=[], evidence=[])
    for row, (label, own) in enumerate(zip(labels.tolist(), probabilities.tolist(), strict=True)):
        ranked = sorted(range(len(own)), key=lambda index: -own[index])
        likely = [classes[index] for index in ranked if own[index] >= LIKELY]
        if label == UNCLEAR.value and own[ranked[0]] >= MIN_PROBABILITY:
            likely = likely or [classes[ranked[0]]]
        suggestion = next((name for name in likely if name not in checked and name != label), "")
        also = [name for name in likely if name in checked and label not in (name, UNCLEAR.value)]
        called = suggestion if label == UNCLEAR.value else label
        texts["likeliest"].append(", ".join(f"{settings.labels[i].title} {own[i]:.2f}" for i in ranked[:3]))
        texts["also"].append("|".join(also))
        texts["suggestion"].append(suggestion)
        texts["evidence"].append(evidence(called, rules[called][row]) if called in rules else "")
    columns = {key: pl.Series([text or None for text in own], dtype=pl.String) for key, own in texts.items()}
    return columns | {f"rule_{name}": values.astype(float) for name, values in rules.items()}
