"""Training the nucleus network from outlines or points."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch

from analysis.core.cards import ModelCard, Score, TrainingData, read_card
from analysis.core.contract import Context
from analysis.core.figures import Figure
from analysis.core.inputs import InputFile
from analysis.core.model_folders import write_json
from analysis.histology.inputs.sources import Source
from analysis.histology.model import NETWORK_FILE, Model, Settings, load_model
from analysis.histology.parameters import TrainingParameters
from analysis.histology.segmentation.tile_processor import TileProcessor
from analysis.histology.training import evaluate, weights
from analysis.histology.training.augmentation import draw_batch
from analysis.histology.training.dataset import example_of
from analysis.histology.training.manifest import read_manifest
from analysis.histology.training.networks import NucleusNetwork, loss_of
from analysis.learn.fitting import fit, loss_curve
from analysis.learn.head import keep_labels

BATCH_SIZE = 6
WEIGHT_DECAY = 0.02
THRESHOLDS = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
MAX_SCALING_IMAGES = 40
FITTING_SHARE = 0.9
_IMAGENET = TrainingData(
    name=f"ImageNet-1k, through {weights.IMAGENET_WEIGHTS}", terms="Weights under Apache 2.0"
)


def train(manifest: InputFile, parameters: TrainingParameters, context: Context) -> ModelCard:
    splits = read_manifest(manifest, parameters.um_per_px, parameters.seed)
    cv2.setNumThreads(1)
    torch.set_num_threads(context.threads)
    torch.manual_seed(parameters.seed)
    teacher = None
    if parameters.start == "model" or not all(map(_outlined, splits["train"])):
        teacher = load_model(context.model, context.threads)
    examples = [example_of(source, teacher) for source in splits["train"]]
    for source in splits["train"]:
        source.slide.release()
    network = (
        weights.load_network(context.model / NETWORK_FILE)
        if parameters.start == "model"
        else weights.from_imagenet()
    )
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    rng = np.random.default_rng(parameters.seed)

    def batch_loss(device: torch.device) -> torch.Tensor:
        batch = draw_batch(examples, BATCH_SIZE, rng)
        return loss_of(network, {name: torch.from_numpy(values).to(device) for name, values in batch.items()})

    def on_step(step: int, loss: float) -> None:
        context.progress("Training", FITTING_SHARE * (step + 1) / parameters.steps)

    losses = fit(
        network,
        batch_loss,
        steps=parameters.steps,
        learning_rate=parameters.learning_rate,
        weight_decay=WEIGHT_DECAY,
        on_step=on_step,
    )
    return complete_model(network, losses, splits, parameters, context)


def complete_model(
    network: NucleusNetwork,
    losses: Sequence[float],
    splits: Mapping[str, Sequence[Source]],
    parameters: TrainingParameters,
    context: Context,
) -> ModelCard:
    """Write the network, choose its settings and score it."""
    context.progress("Choosing the threshold and scoring", FITTING_SHARE)
    earlier = read_card(context.model, "histology").data if parameters.start == "model" else [_IMAGENET]
    weights.save_network(network, context.out / NETWORK_FILE)
    write_json(context.out, Settings(centre_threshold=0.5, checked_on=parameters.tissue))
    model = load_model(context.out, context.threads)
    model.settings.centre_threshold = _best_threshold(model, splits["validation"])
    _scale_features(model, splits["train"])
    write_json(context.out, model.settings)

    scores: list[Score] = []
    for kind, outlined in (("outlines", True), ("points", False)):
        if own := [source for source in splits["test"] if _outlined(source) == outlined]:
            counts = [evaluate.count_matches_of(model, source) for source in own]
            scores += evaluate.scores_of(counts, f"{len(own)} test images with {kind}")
    sizes = ", ".join(f"{len(sources)} for {name}" for name, sources in splits.items())
    return ModelCard(
        analysis="histology",
        name=parameters.name,
        description="Outlines and types nuclei in H&E: part of a ResNet-18 under a light decoder.",
        data=[*earlier, TrainingData(name=parameters.data, terms=parameters.terms, credit=parameters.credit)],
        split=f"By patient where the manifest names one, and otherwise by image. Images: {sizes}.",
        scores=scores,
        limits=[
            f"Checked on {parameters.tissue}.",
            '"Epithelial" says nothing of malignancy.',
            "Where no patients are named, one patient may lie on both sides of the split.",
        ],
        figures=[
            Figure(
                key="loss", title="Training loss", x_title="Step", y_title="Loss", series=[loss_curve(losses)]
            )
        ],
    )


def _outlined(source: Source) -> bool:
    return source.user_nuclei is not None and source.user_nuclei.outlines is not None


def _best_threshold(model: Model, validation: Sequence[Source]) -> float:
    """On outlined images where there are any, since points are often incomplete."""
    sources = list(filter(_outlined, validation)) or validation
    merits = []
    for threshold in THRESHOLDS:
        trial = replace(model, settings=model.settings.model_copy(update={"centre_threshold": threshold}))
        counts = [evaluate.count_matches_of(trial, source) for source in sources]
        # HoVer-Net's F1 jumps about too much to choose by.
        measure = evaluate.panoptic_quality if _outlined(sources[0]) else evaluate.cut_first_f1
        merits.append(measure(counts))
    return THRESHOLDS[int(np.argmax(merits))]


def _scale_features(model: Model, sources: Sequence[Source]) -> None:
    processor = TileProcessor(model, keep_labels)
    chosen = sources[:: -(-len(sources) // MAX_SCALING_IMAGES)]
    features = np.concatenate([part.features for source in chosen for part in processor.all_nuclei(source)])
    model.settings.feature_mean = features.mean(0, dtype=float).round(4).tolist()
    model.settings.feature_scale = (features.std(0, dtype=float) + 0.01).round(4).tolist()
