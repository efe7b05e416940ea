"""The losses, and the loop that fits a network to examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from analysis.histology.model import OFFSET_UNIT_PX, STRIDE, Maps
from analysis.histology.training.augmentation import augmented
from analysis.histology.training.crops import Crops, CropSampler
from analysis.histology.training.examples import Example
from analysis.histology.training.networks import NucleusNetwork, normalised
from analysis.learn.fitting import fit, half_precision

WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.03
# These bring the losses to about one size.
CENTRE_WEIGHT, TYPE_WEIGHT, SCALE_WEIGHT, OFF_SCALE_EMPHASIS = 8, 0.8, 0.3, 3
CENTRE_CONSISTENCY, INSIDE_CONSISTENCY, TYPE_CONSISTENCY = 15, 2, 1
REFINING_EPOCHS, RESTAINED_SHARE = 5, 0.25
MAX_KEPT_PIXELS = 30_000_000  # about 2 GB
_FEW_PIXELS = 10  # added to a sum of weights, which is 0 for crops without nuclei

OnStep = Callable[[int, float], None]


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    crops: int  # in a step
    crop_px: int
    seed: int = 0


def fit_network(
    network: NucleusNetwork,
    examples: Sequence[Example],
    schedule: Schedule,
    on_step: OnStep | None = None,
    *,
    keep_statistics: bool = False,
) -> list[float]:
    """Each crop is shown in two stains, whose answers must agree even where there are no labels.

    `keep_statistics` freezes batch normalisation's, which a few crops at a time would spoil.
    """
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    torch.manual_seed(schedule.seed)
    sampler_on = cache(lambda device: CropSampler(examples, device, schedule.seed))

    def batch_loss(device: torch.device) -> Tensor:
        crops = sampler_on(device).draw(schedule.crops, schedule.crop_px)
        network.train(not keep_statistics)
        views = augmented(crops.rgb.repeat(2, 1, 1, 1))
        with half_precision(views.device):
            outputs = network(views.contiguous(memory_format=torch.channels_last))
        shape, types, octaves = (outputs[index].float().unflatten(0, (2, -1)) for index in (0, 1, -1))
        types = _doubled(types)
        loss = _shape_loss(shape, crops) + TYPE_WEIGHT * _type_loss(types, crops)
        return loss + SCALE_WEIGHT * _scale_loss(octaves, crops) + _inconsistency(shape, types, crops)

    return fit(
        network,
        batch_loss,
        steps=schedule.steps,
        learning_rate=schedule.learning_rate,
        weight_decay=WEIGHT_DECAY,
        on_step=on_step,
    )


def refine_outlines(
    network: NucleusNetwork, examples: Sequence[Example], schedule: Schedule, on_step: OnStep | None = None
) -> list[float]:
    """Fit only the last layers of `shape`, on crops in mostly unchanged stain. Types stay as they are.

    The rest of the network runs once, on a fixed set of crops, so that this is quick on a processor.
    """
    torch.manual_seed(schedule.seed)
    network.eval().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    sampler, batches = CropSampler(examples, torch.device("cpu"), schedule.seed), list[tuple[Crops, Tensor]]()
    while len(batches) < min(
        schedule.steps / REFINING_EPOCHS, MAX_KEPT_PIXELS / schedule.crops / schedule.crop_px**2
    ):
        crops = sampler.draw(schedule.crops, schedule.crop_px)
        if len((crops := crops[crops.in_scale > 0]).rgb):
            is_restained = torch.rand(len(crops.rgb), 1, 1, 1) < RESTAINED_SHARE
            rgb = torch.where(is_restained, augmented(crops.rgb), crops.rgb)
            with torch.no_grad():
                decoded = network(rgb.contiguous(memory_format=torch.channels_last))[
                    Maps._fields.index("decoder4")
                ]
            batches.append((replace(crops, rgb=rgb), decoded))

    def batch_loss(device: torch.device) -> Tensor:
        network.eval()
        crops, decoded = batches[int(torch.randint(len(batches), ()))]
        image = normalised(crops.rgb.to(device)).contiguous(memory_format=torch.channels_last)
        return _shape_loss(network.shapes(image, decoded.to(device)).cpu()[None], crops)

    return fit(
        network, batch_loss, steps=schedule.steps, learning_rate=schedule.learning_rate, on_step=on_step
    )


# The outputs below are (views, crops, channels, rows, columns).


def _doubled(maps: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(maps.flatten(0, 1), scale_factor=2.0, mode="bilinear")
    return doubled.reshape(*maps.shape[:3], *doubled.shape[2:])


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values.mean(0) * weights).sum() / (weights.sum() + _FEW_PIXELS)


def _type_weights(crops: Crops) -> Tensor:
    return crops.nucleus_weight[:, ::2, ::2] * crops.in_scale[:, None, None]


def _shape_loss(shape: Tensor, crops: Crops) -> Tensor:
    inside, centre, offset = shape[:, :, 0], shape[:, :, 1], shape[:, :, 2:]

    def cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, truth.expand_as(logits), weights)

    covered, truth = inside.sigmoid().mean(0) * crops.outline_weight, crops.inside * crops.outline_weight
    dice = 1 - (2 * (covered * crops.inside).sum() + 1) / (covered.sum() + truth.sum() + 1)
    wanted = (crops.offset / OFFSET_UNIT_PX).expand_as(offset)
    miss = functional.smooth_l1_loss(offset, wanted, reduction="none", beta=0.1).sum(2)
    return (
        cross_entropy(inside, crops.inside, crops.outline_weight)
        + dice
        + CENTRE_WEIGHT * cross_entropy(centre, crops.centre, crops.centre_weight)
        + _weighted_mean(miss, crops.nucleus_weight * crops.outline_weight)
    )


def _type_loss(types: Tensor, crops: Crops) -> Tensor:
    classes = crops.classes[:, ::2, ::2]
    wrong = functional.cross_entropy(
        types.flatten(0, 1),
        classes.repeat(len(types), 1, 1),
        reduction="none",
        ignore_index=-1,
        label_smoothing=LABEL_SMOOTHING,
    )
    return _weighted_mean(wrong.unflatten(0, types.shape[:2]), _type_weights(crops) * (classes >= 0))


def _scale_loss(octaves: Tensor, crops: Crops) -> Tensor:
    near_nuclei = functional.max_pool2d(crops.inside, STRIDE)
    emphasis = 1 + (OFF_SCALE_EMPHASIS - 1) * (1 - crops.in_scale)
    wanted = crops.octaves[:, None, None].expand_as(octaves[:, :, 0])
    miss = functional.smooth_l1_loss(octaves[:, :, 0], wanted, reduction="none", beta=0.3)
    return _weighted_mean(miss, near_nuclei * emphasis[:, None, None])


def _inconsistency(shape: Tensor, types: Tensor, crops: Crops) -> Tensor:
    inside, centre = shape[:, :, :2].sigmoid().diff(dim=0).square().mean((0, 1, 3, 4)).unbind()
    disagreement = _weighted_mean(types.softmax(2).diff(dim=0).square().sum(2), _type_weights(crops))
    return TYPE_CONSISTENCY * disagreement + INSIDE_CONSISTENCY * inside + CENTRE_CONSISTENCY * centre
