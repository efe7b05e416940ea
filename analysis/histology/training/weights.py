"""Between the trainable network and its shipped file, which is also where further training starts."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from analysis.histology.model import Maps
from analysis.histology.training.networks import NucleusNetwork
from analysis.learn.network_files import save_restorable, stored_weights

IMAGENET_WEIGHTS = "timm/resnet18.a1_in1k"


def from_imagenet() -> NucleusNetwork:
    from huggingface_hub import hf_hub_download

    network = NucleusNetwork()
    network.load_state_dict(load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors")), strict=False)
    return network


def load_network(path: Path) -> NucleusNetwork:
    network, stored = NucleusNetwork(), stored_weights(path)
    for name, values in network.state_dict().items():
        if not name.endswith("num_batches_tracked"):
            values.copy_(stored[name])
    return network


def save_network(network: NucleusNetwork, path: Path) -> None:
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in ("input", *Maps._fields)}
    save_restorable(network, torch.zeros(1, 3, 64, 64), path, Maps._fields, axes)
