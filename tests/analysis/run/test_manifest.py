from datetime import datetime

from analysis.core.inputs import InputFile
from analysis.core.registry import get_analysis
from analysis.run.manifest import read_archive


def rows_of(folder, text):
    (folder / "a.mp4").write_bytes(b"video")
    (folder / "manifest.csv").write_text(text)
    return read_archive(get_analysis("motility"), InputFile(folder / "manifest.csv", "manifest.csv")).rows


def test_numbers_and_dates_that_read_two_ways_follow_the_rest_of_the_manifest(tmp_path):
    first, second = rows_of(tmp_path, "file;fps;date\na.mp4;1.200;02.01.2023\na.mp4;49,5;25.03.2024")
    assert (first.parameters, first.received) == ({"fps": 1200}, datetime(2023, 1, 2))
    assert second.parameters == {"fps": 49.5}


def test_what_the_manifest_leaves_open_fails_only_its_own_row(tmp_path):
    rows = rows_of(tmp_path, "file;fps;date\na.mp4;1.200;\na.mp4;fast;\na.mp4;50;02/01/2023\na.mp4;n/a;")
    problems = ["decimals or thousands", "not a number", "could swap"]
    assert all(words in row.problem for words, row in zip(problems, rows, strict=False))
    assert (rows[3].problem, rows[3].parameters) == ("", {})


def test_a_row_keeps_all_its_cells_even_where_it_has_a_problem(tmp_path):
    good, bad = rows_of(tmp_path, "file;Dose (µM);fps;date\na.mp4;0,5;50;25.03.2024\nb.mp4;1;49,5;")
    assert good.columns == {"received": "2024-03-25", "fps": "50", "Dose (µM)": "0,5"}
    assert (bad.columns["Dose (µM)"], bad.only_lacks_files, bad.entries) == ("1", True, {"b.mp4": []})
