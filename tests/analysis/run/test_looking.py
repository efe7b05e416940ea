"""Each analysis's preview, on synthetic samples whose contents are known."""

import cv2
import numpy as np
import pytest
import tifffile

from analysis.core.progress import no_progress
from analysis.core.registry import get_analysis
from analysis.run import looking


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def preview(files):
    def of(name, **values):
        analysis = get_analysis(name)
        shown = looking.preview(analysis, files, values, analysis.starter_model, 1, files.parent, no_progress)
        named = {*shown.guessed, *shown.points, *(drawn.parameter for drawn in shown.regions)}
        assert named | {shown.scale.parameter} - {None} <= set(analysis.parameters.model_fields)
        analysis.parameters.parse(shown.guessed)  # the form offers each guess as a value
        return shown

    return of


def lines(shown, title):
    return [np.array(line) for marks in shown.marks if marks.title == title for line in marks.lines]


def test_motility_guesses_the_heads_and_counts_only_in_the_region(files, preview):
    get_analysis("motility").demo.generate(files, 0)
    whole, left = preview("motility"), preview("motility", region="0,0 200,0 200,336 0,336")
    assert whole.panes[0].box == (-0.5, -0.5, 448, 336) and 12 <= len(lines(whole, "Tracks")) <= 22
    assert (whole.guessed["mode"], whole.guessed["polarity"]) == ("field", "bright")
    inside = [path for path in lines(whole, "Tracks") if path[:, 0].min() < 200]
    assert len(lines(left, "Tracks")) == len(inside) < len(lines(whole, "Tracks"))


@pytest.mark.parametrize("analysis", ["motility", "behavior"])
def test_a_table_of_tracks_shows_its_paths_on_no_picture(files, preview, analysis):
    rows = (f"{track},{frame},{2 * frame},{50 * track}\n" for track in (1, 2, 3) for frame in range(60))
    (files / "tracks.csv").write_text("track,frame,x,y\n" + "".join(rows))
    shown = preview(analysis)
    assert shown.panes[0].picture is None and shown.regions and not shown.points
    assert [path[-1].tolist() for path in lines(shown, "Tracks")] == [[118, 50], [118, 100], [118, 150]]
    drawn = {shown.regions[0].parameter: "0,0 200,0 200,70 0,70"}
    assert preview(analysis, **drawn).panes == shown.panes


def test_histology_shows_an_unscaled_image_and_looks_inside_the_region(files, preview):
    values = get_analysis("histology").demo.generate(files, 0)
    [path] = files.iterdir()
    tissue = cv2.imread(str(path))[:256, :256]
    slide = np.full((1100, 2400, 3), 245, np.uint8)
    slide[100:356, 100:356], slide[700:828, 2100:2228] = tissue, tissue[:128, :128]
    cv2.imwrite(str(path), slide)
    unscaled = preview("histology")
    assert unscaled.panes[0].box == (0, 0, 2400, 1100) and unscaled.panes[0].picture and not unscaled.marks
    for regions, (low, high) in [
        ("", (100, 356)),
        ("far: 2000,600 2300,600 2300,900 2000,900", (2100, 2228)),
    ]:
        shown = preview("histology", regions=regions, **values)
        across = [outline[:, 0].mean() for outline in lines(shown, "Nuclei")]
        left, _, width, _ = shown.panes[1].box
        assert len(across) > 3 and left <= low - 5 < min(across) < max(across) < high + 5 <= left + width


def test_localization_shows_roles_and_cells_or_else_the_bare_channels(files, preview):
    get_analysis("localization").demo.generate(files, 0)
    shown = preview("localization")
    assert shown.guessed["channels"] == "nucleus,protein,tubules,er"
    assert shown.panes[0].title == "1. DAPI: nucleus" and len(lines(shown, "Nuclei")) == 12
    assert shown.panes[0].box[2:] == tifffile.imread(min(files.iterdir())).shape[:0:-1]
    refused = preview("localization", channels="nucleus,protein")
    assert [pane.title for pane in refused.panes] == ["1. DAPI", "2. GFP", "3. Tubulin", "4. ER"]
    assert "gives 2" in refused.problem and not refused.marks


def test_prostate_shows_each_series_with_the_gland(files, preview):
    get_analysis("prostate").demo.generate(files, 0)
    shown = preview("prostate")
    assert [pane.title for pane in shown.panes] == ["T2", "ADC", "DWI"] and "T2: Series" in shown.caption
    [gland] = lines(shown, "Gland")
    assert 20 < np.ptp(gland[:, 0]) * shown.scale.per_pixel < 70  # mm


def test_behavior_counts_the_animals_and_repeats_a_zone_in_a_grid(files, preview):
    get_analysis("behavior").demo.generate(files, 0)
    shown = preview("behavior")
    assert (shown.guessed["animals"], shown.guessed["polarity"]) == (5, "dark")
    assert len(lines(shown, "Animals")) == 5 and len(lines(shown, "Arenas")) == 1
    beside = preview("behavior", animal_point="2,2")
    assert beside.panes == shown.panes and "animal_point" in beside.problem and not lines(beside, "Animals")
    drawn = {"arena": "0,0 480,0 480,480 0,480", "zones": "nest: 10,10 50,10 50,50"}
    halves = preview("behavior", grid="1x2", repeat_zones=True, **drawn)
    assert [zone[0].tolist() for zone in lines(halves, "Zones")] == [[10, 10], [250, 10]]
