from webapp.samples.models import Sample, Upload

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
