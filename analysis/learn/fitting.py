"""The training loop, and the way from a trained network to a shipped file. Needs the `train` extra."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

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
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        losses.append(loss.item())
        if on_step:
            on_step(step, losses[-1])
    network.cpu().eval()
    return losses


def export_onnx(
    network: nn.Module,
    example: Tensor,
    path: Path,
    output_names: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]],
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
            dynamo=False,
        )
