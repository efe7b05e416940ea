import csv
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from analysis.behavior.declaration import ANALYSIS
from analysis.behavior.geometry.vectors import lengths
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from tests.support.behavior import load_trial


def ethovision_rows(arena, x, unit="mm"):
    details = [["Number of header lines:", "8"], ["Experiment", "E"], ["Trial name", "Trial    1"]]
    details += [["Arena name", arena], ["Subject name", "Subject 1"], []]
    header = [
        ["Trial time", "Recording time", "X center", "Y center", "Velocity"],
        ["s", "s", unit, unit, "mm/s"],
    ]
    samples = [[7 + n / 25, n / 25, *(("-", "-") if n < 2 else (x + 2.5 * n, -10)), "-"] for n in range(30)]
    return [*details, *header, *samples]


def test_a_real_ethovision_export_is_in_its_own_centimetres_and_seconds(analyze, cases):
    run = analyze(cases / "ethovision.csv")
    assert (run.result.summary["speed"].unit, run.summary["duration"]) == ("cm/s", 30)
    assert run.csv("tracks").row(0)[:4] == ("Subject 1", 0, -34.3723, 40.6123)


@pytest.mark.parametrize("kind", ["workbook", "text"])
def test_ethovisions_arenas_come_from_sheets_or_from_files(tmp_path, kind):
    subjects = [ethovision_rows("Left", -300), ethovision_rows("Right", 100)]
    if kind == "workbook":
        with xlsxwriter.Workbook(tmp_path / "Raw data.xlsx") as workbook:
            for rows in ([["Hardware"]], *subjects):
                sheet = workbook.add_worksheet()
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
    else:
        for number, rows in enumerate(subjects):
            with (tmp_path / f"{number}.txt").open("w", encoding="utf-16", newline="") as file:
                cells = ([str(cell).replace(".", ",") for cell in row] for row in rows)
                csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL).writerows(cells)
    trial = load_trial(*sorted(tmp_path.iterdir()))
    assert [arena.name for arena in trial.arenas] == ["Left", "Right"] and trial.units.fps == 25
    assert trial.tracks.names == ["Left-Subject 1", "Right-Subject 1"] and not trial.tracks.present[:2].any()
    assert trial.tracks.centres[4].tolist() == [[-29, -1], [11, -1]]


def test_any_mazes_uneven_times_give_the_true_speed_whatever_fps_is_given(analyze, tmp_path):
    times = np.random.default_rng(0).uniform(0.04, 0.12, 900).cumsum().round(3)
    rows = [f"0:{int(t // 60):02}:{t % 60:06.3f},{20 * t:.2f},50,{20 * t + 9:.2f},50,1" for t in times]
    header = "Time,Centre position X,Centre position Y,Head position X,Head position Y,In centre"
    (tmp_path / "test.csv").write_text("\n".join([header, "0:00:00.000, , , , ,0", *rows]))
    run = analyze(tmp_path / "test.csv", fps=30)
    assert (run.summary["speed"], run.summary["duration"]) == pytest.approx((20, times[-1]), rel=0.005)
    assert "rate_unused" in run.warnings
    (tmp_path / "test.csv").write_text("\n".join([header, *rows[:5], *rows[:5]]))
    with pytest.raises(InputError, match="goes back on line 7"):
        analyze(tmp_path / "test.csv")


@pytest.mark.parametrize(
    ("name", "unit", "scale"), [("Tracking_RealSpace", "cm/s", 0.1), ("Tracking", "px/frame", 1)]
)
def test_toxtracs_arenas_are_joined_and_its_guesses_are_not_believed(tmp_path, name, unit, scale):
    is_real = scale != 1
    for arena in (1, 2):
        rows = [
            [n / 25 if is_real else n, arena, 1, 100 * arena + n, 900 if n == 9 else 5, int(n != 9)]
            for n in range(3 * arena, 40)
        ]
        header = [["Time (sec)", "Arena", "Track", "Pos. X (mm)", "Pos. Y (mm)", "Label"]] * is_real
        (tmp_path / f"{name}_{arena}.txt").write_text(
            "\n".join("\t".join(map(str, row)) for row in header + rows)
        )
    trial = load_trial(*sorted(tmp_path.iterdir()))
    assert (trial.units.speed, trial.tracks.names, trial.tracks.first_frame) == (unit, ["1-1", "2-1"], 3)
    assert trial.tracks.filled[6].all() and trial.tracks.centres[6] == pytest.approx(
        scale * np.array([[109, 5], [209, 5]])
    )


def test_fasttrack_and_trackmate_are_read(load, cases):
    fish = load(cases / "fasttrack.txt")
    assert (len(fish.tracks.names), fish.tracks.centres[0, 0].tolist()) == (14, [508.345, 330.876])
    assert np.median(fish.body_lengths) == pytest.approx(37, abs=1) and fish.has_pose
    spots = load(cases.parent / "motility/trackmate_spots.csv")
    assert spots.tracks.centres[0, 0].tolist() == [43.344, 170.709]


def test_deeplabcuts_single_is_an_animal_when_it_moves(load, analyze, cases, tmp_path):
    tracks = load(cases / "dlc_with_prey.csv").tracks
    assert tracks.names == ["adult", "single"] and np.isfinite(tracks.headings).all()
    assert tracks.centres[0, 1] == pytest.approx([309.45, 252.61], abs=0.01)
    lines = [line.split(",") for line in (cases / "dlc_with_prey.csv").read_text().splitlines()]
    pinned = [*lines[:4], *(cells[:-6] + lines[4][-6:] for cells in lines[4:])]
    (tmp_path / "corners.csv").write_text("\n".join(map(",".join, pinned)))
    run = analyze(tmp_path / "corners.csv")
    assert run.summary["animals"] == 1 and "anteriorC, posteriorC" in run.warnings["landmarks"]


def test_imagejs_unit_of_time_counts(cases):
    path = cases / "interval_in_ms.tif"
    inspection = ANALYSIS.pipeline.inspect([InputFile(path, path.name)], ANALYSIS.parameters())
    assert inspection.suggestions["fps"].value == 48.78


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # sleap-io's, of ndx-pose
def test_the_pose_file_opens_in_sleap_and_goes_on_through_its_project_and_nwb(
    analyze, load, table, circling, tmp_path
):
    import sleap_io
    from sleap_io.io.nwb_predictions import write_nwb

    centres, headings = circling(2, 30)
    run = analyze(table(centres, headings, lambda rows: rows.filter(pl.col("frame") != 20)), start_frame=10)
    labels = sleap_io.load_analysis_h5(str(run.out / "poses.analysis.h5"), "absent.mp4")
    assert labels.skeleton.edge_names == [("head", "center"), ("center", "tail")]
    points = labels.numpy(return_confidence=True)
    assert np.isnan(points[:10]).all() and points[10:, :, 1, :2] == pytest.approx(centres[10:], abs=0.02)
    assert points[19:22, 0, 1, 2].tolist() == [1, 0, 1]
    sleap_io.save_slp(labels, str(tmp_path / "a.slp"))
    write_nwb(labels, str(tmp_path / "a.nwb"), pose_estimation_metadata={"video_timestamps": np.arange(30.0)})
    for path in (run.out / "poses.analysis.h5", tmp_path / "a.slp", tmp_path / "a.nwb"):
        tracks = load(path).tracks
        assert (tracks.first_frame, tracks.names) == (10, ["0", "1"])
        assert lengths(tracks.centres - centres[10:]).max() < 0.02


def test_nwbs_position_brings_its_unit_and_rate(load, tmp_path, circling):
    import pynwb

    session = pynwb.NWBFile("synthetic", "1", datetime(2020, 1, 1, tzinfo=UTC))
    centres = circling()[0][:, 0]
    series = pynwb.behavior.SpatialSeries(
        name="rat", data=centres, reference_frame="corner", conversion=0.001, rate=50.0, starting_time=3.0
    )
    session.create_processing_module("behavior", "tracks").add(pynwb.behavior.Position(spatial_series=series))
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as file:
        file.write(session)
    recording = load(tmp_path / "a.nwb")
    assert (recording.units.speed, recording.units.fps) == ("cm/s", pytest.approx(50))
    assert recording.tracks.centres[:, 0] == pytest.approx(centres / 10)
