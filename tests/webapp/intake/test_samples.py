from dataclasses import replace

import pytest
from django.apps import apps

from analysis.core.contract import Inspection, Suggestion
from tests.webapp.dots import pipeline
from webapp.accounts import people
from webapp.samples.models import Sample, Upload


def test_a_sample_becomes_a_report_with_findings_and_files(member):
    report = member.analyse(accession="A-1", parameters={"um_per_px": "0,5"})
    assert (report["status"], report["revision"], report["superseded_by"]) == ("preliminary", 1, None)
    assert (report["summary"]["large"]["value"], report["summary"]["large"]["unit"]) == (25, "%")
    assert report["provenance"]["parameters"]["um_per_px"] == 0.5
    assert [finding["label"] for finding in member.findings(report)] == ["small", "small", "small", "large"]
    files = {file["name"]: member.api.get(file["url"]).getvalue() for file in report["files"]}
    assert files["dots.csv"].startswith(b"size,shade") and b"Large dots" in files["report.html"]
    [sample] = member.get("samples/", accession="a-1")["results"]
    assert [job["report"] for job in sample["jobs"]] == [report["id"]]


def test_a_repeat_with_the_same_key_gives_the_same_sample_unless_it_differs(member):
    key = {"Idempotency-Key": "once"}
    assert member.submit(headers=key) == member.submit(headers=key)
    for other in ({"dots": [(7, 7)]}, {"accession": "B"}, {"parameters": {"cut_off": 2}}):
        assert member.submit(status=409, headers=key, **other)["code"] == "idempotency_conflict"
    assert (Sample.objects.count(), Upload.objects.count()) == (1, 1)


def test_a_duplicate_is_pointed_out_whatever_its_name_or_way_in(member):
    first = member.submit(b"size,shade\n1,1")
    again = member.upload("renamed.csv", b"size,shade\n1,1")
    assert member.post("inspections/", 202, analysis="dots", uploads=[again])["duplicate_of"] == first["id"]
    second = member.post("samples/", 202, analysis="dots", uploads=[again])
    assert (first["duplicate_of"], second["duplicate_of"]) == (None, first["id"])
    assert "The same files were also uploaded" in member.page(f"/samples/{second['id']}/")


def test_an_inspection_says_what_the_files_are_and_what_is_missing(member, manager, work):
    job = member.post(
        "inspections/", 202, analysis="dots", uploads=[member.upload("a.csv", b"size,shade\n1,1")]
    )["job"]
    work()
    output = member.get(f"jobs/{job}/")["output"]
    assert (output["sources"], output["questions"][0]["parameter"]) == ({"a.csv": "1 dots"}, "um_per_px")
    manager.get(f"jobs/{job}/", 404)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"parameters": {"um_per_px": -1}}, "bad_parameter", "greater than 0"),
        ({"parameters": {"scale": 1}}, "bad_parameter", "um_per_px, cut_off"),
        ({"parameters": [1]}, "bad_request", "JSON object"),
        ({"analysis": "astrology"}, "unknown_analysis", "motility"),
        ({"accession": "x" * 65}, "bad_request", "accession"),
        ({"files": []}, "bad_request", "no files"),
    ],
)
def test_a_bad_request_says_what_is_wrong_and_stores_nothing(member, fields, code, words):
    error = member.submit(status=400, **fields)
    assert error["code"] == code and words in error["message"]
    assert not Upload.objects.exists()


def test_someone_in_two_clinics_is_asked_which(member):
    people.add_person("north-member", people.clinic_named("East", None), "member", None)
    error = member.submit(status=400)
    assert (error["code"], error["choices"]) == ("needs_input", {"clinic": ["East", "North"]})
    assert str(Sample.objects.get(id=member.submit(clinic="east")["id"]).clinic) == "East"


def test_a_preset_gives_the_scale_and_the_report_says_so(member):
    preset = member.post("presets/", 201, analysis="dots", name="20x", parameters={"um_per_px": "0.5"})
    assert preset["clinic"] == str(member.clinic.id)
    origins = [
        member.analyse(preset=preset["id"], parameters=given)["provenance"]["calibration"][0]
        for given in ({}, {"um_per_px": 2})
    ]
    assert [(c["value"], c["origin"]) for c in origins] == [(0.5, "preset"), (2, "user")]


def test_a_rerun_keeps_the_parameters_that_it_does_not_change(member, work):
    first = member.analyse(parameters={"um_per_px": 0.5})
    job = member.post(f"samples/{first['sample']}/rerun/", 202, parameters={"cut_off": 2})["job"]
    work()
    second = member.get(f"reports/{member.get(f'jobs/{job}/')['report']}/")
    assert second["provenance"]["parameters"].items() >= {"um_per_px": 0.5, "cut_off": 2}.items()
    assert (second["version"], second["summary"]["large"]["value"]) == (2, 75)
    assert member.get(f"reports/{first['id']}/")["superseded_by"] == second["id"]


def test_the_list_is_searched_filtered_and_paged(manager):
    manager.decide(manager.analyse(accession="A-1", subject="Zoë-7"))
    manager.decide(manager.analyse(accession="A-2"), "reject", reason="Blurred")
    manager.analyse(accession="A-3")
    manager.submit(accession="B-4")

    def found(**query):
        return [sample["accession"] for sample in manager.get("samples/", **query)["results"]]

    assert [found(status=status) for status in ("approved", "rejected", "preliminary", "queued")] == [
        ["A-1"], ["A-2"], ["A-3"], ["B-4"],
    ]  # fmt: skip
    assert (found(q="ZOË"), found(q="a-"), found(until="2001-01-01")) == (["A-1"], ["A-3", "A-2", "A-1"], [])
    first = manager.get("samples/", limit=3)
    assert list(first) == ["results", "next"]
    assert manager.api.get(first["next"]).json()["results"][0]["accession"] == "A-1"
    assert "A-2" not in manager.page("/?status=approved")
    assert "No sample matches" in manager.page("/?q=nothing&since=soon")


def test_markup_in_users_text_stays_text_on_every_page(manager):
    markup = "<script>alert(1)</script>"
    report = manager.analyse(accession=markup, subject=markup, group=markup, file_name="<img src=x>.csv")
    manager.post(f"reports/{report['id']}/comments/", 201, text=markup)
    sample = report["sample"]
    for path in (
        "/",
        "/review/",
        f"/samples/{sample}/",
        f"/reports/{report['id']}/",
        f"/compare/?sample={sample}",
    ):
        page = manager.page(path)
        assert markup not in page and "<img src=x>" not in page and "&lt;script&gt;" in page


def test_a_patient_id_in_the_files_becomes_a_keyed_subject_code_and_is_kept_nowhere(
    member, monkeypatch, settings
):
    extract = pipeline.extract
    monkeypatch.setattr(pipeline, "extract", lambda *given: replace(extract(*given), patient_id="MRN-4711"))
    reports = [member.analyse([(1, 1)]), member.analyse([(2, 2)]), member.analyse(subject="given")]
    first, second, third = (member.get(f"samples/{report['sample']}/")["subject"] for report in reports)
    assert first == second and first.startswith("P-") and third == "given"
    stored = [path.read_bytes() for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]
    rows = str([list(model.objects.values()) for model in apps.get_models()])
    assert "MRN-4711" not in rows and not any(b"MRN-4711" in content for content in stored)


def test_a_value_that_the_form_took_from_the_file_is_reported_as_from_the_file(member, work, monkeypatch):
    stated = Inspection(sources={}, suggestions={"um_per_px": Suggestion(value=0.25, reason="Stated.")})
    monkeypatch.setattr(pipeline, "inspect", lambda *given: stated)

    def origins(typed):
        ids = [member.upload("a.csv", b"size,shade\n1,1")]
        member.post("inspections/", 202, analysis="dots", uploads=ids)
        work()
        sample = member.post("samples/", 202, analysis="dots", uploads=ids, parameters={"um_per_px": typed})
        work()
        member.post(f"samples/{sample['id']}/rerun/", 202, parameters={"cut_off": 2})
        work()
        reports = (
            member.get(f"reports/{r['id']}/") for r in member.get(f"samples/{sample['id']}/")["reports"]
        )
        return [report["provenance"]["calibration"][0]["origin"] for report in reports]

    assert (origins("0.25"), origins("0.3")) == (["file", "file"], ["user", "user"])


def test_a_reused_accession_is_pointed_out(member, outsider):
    outsider.submit(accession="A-1")
    first, second = member.submit([(1, 1)], accession="A-1"), member.submit([(2, 2)], accession="a-1")
    assert (first["same_accession"], second["same_accession"]) == (None, first["id"])
    assert "This accession is also that of" in member.page(f"/samples/{second['id']}/")
    assert member.submit([(3, 3)])["same_accession"] is member.submit([(4, 4)])["same_accession"] is None


def test_a_rerun_starts_from_the_report_once_and_asks_before_corrections_are_at_risk(
    manager, work, monkeypatch
):
    report = manager.correct(manager.analyse(parameters={"um_per_px": 0.5}), "exclude", ["d0"])
    path = f"samples/{report['sample']}/rerun/"
    request = {"parameters": {"um_per_px": 9}}
    assert manager.post(path, 409, ask_first=True, **request)["code"] == "needs_confirmation"
    assert manager.post(path, 202, **request)["job"] == manager.post(path, 202, **request)["job"]
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "extract", lambda *given: 1 / 0)
        work()
    job = manager.post(path, 202, parameters={"cut_off": 2})["job"]
    assert manager.get(f"jobs/{job}/")["parameters"] == {"um_per_px": 0.5, "cut_off": 2}
