"""The U-Net that finds nuclei, and the members of the ensemble. Needs the `train` extra."""

from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.learn.blocks import BasicBlock, convolution, upsample
from analysis.localization.features.crops import REGIONS
from analysis.localization.features.pattern_names import NAMES
from analysis.localization.model import ENCODER, FOCAL_GAMMA

EMBEDDING_SIZE = 64
_RESNET_LAYERS = {"conv1": 0, "bn1": 1, "layer1": 4, "layer2": 5}  # their places in `_resnet`


class UNet(nn.Module):
    """Works at half size and below. Gives the three maps that `segmentation/maps.py` describes."""

    def __init__(self, widths: Sequence[int] = (16, 48, 64, 96)) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(convolution(inputs, width, 4 if inputs == 3 else 3, 2), convolution(width, width))
            for inputs, width in zip((3, *widths), widths, strict=False)
        )
        self.context = convolution(widths[-1], widths[-1])
        self.narrow = nn.ModuleList(convolution(a, b, 1) for a, b in zip(widths[1:], widths, strict=False))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        self.shape = nn.Conv2d(widths[0], 2 * 4, 3, padding=1)
        self.size = nn.Conv2d(widths[2], 1, 1)

    @classmethod
    def restored(cls, weights: dict[str, Tensor]) -> Self:
        network = cls([len(weights[f"down.{level}.0.0.weight"]) for level in range(4)])
        network.load_state_dict(weights, strict=False)
        return network

    def forward(self, maps: Tensor) -> Tensor:
        skips = []
        for block in self.down:
            maps = block(maps)
            skips.append(maps)
        maps = maps + self.context(maps)
        for level in (2, 1, 0):
            maps = self.up[level](skips[level] + upsample(self.narrow[level](maps)))
            if level == 2:
                size = functional.interpolate(self.size(maps), scale_factor=8.0)
        return torch.cat([functional.pixel_shuffle(self.shape(maps), 2), size], 1)


class _Branches(nn.ModuleList):
    """Joins what each branch makes of the same maps."""

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([branch(maps) for branch in self], 1)


class _InvertedResidual(nn.Module):
    """MobileNet v3's block, with its squeeze and excitation (Howard et al., 2019)."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        wide, self.adds = 3 * inputs, inputs == outputs and stride == 1
        depthwise = nn.Conv2d(wide, wide, 3, stride, 1, groups=wide, bias=False)
        self.expand = nn.Sequential(
            convolution(inputs, wide, 1), depthwise, nn.BatchNorm2d(wide), nn.ReLU(True)
        )
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(wide, inputs, 1),
            nn.ReLU(),
            nn.Conv2d(inputs, wide, 1),
            nn.Sigmoid(),
        )
        self.project = convolution(wide, outputs, 1)[:2]

    def forward(self, maps: Tensor) -> Tensor:
        wide = self.expand(maps)
        change: Tensor = self.project(wide * self.gate(wide))
        return maps + change if self.adds else change


def _stem(width: int) -> nn.Module:
    return convolution(REGIONS + 1, 16 * width, 4, 2)


# Each takes a crop to 48 maps a unit of width, at an eighth of its size.
def _plain(width: int) -> list[nn.Module]:
    return [
        _stem(width),
        convolution(16 * width, 32 * width, 3, 2),
        convolution(32 * width, 48 * width, 3, 2),
        convolution(48 * width, 48 * width),
    ]


def _dense(width: int) -> list[nn.Module]:
    """As DenseNet (Huang et al., 2017), each layer adds its maps to all that came before."""

    def layer(inputs: int, growth: int) -> nn.Module:
        return _Branches([nn.Identity(), convolution(inputs * width, growth * width)])

    return [
        _stem(width),
        convolution(16 * width, 24 * width, 3, 2),
        layer(24, 8),
        convolution(32 * width, 32 * width, 3, 2),
        *(layer(inputs, 16) for inputs in (32, 48, 64)),
        convolution(80 * width, 48 * width, 1),
    ]


def _inception(width: int) -> list[nn.Module]:
    """As Inception v3 (Szegedy et al., 2016), each block looks at several scales side by side."""
    inputs, narrow, wide = 48 * width, 8 * width, 16 * width

    def block() -> nn.Module:
        once, twice = (
            nn.Sequential(convolution(inputs, wide, 1), *(convolution(wide, wide) for _ in range(depth)))
            for depth in (1, 2)
        )
        pooled = nn.Sequential(nn.MaxPool2d(3, 1, 1), convolution(inputs, narrow, 1))
        return _Branches([convolution(inputs, narrow, 1), once, twice, pooled])

    return [*_plain(width)[:3], block(), block()]


def _mobile(width: int) -> list[nn.Module]:
    return [
        *_plain(width)[:2],
        _InvertedResidual(32 * width, 48 * width, 2),
        _InvertedResidual(48 * width, 48 * width),
        nn.ReLU(),
    ]


def _resnet(width: int) -> list[nn.Module]:
    """The first two stages of ResNet-18 (He et al., 2016)."""
    return [
        nn.Conv2d(REGIONS + 1, 64, 7, 2, 3, bias=False),
        nn.BatchNorm2d(64),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64)),
        nn.Sequential(BasicBlock(64, 128), BasicBlock(128, 128)),
        convolution(128, 48 * width, 1),
    ]


ARCHITECTURES: dict[str, Callable[[int], list[nn.Module]]] = {
    "cells_bce": _plain,
    "cells_focal": _plain,
    "cells_dense": _dense,
    "cells_inception": _inception,
    "cells_mobile": _mobile,
    ENCODER: _resnet,
}


class Member(nn.Module):
    """Gives probabilities and an embedding."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(inputs, EMBEDDING_SIZE), nn.BatchNorm1d(EMBEDDING_SIZE)
        )
        self.decide = nn.Linear(EMBEDDING_SIZE, classes)
        nn.init.constant_(self.decide.bias, -2)

    def summarise(self, batch: Tensor) -> Tensor:
        raise NotImplementedError

    def logits(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        embedding = self.embed(self.summarise(batch))
        return self.decide(embedding.relu()), embedding

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        logits, embedding = self.logits(batch)
        return logits.sigmoid(), embedding


class ImageNetwork(Member):
    """Pools over the nucleus and the cytoplasm apart, since where a texture lies is half the answer."""

    def __init__(self, classes: int, width: int, architecture: str) -> None:
        super().__init__((3 * 48 + 64) * width, classes)
        self.fine = nn.Sequential(*ARCHITECTURES[architecture](width))
        self.coarse = convolution(48 * width, 64 * width, 3, 2)

    def start_from_imagenet(self, weights: dict[str, Tensor]) -> None:
        """From ResNet-18's published weights. It sees the protein as grey, and the rest faintly."""
        colours = weights["conv1.weight"].float()
        regions = 0.05 * colours.std() * torch.randn_like(colours[:, :1])
        first = torch.cat([colours.sum(1, keepdim=True), 0.3 * colours, regions], 1)
        layers = nn.ModuleDict({name: self.fine[at] for name, at in _RESNET_LAYERS.items()})
        kept = {name: weights[name] for name in layers.state_dict()}
        layers.load_state_dict(kept | {"conv1.weight": first})

    def summarise(self, batch: Tensor) -> Tensor:
        maps = self.fine(batch)
        regions = batch[:, REGIONS:, ::8, ::8]  # where the maps' pixels are centred
        nucleus = (regions - 1).relu()
        pooled = [
            (maps * weights).mean((2, 3)) / (weights.mean((2, 3)) + 0.01)
            for weights in (nucleus, regions - 2 * nucleus)
        ]
        tops = [functional.adaptive_max_pool2d(one, 1).flatten(1) for one in (maps, self.coarse(maps))]
        return torch.cat(pooled + tops, 1)


class FeatureNetwork(Member):
    mean: Tensor
    scale: Tensor

    def __init__(self, classes: int, features: Tensor) -> None:
        super().__init__(256, classes)
        self.register_buffer("mean", features.mean(0))
        self.register_buffer("scale", features.std(0).clamp(min=0.05))
        self.hidden = nn.Linear(len(NAMES), 256)

    def summarise(self, batch: Tensor) -> Tensor:
        scaled = ((batch - self.mean) / self.scale).clamp(-5, 5)
        return functional.relu(
            self.hidden(scaled + 0.3 * torch.randn_like(scaled) if self.training else scaled)
        )


def loss_of(logits: Tensor, targets: Tensor, weights: Tensor, focal: bool) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none")
    if focal:
        losses = losses * (1 - torch.exp(-losses)) ** FOCAL_GAMMA
    return (losses * weights).sum(1).mean()
