"""All that is found in one field."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.contract import Relabel
from analysis.localization.classification.rules import RULES, evidence, rule_values
from analysis.localization.classification.settings import Settings
from analysis.localization.features.crops import cut_crops, field_picture
from analysis.localization.features.image_quality import assess_quality
from analysis.localization.features.measurements import measure
from analysis.localization.features.patterns import describe
from analysis.localization.inputs.fields import Planes
from analysis.localization.labels import NOT_CALLED, UNCLEAR
from analysis.localization.model import Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.report.quality import MIN_SIGNAL, Quality
from analysis.localization.segmentation.cells import Cells
from analysis.localization.segmentation.field import segment

Array = NDArray[Any]

MIN_PROBABILITY = 0.25
MIN_SHARE_OF_BEST = 0.6
LIKELY = 0.5


@dataclass(frozen=True)
class Survey:
    cells: Cells
    nuclei: Array  # masks, at full size
    bodies: Array
    table: pl.DataFrame
    crops: Array
    embeddings: Array
    quality: Quality


def survey_field(
    planes: Planes,
    model: Model,
    parameters: LocalizationParameters,
    relabel: Relabel,
    bits: int | None = None,
) -> Survey:
    cells, settings = segment(planes, model, parameters), model.settings
    shape, count = next(iter(planes.values())).shape, cells.nuclei.count
    nuclei, bodies = cells.masks(shape)
    quality, crops = (
        assess_quality(planes, cells, bodies, bits),
        cut_crops(planes, cells, settings.nucleus_px),
    )
    if parameters.single_cells:  # a cut-out has no background to measure the signal against
        quality.signal = None
    features = describe(crops)
    probabilities = np.full((count, len(settings.labels)), np.nan)
    embeddings = np.zeros((count, len(settings.embedding_mean)), np.float32)
    labels, confidence = np.full(count, NOT_CALLED.value), np.ones(count)
    if count and "protein" in planes:
        probabilities, embeddings = model.call(crops, features)
        if settings.has_field_network:
            probabilities = model.with_field(probabilities, field_picture(planes, cells))
        labels, confidence = choose_patterns(probabilities, settings)
        if quality.signal is not None and quality.signal < MIN_SIGNAL:
            labels, confidence = np.full(count, UNCLEAR.value), np.ones(count)
        labels, confidence = relabel(embeddings, labels, confidence)
    x, y = (cells.centres * shape[::-1] - 0.5).T
    columns: dict[str, Any] = {
        "cell": np.arange(1, count + 1),
        "x": x,
        "y": y,
        "confidence": confidence.astype(float),
    }
    columns["pattern"] = pl.Series(labels.tolist(), dtype=pl.String)
    columns |= {
        f"p_{name}": p for name, p in zip(settings.classes, probabilities.T.astype(float), strict=True)
    }
    columns |= {"border": cells.at_border, "nucleus_cut": cells.nucleus_cut & (not parameters.single_cells)}
    columns |= measure(planes, cells, nuclei, bodies)
    if "protein" in planes:
        columns |= _explanations(probabilities, labels, features, settings)
    return Survey(cells, nuclei, bodies, pl.DataFrame(columns, nan_to_null=True), crops, embeddings, quality)


def choose_patterns(probabilities: Array, settings: Settings) -> tuple[Array, Array]:
    """The likeliest checked class, unless it is unlikely or an unchecked one is far likelier."""
    checked = probabilities * np.isin(settings.classes, settings.checked)
    best = checked.max(axis=1)
    is_clear = best >= np.maximum(MIN_PROBABILITY, MIN_SHARE_OF_BEST * probabilities.max(axis=1))
    names = np.array(settings.classes)[checked.argmax(axis=1)]
    return np.where(is_clear, names, UNCLEAR.value), np.where(is_clear, best, 1 - best)


def _explanations(probabilities: Array, labels: Array, features: Array, settings: Settings) -> dict[str, Any]:
    rules = {name: rule_values(features, name) for name in settings.classes if name in RULES}
    checked, texts = (
        set(settings.checked),
        dict[str, list[str]](likeliest=[], also=[], suggestion=[], evidence=[]),
    )
    for row, label in enumerate(labels):
        ranked = np.argsort(-probabilities[row], kind="stable")
        likely = [settings.classes[i] for i in ranked if probabilities[row, i] >= LIKELY]
        if label == UNCLEAR.value and probabilities[row, ranked[0]] >= MIN_PROBABILITY:
            likely = likely or [settings.classes[ranked[0]]]
        suggestion = next((name for name in likely if name not in checked and name != label), "")
        also = [name for name in likely if name in checked and label not in (name, UNCLEAR.value)]
        called = suggestion if label == UNCLEAR.value else label
        top = (f"{settings.labels[index].title} {probabilities[row, index]:.2f}" for index in ranked[:3])
        texts["likeliest"].append(", ".join(top))
        texts["also"].append("|".join(also))
        texts["suggestion"].append(suggestion)
        texts["evidence"].append(evidence(called, rules[called][row]) if called in rules else "")
    columns: dict[str, Any] = {
        key: pl.Series([t or None for t in own], dtype=pl.String) for key, own in texts.items()
    }
    return columns | {f"rule_{name}": values.astype(float) for name, values in rules.items()}
