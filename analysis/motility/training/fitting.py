"""Training the two networks. Needs the `train` extra."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from analysis.core.progress import OnFraction
from analysis.learn.fitting import fit
from analysis.motility.detection.peaks import STRIDE
from analysis.motility.training.augmentation import BRIGHT_SPOT, DARK_SPOT, HEAD, Sampler
from analysis.motility.training.dataset import OFF_A_HEAD_PX
from analysis.motility.training.networks import HeatmapDetector, PatchClassifier

CROP_PX = 96
_TARGET_SIGMA_PX = 3.0
_ON_A_HEAD_PX = 5.0
_CENTRING_ERROR_PX = 1.1
_WRONG_SIZE_SHARE, _INVERTED_SHARE = 0.13, 0.13
_WRONG_LOG_SIZES = (0.45, 1.0)
_STEPS_DRAWN_AT_ONCE = 8  # a GPU takes as long to draw one batch as several

Batch = tuple[Tensor, ...]


def fit_heatmap(
    network: HeatmapDetector, sampler: Sampler, steps: int, crops: int, rate: float, progress: OnFraction
) -> list[float]:
    """`crops` make one step. Gives each step's loss."""

    def draw(count: int) -> Batch:
        zeros = torch.zeros(count, device=sampler.device)
        views = sampler.views(_kinds(sampler, count), CROP_PX, CROP_PX / 5, zeros, zeros.bool())
        nearest = views.heads.norm(dim=2).argsort(dim=1)[:, :24, None]
        heads = views.heads.take_along_dim(nearest, dim=1)
        grid = STRIDE * (torch.arange(CROP_PX // STRIDE, device=sampler.device) + 0.5) - CROP_PX / 2
        across, down = (-0.5 * ((heads[..., None] - grid) / _TARGET_SIGMA_PX) ** 2).exp().unbind(dim=2)
        target = (down[..., None] * across[..., None, :]).amax(dim=1, keepdim=True)
        return functional.avg_pool2d(views.pictures, 2), target

    batches = _batches(draw, crops)

    def loss(_: torch.device) -> Tensor:
        pictures, target = next(batches)
        # A missed head is lost for good, whereas the classifier can still throw out debris.
        return 20 * functional.binary_cross_entropy_with_logits(network(pictures), target, 1 + 3 * target)

    return fit(network, loss, steps=steps, learning_rate=rate, on_step=lambda n, _: progress(n / steps))


def fit_classifier(
    network: PatchClassifier, sampler: Sampler, steps: int, patches: int, rate: float, progress: OnFraction
) -> list[float]:
    """Some patches have the wrong size or polarity, which it learns to say. Gives each step's loss."""

    def draw(count: int) -> Batch:
        drawn = sampler.uniform(count)
        wrong_size, inverted = drawn < _WRONG_SIZE_SHARE, drawn > 1 - _INVERTED_SHARE
        log_sizes = wrong_size * sampler.uniform(count, *_WRONG_LOG_SIZES) * sampler.uniform(count, -1).sign()
        log_sizes += inverted * sampler.uniform(count, -0.5, 0.8)
        kinds = torch.where(inverted, DARK_SPOT, _kinds(sampler, count))
        views = sampler.views(kinds, network.patch_px, _CENTRING_ERROR_PX, log_sizes, inverted)
        nearest = views.heads.norm(dim=2).amin(dim=1)
        is_head = (nearest < _ON_A_HEAD_PX) & ~inverted
        is_clear = is_head | inverted | (nearest > OFF_A_HEAD_PX - 2 * _CENTRING_ERROR_PX)
        truths = (is_head, is_clear, ~(wrong_size | inverted), views.log_sizes)
        return views.pictures, *(truth.float() for truth in truths)

    batches = _batches(draw, patches)

    def loss(_: torch.device) -> Tensor:
        pictures, is_head, is_clear, right_profile, log_size = next(batches)
        head, fits, size = network(pictures)[0].T
        softened = 0.02 + 0.96 * is_head  # people miss heads, and box debris
        head_loss = functional.binary_cross_entropy_with_logits(head, softened, is_clear * right_profile)
        profile_loss = functional.binary_cross_entropy_with_logits(fits, is_head * right_profile, is_clear)
        size_loss: Tensor = (is_head * (size - log_size).abs()).mean()
        return head_loss + 0.5 * profile_loss + size_loss

    return fit(
        network,
        loss,
        steps=steps,
        learning_rate=rate,
        weight_decay=0.05,
        on_step=lambda n, _: progress(n / steps),
    )


def _kinds(sampler: Sampler, count: int) -> Tensor:
    drawn = sampler.uniform(count)
    return torch.where(drawn < 0.45, HEAD, torch.where(drawn < 0.97, BRIGHT_SPOT, DARK_SPOT))


def _batches(draw: Callable[[int], Batch], size: int) -> Iterator[Batch]:
    while True:
        yield from zip(*(part.split(size) for part in draw(size * _STEPS_DRAWN_AT_ONCE)), strict=True)
