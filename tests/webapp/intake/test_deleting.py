import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import DatabaseError, connection
from django.utils import timezone

from webapp.accounts.models import AuditEntry
from webapp.intake.importing import Import
from webapp.jobs import scheduler
from webapp.samples import deletions, uploads
from webapp.samples.models import Upload


def row_counts():
    kept_on_purpose = ("AuditEntry", "Model")
    return {
        model: model.objects.count() for model in apps.get_models() if model.__name__ not in kept_on_purpose
    }


def test_deleting_a_sample_leaves_nothing_of_it_but_the_audit_trail(administrator, member, stored, work):
    kept = member.analyse([(1, 2), (7, 7)], subject="other")
    rows, files = row_counts(), stored()
    report = administrator.correct(member.analyse(subject="gone"), "relabel", ["d0"], label="large")
    administrator.post(f"reports/{report['id']}/comments/", 201, text="Seen")
    administrator.post(f"findings/{member.findings(report)[1]['id']}/training/", is_kept=False)
    signed = administrator.decide(report)
    member.post(f"samples/{report['sample']}/rerun/", 202)
    work()
    query = f"findings/{member.findings(kept)[0]['id']}/similar/"
    assert len(member.get(query)["results"]) == 4

    administrator.delete(f"samples/{report['sample']}/")
    work()
    assert (row_counts(), stored()) == (rows, files)
    assert member.get(query)["results"] == []
    [entry] = administrator.get("audit/", action="deleted")["results"]
    assert entry["sample"] == report["sample"]
    assert entry["details"] == {"signed_reports": [signed["signature"]["digest"]]}


def test_a_sender_or_manager_may_delete_until_a_report_is_signed(member, manager, person):
    colleague = person("colleague", "North", "member")
    first, second, signed = (member.analyse([(size, 1)]) for size in range(3))
    assert "its sender" in colleague.delete(f"samples/{first['sample']}/", 403)["message"]
    member.delete(f"samples/{first['sample']}/")
    manager.delete(f"samples/{second['sample']}/")
    manager.decide(signed)
    assert "only an administrator" in manager.delete(f"samples/{signed['sample']}/", 403)["message"]
    assert "Delete the sample" not in manager.page(f"/samples/{signed['sample']}/")


def test_a_sample_deleted_while_it_is_analysed_leaves_no_files(member, during_extraction, work, stored):
    sample = member.submit()["id"]
    during_extraction(lambda context: member.delete(f"samples/{sample}/"))
    work()
    assert not stored()


def test_nothing_is_deleted_from_storage_during_a_backup(member, stored):
    sample = member.submit()["id"]
    with deletions.nothing_deleted():
        member.delete(f"samples/{sample}/")
        with ThreadPoolExecutor(1) as scheduler_process:
            scheduler_process.submit(lambda: (deletions.carry_out(), connection.close())).result()
        assert len(stored()) == 1
    deletions.carry_out()
    assert not stored()


def test_abandoned_uploads_are_cleared_and_fresh_ones_are_not(member, stored, settings):
    member.submit()
    member.upload("whole.csv", b"1")
    member.start_upload("half.csv", 10)
    cut_off = settings.FILE_UPLOAD_TEMP_DIR / "request.upload.csv"
    cut_off.touch()
    os.utime(cut_off, (time.time() - 2 * 24 * 3600,) * 2)
    Upload.objects.update(changed_at=timezone.now() - timedelta(days=8))
    member.start_upload("fresh.csv", 10)
    scheduler.tidy()
    deletions.carry_out()
    uploads.clear_incoming()
    assert set(Upload.objects.values_list("name", flat=True)) == {"dots.csv", "fresh.csv"}
    assert len(stored()) == len(list(settings.FILE_UPLOAD_TEMP_DIR.iterdir())) == 1


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_models()])


def test_nothing_that_could_name_a_patient_outlives_a_sample_but_its_accession_does(manager, work, stored):
    upload = manager.upload("Lindqvist.csv", b"size,shade\n1,1")
    manager.post("inspections/", 202, analysis="dots", uploads=[upload])
    sample = manager.post("samples/", 202, analysis="dots", uploads=[upload])["id"]
    work()
    manager.patch(f"samples/{sample}/", name="Jane Lindqvist", subject="Lindqvist", accession="A-7")
    [report] = manager.get("reports/")["results"]
    manager.decide(manager.correct(report, "exclude", ["d0"]), "reject", reason="Not Mrs Lindqvist's")
    manager.get("samples/csv/", q="Lindqvist")
    assert "Subject from none to Lindqvist" in manager.page("/audit/")

    manager.delete(f"samples/{sample}/")
    work()
    assert "Lindqvist" not in everything_stored() and not stored()
    entries = manager.get("audit/", sample=sample)["results"]
    assert len(entries) == 5 and {entry["details"]["accession"] for entry in entries} == {"A-7"}
    page = manager.page("/audit/?accession=a-7")
    assert page.count(">A-7</a>") == 5 and "Subject changed" in page and "[" not in page


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_nor_does_it_outlive_it_in_the_imports_that_brought_it(manager, work, monkeypatch, is_cut_off):
    def import_archive(manifest, **files):
        contents = {"manifest": f"files,accession,subject\n{manifest}".encode(), **files}
        ids = [manager.upload(f"Lindqvist/{name}.csv", content) for name, content in contents.items()]
        manager.post("imports/", 202, analysis="dots", uploads=ids, manifest="Lindqvist/manifest.csv")
        work()

    import_archive("Lindqvist 1.csv,A-1,", Lindqvist=b"size,shade\n1,1")
    import_archive("Lindqvist.csv,A-1,Lindqvist")
    if is_cut_off:
        monkeypatch.setattr(Import, "_tidy", lambda *given: 1 / 0)
    import_archive(
        "Lindqvist.csv,A-1,Jane Lindqvist", Lindqvist=b"size,shade\n1,1", Lindqvist2=b"size,shade\n1,1"
    )
    [sample] = manager.get("samples/")["results"]
    manager.delete(f"samples/{sample['id']}/")
    assert "Lindqvist" not in everything_stored()


def test_the_database_lets_an_entry_lose_details_only_once_its_sample_is_gone(member):
    sample = member.submit(accession="A-1")["id"]
    member.patch(f"samples/{sample}/", group="x")
    entry = AuditEntry.objects.filter(action="changed a sample")

    def is_refused(**changes):
        try:
            entry.update(**changes)
        except DatabaseError as error:
            return "append-only" in str(error)
        return False

    assert is_refused(details={"accession": "A-1"})
    member.delete(f"samples/{sample}/")
    assert is_refused(actor="someone") and is_refused(details={"accession": "B"}) and is_refused(details={})
    assert is_refused(details={"accession": "A-1", "reason": "new"})


def test_a_page_that_waits_for_a_deleted_sample_is_told_to_stop(member):
    accepted = member.submit()
    member.delete(f"samples/{accepted['id']}/")
    response = member.browser.get(f"/jobs/{accepted['job']}/progress/")
    assert (response.status_code, response["HX-Refresh"]) == (404, "true")
