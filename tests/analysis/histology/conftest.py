import itertools
import json
from types import SimpleNamespace

import polars as pl
import pytest
from PIL import Image

from analysis.core.findings import FINDINGS_FILE
from analysis.histology.declaration import ANALYSIS
from analysis.histology.synthetic.tissue import render
from analysis.run.pipeline import analyze


@pytest.fixture(scope="session")
def tissue(tmp_path_factory):
    """A synthetic image at 0.5 µm a pixel, with the nuclei that were drawn."""
    rgb, nuclei = render(3, (384, 320))
    path = tmp_path_factory.mktemp("tissue") / "tissue.png"
    Image.fromarray(rgb).save(path)
    return SimpleNamespace(rgb=rgb, path=path, truth=pl.DataFrame(nuclei).select("x", "y", "type"))


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Analyse paths, and files given as (name, pixels or text or JSON)."""
    root, numbers = tmp_path_factory.mktemp("runs"), itertools.count()

    def run(*inputs, threads=1, model=None, **values):
        folder = root / str(next(numbers))
        folder.mkdir()
        paths = [write(folder / one[0], one[1]) if isinstance(one, tuple) else one for one in inputs]
        out = folder / "out"
        values = {"um_per_px": 0.5, "clusters": 3} | values
        result = analyze(ANALYSIS, paths, out, values, threads=threads, model=model)
        return SimpleNamespace(
            out=out,
            result=result,
            nuclei=pl.read_csv(out / "nuclei.csv", infer_schema_length=None),
            findings=pl.read_parquet(out / FINDINGS_FILE),
            value={name: measurement.value for name, measurement in result.summary.items()},
            tables={table.key: table for table in result.tables},
            codes={warning.code for warning in result.warnings},
        )

    return run


@pytest.fixture(scope="session")
def plain(run, tissue):
    return run(tissue.path)


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, str | dict | list):
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    else:
        Image.fromarray(content).save(path)
    return path
