import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely.geometry import shape

from analysis.histology.features.hot_spots import FIELD_UM, STEP_UM, spots_among

RADIUS_PX, MIDDLE_PX, SIDE_PX = 150, 300, 600


@pytest.fixture(scope="module")
def nest(run, tissue):
    """A round nest of 75 µm radius with 10 lymphocytes, in stroma; 40 more lie just outside it."""
    grid = np.mgrid[8:SIDE_PX:24, 8:SIDE_PX:24].reshape(2, -1).T
    radii = np.hypot(*(grid - MIDDLE_PX).T)
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    points = {
        "Tumor": grid[radii < RADIUS_PX],
        "Stroma": grid[radii > RADIUS_PX][::3],
        "TIL": MIDDLE_PX + np.vstack([70 * ring[::4], (RADIUS_PX + 35) * ring]),
    }
    text = "x,y,class\n" + "".join(f"{x},{y},{name}\n" for name, own in points.items() for x, y in own)
    rgb = np.full((SIDE_PX, SIDE_PX, 3), (225, 150, 200), np.uint8)
    rgb[::8] = 240, 200, 225
    halves = "Left: 0,0 300,0 300,600 0,600; Right: 300,0 600,0 600,600 300,600"
    return run(("a.png", rgb), ("a.csv", text), regions=halves, pixel_size_checked=True)


def test_a_nest_its_margin_and_the_stroma_have_their_true_areas_and_lymphocytes(nest):
    value = nest.value
    assert value["nest_area"] == pytest.approx(np.pi * 0.075**2, rel=0.12)
    assert value["margin_area"] == pytest.approx(np.pi * (0.105**2 - 0.075**2), rel=0.2)
    assert value["nest_area"] + value["stroma_area"] == pytest.approx(value["tissue_area"])
    counted = [
        value[f"{key}_inflammatory_density"] * value[f"{key}_area"] for key in ("nest", "margin", "stroma")
    ]
    assert counted == pytest.approx([10, 40, 40])


def test_each_region_has_its_own_compartments_and_hot_spot(nest):
    rows = {(row[1], row[2]): row[3:] for row in nest.tables["compartments"].rows}
    assert rows["Left", "Nests"][0] == pytest.approx(nest.value["nest_area"] / 2, rel=0.1)
    assert rows["Left", "Margin"][1] + rows["Right", "Margin"][1] == 40
    assert {row[1] for row in nest.tables["hot_spots"].rows} == {"Left", "Right"}


def test_the_exported_outlines_are_valid_and_hold_those_areas(nest):
    features = json.loads((nest.out / "masks/a_compartments.geojson").read_text())["features"]
    areas = {f["properties"]["classification"]["name"]: shape(f["geometry"]) for f in features}
    assert all(area.is_valid for area in areas.values())
    assert areas["Nest"].area * 0.25e-6 == pytest.approx(nest.value["nest_area"], rel=0.08)
    assert areas["Stroma"].area * 0.25e-6 == pytest.approx(nest.value["stroma_area"], rel=0.08)


def test_a_lymphocyte_that_a_reviewer_adds_counts_where_it_lies(nest):
    from analysis.histology.declaration import ANALYSIS

    added = pl.DataFrame({"key": "n", "source": "a", "label": "inflammatory", "x": 301.0, "y": 301.0})
    findings = pl.concat([nest.findings, added], how="diagonal_relaxed")
    summary = ANALYSIS.summarize(findings, nest.result.facts, ANALYSIS.parameters()).summary
    assert summary["nest_inflammatory_density"].value * summary["nest_area"].value == pytest.approx(11)


@given(st.lists(st.tuples(st.floats(0, 600), st.floats(0, 400)), min_size=1, max_size=60))
def test_the_hottest_spot_is_the_fullest_square_and_no_nucleus_is_in_two(points):
    places = np.array(points)
    corners = np.mgrid[0:625:STEP_UM, 0:425:STEP_UM].reshape(2, -1).T[:, None]
    spots = spots_among(places, 60)
    assert spots[0].nuclei == ((places >= corners) & (places < corners + FIELD_UM)).all(2).sum(1).max()
    assert sum(spot.nuclei for spot in spots) <= len(places)
