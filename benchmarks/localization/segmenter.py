"""The network behind `analysis.localization.segmentation.nuclei`, and its training."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from analysis.learn.blocks import convolution
from analysis.learn.fitting import fit, half_precision
from analysis.learn.inference import open_network
from analysis.learn.network_files import save_restorable, stored_weights
from analysis.localization.segmentation.nuclei import find_nuclei
from analysis.localization.synthetic.patterns import Painter
from analysis.vision.regions import resized, resized_ids
from benchmarks.localization.data import FOUR_CHANNELS, atlas_fields, outlined_nuclei
from benchmarks.localization.hosts import draw_patterns, real_hosts
from benchmarks.localization.scenes import (
    Scene,
    collage,
    confocal_cut_outs,
    draw_crop,
    drawn_cut_out,
    outlined_cut_outs,
    scene_of,
    whole_cut_out,
)

BATCH_SIZE = 8
WIDTHS = (16, 32, 48, 64)


class Segmenter(nn.Module):
    """A U-Net that works at half size and below."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(convolution(inputs, width, 4 if inputs == 3 else 3, 2), convolution(width, width))
            for inputs, width in zip((3, *WIDTHS), WIDTHS, strict=False)
        )
        self.context = convolution(WIDTHS[-1], WIDTHS[-1])
        self.narrow = nn.ModuleList(convolution(a, b, 1) for a, b in zip(WIDTHS[1:], WIDTHS, strict=False))
        self.up = nn.ModuleList(convolution(width, width) for width in WIDTHS[:-1])
        self.shape = nn.Conv2d(WIDTHS[0], 2 * 4, 3, padding=1)
        self.size = nn.Conv2d(WIDTHS[2], 1, 1)

    def forward(self, maps: Tensor) -> Tensor:
        skips = []
        for block in self.down:
            maps = block(maps)
            skips.append(maps)
        maps = maps + self.context(maps)
        for level in (2, 1, 0):
            wider = functional.interpolate(self.narrow[level](maps), scale_factor=2.0)
            maps = self.up[level](skips[level] + wider)
            if level == 2:
                size = functional.interpolate(self.size(maps), scale_factor=8.0)
        return torch.cat([functional.pixel_shuffle(self.shape(maps), 2), size], 1)


def train_segmenter(
    pools: Sequence[Sequence[Scene]],
    steps: int,
    path: Path,
    start: dict[str, Tensor] | None = None,
    stained: bool = True,
) -> None:
    """Each pool of scenes gives an equal share of the crops."""
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Segmenter()
    network.load_state_dict(start or {}, strict=False)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def batch_loss(device: torch.device) -> Tensor:
        chosen = [pools[int(index)] for index in rng.integers(len(pools), size=BATCH_SIZE)]
        crops = [draw_crop(pool[int(rng.integers(len(pool)))], rng, stained) for pool in chosen]
        images, truth = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*crops, strict=True))
        with half_precision(device):
            maps = network(images.contiguous(memory_format=torch.channels_last))
        maps, inside, size = maps.float().contiguous(), truth[:, :1], truth[:, 2:]
        near = (size.abs() < 0.8).float()
        weight = torch.cat([0.3 + 0.7 * near, near * (0.5 + 2.5 * inside)], 1)
        shape_loss = functional.binary_cross_entropy_with_logits(maps[:, :2], truth[:, :2], weight)
        miss = functional.smooth_l1_loss(
            maps[:, 2:, ::4, ::4], size[..., ::4, ::4], reduction="none", beta=0.2
        )
        return shape_loss + 0.15 * (miss * inside[..., ::4, ::4]).mean()

    def on_step(step: int, loss: float) -> None:
        if step % 500 == 0:
            print(f"{path.name}: step {step} of {steps}, loss {loss:.3f}", flush=True)

    fit(network, batch_loss, steps=steps, learning_rate=0.006, weight_decay=0.02, on_step=on_step)
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("input", "maps")}
    save_restorable(network, torch.zeros(1, 3, 64, 64), path, ["maps"], axes)


def train_on_stain(path: Path, steps: int = 16_000) -> None:
    rng = np.random.default_rng(0)
    u2os, nih3t3 = (outlined_nuclei(line, held_back=False) for line in ("u2os", "nih3t3"))
    kinds = [outlined_cut_outs(u2os), outlined_cut_outs(nih3t3), *[confocal_cut_outs()] * 3]
    kinds.append([drawn_cut_out(rng) for _ in range(50)])
    collages = [collage(kind, rng) for kind in kinds for _ in range(40)]
    even, uneven = ([scene_of(*field) for field in fields] for fields in (u2os, nih3t3))
    train_segmenter([even, even, uneven, uneven, uneven, collages, collages, collages], steps, path)


def train_on_protein(path: Path, stain_path: Path, steps: int = 2000) -> None:
    """To find nuclei where they are not stained. The stain's network is the teacher and the start."""
    rng, stain = np.random.default_rng(0), open_network(stain_path, 1)
    real = []
    for field in atlas_fields(*FOUR_CHANNELS):
        nuclei = find_nuclei(field.planes["nucleus"], stain)
        shape = tuple(round(1.5 * side) for side in nuclei.ids.shape)
        ids = resized_ids(nuclei.ids, nuclei.inside, shape)
        dna, protein, tubules, er = (
            plane / np.percentile(plane, 99.5)
            for plane in (
                resized(field.planes[role], shape) for role in ("nucleus", "protein", "tubules", "er")
            )
        )
        soft = cv2.GaussianBlur(np.sqrt(er + tubules), (0, 0), 1.5)
        blends = [protein, protein, tubules, er, soft, *(soft + share * dna for share in (0.3, 0.8, 2))]
        real += [scene_of(blend, ids) for blend in blends]
    hosts = [cell.host for cell in real_hosts(stain)]

    def drawn_field() -> Scene:
        patterns, seed = draw_patterns(rng), rng.integers(2**31)
        chosen = [hosts[index] for index in rng.integers(len(hosts), size=5)]
        # One seed gives the cells of a field about the same settings.
        lights = [Painter(host, np.random.default_rng(seed)).paint(patterns) for host in chosen]
        return collage([whole_cut_out(*pair) for pair in zip(lights, chosen, strict=True)], rng, spacing=2)

    drawn = [drawn_field() for _ in range(350)]
    train_segmenter([real, drawn], steps, path, stored_weights(stain_path), stained=False)
