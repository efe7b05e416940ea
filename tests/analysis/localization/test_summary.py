import numpy as np
import polars as pl
import pytest

from analysis.core.findings import Correction, Place
from analysis.localization.declaration import ANALYSIS
from analysis.localization.report.summary import share_interval
from analysis.run.corrections import as_corrected


def assessed(found, corrections):
    return ANALYSIS.summarize(as_corrected(found.findings, corrections), found.result.facts, None)


def test_a_reviewer_may_give_any_class_add_a_cell_or_drop_them_all(found):
    key = found.findings.filter(label="nucleoplasm")["key"][0]
    added = Correction(key="new", label="nucleoplasm", place=Place(source="f1", x=5, y=5))
    summary = assessed(found, [Correction(key=key, label="mitotic_spindle"), added]).summary
    assert summary["cells"].value == 7
    assert summary["mitotic_spindle_share"].value == pytest.approx(100 / 7)
    assert summary["nucleoplasm_share"].value == pytest.approx(200 / 7)
    none = assessed(
        found, [Correction(key=key, label="cytosol", excluded=True) for key in found.findings["key"]]
    )
    assert none.summary["nc_ratio"].value is None and none.summary["pattern"].value is None


def test_intervals_are_over_fields(found):
    assert found.result.summary["nucleoplasm_share"].interval is None
    fields = [found.findings.with_columns(source=pl.lit(name)) for name in "abc"]
    facts = found.result.facts | {"fields": dict.fromkeys("abc", found.result.facts["fields"]["f1"])}
    low, high = ANALYSIS.summarize(pl.concat(fields), facts, None).summary["nucleoplasm_share"].interval
    assert low < 100 / 3 < high


def test_the_interval_covers_the_truth_when_fields_differ():
    rng, totals = np.random.default_rng(0), np.full(5, 200.0)
    intervals = [
        share_interval(rng.binomial(200, rng.beta(3, 7, 5)).astype(float), totals) for _ in range(500)
    ]
    assert 0.92 < np.mean([low < 0.3 < high for low, high in intervals]) < 0.99
