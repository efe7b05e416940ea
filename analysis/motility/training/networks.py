"""The two networks. Needs the `train` extra."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from analysis.core.model_folders import write_json
from analysis.learn.blocks import convolution
from analysis.learn.fitting import export_onnx
from analysis.motility.detection.detector import EMBEDDING_SIZE
from analysis.motility.model import (
    CLASSIFIER_FILE,
    HEATMAP_FILE,
    WEIGHTS_FILE,
    Architecture,
    Layer,
    load_architecture,
)

STARTER = Architecture(
    patch_px=64,
    heatmap=[Layer(8, 4, 2), Layer(16, 3, 2), Layer(16), Layer(16, 1)],
    classifier=[Layer(16, 4, 2), Layer(32, 3, 2), Layer(32), Layer(48, 3, 2), Layer(48), Layer(64, 3, 2)],
)


def _stack(inputs: int, layers: Sequence[Layer]) -> list[nn.Module]:
    widths = [inputs, *(layer.channels for layer in layers)]
    return [convolution(width, *layer) for width, layer in zip(widths, layers, strict=False)]


class HeatmapDetector(nn.Sequential):
    """Contrast at half size to a map of head logits at quarter size. It runs on every frame."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        last = nn.Conv2d(layers[-1].channels, 4, 1)
        assert last.bias is not None
        nn.init.constant_(last.bias, -4.0)
        super().__init__(*_stack(1, layers), last, nn.PixelShuffle(2))


class PatchClassifier(nn.Module):
    """A patch to an embedding and three scores.

    They are the logit of "a sperm head", the logit of "a sperm head at the right size and polarity",
    and the logarithm of the head's size against the working size.
    """

    def __init__(self, layers: Sequence[Layer], patch_px: int) -> None:
        super().__init__()
        self.patch_px = patch_px
        side = patch_px // math.prod(layer.stride for layer in layers)
        self.body = nn.Sequential(
            *_stack(2, layers),
            nn.Flatten(),
            nn.Linear(layers[-1].channels * side**2, EMBEDDING_SIZE, bias=False),
            nn.BatchNorm1d(EMBEDDING_SIZE, affine=False),
        )
        self.verdicts = nn.Sequential(nn.Linear(EMBEDDING_SIZE, 48), nn.ReLU(), nn.Linear(48, 3))

    def forward(self, patch: Tensor) -> tuple[Tensor, Tensor]:
        # A tail has a tenth of a head's contrast, so it gets a channel of its own.
        embedding = self.body(torch.cat([patch, (4 * patch).clamp(-0.8, 0.8)], dim=1))
        return self.verdicts(embedding), embedding


class Networks(nn.Module):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__()
        self.architecture = load_architecture(folder) if folder else STARTER
        # Model folders store the weights under these names.
        self.proposer = HeatmapDetector(self.architecture.heatmap)
        self.judge = PatchClassifier(self.architecture.classifier, self.architecture.patch_px)
        if folder:
            self.load_state_dict(load_file(folder / WEIGHTS_FILE))
        self.eval()

    def save(self, folder: Path) -> None:
        write_json(folder, self.architecture)
        save_file(
            {name: value.contiguous() for name, value in self.state_dict().items()}, folder / WEIGHTS_FILE
        )
        whole, each = {0: "frames", 2: "height", 3: "width"}, {0: "patches"}
        mapped = {"input": whole, "map": {0: "frames", 2: "rows", 3: "columns"}}
        export_onnx(self.proposer, torch.zeros(1, 1, 64, 64), folder / HEATMAP_FILE, ["map"], mapped)
        outputs = ["verdicts", "embedding"]
        example = torch.zeros(2, 1, self.judge.patch_px, self.judge.patch_px)
        export_onnx(
            self.judge, example, folder / CLASSIFIER_FILE, outputs, dict.fromkeys(["input", *outputs], each)
        )
