"""A small synthetic sample."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from analysis.behavior.synthetic.shoal import film, shoal, tank
from analysis.io.video.browser import write_h264

SIDE, FPS, SECONDS, ANIMALS = 480, 30, 12, 5


def generate(folder: Path, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    centres, headings = shoal(ANIMALS, FPS * SECONDS, SIDE, seed, pull=rng.uniform(0.02, 0.08))
    frames = film(centres, headings, SIDE, np.linspace(0.85, 1.15, ANIMALS).tolist(), seed=seed)
    write_h264(frames, folder / f"synthetic-shoal-{seed}.mp4", (SIDE, SIDE), FPS, quality=22)
    pl.DataFrame(tank(SIDE).round(1), ["x", "y"], orient="row").write_csv(folder / "arena.csv")
    return {
        "fps": FPS,
        "cm_per_px": 0.08,
        "animals": ANIMALS,
        "zones": "middle: 170,170 310,170 310,310 170,310",
    }
