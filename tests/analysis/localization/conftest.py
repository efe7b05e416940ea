from itertools import count
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import tifffile

from analysis.core.findings import FINDINGS_FILE
from analysis.localization.declaration import ANALYSIS
from analysis.localization.model import load_model
from analysis.localization.synthetic.scenes import draw_field
from analysis.run.pipeline import analyze

SHOWN = ["nucleoplasm", "cytosol", "nucleoli", "mitochondria", "nucleoplasm", "actin_filaments"]


@pytest.fixture(scope="session")
def model():
    return load_model(ANALYSIS.starter_model)


@pytest.fixture(scope="session")
def scene():
    return draw_field([[name] for name in SHOWN], 3, seed=1)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Analyse files, or fields that are given as their planes by role."""

    def run_on(*inputs, model=None, **values):
        folder, paths, numbers = tmp_path_factory.mktemp("sample"), [], count(1)
        for one in inputs:
            if isinstance(one, dict):
                paths.append(folder / f"f{next(numbers)}.ome.tif")
                metadata = {"axes": "CYX", "Channel": {"Name": list(one)}}
                tifffile.imwrite(
                    paths[-1], np.stack(list(one.values())), metadata=metadata, photometric="minisblack"
                )
            else:
                paths.append(one)
        out = folder / "out"
        result = analyze(ANALYSIS, paths, out, values, model=model)
        return SimpleNamespace(
            out=out,
            paths=paths,
            result=result,
            cells=pl.read_csv(out / "cells.csv"),
            findings=pl.read_parquet(out / FINDINGS_FILE),
            codes={warning.code for warning in result.warnings},
        )

    return run_on


@pytest.fixture(scope="session")
def found(run, scene):
    return run(scene.planes, um_per_px=0.32)


@pytest.fixture(scope="session")
def shown_by(scene):
    """The pattern that was drawn where each row of a table lies."""
    return lambda cells: [
        SHOWN[scene.nuclei[round(y), round(x)] - 1] for x, y in cells.select("x", "y").rows()
    ]
