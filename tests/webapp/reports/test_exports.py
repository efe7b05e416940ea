import csv
import io
import json
import shutil
import subprocess
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from tests.webapp.dots import pipeline
from webapp.jobs.models import Job

FORMULA = '=HYPERLINK("x")'


def rows_of(workbook, sheet):
    opened = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    return opened.get_sheet_by_name(sheet, load_merged_cells=False).to_python()


def pages_of(pdf, order="-layout"):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    text = subprocess.run(["pdftotext", order, "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return [" ".join(page.split()) for page in text.decode().split("\f")[:-1]]


def test_the_pdf_has_what_a_lab_sends_out_and_the_accession_on_every_page(manager, monkeypatch):
    summarize = pipeline.summarize
    monkeypatch.setattr(
        pipeline, "summarize", lambda *given: summarize(*given).model_copy(update={"notes": ["A note."] * 90})
    )
    accession = '#read("x") *A_1* $5'
    report = manager.analyse([(1, 1), (9, 9)], accession=accession)
    assert "Preliminary. No manager has signed" in pages_of(manager.get(f"reports/{report['id']}/pdf/"))[0]
    signed = manager.decide(report)
    pages = pages_of(manager.get(f"reports/{report['id']}/pdf/"))
    assert len(pages) > 1 and all(accession in page and "For research use only" in page for page in pages)
    text = " ".join(pages)
    for expected in (
        "Large dots 50.0 % 9.5 to 90.5 42 %",
        "There are few dots.",
        "Dots by size",
        "Dots starter",
    ):
        assert expected in text
    assert "Signed electronically by north-manager" in text and signed["signature"]["digest"] in text
    assert "Preliminary" not in text


def test_the_findings_export_is_corrected_and_its_text_stays_text(manager):
    report = manager.correct(
        manager.analyse(file_name="=1+1.csv", accession=FORMULA), "relabel", ["d0"], label="large"
    )
    first = next(csv.DictReader(io.StringIO(manager.get(f"reports/{report['id']}/csv/").decode("utf-8-sig"))))
    assert (first["source"], first["label"], first["machine_label"]) == ("'=1+1.csv", "large", "small")

    content = manager.get(f"reports/{report['id']}/xlsx/")
    assert rows_of(content, "Summary")[1][:3] == ["Large dots", 50, "%"]
    assert ["accession", FORMULA] in rows_of(content, "Report")
    with zipfile.ZipFile(io.BytesIO(content)) as zipped:
        assert not [
            name for name in zipped.namelist() if b"<f" in zipped.read(name) and "worksheets/" in name
        ]


def test_the_sample_export_has_a_row_for_each_match_with_its_measurements(member):
    member.analyse(accession="007", subject="{=1+1}", group=FORMULA)
    member.submit(accession="008")
    rows = list(csv.DictReader(io.StringIO(member.get("samples/csv/").decode("utf-8-sig"))))
    assert [(r["accession"], r["group"], r["Large dots (%)"]) for r in rows] == [
        ("008", "", ""),
        ("007", f"'{FORMULA}", "25.0"),
    ]
    assert rows_of(member.get("samples/xlsx/", q="007"), "Samples")[1][2:5] == ["007", "{=1+1}", FORMULA]
    assert member.get("samples/csv/", q="none").count(b"\n") == 1


def test_the_machines_file_never_stands_in_for_the_signed_one(manager, member, work, stored, administrator):
    report = manager.correct(member.analyse(), "exclude", ["d0"])
    address = f"reports/{report['id']}/files/result.json"

    def count(**query):
        return json.loads(member.get(address, **query))["summary"]["count"]["value"]

    assert count() == 4 and not any(file["is_corrected"] for file in report["files"])
    files = manager.decide(report)["files"]
    assert [file["name"] for file in files if not file["is_corrected"]] == ["report.html"]
    Job.objects.filter(kind="export").update(state="failed")
    assert member.get(address, 503)["retryable"]
    work()  # asking for the file queued the job again
    assert (count(), count(as_analysed=True)) == (3, 4)
    administrator.delete(f"samples/{report['sample']}/")
    work()
    assert not stored()
