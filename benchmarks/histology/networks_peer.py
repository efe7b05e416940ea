"""The networks of InstanSeg and Cellpose on one thread, with random weights, which take as long as real ones.

Runs where those two are installed: `python networks_peer.py SIDE_PX`. Prints CPU seconds a megapixel.
"""

import json
import sys
import time

import torch
from cellpose.resnet_torch import CPnet
from instanseg.utils.models.InstanSeg_UNet import InstanSeg_UNet


def main(side: int) -> None:
    torch.set_num_threads(1)
    networks = {
        "InstanSeg": (InstanSeg_UNet(3, [[2, 2, 1]], layers=[256, 128, 64, 32], norm="BATCH"), 3),
        "Cellpose 3": (CPnet([2, 32, 64, 128, 256], 3, 3, mkldnn=False), 2),
    }
    seconds = {}
    for name, (network, channels) in networks.items():
        tile = torch.rand(1, channels, side, side)
        with torch.inference_mode():
            network.eval()(tile[..., :64, :64])
            started = time.process_time()
            network(tile)
        seconds[name] = (time.process_time() - started) * 1e6 / side**2
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(int(sys.argv[1]))
