"""The training loop, and the way from a trained network to a shipped file. Needs the `train` extra."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from analysis.core.errors import InputError
from analysis.core.figures import Series

WARM_UP_SHARE = 0.05
MAX_GRADIENT_NORM = 5.0


def fit(
    network: nn.Module,
    batch_loss: Callable[[torch.device], Tensor],
    *,
    steps: int,
    learning_rate: float,
    weight_decay: float = 1e-4,
    on_step: Callable[[int, float], None] | None = None,
) -> list[float]:
    """Train with AdamW, a warm-up and cosine decay, on a GPU where there is one; give each step's loss.

    `batch_loss` draws a batch, moves it to the device and gives its loss. The network ends on the CPU,
    ready for inference.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device)
    optimizer = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=weight_decay)
    warm_up = max(1.0, WARM_UP_SHARE * steps)
    losses = []
    for step in range(steps):
        decay = (1 + math.cos(math.pi * step / steps)) / 2
        optimizer.param_groups[0]["lr"] = learning_rate * min((step + 1) / warm_up, decay)
        network.train()
        loss = batch_loss(device)
        if not loss.isfinite():
            fix = "Check the examples for damaged files, or set a lower learning rate where there is one."
            raise InputError("Training diverged.", fix, code="bad_parameter")
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        losses.append(loss.item())
        if on_step:
            on_step(step, losses[-1])
    network.cpu().eval()
    return losses


def half_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware does so itself, which about halves a convolution's time."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def loss_curve(losses: Sequence[float], name: str = "") -> Series:
    """Each step's loss, averaged down to 40 points."""
    parts = np.array_split(np.asarray(losses), min(len(losses), 40))
    steps = np.cumsum([len(part) for part in parts]).astype(float).tolist()
    return Series(kind="line", name=name, x=steps, y=[round(float(part.mean()), 3) for part in parts])


def export_onnx(
    network: nn.Module,
    example: Tensor,
    path: Path,
    output_names: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]],
    *,
    fuse_layers: bool = True,
) -> None:
    """Write one self-contained file whose input is named `input`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        # The dynamo exporter writes stack traces, with this machine's paths, into the file.
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=["input"],
            output_names=list(output_names),
            dynamic_axes=dynamic_axes,
            do_constant_folding=fuse_layers,
            dynamo=False,
        )
