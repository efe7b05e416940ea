"""The members of the ensemble. Each gives probabilities and an embedding. Needs the `train` extra."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.learn.blocks import convolution
from analysis.localization.features.crops import REGIONS
from analysis.localization.features.names import NAMES
from analysis.localization.model import FOCUS

EMBEDDING_SIZE = 64


class Member(nn.Module):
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

    def __init__(self, classes: int, width: int) -> None:
        super().__init__((3 * 48 + 64) * width, classes)
        self.fine = nn.Sequential(
            convolution(REGIONS + 1, 16 * width, 4, 2),
            convolution(16 * width, 32 * width, 3, 2),
            convolution(32 * width, 48 * width, 3, 2),
            convolution(48 * width, 48 * width),
        )
        self.coarse = convolution(48 * width, 64 * width, 3, 2)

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
        losses = losses * (1 - torch.exp(-losses)) ** FOCUS
    return (losses * weights).sum(1).mean()
