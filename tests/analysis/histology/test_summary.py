import polars as pl
import pytest

from analysis.histology.declaration import ANALYSIS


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
    assert "colorectal" in notes and "nothing of malignancy" in notes and "not a TIL score" in notes
