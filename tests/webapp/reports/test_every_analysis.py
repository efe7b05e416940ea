"""Each analysis's synthetic demo sample, corrected and signed: page, PDF, workbook and downloads agree."""

import html
import io
import json
import os
import re
from pathlib import Path

import nibabel
import numpy as np
import polars as pl
import pydicom
import pytest
import tifffile

from analysis.core.registry import analyses
from tests.webapp.reports.test_exports import pages_of, rows_of
from webapp.reports.models import Report

# The table with a row for each finding, and its column of labels.
TABLES = {
    "motility": ("cells.csv", "grade"),
    "histology": ("nuclei.csv", "type"),
    "localization": ("cells.csv", "pattern"),
    "prostate": ("lesions.csv", "label"),
    "behavior": ("bouts.csv", "label"),
}
VALUES = {"motility": {"volume_ml": 1.37}}


def analysed_demo(person, work, name, folder):
    values = analyses()[name].demo.generate(folder, 0) | VALUES.get(name, {})
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    uploads = [person.upload(path.relative_to(folder).as_posix(), path.read_bytes()) for path in files]
    job = person.post("samples/", 202, analysis=name, uploads=uploads, parameters=values, accession="A-1")[
        "job"
    ]
    work()
    job = person.get(f"jobs/{job}/")
    assert job["report"], job["error"]
    return person.get(f"reports/{job['report']}/")


def squeezed(text):
    return re.sub(r"\s", "", text)


def check_figures_agree(person, report):
    header, *rows = rows_of(person.get(f"reports/{report['id']}/xlsx/"), "Summary")
    page = squeezed(html.unescape(re.sub(r"<[^>]*>", "", person.page(f"/reports/{report['id']}/"))))
    pdf = person.get(f"reports/{report['id']}/pdf/")
    if folder := os.environ.get("COVERSLIP_KEEP_PDFS"):
        Path(folder, f"{report['analysis']}.pdf").write_bytes(pdf)
    pages = [squeezed(page) for page in pages_of(pdf, "-raw")]
    assert [row[-1] for row in rows] == list(report["summary"])
    for row in (dict(zip(header, row, strict=True)) for row in rows):
        stated = report["summary"][row["key"]]
        title, note, value = squeezed(stated["title"]), squeezed(stated["note"]), squeezed(row["printed"])
        interval, limit = squeezed(row["printed_interval"]), squeezed(row["printed_limit"])
        assert re.search(".{0,40}".join(map(re.escape, (title, value + interval, limit))), page), row
        assert re.search(
            re.escape(title + note + value + interval) + f"(Below)?{re.escape(limit)}", "".join(pages)
        ), row
        assert not stated["headline"] or value in pages[0]
        if stated["value"] is None:
            assert value == "Withheld" and note and note in page and row["note"] == stated["note"]
        elif not isinstance(stated["value"], str):
            shown = float(row["printed"].split()[0].replace(",", ""))
            assert row["value"] == pytest.approx(stated["value"])
            assert abs(shown - stated["value"]) <= 0.5001 * 10 ** -stated["digits"]
        if limit:
            assert float(row["printed_limit"].split()[0]) == stated["lower_limit"] == row["reference_limit"]
    assert "Signedelectronically" in pages[0]


def objects_in(name, content, folder):
    """The findings that a mask or a file of outlines holds."""
    if name.endswith(".tif"):
        return set(np.unique(tifffile.imread(io.BytesIO(content))))
    if name.endswith("_nuclei.geojson"):
        return {one["properties"]["measurements"]["nucleus"] for one in json.loads(content)["features"]}
    if name in ("lesions.nii.gz", "detection_map.nii.gz"):
        (folder / name).write_bytes(content)
        return set(np.unique(nibabel.load(folder / name).dataobj))
    if name.endswith(".dcm"):
        segmentation = pydicom.dcmread(io.BytesIO(content))
        frames = zip(segmentation.pixel_array, segmentation.PerFrameFunctionalGroupsSequence, strict=True)
        return {
            own.SegmentIdentificationSequence[0].ReferencedSegmentNumber for one, own in frames if one.any()
        }
    if name == "tracks.csv" and "track" in (table := pl.read_csv(content)):
        return set(table.select("source", "track").rows())
    return None


@pytest.mark.parametrize("name", TABLES)
def test_all_that_leaves_the_site_agrees_with_the_signed_report(manager, work, tmp_path, name):
    (tmp_path / "demo").mkdir()
    report = analysed_demo(manager, work, name, tmp_path / "demo")
    first, *others = manager.findings(report)
    labels = [label.value for label in Report.objects.get().result.document.labels if label.assignable]
    place = {axis: first[axis] for axis in ("source", "x", "y", "frame")}
    for outside in ({"x": 5e4}, {"y": -5e3}, *([{"frame": 10**6}] if first["frame"] is not None else [])):
        manager.correct(report, "add", status=400, label=labels[0], place=place | outside)
    own = manager.post("labels/", 201, analysis=name, title="Ours", counts_as=labels[0])["value"]
    report = manager.correct(report, "add", label=own, place=place)
    report = manager.correct(report, "exclude", [first["key"]])
    for finding in others[:1]:
        report = manager.correct(
            report, "relabel", [finding["key"]], label=min(set(labels) - {finding["label"]})
        )
    report = manager.decide(report)
    work()
    check_figures_agree(manager, report)
    assert report["summary"][f"lab_{labels[0]}_ours_count"]["value"] == 1
    assert manager.get(f"findings/{manager.findings(report)[-1]['id']}/similar/") == {"results": []}

    def download(path, **query):
        return manager.get(f"reports/{report['id']}/files/{path}", **query)

    every = pl.read_csv(manager.get(f"reports/{report['id']}/csv/"), infer_schema=False)
    is_kept = every["excluded"] == "false"
    path, column = TABLES[name]
    table, machines = (
        pl.read_csv(download(path, as_analysed=old), infer_schema=False) for old in (False, True)
    )
    assert (
        table[column].to_list() == every["counts_as"].filter(is_kept).to_list()
        and table.columns == machines.columns
    )
    assert table.drop(column).head(-1).equals(machines.drop(column).filter(is_kept.head(-1)))
    changed = {}
    for file in manager.get(f"reports/{report['id']}/")["files"]:
        content = download(file["name"])
        assert len(content) == file["size"]
        if (after := objects_in(file["name"], content, tmp_path)) is not None:
            before = objects_in(file["name"], download(file["name"], as_analysed=True), tmp_path)
            changed[file["name"]] = (len(before - after), len(after - before))
    for path, counts in changed.items():
        is_own = "masks/" not in path or f"/{first['source']}_" in path
        assert counts == (is_own, is_own), path
    assert changed or name == "behavior"
    assert json.loads(download("result.json"))["summary"] == report["summary"]
