"""The gland segmenter and its training. Needs the `train` extra."""

from collections.abc import Callable, Iterable
from itertools import chain, pairwise
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.core.arrays import Array
from analysis.core.cards import Score
from analysis.io.mri.volume import Volume
from analysis.learn.blocks import convolution, upsample
from analysis.learn.fitting import export_onnx, fit, half_precision
from analysis.learn.inference import open_network
from analysis.prostate.segmentation.anatomy import PERIPHERAL
from analysis.prostate.segmentation.gland import (
    CONTEXT_MM,
    PIXEL_MM,
    context_of,
    dice_scores,
    segment,
    standardise,
)
from analysis.stats.intervals import bootstrap_mean

WIDTHS = (16, 32, 64, 96)
CROP, BATCH = 72, 12
IGNORED = 3


class UNet(nn.Module):
    """From a slice and its neighbours to the logits of background, peripheral and transition zone."""

    def __init__(self) -> None:
        super().__init__()
        pairs = list(pairwise(WIDTHS))
        self.stem = convolution(len(CONTEXT_MM), WIDTHS[0])
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, stride=2), convolution(b, b)) for a, b in pairs
        )
        self.wide = convolution(WIDTHS[-1], WIDTHS[-1], dilation=2)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in reversed(pairs))
        self.up = nn.ModuleList(convolution(a, a) for a, _ in reversed(pairs))
        self.head = nn.Conv2d(WIDTHS[0], 3, 1)

    def forward(self, slices: Tensor) -> Tensor:
        levels = [self.stem(slices)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        features = features + self.wide(features)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(levels.pop() + upsample(narrow(features)))
        logits: Tensor = self.head(features)
        return logits


def _from_onnx(path: Path) -> UNet:
    """An exported network, whose normalisation the export folded into its convolutions."""
    graph, network = onnx.load(path).graph, UNet()
    stored = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in graph.initializer}
    for layer in list(network.modules()):
        if isinstance(layer, nn.Sequential) and isinstance(layer[1], nn.BatchNorm2d):
            layer[1] = nn.Identity()
    rising = chain.from_iterable(zip(network.narrow, network.up, strict=True))
    stages = nn.ModuleList([network.stem, network.down, network.wide, *rising, network.head])
    convolutions = [module for module in stages.modules() if isinstance(module, nn.Conv2d)]
    for module, node in zip(convolutions, (n for n in graph.node if n.op_type == "Conv"), strict=True):
        module.weight, module.bias = (nn.Parameter(stored[name]) for name in node.input[1:])
    return network


def _smooth_noise(random: np.random.Generator, spread: float, knots: int, shape: tuple[int, ...]) -> Array:
    coarse = random.normal(0, spread, (knots, knots)).astype(np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _with_random_contrast(stack: Array, zones: Array, random: np.random.Generator) -> Array:
    """Zones made brighter or darker, and at times a dark spot, since a tumour is part of the gland."""
    gains = np.exp(random.normal(0, (0, 0.25, 0.15))).astype(np.float32)[zones]
    if len(inside := np.argwhere(zones[len(zones) // 2])) and random.random() < 0.4:
        across, rows, columns = np.ogrid[tuple(slice(n) for n in zones.shape)]
        row, column = random.choice(inside)
        squares = np.square(CONTEXT_MM)[across] + PIXEL_MM**2 * ((rows - row) ** 2 + (columns - column) ** 2)
        gains[(squares < random.uniform(5, 12) ** 2) & (zones > 0)] *= random.uniform(0.4, 0.7)
    gains = np.stack([cv2.GaussianBlur(plane, (5, 5), 0.8) for plane in gains])
    shading = np.exp(_smooth_noise(random, 0.2, 4, stack.shape[1:]))
    return np.asarray((stack * gains) ** np.float32(np.exp(random.normal(0, 0.25))) * shading)


def _example(image: Volume, zones: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """One slice, bent and shaded at random, and at times cut down as a cropped study is."""
    present = np.flatnonzero(zones.any(axis=(1, 2)))
    low, high = (present[0] - 2, present[-1] + 3) if random.random() < 0.85 else (0, len(zones))
    index = int(np.clip(random.integers(low, high), 0, len(zones) - 1))
    context = context_of(np.array(index), image, stretch=np.exp(random.normal(0, 0.2)))
    middle = np.array([np.flatnonzero(zones.any(axis=other)).mean() for other in ((0, 1), (0, 2))])
    cropped = random.random() < 0.3
    centre = middle + random.normal(0, 5 if cropped or random.random() < 0.85 else 35, 2)
    angle, zoom = random.normal(0, 0.12), np.exp(random.normal(-0.03, 0.14) + random.normal(0, 0.07, 2))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn = turn * zoom * (random.choice([-1, 1]), 1)
    places = (np.indices((CROP, CROP)).T - CROP / 2) @ turn.T + centre
    x, y = (places[..., n].astype(np.float32) + _smooth_noise(random, 1.5, 5, (CROP, CROP)) for n in (0, 1))
    stack = standardise(_with_random_contrast(image.data[context], zones[context], random))
    sharpness = cv2.INTER_CUBIC if random.random() < 0.5 else cv2.INTER_LINEAR
    # A blank margin would tell the network which archive a slice is from, and so whose habits to copy.
    slices = np.stack([cv2.remap(plane, x, y, sharpness, borderMode=cv2.BORDER_REFLECT) for plane in stack])
    labels = cv2.remap(zones[index], x, y, cv2.INTER_NEAREST, borderValue=(IGNORED,))
    if cropped:
        top, left, bottom, right = random.integers(1, 17, 4)
        window = (slice(top, -bottom), slice(left, -right))
        kept, kept_labels = standardise(slices[:, *window]), labels[window].copy()
        slices[:], labels[:] = 0, IGNORED
        slices[:, *window], labels[window] = kept, kept_labels
    noise = random.standard_normal(slices.shape, np.float32) * random.uniform(0, 0.15)
    return slices * random.uniform(0.8, 1.25) + random.normal(0, 0.15) + noise, labels


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    counted = labels != IGNORED
    probabilities = logits.softmax(dim=1) * counted[:, None]
    loss = functional.cross_entropy(logits, labels, ignore_index=IGNORED)
    for found, drawn in (
        (probabilities[:, 1:].sum(dim=1), (labels > 0) & counted),
        (probabilities[:, PERIPHERAL], labels == PERIPHERAL),
    ):
        loss = loss + 0.5 * (1 - (2 * (found * drawn).sum() + 1) / (found.sum() + drawn.sum() + 1))
    return loss


def fit_segmenter(
    cases: Iterable[tuple[Volume, Volume]],
    path: Path,
    steps: int,
    on_step: Callable[[int, float], None] | None = None,
    start: Path | None = None,
) -> None:
    """Learn from pairs of an upright T2 and its zones, afresh or from `start`, and write ONNX."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    prepared: list[tuple[Volume, Array]] = []
    for t2, zones in cases:
        image = t2.at_pixel_size(PIXEL_MM)
        image = image.holding((image.data - image.data.min()) / np.ptp(image.data))
        prepared.append((image, zones.onto(image, nearest=True).data.astype(np.uint8)))
    network = _from_onnx(start) if start else UNet()
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def batch_loss(device: torch.device) -> Tensor:
        drawn = [_example(*prepared[int(n)], random) for n in random.integers(len(prepared), size=BATCH)]
        slices, labels = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*drawn, strict=True))
        with half_precision(device):
            logits = network(slices.float().contiguous(memory_format=torch.channels_last))
        return _loss(logits.float().contiguous(), labels.long())

    rate = 4e-4 if start else 6e-3
    fit(network, batch_loss, steps=steps, learning_rate=rate, weight_decay=0.03, on_step=on_step)
    axes = {0: "slices", 2: "rows", 3: "columns"}
    example = torch.zeros(1, len(CONTEXT_MM), CROP, CROP)
    export_onnx(network, example, path, ["logits"], {"input": axes, "logits": axes})


def score_segmenter(path: Path, cases: Iterable[tuple[Volume, Volume]]) -> list[Score]:
    network = open_network(path, 1)
    rows = [dice_scores(segment(t2, network).zones.data, zones.data) for t2, zones in cases]
    return [
        Score(
            name=f"{part} Dice",
            value=np.mean([row[part] for row in rows]),
            interval=bootstrap_mean([row[part] for row in rows]),
            measured_on=f"{len(rows)} held-back examinations",
        )
        for part in rows[0]
    ]
