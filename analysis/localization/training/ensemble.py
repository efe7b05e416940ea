"""Fitting the ensemble to cells, and writing it as a model folder. Needs the `train` extra."""

import math
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor

from analysis.core.arrays import Array
from analysis.core.progress import OnFraction, no_progress
from analysis.learn.fitting import fit, half_precision
from analysis.learn.network_files import save_restorable, stored_weights
from analysis.learn.quantising import save_quantised
from analysis.localization.classification.ensemble import predict
from analysis.localization.classification.network_input import augmented
from analysis.localization.model import (
    ENCODER,
    FEATURE_NETWORK,
    FIELD_NETWORK,
    FOCAL_NETWORKS,
    SEGMENTERS,
    Model,
    Settings,
    load_model,
)
from analysis.localization.training.dataset import Dataset, as_targets
from analysis.localization.training.networks import FeatureNetwork, ImageNetwork, Member, loss_of

BATCH_SIZE, FIELD_BATCH_SIZE = 32, 8
LEARNING_RATE, ENCODER_RATE = 0.008, 1 / 6  # more would undo what the encoder learned before
MIN_STEPS_AN_EPOCH = 8
ROWS_TO_SCALE_ON, BATCHES_TO_QUANTISE_ON = 400, 6


@dataclass(frozen=True)
class TrainingSet:
    """Rows of `inputs`, each with its targets, their weights, and its chance of being drawn."""

    inputs: Array
    rows: Array
    targets: Array
    weights: Array
    sampling_weights: Array


def cell_training_sets(
    dataset: Dataset, rows: Array, doubted: Array, settings: Settings
) -> dict[str, TrainingSet]:
    """By member. A doubted label teaches nothing, and a cell with no other is left out."""
    targets = as_targets((dataset.patterns[row] for row in rows), settings.classes)
    kept = (targets * ~doubted).any(axis=1)
    rows, targets, weights = rows[kept], targets[kept], 1 - doubted[kept].astype(np.float32)
    sampling_weights = _balance(targets) * [dataset.images[owner].weight for owner in dataset.owners[rows]]
    inputs = dict.fromkeys(settings.image_networks, dataset.crops) | {FEATURE_NETWORK: dataset.features}
    return {name: TrainingSet(own, rows, targets, weights, sampling_weights) for name, own in inputs.items()}


def fit_ensemble(
    dataset: Dataset,
    rows: Array,
    doubted: Array,
    settings: Settings,
    base: Model,
    out: Path,
    epochs: float,
    seed: int = 0,
    progress: OnFraction = no_progress,
    batch_size: int = BATCH_SIZE,
) -> dict[str, list[float]]:
    """Gives each member's losses."""
    training_sets = cell_training_sets(dataset, rows, doubted, settings)
    sample = training_sets[FEATURE_NETWORK].rows
    if settings.has_field_network:
        images = np.array([one for one in np.unique(dataset.owners[rows]) if dataset.images[one].patterns])
        targets = as_targets((dataset.images[index].patterns for index in images), settings.classes)
        training_sets[FIELD_NETWORK] = TrainingSet(
            dataset.pictures, images, targets, np.ones_like(targets), _balance(targets)
        )
    out.mkdir(parents=True, exist_ok=True)
    losses = {}
    for index, (name, own) in enumerate(training_sets.items()):

        def on_fraction(fraction: float, index: int = index) -> None:
            progress((index + fraction) / len(training_sets))

        size = FIELD_BATCH_SIZE if name == FIELD_NETWORK else batch_size
        steps = math.ceil(epochs * max(len(own.rows) / size, MIN_STEPS_AN_EPOCH))
        losses[name] = fit_member(name, own, settings, base, out, steps, size, seed + index, on_fraction)
    sample = np.sort(np.random.default_rng(seed).permutation(sample)[:ROWS_TO_SCALE_ON])
    complete_model(out, base, settings, dataset.crops[sample], dataset.features[sample])
    return losses


def complete_model(out: Path, base: Model, settings: Settings, crops: Array, features: Array) -> None:
    """Adds the segmenters to the members, and the settings, with embeddings scaled on these cells."""
    for name in SEGMENTERS.values():
        for path in base.folder.glob(f"{name}.*onnx"):  # with its 8-bit copy
            shutil.copyfile(path, out / path.name)
    settings.model_copy(update={"embedding_mean": []}).save(out)
    embeddings = predict(load_model(out), crops, features, diameter_px=0).embeddings.astype(float)
    settings.embedding_mean = embeddings.mean(0).round(3).tolist()
    settings.embedding_scale = (embeddings.std(0) + 0.1).round(3).tolist()
    settings.save(out)


def _balance(targets: Array) -> Array:
    """Rare classes are drawn more often, though not so often that they seem common."""
    return np.asarray((targets / np.maximum(targets.sum(axis=0), 1) ** 0.3).max(axis=1), float)


def fit_member(
    name: str,
    training_set: TrainingSet,
    settings: Settings,
    base: Model,
    out: Path,
    steps: int,
    size: int,
    seed: int,
    progress: OnFraction = no_progress,
    imagenet: dict[str, Tensor] | None = None,
) -> list[float]:
    """In batches of `size`, from the base's member of the same shape, or else the encoder from `imagenet`."""
    torch.manual_seed(seed)
    rng, classes, is_image = np.random.default_rng(seed), len(settings.labels), name != FEATURE_NETWORK
    architecture = settings.cell_networks[0] if name == FIELD_NETWORK else name
    network: Member
    if is_image:
        network = ImageNetwork(classes, settings.width, architecture)
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        resumes = settings.width == base.settings.width and architecture in base.settings.image_networks
        if imagenet and name == ENCODER:
            network.start_from_imagenet(imagenet)
    else:
        network = FeatureNetwork(classes, torch.from_numpy(training_set.inputs[training_set.rows]))
        resumes, size = True, 3 * size  # its steps are cheap
    if resumes := resumes and bool(base.settings.labels):
        start = name if base.settings.has_field_network else architecture
        _resume(
            network, stored_weights(base.folder / f"{start}.onnx"), base.settings.classes, settings.classes
        )
    totals = np.cumsum(training_set.sampling_weights)

    def inputs_of(chosen: Array) -> Tensor:
        inputs = training_set.inputs[training_set.rows[chosen]]
        return torch.from_numpy(augmented(inputs, rng) if is_image else inputs)

    def batch_loss(device: torch.device) -> Tensor:
        chosen = np.searchsorted(totals, rng.random(size) * totals[-1])
        inputs = inputs_of(chosen).to(device)
        with half_precision(device):
            logits, _ = network.logits(inputs)
        targets, weights = (
            torch.from_numpy(part[chosen]).to(device) for part in (training_set.targets, training_set.weights)
        )
        return loss_of(logits, targets, weights, focal=name in FOCAL_NETWORKS)

    losses = fit(
        network,
        batch_loss,
        steps=steps,
        learning_rate=LEARNING_RATE * (0.5 if resumes else 1) * (ENCODER_RATE if name == ENCODER else 1),
        weight_decay=0.05,
        on_step=lambda step, _: progress(step / steps),
    )
    outputs = ["probabilities", "embedding"]
    axes = {tensor: {0: "cells"} for tensor in ("input", *outputs)}
    save_restorable(network, inputs_of(np.zeros(2, int)), out / f"{name}.onnx", outputs, axes)
    if name == ENCODER:  # the small members gain nothing by it
        batches = rng.integers(len(training_set.rows), size=(BATCHES_TO_QUANTISE_ON, 16))
        quantise_encoder(out / f"{name}.onnx", (inputs_of(chosen).numpy() for chosen in batches))
    return losses


def quantise_encoder(path: Path, batches: Iterable[Array]) -> None:
    """Only its trunk, which takes nearly all of the time."""
    head = [node.name for node in onnx.load(path).graph.node if not node.name.startswith("/fine/")]
    save_quantised(path, map(np.ascontiguousarray, batches), head)


def _resume(network: Member, stored: dict[str, Tensor], old: list[str], new: list[str]) -> None:
    """Classes that both models know keep their rows of the last layer."""
    for key, values in network.state_dict().items():
        if key.startswith("decide."):
            for name in set(old) & set(new):
                values[new.index(name)] = stored[key][old.index(name)]
        elif not key.endswith("num_batches_tracked"):
            values.copy_(stored[key])
