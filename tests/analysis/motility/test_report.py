import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from analysis.core.errors import InputError
from analysis.core.findings import Correction, Place
from analysis.motility.declaration import ANALYSIS
from analysis.motility.synthetic.swimmers import Swimmer
from analysis.run import pipeline
from analysis.run.revising import correct_files

SCOPE = {"um_per_px": 0.5, "fps": 50}


def corrected(run, findings):
    assessment = ANALYSIS.summarize(findings, run.result.facts, run.parameters)
    return {name: measurement.value for name, measurement in assessment.summary.items()}


def test_a_reviewers_corrections_change_the_percentages(analyze, table, population):
    run = analyze(table(population("aabcd")), **SCOPE)
    relabelled = run.findings.with_columns(pl.col("label").replace("c", "b"))
    assert corrected(run, relabelled)["progressive_motility"] == pytest.approx(80)
    assert corrected(run, run.findings.filter(pl.col("label") != "d"))["total_motility"] == pytest.approx(100)
    added = run.findings[:1].select(
        "source", "confidence", "x", "y", "frame", key=pl.lit("new"), label=pl.lit("d")
    )
    with_added = pl.concat([run.findings, added], how="diagonal")
    assert corrected(run, with_added)["total_motility"] == pytest.approx(400 / 6)
    assert corrected(run, with_added.tail(1))["total_motility"] == 0
    assert corrected(run, run.findings.clear())["total_motility"] is None


def test_a_cell_that_rests_and_then_swims_counts_for_both_until_a_reviewer_grades_it(analyze, table):
    times = np.arange(1000) / 50
    run = analyze(table([Swimmer((0, 0), 0, 40).path(np.maximum(times - 6, 0))]), **SCOPE)
    assert run.csv("cells").select("grade", "progress").row(0) == ("a", 40)
    # One second is mixed.
    assert (run.summary["grade_a"], run.summary["grade_d"]) == pytest.approx((70, 30), abs=4)
    assert corrected(run, run.findings.with_columns(label=pl.lit("b")))["grade_b"] == 100
    as_released = run.findings.drop("measured_grade", "^time_.$")
    assert corrected(run, as_released)["grade_a"] == 100


def test_signed_files_hold_an_added_cell_and_not_an_excluded_one(analyze, table, population, tmp_path):
    run = analyze(table(population("ad"), name="t.csv"), **SCOPE)
    added = Correction(key="added-1", label="d", place=Place(source="t.csv", x=5, y=6, frame=7))
    correct_files(run.result, [added, Correction(key="t.csv:0", label="a", excluded=True)], run.out, tmp_path)
    cells, tracks = (pl.read_csv(tmp_path / name, infer_schema=False) for name in ("cells.csv", "tracks.csv"))
    assert cells["track"].to_list() == tracks["track"].unique(maintain_order=True).to_list() == ["1", "2"]
    assert tracks.row(-1) == ("t.csv", "2", "7", "5.0", "6.0", "false")


def test_one_relabel_among_ungraded_cells_gives_no_percentages(analyze, table, population):
    run = analyze(table(population("aabcd")))
    first = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("d")).otherwise("label")
    summary = corrected(run, run.findings.with_columns(label=first))
    assert (summary["total_motility"], summary["progressive_motility"], summary["cells"]) == (None, None, 5)
    assert corrected(run, run.findings.with_columns(label=pl.Series(list("aabcd"))))["total_motility"] == 80


@pytest.mark.parametrize(("taught", "grades", "overruled"), [("b", "bbbbdd", 3), ("d", "aabddd", 1)])
def test_a_labs_model_cannot_overrule_measured_motion_and_is_named(
    analyze, table, population, monkeypatch, taught, grades, overruled
):
    file = table(population("aabcdd"))
    assert "follow WHO 2021" in analyze(file, **SCOPE).result.notes[0]
    assert "WHO" not in analyze(file, **SCOPE, rapid_um_s=20).result.notes[0]
    monkeypatch.setattr(pipeline, "keep_labels", lambda _, labels, sure: (np.full_like(labels, taught), sure))
    run = analyze(file, **SCOPE)
    assert "".join(run.csv("cells")["grade"]) == grades
    assert f"model, which overruled {overruled} " in run.result.notes[0] and "WHO" not in run.result.notes[0]


def test_fields_pool_and_replicates_are_compared(analyze, table, population):
    lively, dull = "a" * 80 + "d" * 20, "a" * 20 + "d" * 80
    alike = analyze(table(population(lively)), table(population(lively, seed=1)), **SCOPE)
    assert (alike.summary["cells"], alike.summary["replicates_agree"]) == (200, "yes")
    assert not alike.warnings
    apart = analyze(table(population(lively)), table(population(dull[1:])), **SCOPE)
    assert [row[3] for row in apart.tables["fields"].rows] == [80, 19.2]
    assert (apart.summary["total_motility"], apart.summary["grade_a"]) == (None, None)
    assert set(apart.warnings) == {"few_cells", "replicates_disagree", "fields_disagree"}
    assert apart.tables["replicates"].rows[0][4] == pytest.approx(13.9, abs=0.05)


@pytest.mark.parametrize(("counts", "pooled"), [((40, 20), 30), ((80, 5), None)])
def test_fields_are_not_pooled_where_their_counts_differ_far_beyond_chance(analyze, table, counts, pooled):
    files = [table([Swimmer((n, 1)) for n in range(count)], seconds=0.3) for count in counts]
    run = analyze(*files, **SCOPE, chamber_depth_um=100, dilution=1, region="0,0 200,0 200,200 0,200")
    assert run.summary["concentration"] == pytest.approx(pooled)
    assert [row[-1] for row in run.tables["fields"].rows] == list(counts)


def test_the_rest_of_the_examination_is_added_without_a_rerun_and_flagged(analyze, table, population):
    run = analyze(table(population("a" * 18 + "dd")), **SCOPE)
    normal = {
        "abstinence_days": 3,
        "liquefaction_min": 20,
        "viscosity": "normal",
        "ph": 7.6,
        "round_cells": 0.4,
    }
    normal |= {"vitality": 95, "normal_forms": 0}
    poor = {
        "abstinence_days": 0,
        "liquefaction_min": 75,
        "viscosity": "High",
        "round_cells": 1,
        "vitality": 40,
    }
    good, bad = (
        ANALYSIS.summarize(run.findings, run.result.facts, ANALYSIS.parameters.parse(SCOPE | typed))
        for typed in (normal, poor)
    )
    assert {name: good.summary[name].value for name in normal} == normal
    assert [good.summary[name].lower_limit for name in ("ph", "vitality", "normal_forms")] == [7.2, 54, 4]
    assert {warning.code for warning in good.warnings} == {"few_cells"}
    flags = {"abstinence", "slow_liquefaction", "high_viscosity", "round_cells", "vitality_below_motility"}
    assert {warning.code for warning in bad.warnings} == {"few_cells", *flags}
    assert all(info.summary_only for info in ANALYSIS.parameters.describe() if info.name in normal)


def test_loose_numbered_images_are_one_sample_and_a_few_tiff_stacks_are_not():
    names = [
        "a_1.png",
        "a_2.png",
        "b7_01.jpg",
        "b7_02.jpg",
        "b8_01.jpg",
        "s001.tif",
        "s002.tif",
        "1.mp4",
        "2.mp4",
    ]
    assert ANALYSIS.group_files(names) == {"a": names[:2], "b7": names[2:4]}


def test_two_folders_are_the_two_replicates(analyze, table, population, tmp_path):
    for name, grades in (("one/1.csv", "aa"), ("two/1.csv", "dd"), ("two/2.csv", "dd")):
        table(population(grades), name=name)
    assert analyze(tmp_path, **SCOPE).tables["replicates"].rows[0][1:3] == [100, 0]


def test_chosen_cells_give_no_sample_percentages(analyze, table, population):
    run = analyze(table(population("aab")), **SCOPE, mode="cell")
    assert not {"total_motility", "progressive_motility", "concentration"} & set(run.summary)
    assert run.summary["followed_cells"] == 3


def test_the_samples_history_is_on_the_report(analyze, table, population):
    file = table(population("ad"))
    times = {"collected_at": "2026-03-01 09:00", "filmed_at": "2026-03-01T10:15"}
    run = analyze(file, **SCOPE, **times, temperature_c=22, volume_ml="2,5")
    shown = [run.summary[name] for name in ("collected_at", "minutes_to_filming", "temperature", "volume")]
    assert shown == ["2026-03-01 09:00", 75, 22, 2.5]
    assert {"late_filming", "temperature"} <= set(run.warnings)
    with pytest.raises(InputError, match="before"):
        analyze(file, collected_at=times["filmed_at"], filmed_at=times["collected_at"])


def test_an_unusually_fast_cell_is_flagged_but_ranked_first(analyze, table, population):
    run = analyze(table([*population("aaabcd"), Swimmer((0, 0), 0, 220, 0, 1.5, 8)]), **SCOPE)
    fast = run.csv("cells").row(-1, named=True)
    assert fast["anomalous"] and fast["anomaly"].startswith("Unusually fast")
    assert fast["selection_score"] == pytest.approx(220, rel=0.01)
    ranked = run.tables["selection"]
    assert [row[3] for row in ranked.rows] == list("aaaab")
    assert ranked.keys[0].endswith(":6")


def test_summarizing_loads_no_heavy_library():
    heavy = {"numba", "onnxruntime", "scipy", "sklearn", "torch", "cv2", "av"}
    code = f"import sys, analysis.motility.report.summary; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
