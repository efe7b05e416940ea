"""Training the detector. Needs the `train` extra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from analysis.learn.fitting import fit
from analysis.motility.detection import imaging
from analysis.motility.detection.peaks import MIN_LOGIT, STRIDE, find_heads
from analysis.motility.training.dataset import Example, degrade
from analysis.motility.training.networks import Networks

CROP_PX = 112
CROPS_A_STEP = 24
PATCHES_A_STEP = 64
_TARGET_SIGMA_PX = 3.0
_ON_A_HEAD_PX, _OFF_A_HEAD_PX = 5.0, 10.0
_WRONG_PROFILE_SHARE = 0.22
_MINED_LOGIT = -1.7  # the classifier also learns from spots too faint to be proposed

Pools = Sequence[tuple[float, Sequence[Example]]]
"""Sets of examples, each with its share of the batches."""


@dataclass(frozen=True)
class _Candidate:
    example: Example
    place: NDArray[np.float64]
    is_head: bool
    zoom: float = 1.0
    gain: float = 1.0  # negative for the wrong polarity


def fit_detector(
    networks: Networks, pools: Pools, steps: int, learning_rate: float, progress: Callable[[float], None]
) -> dict[str, list[float]]:
    """Train the heatmap detector, then the classifier on what it proposes. Gives each one's losses."""
    rng = np.random.default_rng(steps)
    shares = np.array([share for share, _ in pools]) / sum(share for share, _ in pools)
    networks.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def heatmap_loss(device: torch.device) -> Tensor:
        drawn = [pools[pool][1] for pool in rng.choice(len(pools), CROPS_A_STEP, p=shares)]
        crops, maps = zip(*(_crop(pool[rng.integers(len(pool))], rng) for pool in drawn), strict=True)
        target = _batch(maps, device)
        logits = networks.proposer(_batch(crops, device))
        # A missed head is lost for good, whereas the classifier can still throw out debris.
        return 20 * functional.binary_cross_entropy_with_logits(logits, target, weight=1 + 3 * target)

    heatmap_steps = max(1, steps // 2)
    heatmap_losses = fit(
        networks.proposer,
        heatmap_loss,
        steps=heatmap_steps,
        learning_rate=2 * learning_rate,
        on_step=lambda step, _: progress(0.4 * step / heatmap_steps),
    )
    mined = [_mine(networks, examples, rng) for _, examples in pools]

    def classifier_loss(device: torch.device) -> Tensor:
        candidates = []
        for pool in rng.choice(len(pools), PATCHES_A_STEP, p=shares):
            draw = rng.random()
            kind = 2 if draw < _WRONG_PROFILE_SHARE else int(draw < (1 + _WRONG_PROFILE_SHARE) / 2)
            choices = mined[pool][kind] or mined[pool][0]
            candidates.append(choices[rng.integers(len(choices))])
        pictures, truths = zip(*(_patch(candidate, rng) for candidate in candidates), strict=True)
        is_head, right_profile, log_size = torch.tensor(truths, dtype=torch.float32, device=device).T
        verdicts, _ = networks.judge(_batch(pictures, device))
        softened = 0.02 + 0.96 * is_head  # people miss heads, and box debris
        head = functional.binary_cross_entropy_with_logits(verdicts[:, 0], softened, weight=right_profile)
        look = functional.binary_cross_entropy_with_logits(verdicts[:, 1], is_head * right_profile)
        size: Tensor = (is_head * (verdicts[:, 2] - log_size).abs()).mean()
        return head + 0.5 * look + size

    classifier_losses = fit(
        networks.judge,
        classifier_loss,
        steps=steps,
        learning_rate=learning_rate,
        weight_decay=0.03,
        on_step=lambda step, _: progress(0.4 + 0.6 * step / steps),
    )
    networks.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return {"Heatmap detector": heatmap_losses, "Patch classifier": classifier_losses}


def _batch(pictures: Sequence[NDArray[Any]], device: torch.device) -> Tensor:
    return torch.from_numpy(np.stack(pictures)[:, None]).to(device, torch.float32)


def _usual_zoom(example: Example, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(-0.22, 0.22))) / example.scale


def _crop(example: Example, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
    height, width = example.picture.shape
    centre = rng.uniform(0.15, 0.85, 2) * (width, height)
    picture, heads = example.view(rng, centre, CROP_PX, _usual_zoom(example, rng))
    heads = heads[((heads > -8) & (heads < CROP_PX + 8)).all(axis=1)]
    grid = STRIDE * (np.arange(CROP_PX // STRIDE) + 0.5) - 0.5
    bells = np.exp(-0.5 * ((heads[:, :, None] - grid) / _TARGET_SIGMA_PX) ** 2)
    target = (bells[:, 1, :, None] * bells[:, 0, None, :]).max(axis=0, initial=0)
    return degrade(imaging.halve(picture), rng), target


def _patch(candidate: _Candidate, rng: np.random.Generator) -> tuple[NDArray[Any], tuple[float, ...]]:
    right_profile = candidate.zoom == 1 and candidate.gain > 0
    zoom = candidate.zoom * _usual_zoom(candidate.example, rng) ** (1 if right_profile else 0.3)
    centre = candidate.place + rng.normal(0, 0.9 / zoom, 2)
    picture, _ = candidate.example.view(rng, centre, imaging.PATCH_PX, zoom)
    truth = (float(candidate.is_head), float(right_profile), float(np.log(zoom * candidate.example.scale)))
    return degrade(picture * np.float32(candidate.gain), rng), truth


def _mine(
    networks: Networks, examples: Sequence[Example], rng: np.random.Generator
) -> list[list[_Candidate]]:
    """Heads, the debris that the heatmap detector takes for heads, and its proposals under a wrong look."""
    heads, debris, wrong = [], [], []
    for example in examples:
        heads += [_Candidate(example, place, True) for place in example.heads]
        flat = example.contrast()
        for place in _proposals(networks, flat * np.float32(1.3), _MINED_LOGIT - 1):
            if _distance(example, place) > _OFF_A_HEAD_PX:
                debris.append(_Candidate(example, place, False))
        sign = rng.choice([1, -1])
        zoom = float(np.exp(rng.uniform(0.5, 1.1) * rng.choice([1, -1]) if sign > 0 else rng.normal(0, 0.6)))
        zoom = float(np.clip(zoom / example.scale, 0.3, 3))
        seen = np.asarray(cv2.resize(sign * flat, None, fx=zoom, fy=zoom), np.float32)
        gain = 100 / imaging.strongest_contrast(100 * imaging.halve(seen))
        found = (_proposals(networks, seen * np.float32(gain), _MINED_LOGIT) + 0.5) / zoom - 0.5
        for place in rng.permutation(found)[: 5 + flat.size // 20_000]:
            is_head = sign > 0 and _distance(example, place) < _ON_A_HEAD_PX
            wrong.append(_Candidate(example, place, is_head, zoom, sign * gain))
    return [heads or debris, debris, wrong]


def _distance(example: Example, place: NDArray[Any]) -> float:
    return float(np.hypot(*(example.heads - place).T).min(initial=np.inf))


def _proposals(networks: Networks, flat: NDArray[Any], min_logit: float) -> NDArray[np.float64]:
    half = imaging.halve(flat)
    with torch.no_grad():
        logits = networks.proposer(torch.from_numpy(half)[None, None])[0, 0].contiguous().numpy()
    grey = np.clip(100 * flat, 0, 255).astype(np.uint8)
    found = find_heads(logits + np.float32(MIN_LOGIT - min_logit), grey, np.zeros_like(half))
    return np.asarray(found[:, :2], np.float64)
