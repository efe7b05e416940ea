"""Random views of the labelled pictures, drawn on the device that trains. Needs the `train` extra."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from analysis.motility.training.dataset import Example

HEAD, BRIGHT_SPOT, DARK_SPOT = range(3)
_NOWHERE = 1e4  # px; pads the lists of heads
_UNTURNED_SHARE = 0.3  # of views: not interpolated, as frames that need no scaling are not
_LOG_SIZE_RANGE = 0.27  # that counts as the right size
_OVERLAID_SHARE, _OVERLAY_PX = 0.3, (9.0, 24.0)  # of real views, which then show a clump
_STRETCHED_SHARE, _MAX_GAIN = 0.15, 5.0  # of views: brightened as the specks of an empty field are


@dataclass(frozen=True)
class Views:
    pictures: Tensor  # (n, 1, size, size), in units of a head's contrast
    heads: Tensor  # (n, k, 2): x and y from the middle, px
    log_sizes: Tensor  # (n): of the heads, against the working size


class Sampler:
    """Half of the views come from rendered pictures, and the rest from each video alike."""

    def __init__(
        self, rendered: Sequence[Example], videos: Sequence[Sequence[Example]], device: torch.device
    ) -> None:
        examples = [*rendered, *(example for video in videos for example in video)]
        self.device, self.rendered_count = device, len(rendered)
        self.pixels = torch.tensor(np.concatenate([e.picture.ravel() for e in examples]), device=device)
        self.sides = torch.tensor([e.picture.shape[::-1] for e in examples], device=device)
        self.starts = self.sides.prod(dim=1).cumsum(0) - self.sides.prod(dim=1)
        self.steps, self.scales = torch.tensor([(e.step, e.scale) for e in examples], device=device).T
        heads = np.full((len(examples), max(1, *(len(e.heads) for e in examples)), 2), _NOWHERE, np.float32)
        anchors = []
        for number, example in enumerate(examples):
            heads[number, : len(example.heads)] = example.heads
            anchors += [np.insert(example.heads, 2, 0, axis=1), example.spots]
        self.heads = torch.tensor(heads, device=device)

        x, y, contrast = np.concatenate(anchors).T
        owners = np.repeat(np.arange(len(examples)), [len(e.heads) + len(e.spots) for e in examples])
        pools = np.repeat(np.arange(len(videos) + 1), [len(rendered), *map(len, videos)])[owners]
        kinds = np.select([contrast > 0, contrast < 0], [BRIGHT_SPOT, DARK_SPOT], HEAD)
        # Strong spots are the ones that pass for heads.
        weights = np.where(kinds == HEAD, 1, np.minimum(np.abs(contrast), 1) ** 2)
        groups = 3 * pools + kinds
        weights *= np.where(pools, 1 / max(len(videos), 1), 1) / np.bincount(groups, weights)[groups]
        self.owners = torch.tensor(owners, device=device)
        self.anchors = torch.tensor(np.column_stack([x, y]), dtype=torch.float32, device=device)
        choices = [*(kinds == kind for kind in range(3)), pools > 0]
        self.cumulative = torch.tensor(np.cumsum(weights * np.array(choices), axis=1), device=device)

    def uniform(self, count: int, low: float = 0.0, high: float = 1.0) -> Tensor:
        return low + (high - low) * torch.rand(count, device=self.device)

    def views(self, kinds: Tensor, size: int, reach: float, log_sizes: Tensor, inverted: Tensor) -> Views:
        """Squares of `size` px, each with an object of its kind about `reach` px from the middle.

        `log_sizes` is 0 for a view at about the working size.
        """
        count = len(kinds)
        anchors = self._draw(kinds)
        unturned = (self.uniform(count) < _UNTURNED_SHARE) & (log_sizes == 0)
        usual = self.uniform(count, -_LOG_SIZE_RANGE, _LOG_SIZE_RANGE)
        log_sizes = torch.where(log_sizes == 0, usual, log_sizes)
        log_sizes = torch.where(unturned, self.scales[self.owners[anchors]].log(), log_sizes)
        offsets = reach * torch.randn(count, 2, device=self.device).clamp(-2, 2)
        pictures, heads = self._cut(anchors, offsets, log_sizes, unturned, size)

        is_real = self.owners[anchors] >= self.rendered_count
        overlaid = (is_real & (self.uniform(count) < _OVERLAID_SHARE))[:, None, None]
        apart = torch.polar(self.uniform(count, *_OVERLAY_PX), self.uniform(count, 0, 2 * math.pi))
        beside = offsets + torch.view_as_real(apart)
        others, other_heads = self._cut(
            self._draw(torch.full_like(kinds, 3)), beside, log_sizes, unturned, size
        )
        brightest = torch.maximum(pictures, others).amax(dim=(1, 2), keepdim=True)
        pictures = torch.where(overlaid, torch.minimum(pictures + others, brightest), pictures)
        heads = torch.cat([heads, torch.where(overlaid, other_heads, _NOWHERE)], dim=1)

        pictures = self._blurred(torch.where(inverted[:, None, None], -pictures, pictures)[:, None])
        return Views(self._exposed(pictures, inverted), heads, log_sizes)

    def _draw(self, choices: Tensor) -> Tensor:
        shares = torch.rand(len(choices), dtype=torch.float64, device=self.device)
        every = torch.searchsorted(self.cumulative, shares * self.cumulative[:, -1:])
        return every.gather(0, choices[None])[0]

    def _cut(
        self, anchors: Tensor, offsets: Tensor, log_sizes: Tensor, unturned: Tensor, size: int
    ) -> tuple[Tensor, Tensor]:
        """Turned, mirrored and scaled, by bilinear interpolation; 0 beyond a picture's edge."""
        count, owners = len(anchors), self.owners[anchors]
        quarters = self.uniform(count, 0, 4)
        angle = torch.where(unturned, quarters.floor(), quarters) * math.pi / 2
        cos, sin, mirror = angle.cos(), angle.sin(), self.uniform(count, -1, 1).sign()
        turn = torch.stack([cos * mirror, sin * mirror, -sin, cos], dim=1).view(count, 2, 2)
        zoom = (log_sizes.exp() / self.scales[owners])[:, None, None]
        centres = self.anchors[anchors][:, None] - _turned(offsets[:, None], turn) / zoom
        centres = torch.where(unturned[:, None, None], centres.floor() + 0.5, centres)
        line = torch.arange(size, device=self.device) - (size - 1) / 2
        grid = torch.cartesian_prod(line, line).flip(1)
        x, y = (centres + _turned(grid[None], turn) / zoom).unbind(dim=2)
        width, height = self.sides[owners].T[..., None]
        values = torch.zeros_like(x)
        for row in (y.floor(), y.floor() + 1):
            for column in (x.floor(), x.floor() + 1):
                inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
                places = self.starts[owners, None] + (row.long() * width + column.long()) * inside
                values += self.pixels[places] * inside * (1 - (x - column).abs()) * (1 - (y - row).abs())
        heads = _turned(self.heads[owners] - centres, turn.mT) * zoom
        return (values * self.steps[owners, None]).view(count, size, size), heads

    def _blurred(self, pictures: Tensor) -> Tensor:
        """A tenth each as by a weaker objective, a much weaker one, and soft focus."""
        for start, shrink in enumerate((2, 3)):
            small = functional.interpolate(pictures[start::10], scale_factor=1 / shrink, mode="area")
            pictures[start::10] = functional.interpolate(small, pictures.shape[2:], mode="bilinear")
        for _ in range(2):
            pictures[2::10] = functional.avg_pool2d(pictures[2::10], 3, 1, 1, count_include_pad=False)
        return pictures

    def _exposed(self, pictures: Tensor, inverted: Tensor) -> Tensor:
        """Vary the response curve, saturation, gain and noise."""

        def sometimes(share: float, low: float, high: float, otherwise: float) -> Tensor:
            count = len(pictures)
            drawn = torch.where(self.uniform(count) < share, self.uniform(count, low, high), otherwise)
            return drawn.view(-1, 1, 1, 1)

        pictures = pictures.sign() * pictures.abs() ** sometimes(0.4, 0.8, 1.3, 1)
        pictures = torch.where(pictures < 0, pictures * sometimes(0.4, 0.4, 1.6, 1), pictures)
        pictures = torch.minimum(pictures, sometimes(0.25, 0.6, 1.2, math.inf))
        stretched = inverted | (self.uniform(len(pictures)) < _STRETCHED_SHARE)
        brightest = pictures.amax(dim=(1, 2, 3), keepdim=True).clamp(min=1 / _MAX_GAIN)
        gain = torch.where(stretched.view(-1, 1, 1, 1), 1 / brightest, 1) * sometimes(1, -0.45, 0.5, 0).exp()
        noise = torch.randn_like(pictures) * sometimes(0.3, 0, 0.08, 0)
        return pictures * gain + noise + sometimes(1, -0.04, 0.04, 0)


def _turned(points: Tensor, turn: Tensor) -> Tensor:
    """`points @ turn`, at a precision that a GPU's matrix product may not keep."""
    return points[..., :1] * turn[:, None, 0] + points[..., 1:] * turn[:, None, 1]
