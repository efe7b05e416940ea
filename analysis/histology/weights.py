"""Between the trainable network and its shipped file, which is also where further training starts."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors.torch import load_file

from analysis.histology.model import Maps
from analysis.histology.network import NucleusNetwork

IMAGENET_WEIGHTS = "timm/resnet18.a1_in1k"
_HALF = ".half"


def from_imagenet() -> NucleusNetwork:
    from huggingface_hub import hf_hub_download

    network = NucleusNetwork()
    network.load_state_dict(load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors")), strict=False)
    return network


def load_network(path: Path) -> NucleusNetwork:
    network = NucleusNetwork()
    stored = {t.name.removesuffix(_HALF): numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    for name, values in network.state_dict().items():
        if not name.endswith("num_batches_tracked"):
            values.copy_(torch.tensor(stored[name]))
    return network


def save_network(network: NucleusNetwork, path: Path) -> None:
    """Kernels are stored as 16-bit floats, and layers unfused so that `load_network` can restore them."""
    exported = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, 64, 64),),
            exported,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=list(Maps._fields),
            dynamic_axes={
                name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("input", *Maps._fields)
            },
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(exported.getvalue())
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4 and (name := tensor.name).endswith("weight"):
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, name + _HALF))
            model.graph.node.insert(
                0, helper.make_node("Cast", [name + _HALF], [name], to=onnx.TensorProto.FLOAT)
            )
    onnx.save(model, path)
