"""The two networks. Needs the `train` extra."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from analysis.learn.blocks import convolution
from analysis.learn.fitting import export_onnx
from analysis.motility.detection.detector import EMBEDDING_SIZE
from analysis.motility.detection.imaging import PATCH_PX
from analysis.motility.model import CLASSIFIER_FILE, HEATMAP_FILE, WEIGHTS_FILE


class HeatmapDetector(nn.Sequential):
    """Contrast at half size to a map of head logits at quarter size. It runs on every frame."""

    def __init__(self) -> None:
        last = nn.Conv2d(16, 4, 1)
        assert last.bias is not None
        nn.init.constant_(last.bias, -4.0)
        super().__init__(
            convolution(1, 8, 4, 2),
            convolution(8, 16, stride=2),
            convolution(16, 16),
            convolution(16, 16),
            last,
            nn.PixelShuffle(2),
        )


class PatchClassifier(nn.Module):
    """A patch to an embedding and three scores.

    They are the logit of "a sperm head", the logit of "a sperm head at the right size and polarity",
    and the logarithm of the head's size against the working size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(2, 16, 4, 2),
            convolution(16, 24, stride=2),
            convolution(24, 24),
            convolution(24, 32, stride=2),
            convolution(32, 48, stride=2),
            nn.Flatten(),
            nn.Linear(48 * (PATCH_PX // 16) ** 2, EMBEDDING_SIZE, bias=False),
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
        # Model folders store the weights under these names.
        self.proposer, self.judge = HeatmapDetector(), PatchClassifier()
        if folder:
            self.load_state_dict(load_file(folder / WEIGHTS_FILE))
        self.eval()

    def save(self, folder: Path) -> None:
        save_file(
            {name: value.contiguous() for name, value in self.state_dict().items()}, folder / WEIGHTS_FILE
        )
        whole, each = {0: "frames", 2: "height", 3: "width"}, {0: "patches"}
        mapped = {"input": whole, "map": {0: "frames", 2: "rows", 3: "columns"}}
        export_onnx(self.proposer, torch.zeros(1, 1, 64, 64), folder / HEATMAP_FILE, ["map"], mapped)
        outputs = ["verdicts", "embedding"]
        example = torch.zeros(2, 1, PATCH_PX, PATCH_PX)
        export_onnx(
            self.judge, example, folder / CLASSIFIER_FILE, outputs, dict.fromkeys(["input", *outputs], each)
        )
