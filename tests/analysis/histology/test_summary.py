import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.histology.declaration import ANALYSIS
from analysis.histology.report.measurements import share_interval
from analysis.stats.intervals import wilson


@pytest.fixture(scope="module")
def four(run, tissue):
    """Two spindle cells 30 px apart, and two lymphocytes, one of them in another image."""
    region = {"type": "Polygon", "coordinates": [[[0, 0], [200, 0], [200, 200], [0, 200], [0, 0]]]}
    found = run(
        ("a.png", tissue.rgb), ("a.csv", "x,y\n10,10\n40,10\n10,50"), ("a.geojson", region),
        ("b.png", tissue.rgb), ("b.csv", "x,y\n10,11"),
    )  # fmt: skip
    found.findings = found.findings.with_columns(label=pl.Series(["spindle"] * 2 + ["inflammatory"] * 2))
    return found


def assess(found, findings):
    report = ANALYSIS.summarize(findings, found.result.facts, ANALYSIS.parameters())
    return {k: m.value for k, m in report.summary.items()}, {t.key: t.rows for t in report.tables}, report


def test_shares_densities_and_distances_follow_the_labels_as_corrected(four):
    value, tables, _ = assess(four, four.findings)
    assert (value["spindle_share"], value["epithelial_share"]) == (50, 0)
    assert value["spindle_density"] == pytest.approx(2 / value["tissue_area"])
    assert tables["neighbours"] == [
        ["Inflammatory", 20, None, None, 20, None],
        ["Spindle", 15, None, 22.5, 15, None],
    ]


def test_an_added_nucleus_counts_in_its_region_and_an_excluded_one_does_not(four):
    added = pl.DataFrame(
        {
            "key": ["n", "m"],
            "source": "a",
            "label": "epithelial",
            "confidence": 1.0,
            "x": [10.0, 300.0],
            "y": 16.0,
        }
    )
    value, tables, _ = assess(four, pl.concat([four.findings[[0, 2, 3]], added], how="diagonal_relaxed"))
    assert value["nuclei"] == 5
    assert tables["counts"] == [
        ["a", "Region 1", 3, 1, 1, 1, 0],
        ["b", "Whole image", 1, 0, 1, 0, 0],
        ["a", "Outside the regions", 1, 1, 0, 0, 0],
    ]
    assert tables["neighbours"][-1][:2] == ["Spindle", 3]
    assert sum(row[1] for row in tables["clusters"]) == 3


def test_excluding_every_nucleus_leaves_values_that_say_why_they_are_missing(plain):
    value, _, report = assess(plain, plain.findings.clear())
    assert (value["nuclei"], value["density"], value["median_area"]) == (0, 0, None)
    assert all(measurement.note for measurement in report.summary.values() if measurement.value is None)


def test_the_report_names_the_tissues_checked_and_the_limits_of_its_types(plain):
    notes = " ".join(plain.result.notes)
    assert "colon" in notes and "nothing of malignancy" in notes and "not a TIL score" in notes


@given(st.integers(1, 5000), st.floats(0, 1), st.floats(0.001, 0.3))
def test_the_models_error_widens_wilsons_interval(total, fraction, error):
    count = round(fraction * total)
    low, high = wilson(count, total)
    assert share_interval(count, total, 0) == pytest.approx((low, high), abs=1e-9)
    wider = share_interval(count, total, error)
    assert (
        0 <= wider[0] <= low + 1e-9
        and high - 1e-9 <= wider[1] <= 1
        and wider[1] - wider[0] > high - low - 1e-9
    )


def test_a_densitys_interval_covers_peoples_counts_unless_the_nuclei_are_theirs(plain, four):
    def ends(found, key, count_range):
        facts = found.result.facts | {"count_range": count_range}
        measured = ANALYSIS.summarize(found.findings, facts, ANALYSIS.parameters(pool=True)).summary[key]
        return np.log(np.array(measured.interval) / measured.value)

    for key in ("density", "spindle_density", "stroma_inflammatory_density"):
        below, above = ends(plain, key, (1, 1))
        expected = -np.hypot(below, np.log(2)), np.hypot(above, np.log(1.25))
        assert ends(plain, key, (0.5, 1.25)) == pytest.approx(expected)
    assert ends(four, "density", (0.5, 1.25)) == pytest.approx(ends(four, "density", (1, 1)))
    assert "people's counts" in " ".join(plain.result.notes)
    assert "people's counts" not in " ".join(four.result.notes)


def test_images_that_disagree_are_pooled_only_when_asked(run, tissue):
    def points(label):
        return "x,y,class\n" + "".join(f"{x},{y},{label}\n" for x, y, _ in tissue.truth.head(29).rows())

    files = ("a.png", tissue.rgb), ("a.csv", points("tumor")), ("b.png", tissue.rgb), ("b.csv", points("TIL"))
    found = run(*files)
    assert found.value["inflammatory_share"] is None and "images_disagree" in found.codes
    assert found.value["nuclei"] == 58 and found.value["density"]
    assert found.tables["images"].rows == [["a", 29, 100, 0, 0, 0], ["b", 29, 0, 100, 0, 0]]
    pooled = ANALYSIS.summarize(found.findings, found.result.facts, ANALYSIS.parameters(pool=True))
    assert pooled.summary["inflammatory_share"].value == 50


def test_one_unreadable_image_among_many_is_left_out(run, plain, tissue):
    found = run(tissue.path, ("grey.png", np.ascontiguousarray(tissue.rgb[:120, :120, [1, 1, 1]])))
    assert found.value["density"] == plain.value["density"]
    assert found.result.summary["density"].note.startswith("Without 1 of the 2 images")
