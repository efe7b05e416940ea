from webapp.intake.api import Samples
from webapp.samples.models import Sample, Upload


def test_a_save_from_a_stale_page_undoes_nothing(member, manager):
    path = f"samples/{member.submit(subject='S1')['id']}/"
    member.patch(path, subject="S2", previous={"subject": "S1"})
    saved = manager.patch(path, group="treated", previous={"group": ""})
    assert (saved["subject"], saved["group"]) == ("S2", "treated")
    refusal = manager.patch(
        path, 409, subject="S3", group="x", previous={"subject": "S1", "group": "treated"}
    )
    assert refusal["code"] == "stale_details" and "“S2”" in refusal["message"]
    assert manager.patch(path, subject="S2", previous={"subject": "S1"})["group"] == "treated"


def test_a_change_that_races_a_deletion_is_a_404(member, monkeypatch):
    path, get_object = f"samples/{member.submit()['id']}/", Samples.get_object
    monkeypatch.setattr(
        Samples, "get_object", lambda view: (get_object(view), Sample.objects.all().delete())[0]
    )
    member.patch(path, 404, group="late")


def test_a_failed_samples_file_can_be_replaced_and_one_with_a_report_cannot(member, work, stored):
    sample = member.submit(b"size,shade\nbig,1", accession="A-1", parameters={"um_per_px": 2})["id"]
    work()
    assert "Replace the files" in member.page(f"/samples/{sample}/")
    job = member.post(f"samples/{sample}/replace/", 202, uploads=[member.upload("b.csv", b"size,shade\n1,1")])
    work()
    report = member.get(f"reports/{member.get('jobs/' + job['job'] + '/')['report']}/")
    assert (report["sample"], report["provenance"]["parameters"]["um_per_px"]) == (sample, 2)
    assert [member.get(f"samples/{sample}/")[name] for name in ("name", "accession")] == ["b.csv", "A-1"]
    assert {key for key in stored() if key.startswith("originals/")} == {Upload.objects.get().key}
    member.post(f"samples/{sample}/replace/", 409, uploads=[member.upload("c.csv", b"size,shade\n2,1")])
