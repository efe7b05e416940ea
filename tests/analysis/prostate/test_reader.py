"""What a radiologist adds: points, lesions, categories, outlines, PSA and age."""

import numpy as np
import polars as pl
import pytest
from scipy import ndimage

from analysis.core.errors import InputError
from analysis.core.findings import FINDINGS_FILE, Correction, Place
from analysis.io.mri.nifti import write_nifti
from analysis.io.mri.volume import Volume
from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.model import added_log_odds, risk_factors
from analysis.prostate.parameters import ProstateParameters
from analysis.prostate.report.exports import detection_map
from analysis.prostate.segmentation.anatomy import Anatomy
from analysis.prostate.training.risk import fit_risk_models
from analysis.report.charts import plotly_figure
from analysis.run.corrections import as_corrected
from analysis.run.revising import correct_files


@pytest.fixture(scope="module")
def files(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, key in (("t2w", "t2"), ("adc", "adc"), ("hbv", "b1400")):
        write_nifti(images()[key], folder / f"{name}.nii")
    return folder


@pytest.fixture(scope="module")
def run(analyze, files):
    return analyze(files)


@pytest.fixture(scope="module")
def marked(analyze, files):
    return analyze(files, points="17,6,0; -13,10,0; -6,0,-9")


def assess(run, *corrections, facts=None, **values):
    findings = as_corrected(pl.read_parquet(run.out / FINDINGS_FILE), corrections)
    return ANALYSIS.summarize(findings, run.result.facts | (facts or {}), ProstateParameters.parse(values))


def rows_of(assessment, key="lesions"):
    table = next(table for table in assessment.tables if table.key == key)
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def added_at(run, position):
    affine = np.vstack([run.result.views[0].settings["affine"], (0, 0, 0, 1)])
    frame, y, x = Volume(np.zeros(0), affine).index(position)
    place = Place(source="Examination", x=x, y=y, frame=round(frame))
    return Correction(key="added-1", label="suspicious", place=place)


def test_a_faint_candidate_takes_neither_the_score_nor_the_voxels_of_the_lesion_beside_it(run):
    assert run.values["suspicious_lesions"] == 1
    assert run.lesions["adc"][1:].min() > 1150


def test_points_add_to_the_found_lesions_and_one_on_a_lesion_is_that_lesion(run, marked):
    before, after = (one.lesions["x", "y", "z"].to_numpy() for one in (run, marked))
    assert np.linalg.norm(before[:, None] - after, axis=2).min(axis=1).max() < 10
    assert (marked.lesions.filter(origin="point").height, len(before) < len(after) < len(before) + 3) == (
        3,
        True,
    )
    assert marked.lesions.row(0)[1:4] == (-13, 10, 0)
    assert marked.values["probability"] >= run.values["probability"]
    assert marked.values["suspicious_lesions"] == 1
    point = marked.lesions.filter(pl.col("x") == 17).row(0, named=True)
    assert [point[name] for name in ("side", "sector", "level", "origin")] == ["left", "PZpl", "mid", "point"]
    assert point["probability"] < 0.2
    assert str(point["lesion"]) in [picture.finding for picture in marked.result.pictures]
    assert marked.result.views[0].settings["points"] == [
        tuple(row) for row in marked.lesions.filter(origin="point")["x", "y", "z"].rows()
    ]


def test_an_added_lesion_is_placed_at_once_and_listed_once_when_scored(run, marked):
    assessment = assess(run, added_at(run, (17, 6, 0)), pirads="17,6,0: 3")
    added = rows_of(assessment)[-1]
    assert [added[name] for name in ("Side", "Zone", "Level", "PI-RADS")] == ["left", "PZ", "mid", 3]
    assert [warning.code for warning in assessment.warnings] == ["unscored_lesion"]
    scored = assess(marked, added_at(marked, (17, 6, 0)))
    assert (len(rows_of(scored)), scored.warnings) == (marked.lesions.height, [])
    assert scored.summary["suspicious_lesions"].value == 2


def test_the_signed_table_has_an_added_lesions_place_and_lists_it_once(run, marked, tmp_path):
    for one, count, origin in ((run, run.lesions.height + 1, None), (marked, marked.lesions.height, "point")):
        correct_files(one.result, [added_at(one, (17, 6, 0))], one.out, tmp_path)
        table = pl.read_csv(tmp_path / "lesions.csv")
        added = table.filter(pl.col("x") == 17).select("label", "side", "sector", "origin")
        assert (table.height, added.rows()) == (count, [("suspicious", "left", "PZpl", origin)])


def test_the_signed_detection_map_has_an_added_lesion_and_lacks_an_excluded_one(run, volume, tmp_path):
    excluded = Correction(key="1", label="suspicious", excluded=True)
    for label, value in (("suspicious", 1), ("low_suspicion", 0.1)):
        added = added_at(run, (17, 6, 0)).model_copy(update={"label": label})
        correct_files(run.result, [added, excluded], run.out, tmp_path)
        detections = volume(tmp_path / "detection_map.nii.gz")
        assert detections.at([(17, 6, 0), (-13, 10, 0)]) == pytest.approx([value, 0])
        second = volume(run.out / "lesions.nii.gz").data == 2
        assert detections.data[second].max() == pytest.approx(run.lesions["probability"][1], abs=1e-4)


def test_the_readers_categories_are_reported_and_change_no_probability(run):
    assessment = assess(run, pirads="Lesion 1 = PI-RADS 4; 9: 5; 90,0,0: 5")
    assert (rows_of(assessment)[0]["PI-RADS"], assessment.summary["pirads"].value) == (4, 4)
    assert assessment.summary["probability"].value == run.values["probability"]
    assert [warning.code for warning in assessment.warnings] == ["pirads_not_used"]
    for typed in ("4", "1: 6", "1: 4; 1: 3", "1,2: 3"):
        with pytest.raises(InputError, match="category"):
            ProstateParameters.parse({"pirads": typed})


def test_the_sector_map_shows_the_patients_right_on_the_left(run):
    first = run.result.figures[0].series[2]
    assert first.keys == ["1"]
    assert -1 < first.x[0] < 0  # within the middle section
    assert first.y[0] < 0
    sides = {one.text: one.x for one in run.result.figures[0].annotations}
    assert sides["R"] < sides["Base"] < sides["1"] < sides["Apex"] < sides["L"]
    assert plotly_figure(run.result.figures[0])["layout"]["xaxis"]["visible"] is False


@pytest.mark.parametrize(
    ("position", "place"),
    [
        ((-4, 16, 0), ("right", "PZ", "mid", "PZpm")),
        ((21, -3, 0), ("left", "PZ", "mid", "PZa")),
        ((0, -16, 0), ("midline", "AS", "mid", "AS")),
        ((-8, -4, -9), ("right", "TZ", "apex", "TZa")),
        ((0, 40, 0), ("midline", "outside", "mid", None)),
    ],
)
def test_places_are_named_by_pirads_sectors(images, position, place):
    assert Anatomy(images()["zones"]).place(position) == place


def test_the_diameters_are_the_phantoms(run):
    found = [run.values[f"{axis}_diameter"] for axis in ("transverse", "anteroposterior", "longitudinal")]
    assert found == pytest.approx([48, 38, 40], abs=4)


def test_psa_density_and_age_move_the_probability_and_each_part_is_shown(run):
    assessment = assess(run, psa=2, age=50)
    steps = [row["Probability"] for row in rows_of(assessment, "probability")]
    assert steps[0] == round(run.values["probability"], 2)
    assert steps[0] > steps[1] > steps[2] == round(assessment.summary["probability"].value, 2)
    assert assess(run, psa=20).summary["probability"].value > run.values["probability"]
    assert 0 < assess(run, psa=0).summary["probability"].value < run.values["probability"]
    without = assess(run, psa=20, facts={"risk_models": []})
    assert without.summary["probability"].value == run.values["probability"]


def test_risk_models_recover_a_planted_effect():
    random = np.random.default_rng(0)
    ml, density, age = (
        random.lognormal(4, 0.4, 4000),
        random.lognormal(-2, 0.5, 4000),
        random.uniform(50, 80, 4000),
    )
    outcomes = random.random(4000) < 1 / (1 + np.exp(-(np.log(density) + 2)))
    models = fit_risk_models(list(zip(ml, density * ml, age, strict=True)), outcomes)
    added = [added_log_odds(models, risk_factors(50, 50 * np.exp(power), 70)) for power in (-2, -1)]
    assert added == pytest.approx([0, 1], abs=0.15)
    assert added_log_odds(models, risk_factors(50, None, None)) == 0


def test_a_supplied_mask_gives_the_volume_and_the_psa_density(analyze, files, images, tmp_path):
    zones = images()["zones"]
    mask = ndimage.binary_erosion(zones.data, np.ones((1, 5, 5)))
    write_nifti(zones.holding(255 * mask.astype(np.uint8)), path := tmp_path / "case_gland.nii.gz")
    run = analyze(files, path, psa=6)
    assert run.values["psa_density"] == pytest.approx(6 / (mask.sum() * zones.voxel_ml))
    assert run.values["peripheral_volume"] > 5
    write_nifti(zones.shifted((40, 0, 0)), path)
    with pytest.raises(InputError, match="does not lie on the prostate"):
        analyze(files, path)


def test_a_redrawn_slice_replaces_the_outline_and_moves_no_finding(analyze, files, run, volume):
    edited = analyze(files, gland_outline="9: -25,-20 25,-20 25,20 -25,20; 5: none")
    before, after = (volume(one.out / "gland.nii.gz").data.sum(axis=(1, 2)) for one in (run, edited))
    assert after[8] == pytest.approx(50 * 40, rel=0.03)
    assert (before[4] > 0, after[4]) == (True, 0)
    assert np.delete(after, (4, 8)).tolist() == np.delete(before, (4, 8)).tolist()
    assert edited.values["gland_volume"] == pytest.approx(after.sum() * 3.3 / 1000)
    assert edited.result.views[0].settings["affine"] == run.result.views[0].settings["affine"]
    for typed, cause in (
        ("99: none", "slice 99"),
        ("9: 900,0 990,0 990,50", "outside"),
        ("top: none", "number"),
    ):
        with pytest.raises(InputError, match=cause):
            analyze(files, gland_outline=typed)


def test_the_detection_map_holds_each_lesion_apart_with_its_probability(run, volume):
    detections, ranks = (volume(run.out / f"{name}.nii.gz").data for name in ("detection_map", "lesions"))
    assert detections[ranks == 1] == pytest.approx(run.lesions["probability"][0], abs=1e-4)
    assert not detections[ranks == 0].any()
    touching = Volume(np.array([[[1, 1, 2, 2, 2, 0, 3]]], np.uint8), np.eye(4))
    assert detection_map(touching, [0.5, 0.25, None]).data.ravel().tolist() == [0.5, 0.5, 0, 0.25, 0.25, 0, 0]
