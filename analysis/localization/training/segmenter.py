"""Fitting the U-Net behind `segmentation/maps.py`. Needs the `train` extra."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from analysis.core.arrays import Array
from analysis.core.contract import Context
from analysis.core.progress import OnFraction, no_progress
from analysis.learn.fitting import fit, half_precision
from analysis.learn.inference import Network
from analysis.learn.network_files import save_restorable, stored_weights
from analysis.learn.quantising import save_quantised
from analysis.localization.inputs.planes import Planes
from analysis.localization.model import SEGMENTERS
from analysis.localization.parameters import TrainingParameters
from analysis.localization.segmentation.nuclei import find_nuclei
from analysis.localization.synthetic.patterns import Painter, Random, ReferenceCell
from analysis.localization.training import collages
from analysis.localization.training.drawn_cells import draw_patterns
from analysis.localization.training.networks import UNet
from analysis.localization.training.scenes import Scene, draw_crop, scene_of
from analysis.vision.regions import resized

Pool = tuple[Sequence[Scene], float]  # scenes, and their weight among the pools

SEGMENTER_SHARE = 0.3  # of the progress, where the patterns are trained too
NEAR_WORKING_SCALE = 0.8  # in octaves. Farther from it, only the size matters
CONTACT_WEIGHT, SIZE_WEIGHT = 4, 0.2
LEARNING_RATE, RESUMED_LEARNING_RATE = 0.006, 0.001
CROPS_TO_QUANTISE_ON = 40
_UNQUANTISED = ["/shape/Conv", "/size/Conv"]  # their outputs are thresholded, for which 256 steps are too few
COLLAGES_A_KIND, COLLAGE_WEIGHT = 30, 0.25


class _Crops(IterableDataset[tuple[Array, Array, Array]]):
    def __init__(self, pools: Sequence[Pool], batch_size: int, stained: bool, seed: int) -> None:
        self.pools, self.batch_size, self.stained, self.seed = pools, batch_size, stained, seed

    def __iter__(self) -> Iterator[tuple[Array, Array, Array]]:
        worker = get_worker_info()
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        weights = np.array([weight for _, weight in self.pools])
        while True:
            chosen = rng.choice(len(weights), self.batch_size, p=weights / weights.sum())
            scenes = (pool[int(rng.integers(len(pool)))] for pool, _ in map(self.pools.__getitem__, chosen))
            images, truth, sizes = zip(*(draw_crop(one, rng, self.stained) for one in scenes), strict=True)
            yield np.stack(images), np.stack(truth), np.array(sizes, np.float32)


def fit_segmenter(
    pools: Sequence[Pool],
    path: Path,
    steps: int,
    *,
    start: Path | None = None,
    stained: bool = True,
    batch_size: int = 8,
    workers: int = 0,
    seed: int = 0,
    progress: OnFraction = no_progress,
) -> list[float]:
    """Writes the network to `path` with an 8-bit copy, and gives the losses. `workers` draw the crops."""
    batches = iter(DataLoader(_Crops(pools, batch_size, stained, seed), None, num_workers=workers))
    torch.manual_seed(seed)
    network = UNet.restored(stored_weights(start)) if start else UNet()
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def batch_loss(device: torch.device) -> Tensor:
        images, truth, sizes = (part.to(device) for part in next(batches))
        with half_precision(device):
            maps = network(images.contiguous(memory_format=torch.channels_last))
        return _loss(maps.float().contiguous(), truth.float(), sizes.view(-1, 1, 1, 1))

    losses = fit(
        network,
        batch_loss,
        steps=steps,
        learning_rate=RESUMED_LEARNING_RATE if start else LEARNING_RATE,
        weight_decay=0.02,
        on_step=lambda step, _: progress(step / steps),
    )
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("input", "maps")}
    save_restorable(network, torch.zeros(1, 3, 64, 64), path, ["maps"], axes)
    quantise_segmenter(path, pools, stained)
    return losses


def refit_segmenter(
    scenes: Sequence[Scene], parameters: TrainingParameters, context: Context, out: Path, progress: OnFraction
) -> list[float]:
    """Writes a copy of the current model to `out`, with its network for stained nuclei trained on."""
    shutil.copytree(context.model, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    torch.set_num_threads(context.threads)
    name, steps = f"{SEGMENTERS['nucleus']}.onnx", parameters.segmenter_steps
    return fit_segmenter(
        [(scenes, 1)], out / name, steps, start=context.model / name, seed=parameters.seed, progress=progress
    )


def quantise_segmenter(path: Path, pools: Sequence[Pool], stained: bool) -> None:
    crops = islice(_Crops(pools, 1, stained, seed=1), CROPS_TO_QUANTISE_ON)
    save_quantised(path, (images for images, _, _ in crops), _UNQUANTISED)


def _loss(maps: Tensor, truth: Tensor, sizes: Tensor) -> Tensor:
    inside, _, contact, is_own = truth.split(1, 1)
    near = (sizes.abs() < NEAR_WORKING_SCALE).float()
    of_inside = (0.3 + 0.7 * near).expand_as(inside)
    # A nucleus and its mirror image are neither one nor two.
    of_core = near * is_own * (0.5 + 2.5 * inside + CONTACT_WEIGHT * contact)
    shape = functional.binary_cross_entropy_with_logits(
        maps[:, :2], truth[:, :2], torch.cat([of_inside, of_core], 1)
    )
    size = maps[:, 2:, ::4, ::4]
    miss = functional.smooth_l1_loss(size, sizes.expand_as(size), reduction="none", beta=0.2)
    return shape + SIZE_WEIGHT * torch.mean(miss * inside[..., ::4, ::4])


def stain_pools(groups: Sequence[Sequence[tuple[Array, Array]]], confocal: Sequence[Array]) -> list[Pool]:
    """From each experiment's (image, mask) pairs, and unoutlined images of one nucleus each.

    An experiment weighs as the root of its number of fields, so that the small ones are seen too.
    """
    rng = np.random.default_rng(0)
    pools: list[Pool] = [([scene_of(*field) for field in group], len(group) ** 0.5) for group in groups]
    kinds = [collages.outlined_cut_outs(group, 150, rng) for group in groups]
    kinds += [collages.thresholded_cut_outs(confocal)] * 4
    kinds.append([collages.drawn_cut_out(rng) for _ in range(50)])
    pasted = [collages.collage(kind, rng) for kind in kinds if kind for _ in range(COLLAGES_A_KIND)]
    return [*pools, (pasted, sum(weight for _, weight in pools) * COLLAGE_WEIGHT / (1 - COLLAGE_WEIGHT))]


def protein_pools(fields: Sequence[Planes], hosts: Sequence[ReferenceCell], teacher: Network) -> list[Pool]:
    """To find nuclei where they are not stained. `teacher` finds them in the four-channel `fields`' DNA."""
    rng, real = np.random.default_rng(0), []
    for planes in fields:
        nuclei = find_nuclei(planes["nucleus"], teacher)
        shape = tuple(round(1.5 * side) for side in nuclei.ids.shape)
        ids = nuclei.mask(shape)
        stains = (resized(planes[role], shape) for role in ("nucleus", "protein", "tubules", "er"))
        dna, protein, tubules, er = (stain / np.percentile(stain, 99.5) for stain in stains)
        soft = cv2.GaussianBlur(np.sqrt(er + tubules), (0, 0), 1.5)
        blends = [protein, protein, protein, tubules, er, *(soft + share * dna for share in (0, 0.3, 0.8, 2))]
        real += [scene_of(blend, ids) for blend in blends]
    return [(real, 1), ([_drawn_field(hosts, rng) for _ in range(350)], 1)]


def _drawn_field(hosts: Sequence[ReferenceCell], rng: Random) -> Scene:
    patterns, seed = draw_patterns(rng), rng.integers(2**31)
    chosen = [hosts[index] for index in rng.integers(len(hosts), size=5)]
    # One seed gives the cells of a field about the same settings.
    lights = [Painter(host, np.random.default_rng(seed)).paint(patterns) for host in chosen]
    return collages.collage(list(map(collages.whole_cut_out, lights, chosen)), rng, spacing=2)
