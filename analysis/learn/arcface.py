"""ArcFace (Deng et al., 2019) with sub-centres (Deng et al., 2020) and embedding expansion (Ko and Gu, 2020).

Needs the `train` extra.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class ArcFace(nn.Module):
    """A softmax over cosines, in which an example must beat the other classes by an angular `margin`.

    With several `sub_centres`, the nearest one stands for its class, so that a class may have several
    looks and wrong labels gather apart. `expansion` adds that many synthetic points between each example
    and another of its class.
    """

    def __init__(
        self,
        dimensions: int,
        classes: int,
        *,
        margin: float = 0.3,
        scale: float = 16.0,
        sub_centres: int = 1,
        expansion: int = 0,
    ) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(classes, sub_centres, dimensions) / math.sqrt(dimensions))
        self.margin, self.scale, self.expansion = margin, scale, expansion

    def cosines(self, embeddings: Tensor) -> Tensor:
        """(n, dimensions) -> (n, classes)"""
        centres = functional.normalize(self.centres, dim=2)
        return torch.einsum("nd,csd->ncs", functional.normalize(embeddings, dim=1), centres).amax(dim=2)

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """The mean loss."""
        if self.expansion:
            embeddings, labels = expand(embeddings, labels, self.expansion)
        cosines = self.cosines(embeddings)
        own = cosines.gather(1, labels[:, None]).clamp(-1 + 1e-6, 1 - 1e-6)
        angle = own.acos() + self.margin
        # Past pi the cosine rises again, which would reward the very worst examples.
        penalised = torch.where(angle < math.pi, angle.cos(), own - (1 - math.cos(self.margin)))
        return functional.cross_entropy(self.scale * cosines.scatter(1, labels[:, None], penalised), labels)


def expand(embeddings: Tensor, labels: Tensor, points: int) -> tuple[Tensor, Tensor]:
    """Add `points` evenly spaced unit vectors between each embedding and a random other of its class."""
    embeddings = functional.normalize(embeddings, dim=1)
    alike = (labels[:, None] == labels[None, :]).fill_diagonal_(False)
    paired = alike.any(dim=1)
    if not paired.any():
        return embeddings, labels
    starts = embeddings[paired]
    ends = embeddings[torch.multinomial(alike[paired].float(), 1).squeeze(1)]
    between = [
        functional.normalize(starts.lerp(ends, step / (points + 1)), dim=1) for step in range(1, points + 1)
    ]
    return torch.cat([embeddings, *between]), torch.cat([labels, labels[paired].repeat(points)])
