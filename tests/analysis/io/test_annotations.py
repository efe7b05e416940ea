import json
import math

import pytest

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.annotations.shapes import read_shapes

SQUARE = {"type": "Polygon", "coordinates": [[[0, 0], [10, 0], [10, 10], [0, 10], [0, 0]]]}


def shapes_in(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding)
    return read_shapes(InputFile(tmp_path / name, name))


def region(corners, **attributes):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in corners)
    named = " ".join(f'{name}="{value}"' for name, value in attributes.items())
    return f"<Region {named}><Vertices>{vertices}</Vertices></Region>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: [f], lambda f: {"features": [f]}])
def test_each_form_of_qupaths_export_is_read(tmp_path, wrap, encoding):
    feature = {"geometry": SQUARE, "properties": {"name": "one", "classification": {"name": "Tumör"}}}
    (shape,) = shapes_in(tmp_path, "a.GeoJSON", json.dumps(wrap(feature), ensure_ascii=False), encoding)
    assert (shape.name, shape.geometry.area, shape.is_cell) == ("Tumör", 100, False)


def test_a_cell_gives_its_nucleus_and_not_its_membrane(tmp_path):
    nucleus = {"type": "Polygon", "coordinates": [[[2, 2], [6, 2], [6, 6], [2, 2]]]}
    cell = {"geometry": SQUARE, "nucleusGeometry": nucleus, "properties": {"objectType": "cell"}}
    (shape,) = shapes_in(tmp_path, "a.json", json.dumps(cell))
    assert shape.is_cell and shape.geometry.area == 8


def test_imagescope_ellipses_negative_pens_and_crossed_outlines_are_areas_and_rulers_are_not(tmp_path):
    regions = [
        region([(0, 0), (20, 10)], Type=2, Text="oval"),
        region([(0, 0), ("4,5", 0), ("4,5", 2), (0, 2)], Type=1, NegativeROA=1),
        region([(0, 0), (10, 10), (10, 0), (0, 10)], Type=0),
        region([(0, 0), (9, 9)], Type=4),
    ]
    xml = f'<Annotations><Annotation Name="layer">{"".join(regions)}</Annotation></Annotations>'
    found = [(s.name, s.excludes, round(s.geometry.area)) for s in shapes_in(tmp_path, "a.xml", xml)]
    assert found == [("oval", False, round(50 * math.pi)), ("layer", True, 9), ("layer", False, 50)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]><Annotations>&e;</Annotations>'),
        ("a.xml", "<Annotations>"),
        ("a.xml", "<Other/>"),
        ("a.json", "[" * 100_000),
        ("a.json", "7"),
        ("a.json", '{"settings": 1}'),
        ("a.geojson", '{"type": "Point", "coordinates": [NaN, 1]}'),
        ("a.geojson.gz", "{}"),
    ],
    ids=range(8),
)
def test_what_is_not_annotation_is_refused_by_name(tmp_path, name, text):
    with pytest.raises(InputError) as refusal:
        shapes_in(tmp_path, name, text)
    assert refusal.value.file == name


@pytest.mark.parametrize(
    ("name", "count", "cells"),
    [
        ("TCGA-B0-5710-01Z-00-DX1.xml.gz", 359, 0),
        ("Single_cells.geojson.gz", 131, 121),
        ("qupath05.geojson", 3, 0),
    ],
)
def test_real_exports_are_read(shared_data, name, count, cells):
    shapes = read_shapes(InputFile(shared_data / "histology/annotations" / name, name))
    assert (len(shapes), sum(shape.is_cell for shape in shapes)) == (count, cells)
