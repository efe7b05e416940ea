"""A small ONNX file that analysis runs and further training starts from. Needs the `train` extra."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from analysis.learn.fitting import export_onnx

_HALF = ".half"


def save_restorable(
    network: nn.Module,
    example: Tensor,
    path: Path,
    output_names: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]],
) -> None:
    """Kernels are stored as 16-bit floats, and layers unfused so that `stored_weights` can restore them."""
    export_onnx(network, example, path, output_names, dynamic_axes, fuse_layers=False)
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4 and (name := tensor.name).endswith("weight"):
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, name + _HALF))
            model.graph.node.insert(
                0, helper.make_node("Cast", [name + _HALF], [name], to=onnx.TensorProto.FLOAT)
            )
    onnx.save(model, path)


def stored_weights(path: Path) -> dict[str, Tensor]:
    """The weights in a file of `save_restorable`, by their names in the network."""
    graph = onnx.load(path).graph
    stored = {t.name.removesuffix(_HALF): torch.tensor(numpy_helper.to_array(t)) for t in graph.initializer}
    # The exporter stores equal weights once.
    copies = [node for node in graph.node if node.op_type == "Identity" and node.input[0] in stored]
    return stored | {node.output[0]: stored[node.input[0]] for node in copies}
