"""Rebuild the starter model: `python -m benchmarks.histology.starter`."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from analysis.core.cards import CARD_FILE
from analysis.histology.declaration import ANALYSIS
from analysis.run.pipeline import train
from benchmarks.common import CACHE
from benchmarks.histology.data import Row, brca_rows, consep_rows

CONSEP = {
    "start": "imagenet",
    "steps": 6500,
    "learning_rate": 0.003,
    "name": "Nucleus network, CoNSeP only",
    "tissue": "colorectal tissue (CoNSeP)",
    "data": "CoNSeP: colorectal tiles with outlines and types",
    "terms": "Citation required; no licence stated",
    "credit": "Graham et al., HoVer-Net, Medical Image Analysis 2019",
}
STARTER = {
    "steps": 6000,
    "learning_rate": 0.002,
    "seed": 1,
    "name": "Starter nucleus network",
    "tissue": "colorectal tissue (CoNSeP) and breast cancer (BRCA-M2C), and, for detection and outlines "
    "only, 16 tiles from several organs (MoNuSeg)",
    "data": "BRCA-M2C: breast cancer patches with typed points, model-outlined; beside CoNSeP again",
    "terms": "BSD 3-Clause",
    "credit": "Abousamra et al., Multi-Class Cell Detection Using Spatial Context Representation, ICCV 2021",
}


def consep_model() -> Path:
    """The folder of a model that has seen only CoNSeP. Training it takes 35 minutes on one core."""
    folder = CACHE / "models" / "histology-consep"
    if not (folder / CARD_FILE).exists():
        _train(consep_rows(), CONSEP, folder, None)
    return folder


def _train(rows: Sequence[Row], values: dict[str, Any], out: Path, start: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        manifest, model = Path(scratch) / "manifest.csv", Path(scratch) / "model"
        pl.DataFrame(rows, infer_schema_length=None).write_csv(manifest)
        train(ANALYSIS, manifest, model, values, model=start, threads=os.cpu_count() or 1)
        shutil.copytree(model, out, dirs_exist_ok=True)


if __name__ == "__main__":
    _train(consep_rows() + brca_rows(), STARTER, ANALYSIS.starter_model, consep_model())
