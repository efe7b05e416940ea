import base64
import json

import numpy as np
import polars as pl
from PIL import Image

from analysis.core.findings import FEATURES_FILE, FINDINGS_FILE, LISTED_FILE
from analysis.core.registry import get_analysis
from analysis.run import pipeline


def test_a_second_look_at_nuclei_gives_the_features_of_the_first_across_tile_seams(tmp_path):
    analysis, inputs, out = get_analysis("histology"), tmp_path / "in", tmp_path / "out"
    inputs.mkdir()
    values = analysis.demo.generate(inputs, 1)
    [path] = inputs.iterdir()
    Image.fromarray(np.tile(np.array(Image.open(path))[:200], (1, 2, 1))).save(path)
    result = pipeline.analyze(analysis, [inputs], out, values, root=inputs)
    listed = [row["key"] for row in json.loads((out / LISTED_FILE).read_bytes())]
    findings = pl.read_parquet(out / FINDINGS_FILE)
    assert findings["x"].max() > 1100

    rows = pipeline.revisit(result, inputs, findings, analysis.starter_model, 1, lambda *progress: None)
    again = {row["key"]: np.frombuffer(base64.b64decode(row["features"]), "<f2") for row in rows}
    assert np.allclose([again[key] for key in listed], np.load(out / FEATURES_FILE), atol=0.02)
