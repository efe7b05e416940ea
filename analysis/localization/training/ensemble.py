"""Fitting the ensemble to cells, and writing it as a model folder. Needs the `train` extra."""

import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from analysis.learn.fitting import fit, half_precision
from analysis.learn.network_files import save_restorable, stored_weights
from analysis.localization.classification.network_input import augmented
from analysis.localization.classification.settings import Settings
from analysis.localization.model import (
    CELL_NETWORKS,
    FEATURE_NETWORK,
    FIELD_NETWORK,
    FOCAL,
    SEGMENTERS,
    Model,
)
from analysis.localization.training.dataset import Array, Examples, as_targets
from analysis.localization.training.networks import FeatureNetwork, ImageNetwork, Member, loss_of

BATCH_SIZES = {**dict.fromkeys(CELL_NETWORKS, 32), FEATURE_NETWORK: 96, FIELD_NETWORK: 8}
MIN_STEPS_AN_EPOCH = 8
ROWS_TO_SCALE_ON = 400


@dataclass(frozen=True)
class Lesson:
    """Rows of `inputs`, each with its targets, their weights, and its chance of being drawn."""

    inputs: Array
    rows: Array
    targets: Array
    weights: Array
    chances: Array


def fit_ensemble(
    examples: Examples,
    rows: Array,
    doubted: Array,
    settings: Settings,
    base: Model,
    out: Path,
    epochs: float,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, list[float]]:
    """Gives each member's losses. A doubted label teaches nothing, and a cell with no other is left out."""
    targets = as_targets((examples.patterns[row] for row in rows), settings.classes)
    kept = (targets * ~doubted).any(axis=1)
    images = np.array(
        [index for index in np.unique(examples.owners[rows]) if examples.images[index].patterns]
    )
    rows, targets, weights = rows[kept], targets[kept], 1 - doubted[kept].astype(np.float32)
    chances = _balance(targets) * [examples.images[owner].weight for owner in examples.owners[rows]]
    lessons = dict.fromkeys(CELL_NETWORKS, Lesson(examples.crops, rows, targets, weights, chances))
    lessons[FEATURE_NETWORK] = Lesson(examples.features, rows, targets, weights, chances)
    if settings.has_field_network:
        targets = as_targets((examples.images[index].patterns for index in images), settings.classes)
        lessons[FIELD_NETWORK] = Lesson(
            examples.pictures, images, targets, np.ones_like(targets), _balance(targets)
        )

    out.mkdir(parents=True, exist_ok=True)
    for name in SEGMENTERS.values():
        shutil.copyfile(base.folder / f"{name}.onnx", out / f"{name}.onnx")
    losses = {}
    for index, (name, lesson) in enumerate(lessons.items()):

        def on_share(share: float, index: int = index) -> None:
            progress((index + share) / len(lessons))

        losses[name] = _fit_member(name, lesson, settings, base, out, epochs, seed + index, on_share)
    settings.model_copy(update={"embedding_mean": []}).save(out)
    sample = np.sort(np.random.default_rng(seed).permutation(rows)[:ROWS_TO_SCALE_ON])
    embeddings = Model(out).call(examples.crops[sample], examples.features[sample]).embeddings.astype(float)
    settings.embedding_mean = embeddings.mean(0).round(3).tolist()
    settings.embedding_scale = (embeddings.std(0) + 0.1).round(3).tolist()
    settings.save(out)
    return losses


def _balance(targets: Array) -> Array:
    """Rare classes are drawn more often, though not so often that they seem common."""
    return np.asarray((targets / np.maximum(targets.sum(axis=0), 1) ** 0.3).max(axis=1), float)


def _fit_member(
    name: str,
    lesson: Lesson,
    settings: Settings,
    base: Model,
    out: Path,
    epochs: float,
    seed: int,
    progress: Callable[[float], None],
) -> list[float]:
    torch.manual_seed(seed)
    rng, size, classes = np.random.default_rng(seed), BATCH_SIZES[name], len(settings.labels)
    is_image = name != FEATURE_NETWORK
    network: Member = (
        ImageNetwork(classes, settings.width).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if is_image
        else FeatureNetwork(classes, torch.from_numpy(lesson.inputs[lesson.rows]))
    )
    start = (
        base.folder
        / f"{name if name != FIELD_NETWORK or base.settings.has_field_network else CELL_NETWORKS[0]}.onnx"
    )
    resumes = bool(base.settings.labels) and (settings.width == base.settings.width or not is_image)
    if resumes:
        _resume(network, stored_weights(start), base.settings.classes, settings.classes)
    # The feature model's steps are so cheap that it takes as many as a cell network, in larger batches.
    steps = math.ceil(epochs * max(len(lesson.rows) / min(size, 32), MIN_STEPS_AN_EPOCH))
    totals = np.cumsum(lesson.chances)

    def inputs_of(chosen: Array) -> Tensor:
        inputs = lesson.inputs[lesson.rows[chosen]]
        return torch.from_numpy(augmented(inputs, rng) if is_image else inputs)

    def batch_loss(device: torch.device) -> Tensor:
        chosen = np.searchsorted(totals, rng.random(size) * totals[-1])
        inputs = inputs_of(chosen).to(device)
        with half_precision(device):
            logits, _ = network.logits(inputs)
        targets, weights = (
            torch.from_numpy(part[chosen]).to(device) for part in (lesson.targets, lesson.weights)
        )
        return loss_of(logits, targets, weights, focal=name == CELL_NETWORKS[FOCAL])

    losses = fit(
        network,
        batch_loss,
        steps=steps,
        learning_rate=0.004 if resumes else 0.008,
        weight_decay=0.05,
        on_step=lambda step, _: progress(step / steps),
    )
    outputs = ["probabilities", "embedding"]
    axes = {tensor: {0: "cells"} for tensor in ("input", *outputs)}
    save_restorable(network, inputs_of(np.zeros(2, int)), out / f"{name}.onnx", outputs, axes)
    return losses


def _resume(network: Member, stored: dict[str, Tensor], old: list[str], new: list[str]) -> None:
    """Classes that both models know keep their rows of the last layer."""
    for key, values in network.state_dict().items():
        if key.startswith("decide."):
            for name in set(old) & set(new):
                values[new.index(name)] = stored[key][old.index(name)]
        elif not key.endswith("num_batches_tracked"):
            values.copy_(stored[key])
