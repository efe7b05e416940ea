"""Between the trainable network and its shipped files, of which one is also where further training starts."""

import logging
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from safetensors.torch import load_file
from torch import Tensor

from analysis.core.model_folders import model_file
from analysis.histology.labels import TYPES
from analysis.histology.model import NETWORK_FILE, Maps, as_batch, read_settings
from analysis.histology.training.networks import NucleusNetwork
from analysis.learn.inference import CPU, quantised_path
from analysis.learn.network_files import save_restorable, stored_weights

IMAGENET_WEIGHTS = "timm/resnet18.a1_in1k"
# Their outputs are thresholded or pointed along, for which 256 steps are too few.
_UNQUANTISED = ["/shape_head/Conv", "/type_head/Conv", "/scale_head/Conv"]


def downloaded(name: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download

    return load_file(hf_hub_download(name, "model.safetensors"))


def from_imagenet(classes: int = len(TYPES)) -> NucleusNetwork:
    network = NucleusNetwork(classes)
    network.load_state_dict(downloaded(IMAGENET_WEIGHTS), strict=False)
    return network


def load_network(folder: Path, classes: Mapping[str, str] | None = None) -> NucleusNetwork:
    """With TYPES and then `classes` as its classes. One that the model lacks starts as a copy of its type."""
    stored, known = stored_weights(model_file(folder, NETWORK_FILE)), read_settings(folder).class_names
    classes = dict(zip(TYPES, TYPES, strict=True)) | dict(classes or {})
    rows = [known.index(name if name in known else type) for name, type in classes.items()]
    network = NucleusNetwork(len(rows))
    network.load_state_dict(
        stored | {k: stored[k][rows] for k in ("type_head.weight", "type_head.bias")}, False
    )
    return network


def save_network(network: NucleusNetwork, folder: Path, pictures: Sequence[NDArray[np.uint8]]) -> None:
    """Also writes the 8-bit copy, whose ranges are measured on `pictures`."""
    path = folder / NETWORK_FILE
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("input", *Maps._fields)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "torch.tensor results")  # ImageNet's means are meant as constants
        save_restorable(network, torch.zeros(1, 3, 64, 64), path, Maps._fields, axes)
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = fused = f"{scratch}/fused.onnx"
        onnxruntime.InferenceSession(path, options, providers=[CPU])
        logging.disable(logging.WARNING)  # it advises the fusing that was just done
        try:
            quantization.quantize_static(
                fused,
                quantised_path(path),
                _Pictures(pictures),
                quant_format=quantization.QuantFormat.QOperator,
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # 7-bit weights cannot overflow on processors without VNNI, so all agree
                nodes_to_exclude=_UNQUANTISED,
            )
        finally:
            logging.disable(logging.NOTSET)


class _Pictures(quantization.CalibrationDataReader):
    def __init__(self, pictures: Sequence[NDArray[np.uint8]]) -> None:
        self._feeds = ({"input": as_batch(rgb)} for rgb in pictures)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)
