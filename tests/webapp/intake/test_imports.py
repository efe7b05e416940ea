import io
import zipfile

import pytest

from webapp.intake import submitting
from webapp.samples.models import Sample, Upload
from webapp.studies.models import Member, Study

MANIFEST = """Archive of 2019;;;;;

Files;Accession;Subject;Group;Outcome;UM_PER_PX;Remarks;Date
a.csv;A-1;S1;control;conceived;0,5;fine;25.03.2019
more;A-2;S2;treated;;;
"b.csv; a.csv";A-3;S3;;;;
missing.csv;A-4;;;;;
b.csv;A-5;;;;-1;
../outside.csv;A-6;;;;;
a.csv;A-7;;;;;
;A-8;;;;;
broken.csv;A-9;;;;;
"""
FILES = {
    "manifest.csv": MANIFEST.encode("utf-16"),
    "a.csv": b"size,shade\n1,1",
    "b.csv": b"size,shade\n9,1",
    "broken.csv": b"size,shade\nbig,1",
    "more/c.csv": b"size,shade\n7,1",
    "more/d.csv": b"size,shade\n8,1",
}


def import_archive(manager, work):
    uploads = [manager.upload(f"archive/{name}", content) for name, content in FILES.items()]
    job = manager.post("imports/", 202, analysis="dots", uploads=uploads, manifest="archive/manifest.csv")[
        "job"
    ]
    work()
    return manager.get(f"jobs/{job}/")


def test_each_row_is_imported_or_gets_its_reason(manager, work):
    job = import_archive(manager, work)
    rows = {row["line"]: row for row in job["output"]["rows"]}
    assert [line for line, row in rows.items() if row["state"] == "imported"] == [4, 5, 6, 12]
    reasons = {
        7: "missing.csv: There is no such file",
        8: "um_per_px",
        9: "no such file",
        10: "line 4",
        11: "no files",
    }
    assert all(words in rows[line]["reason"] for line, words in reasons.items())
    assert job["output"]["unused_columns"] == ["Remarks"]
    assert "On line 2, size is &#39;big&#39;" in manager.page(f"/imports/{job['id']}/")

    first = manager.get(f"samples/{rows[4]['sample']}/")
    assert (first["subject"], first["group"], first["outcome"]) == ("S1", "control", "conceived")
    assert first["created_at"].startswith("2019-03-25")
    assert first["jobs"][0]["parameters"] == {"um_per_px": 0.5}
    counts = [report["summary"]["count"]["value"] for report in manager.get("reports/")["results"]]
    assert counts == [1, 2, 2]
    assert not Upload.objects.filter(sample=None).exists()


def test_imports_stay_off_the_worklist_and_are_not_made_twice(manager, work):
    import_archive(manager, work)
    again = import_archive(manager, work)
    assert Sample.objects.count() == 4 and again["output"]["rows"][0]["state"] == "skipped"
    assert manager.get("reports/worklist/")["results"] == []


def table(size):
    return f"size,shade\n{size},1".encode()


@pytest.fixture
def imported(manager, work):
    """Imports a manifest with files of one dot each, and gives the rows as they then stand."""

    def imported(manifest, study="", **sizes):
        files = {f"{name}.csv": table(size) for name, size in sizes.items()}
        ids = [manager.upload(*file) for file in {"manifest.csv": manifest.encode(), **files}.items()]
        job = manager.post(
            "imports/", 202, analysis="dots", uploads=ids, manifest="manifest.csv", study=study
        )
        work()
        imported.job = job["job"]
        return manager.get(f"imports/{job['job']}/")["rows"]

    return imported


def states(rows):
    return [row["state"] for row in rows]


def sizes(manager, by="accession"):
    """The size of the one dot that each sample's only report has."""
    found = []
    for sample in manager.get("samples/")["results"]:
        [report] = sample["reports"]
        found.append((sample[by], manager.findings(report)[0]["measurements"]["size"]))
    return sorted(found)


def test_the_manifest_alone_mends_details_parameters_and_rows_that_failed(manager, imported):
    header = "files,accession,subject,outcome,um_per_px,dose\n"
    first = imported(f"{header}a.csv,A,S1,,1,5\nb.csv,B,S2,,-1,\nc.csv,C,S3,,1,", a=1, b=2, c=3)
    assert states(first) == ["imported", "failed", "imported"]
    manager.patch(f"samples/{first[2]['sample']}/", outcome="typed on the site")

    second = imported(f"{header}a.csv,A,S9,ill,2,10\nb.csv,B,S2,,1,\nc.csv,C,S3,,1,")
    assert states(second) == ["updated", "imported", "skipped"]
    assert second[0]["changes"] == {
        "subject": ["S1", "S9"], "outcome": ["", "ill"], "um_per_px": [1, 2], "dose": ["5", "10"],
    }  # fmt: skip
    assert "S1 → S9" in manager.page(f"/imports/{imported.job}/")
    mended = manager.get(f"samples/{second[0]['sample']}/")
    report = manager.get(f"reports/{mended['reports'][0]['id']}/")
    assert (mended["subject"], report["provenance"]["parameters"]["um_per_px"]) == ("S9", 2)
    assert Sample.objects.get(accession="C").outcome == "typed on the site"
    assert (Study.objects.count(), Member.objects.count(), Upload.objects.count()) == (1, 3, 3)


@pytest.mark.parametrize("column", ["accession", "name"])
def test_a_failed_analysis_counts_as_failed_and_a_replaced_file_makes_no_duplicate(manager, imported, column):
    manifest = f"files,{column}\na.csv,A"
    assert states(imported(manifest, a="big")) == ["failed"]
    assert "0 imported, 0 skipped, 1 failed" in manager.page(f"/imports/{imported.job}/")
    [again] = imported(manifest)
    assert again["state"] == "failed" and "size is 'big'" in again["reason"]
    assert states(imported(manifest, a=1)) == ["updated"]
    assert sizes(manager, column) == [("A", 1)]


@pytest.mark.parametrize("again", [{}, {"a": 1, "b": 2, "c": 3, "d": 4}], ids=["alone", "with files"])
def test_rows_that_named_the_wrong_files_get_the_right_ones(manager, imported, stored, again):
    imported("files,accession\nb.csv,A\na.csv,B\nd.csv,C", a=1, b=2, c=3, d=4)
    rows = imported("files,accession\na.csv,A\nb.csv,B\nc.csv,C\nd.csv,D", **again)
    assert states(rows) == ["updated", "updated", "updated", "imported"]
    assert rows[0]["changes"] == {"files": ["b.csv", "a.csv"]}
    assert sizes(manager) == [("A", 1), ("B", 2), ("C", 3), ("D", 4)]
    assert sizes(manager, "name") == [("a.csv", 1), ("b.csv", 2), ("c.csv", 3), ("d.csv", 4)]
    assert len([key for key in stored() if key.startswith("originals/") or key.endswith("result.json")]) == 8


def test_a_row_never_takes_over_a_sample_that_is_signed_or_someone_elses(manager, imported):
    manager.analyse([(7, 1)], accession="HAND")
    imported("files,accession,subject\na.csv,A,S1\nb.csv,B,S2\nc.csv,C,S3", a=1, b=2, c=3)
    manager.decide(manager.get("reports/", sample=Sample.objects.get(accession="A").id)["results"][0])
    rows = imported("files,accession,subject\nx.csv,A,S1\ny.csv,B,S8\nc.csv,E,S9\nz.csv,HAND,", x=4, y=5, z=6)
    assert states(rows) == ["failed"] * 4
    words = ["has been signed", "with other files", "these files already, as C", "with other files"]
    assert all(part in row["reason"] for part, row in zip(words, rows, strict=True))
    assert sizes(manager) == [("A", 1), ("B", 2), ("C", 3), ("HAND", 7)]


def test_a_second_plate_with_the_same_names_is_a_study_of_its_own(imported):
    manifest = "files,name\na.csv,A01\nb.csv,A02\nc.csv,A03"
    imported(manifest, a=1, b=2, c=3)
    assert states(imported(manifest, a=1, b=5)) == ["skipped", "updated", "skipped"]
    assert states(imported(manifest, a=6, b=7)) == ["imported", "imported", "failed"]
    assert sorted(study.members.count() for study in Study.objects.all()) == [2, 3]
    assert states(imported(manifest, study=str(Study.objects.latest("created_at")), c=8))[2] == "imported"


def test_several_slides_may_share_an_accession_and_that_is_pointed_out(imported):
    imported("files,accession,name\na.csv,A,HE", a=1)
    [row] = imported("files,accession,name\nb.csv,A,IHC", b=2)
    assert (row["state"], row["reason"]) == ("imported", "Another sample has this accession too.")


@pytest.mark.parametrize("manifest", ["all.zip", "2019/list.csv", "all.zip/2019/list.csv", "beside.csv"])
def test_a_zipped_archive_is_imported_and_can_be_mended_without_it(manager, work, imported, manifest):
    rows, buffer = b"files,accession\na.csv,A\ngone.csv,B", io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {"list.csv": rows, "a.csv": table(1), "more/b.csv": table(2)}.items():
            archive.writestr(f"2019/{name}", content)
    ids = [manager.upload("all.zip", buffer.getvalue()), manager.upload("beside.csv", rows)]
    manager.post("imports/", 202, analysis="dots", uploads=ids, manifest=manifest)
    work()
    assert states(imported("files,accession\na.csv,A\nmore,B")) == ["skipped", "imported"]
    assert sizes(manager) == [("A", 1), ("B", 2)]


def test_an_import_that_is_cut_off_leaves_no_sample_without_its_date(manager, work, monkeypatch):
    files = {
        "m.csv": b"files,received\na.csv,2019-03-25\nb.csv,2019-03-26",
        "a.csv": table(1),
        "b.csv": table(2),
    }
    ids = [manager.upload(*file) for file in files.items()]
    job = manager.post("imports/", 202, analysis="dots", uploads=ids, manifest="m.csv")["job"]
    submit = submitting.submit_sample
    with monkeypatch.context() as patch:
        patch.setattr(submitting, "submit_sample", lambda *given, **more: (submit(*given, **more), 1 / 0))
        work()
    assert [sample.created_at.year for sample in Sample.objects.all()] == [2019]
    manager.post(f"jobs/{job}/retry/")
    work()
    assert states(manager.get(f"imports/{job}/")["rows"]) == ["skipped", "imported"]
    assert Study.objects.get().name == "m"
