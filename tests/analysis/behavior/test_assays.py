import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from analysis.behavior.declaration import ANALYSIS
from analysis.behavior.geometry.vectors import lengths
from analysis.behavior.inputs.arena import grid_of
from analysis.behavior.inputs.file_names import group_files
from analysis.behavior.report.corrections import correct_files
from analysis.core.errors import InputError
from analysis.core.findings import Correction
from analysis.learn.head import keep_labels
from analysis.run.corrections import as_corrected
from tests.support.behavior import load_trial, plate, write_video

RIGHT = "right: 250,-900 900,-900 900,900 250,900"


def box(left):
    return [(left, 0), (left + 400, 0), (left + 400, 400), (left, 400)]


@pytest.fixture(scope="module")
def boxes(analyze, table, circling, tmp_path_factory):
    """Two animals at 60 px/s in `=a`, one at 30 px/s in `b` that stops halfway, and none in `c`."""
    slow = (circling(1, 300)[0] - 200) / 2 + (600, 200)
    slow[150:] = slow[150]
    outlines = tmp_path_factory.mktemp("boxes") / "boxes.csv"
    rows = [(name, *corner) for name, left in (("=a", 0), ("b", 400), ("c", 800)) for corner in box(left)]
    pl.DataFrame(rows, ["Arena", "x", "y"], orient="row").write_csv(outlines)
    values = {"zones": "east: 200,0 400,0 400,400 200,400", "repeat_zones": True, "body_length": 40}
    values |= {"periods": "before: 0-5; After shock: 5-", "fps": 30, "bin_s": 4}
    return analyze(table(np.hstack([circling(2, 300)[0], slow])), outlines, **values)


def test_each_arena_is_a_replicate_and_an_empty_one_is_withheld(boxes):
    each = {
        name: {key: own.value for key, own in summary.items()}
        for name, summary in boxes.result.replicates.items()
    }
    assert [(own["animals"], own["speed"], own["nnd"]) for own in each.values()] == [
        (2, pytest.approx(60, rel=0.01), pytest.approx(200)),
        (1, pytest.approx(15, rel=0.02), None),
        (0, None, None),
    ]
    speed = boxes.result.summary["speed"]
    assert (boxes.summary["arenas"], boxes.summary["animals"]) == (3, 3) and "in c." in boxes.warnings[
        "empty_arenas"
    ]
    assert speed.value == pytest.approx(37.5, rel=0.01) and speed.interval[0] < 15 < 60 < speed.interval[1]
    assert {table.key for table in boxes.result.tables if table.headline} >= {"arenas", "animals", "zones"}
    assert sum(own.headline for own in boxes.result.summary.values()) <= 4


def test_files_name_each_animals_arena_and_can_be_read_again(boxes):
    assert boxes.csv("tracks").select("animal", "arena").unique().sort("animal").rows() == [
        (0, "'=a"),
        (1, "'=a"),
        (2, "b"),
    ]
    explained = set(boxes.csv("codebook")["column"])
    for name in ("tracks", "animals_periods", "group_periods", "zones_periods", "bouts"):
        assert "arena" in boxes.csv(name).columns and set(boxes.csv(name).columns) <= explained
    again = load_trial(boxes.out / "tracks.csv")
    assert [recording.tracks.names for recording in again.recordings] == [["0", "1"], ["2"]]


def test_a_repeated_zone_takes_its_place_in_each_arena(boxes):
    assert boxes.csv("zones").filter(arena="b")["zone_time"].item() == pytest.approx(
        np.pi / 2 / 0.6, abs=0.05
    )
    assert boxes.result.summary["zone_east_latency"].note.endswith("for the animals that entered.")
    assert boxes.result.views[0].settings["zones"]["east (b)"][0] == [600, 0]


def test_periods_have_their_own_measures(boxes):
    own = {key: one.value for key, one in boxes.result.replicates["b"].items()}
    assert (own["period_before_speed"], own["period_after_shock_speed"]) == pytest.approx((30, 0), abs=0.3)
    assert (own["period_before_freezing"], own["period_after_shock_freezing"]) == pytest.approx(
        (0, 100), abs=2
    )
    periods = boxes.csv("animals_periods").filter(arena="b")
    assert periods.select("period", "start", "duration").rows() == [("before", 0, 5), ("After shock", 5, 5)]


def test_corrections_reach_their_own_arena_and_the_downloads(boxes, tmp_path):
    rests = boxes.findings.filter(label="rest")
    corrected = as_corrected(boxes.findings, [Correction(key=key, label="slow") for key in rests["key"]])
    assessment = ANALYSIS.summarize(corrected, boxes.result.facts, boxes.parameters)
    assert (
        boxes.result.replicates["b"]["freezing_bouts"].value,
        assessment.replicates["b"]["freezing"].value,
    ) == (1, 0)
    for label, frozen in (("rest", None), ("slow", 0)):
        changes = rests.with_columns(label=pl.lit(label), machine_label=pl.lit("rest"), excluded=False)
        correct_files(boxes.result, changes, boxes.out, tmp_path)
        for name in ("animals", "animals_binned", "animals_periods"):
            before, after = (
                own.select("freezing_bouts", "freezing").to_numpy()
                for own in (boxes.csv(name), pl.read_csv(tmp_path / f"{name}.csv"))
            )
            assert before.any() and after == pytest.approx(before if frozen is None else 0, abs=1e-4)


def test_no_model_can_make_a_still_animal_run_or_a_running_one_rest(analyze, table, circling, monkeypatch):
    def contrary(features, labels, confidences):
        return np.where(keep_labels(features, labels, confidences)[0] == "rest", "dart", "rest"), confidences

    monkeypatch.setattr("analysis.run.pipeline.keep_labels", contrary)
    centres = circling()[0]
    centres[100:] = centres[100]
    assert analyze(table(centres), fps=30, body_length=40).summary["freezing"] == pytest.approx(50, abs=2)


def test_four_boxes_hold_a_mouse_each(cases):
    trial = load_trial(cases / "four_arenas.mp4", *sorted(cases.glob("box*.csv")), end_frame=299)
    assert [(own.arena.name, own.tracks.names) for own in trial.recordings] == [
        (f"box{n + 1}", [str(n)]) for n in range(4)
    ]
    assert all((own.wall_distances > 30).all() for own in trial.recordings)


def test_a_plate_of_wells_with_an_empty_one_and_a_still_larva(tmp_path):
    centres, frames = plate(2, 3, 90)
    trial = load_trial(write_video(frames, tmp_path / "plate.mp4"), grid="2x3", grid_shape="circle")
    assert [own.arena.name for own in trial.recordings] == ["A1", "A3", "B1", "B2", "B3"]
    assert lengths(trial.tracks.centres - np.delete(centres, 1, 1)).max() < 2


@given(st.integers(1, 28), st.integers(1, 5), st.integers(0, 3), st.booleans())
def test_a_grid_fills_its_outline_from_the_top_left_however_that_was_drawn(rows, columns, first, backwards):
    outline = np.roll([[10.0, 5], [300, 20], [310, 200], [0, 190]], first, axis=0)[:: -1 if backwards else 1]
    arenas = grid_of(outline, rows, columns, circles=False)
    assert arenas[0].corners[0] == pytest.approx([10, 5]) and arenas[columns - 1].corners[1] == pytest.approx(
        [300, 20]
    )
    assert len({arena.name for arena in arenas}) == rows * columns
    assert sum(arena.shape.area for arena in arenas) == pytest.approx(shapely.Polygon(outline).area, rel=1e-4)


def test_a_mouse_under_a_shelter_stays_in_that_zone(analyze, cases):
    run = analyze(
        cases / "shelter.mp4", cases / "circle.csv", fps=30, zones="shelter: 185,0 320,0 320,240 185,240"
    )
    zone = run.csv("zones").row(0, named=True)
    assert (zone["zone_time"], zone["hidden_time"], zone["zone_share"] / 2) == pytest.approx(
        (25, 25, 25), abs=1
    )
    assert run.summary["distance"] and "low_coverage" not in run.warnings


def test_a_trackers_gap_counts_only_for_a_hidden_zone_at_which_it_starts(analyze, table):
    centres = np.column_stack([245 - 2 * np.abs(np.arange(300.0) - 150) + 100, np.zeros(300)])[:, None]
    centres[101:200], centres[20:60] = np.nan, np.nan
    values = {"fps": 10, "zones": RIGHT, "body_length": 20}
    assert analyze(table(centres), **values).summary["zone_right_time"] == 0
    hidden = analyze(table(centres), **values, hidden_zones="Right").summary
    assert [hidden[f"zone_right_{key}"] for key in ("time", "visits", "latency")] == pytest.approx(
        [9.9, 1, 10.1]
    )


def test_the_nose_enters_before_the_centre_and_time_counts_from_the_start_frame(analyze, table):
    path = table(np.column_stack([np.arange(300.0), np.zeros(300)])[:, None], np.zeros((300, 1)))
    for entry, latency in (("centre", 15), ("nose", 13)):
        run = analyze(path, fps=10, zones=RIGHT, zone_entry=entry, start_frame=100)
        assert run.summary["zone_right_latency"] == latency and run.findings["start"][0] == 0
    left, _, width, _ = run.result.views[0].settings["box"]
    assert left < 60 and left + width > 400  # there is room to draw beyond the animals


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"periods": "late: 60-90"}, "period late holds no frame: 20 s"),
        ({"periods": "a: 9-3"}, "a later end"),
        ({"hidden_zones": "nest", "zones": RIGHT}, "no zone. Choose from: right"),
        ({"zone_entry": "nose", "zones": RIGHT}, "no nose"),
        ({"grid": "2x2"}, "cut from one outline"),
        ({"grid": "30x30"}, "up to 400 arenas"),
        ({"arena": "a: 0,0 400,0 400,400 0,400; b: 9,9 300,9 300,300"}, "a and b overlap"),
        ({"arena": "0,0 400,0 400,400 0,400", "grid": "1x2", "simulate": True}, "of one arena"),
        ({"arena": "0,0 400,0 400,400 0,400", "grid": "1x2", "swaps": "5: 0, 1"}, "different arenas"),
    ],
)
def test_a_setup_that_cannot_work_is_refused_with_its_cause(analyze, table, circling, values, message):
    with pytest.raises(InputError, match=message):
        analyze(table(circling(2)[0]), fps=10, **values)


def test_loose_files_are_grouped_by_the_recording_that_they_are_named_after():
    names = [
        "m1.mp4",
        "m1DLC_resnet.h5",
        "m10.avi",
        "m10_zones.csv",
        "arena.csv",
        "t_fish0.npz",
        "t_fish1.npz",
    ]
    assert group_files(names) == {
        "m1": ["m1.mp4", "m1DLC_resnet.h5", "arena.csv"],
        "m10": ["m10.avi", "m10_zones.csv", "arena.csv"],
        "t": ["t_fish0.npz", "t_fish1.npz", "arena.csv"],
    }
    assert group_files(["a.csv", "a_2.csv"]) == {}
