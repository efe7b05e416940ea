import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F, Value
from django.db.models.functions import Concat

from webapp.accounts.models import User
from webapp.catalog.models import Model
from webapp.intake.deleting import delete_sample
from webapp.learning.examples import examples_in
from webapp.learning.training_set import TrainingSet
from webapp.reports.api import Reports
from webapp.reports.models import Report
from webapp.samples.models import Sample

PLACE = {"source": "dots.csv", "x": 3, "y": 4}


def figures(report):
    return report["summary"]["large"]["value"], report["summary"]["count"]["value"]


def test_each_correction_recomputes_the_summary_and_keeps_the_machines_answer(manager):
    report = manager.correct(manager.analyse(), "relabel", ["d0", "d1"], label="large")
    assert figures(report) == (75, 4)
    report = manager.correct(report, "exclude", ["d1", "d2"])
    assert figures(report) == (100, 2)
    report = manager.correct(report, "include", ["d1"])
    report = manager.correct(report, "add", label="small", place=PLACE)
    assert figures(report) == (75, 4)
    findings = manager.findings(report)
    assert [(f["label"], f["machine_label"], f["excluded"]) for f in findings] == [
        ("large", "small", False), ("large", "small", False), ("small", "small", True),
        ("large", "large", False), ("small", None, False),
    ]  # fmt: skip
    report = manager.correct(report, "reset", [finding["key"] for finding in findings])
    assert figures(report) == (25, 4) and len(manager.findings(report)) == 4


def test_a_correction_reaches_a_finding_that_is_not_listed(manager):
    report = manager.analyse([(1, 1)] * 250)
    assert len(manager.findings(report)) == 200
    assert figures(manager.correct(report, "relabel", ["d249"], label="large")) == (0.4, 250)


def test_a_correction_that_makes_no_sense_changes_nothing(manager):
    report = manager.decide(manager.analyse())
    assert "small, large" in manager.correct(report, "relabel", ["d0"], 400, label="huge")["message"]
    assert "d9" in manager.correct(report, "exclude", ["d0", "d9"], 400)["message"]
    assert (
        "dots.csv"
        in manager.correct(report, "add", status=400, label="small", place=PLACE | {"source": "x"})["message"]
    )
    assert Report.objects.get().revision == report["revision"]


def test_nobody_signs_or_overwrites_what_they_did_not_see(manager, person):
    other, read = person("second", "North", "manager"), manager.analyse()
    changed = other.correct(read, "exclude", ["d3"])
    assert manager.decide(read, status=409)["code"] == "stale_revision"
    manager.decide(read, "reject", 409, reason="No")
    manager.correct(read, "relabel", ["d3"], 409, label="small")
    other.patch(f"samples/{read['sample']}/", accession="Another")
    manager.decide(changed, status=409)


def test_of_two_managers_acting_at_the_same_moment_one_wins(manager, person):
    other, report, gate = person("second", "North", "manager"), manager.analyse(), threading.Barrier(2)

    def act(who, path, body):
        gate.wait()
        try:
            return who.api.post(
                f"/api/v1/reports/{report['id']}/{path}/", {"revision": 1, **body}, "json"
            ).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        statuses = pool.map(
            act, (manager, other), ("approve", "corrections"), ({}, {"action": "exclude", "keys": ["d0"]})
        )
    assert sorted(statuses) == [200, 409]


def test_an_approved_report_is_frozen_and_stands_until_its_successor_is_approved(manager):
    signed = manager.decide(manager.correct(manager.analyse(accession="A-1"), "exclude", ["d0"]))
    draft = manager.correct(signed, "relabel", ["d1"], label="large")
    assert (draft["version"], draft["status"], figures(draft)) == (2, "preliminary", (200 / 3, 3))
    manager.patch(f"samples/{signed['sample']}/", accession="A-2")
    assert manager.get(f"reports/{signed['id']}/") == signed
    assert "<h1>A-1 " in manager.page(f"/reports/{signed['id']}/")
    assert "Version 2" in manager.correct(signed, "exclude", ["d2"], 409)["message"]

    manager.decide(manager.get(f"reports/{draft['id']}/"))
    old = manager.get(f"reports/{signed['id']}/")
    assert (old["status"], old["superseded_by"]) == ("superseded", draft["id"])
    assert (old["summary"], old["signature"]) == (signed["summary"], signed["signature"])
    assert [finding["label"] for finding in manager.findings(old)] == ["small", "small", "small", "large"]
    manager.correct(old, "exclude", ["d2"], 409)


def test_a_rejected_rerun_leaves_the_approved_version_standing(manager, work):
    signed = manager.decide(manager.analyse())
    manager.post(f"samples/{signed['sample']}/rerun/", 202, parameters={"cut_off": 1})
    work()
    [draft] = manager.get("reports/worklist/")["results"]
    manager.decide(draft, "reject", 400, reason=" ")
    manager.decide(draft, "reject", reason="Wrong cut-off")
    versions = manager.get(f"samples/{signed['sample']}/")["reports"]
    assert [(v["status"], v["is_current"]) for v in versions] == [("rejected", False), ("approved", True)]


def test_the_worklist_puts_the_oldest_and_most_doubtful_first(manager):
    plain, old, doubtful = manager.analyse(), manager.analyse(), manager.analyse([(1, 1)])
    Report.objects.filter(id=old["id"]).update(ranked_at=F("ranked_at") - timedelta(days=2))
    assert [r["id"] for r in manager.get("reports/worklist/")["results"]] == [
        old["id"],
        doubtful["id"],
        plain["id"],
    ]
    manager.decide(old)
    assert manager.browser.get("/review/next/").url == f"/reports/{doubtful['id']}/"


def test_a_clinic_sees_what_is_preliminary_and_is_told_of_the_decision(
    manager, member, outsider, settings, work, mailoutbox
):
    settings.SENDS_EMAIL = True
    User.objects.update(email=Concat("username", Value("@example.org")))
    report = member.analyse(accession="A-77")
    assert "No manager has signed this report" in member.page(f"/reports/{report['id']}/")
    manager.decide(report, "reject", reason="Out of focus")
    work()
    assert "Out of focus" in member.page("/notifications/")
    assert [(n["decision"], n["is_read"]) for n in member.get("notifications/")["results"]] == [
        ("rejected", False)
    ]
    [mail] = mailoutbox
    assert mail.to == ["north-member@example.org"] and report["id"] in mail.body and "A-77" not in mail.body
    member.page(f"/reports/{report['id']}/")
    assert member.get("notifications/")["results"][0]["is_read"]


def test_a_client_can_follow_what_changed(manager):
    first, second = manager.analyse(), manager.analyse()
    since = manager.get("reports/")["results"][-1]["changed_at"]
    manager.decide(first)
    assert [r["id"] for r in manager.get("reports/", changed_since=since)["results"]] == [
        second["id"],
        first["id"],
    ]
    assert manager.api.get("/api/v1/reports/?changed_since=2999-01-01T00:00:00+01:00").json()["results"] == []
    manager.get("reports/", 400, changed_since="yesterday")


def test_comments_are_shared_within_the_clinic(manager, member):
    report = member.analyse()
    member.post(f"reports/{report['id']}/comments/", 201, text="Kept at 37 °C")
    assert [c["text"] for c in manager.get(f"reports/{report['id']}/comments/")["results"]] == [
        "Kept at 37 °C"
    ]


def test_a_label_for_many_brings_back_none_that_were_excluded(manager):
    report, every = manager.correct(manager.analyse(), "exclude", ["d0", "d1"]), ["d0", "d1", "d2", "d3"]
    report = manager.correct(manager.correct(report, "confirm", every), "relabel", every, label="large")
    assert figures(report) == (100, 2)
    examples = examples_in(TrainingSet([manager.clinic.id], Model.objects.get()), with_features=True)
    assert examples.features[:, 0].tolist() == [3 - 5, 9 - 5]


def test_a_finding_cannot_be_added_far_outside_its_source(manager):
    refusal = manager.correct(manager.analyse(), "add", status=400, label="small", place=PLACE | {"x": 5e4})
    assert "outside dots.csv" in refusal["message"]


def test_a_draft_is_discarded_and_the_clinic_hears_nothing_of_it(manager, member):
    first = member.analyse()
    assert "draft of an approved" in manager.decide(first, "discard", 409)["message"]
    signed = manager.decide(first)
    draft = manager.correct(signed, "exclude", ["d0"])
    member.decide(draft, "discard", 403)
    assert manager.decide(draft, "discard")["status"] == "discarded"
    assert manager.get(f"reports/{signed['id']}/") == signed
    assert member.get(f"samples/{signed['sample']}/")["status"] == "approved"
    assert [n["decision"] for n in member.get("notifications/")["results"]] == ["approved"]
    assert "Rejected" not in member.page(f"/reports/{signed['id']}/") + member.page(
        f"/reports/{draft['id']}/"
    )
    assert manager.get("reports/worklist/")["results"] == []
    assert figures(manager.correct(signed, "exclude", ["d3"])) == (0, 3)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("corrections", {"action": "exclude", "keys": ["d0"]}),
        ("approve", {}),
        ("comments", {"text": "Late"}),
        ("findings", {"keys": ["d0"]}),
    ],
)
def test_a_step_that_a_deletion_overtakes_is_a_404(manager, monkeypatch, path, body):
    report, get_object = manager.analyse(), Reports.get_object

    def found_and_then_deleted(view):
        found = get_object(view)
        delete_sample(Sample.objects.get(), manager.user)
        return found

    monkeypatch.setattr(Reports, "get_object", found_and_then_deleted)
    assert manager.post(f"reports/{report['id']}/{path}/", 404, revision=1, **body)["code"] == "not_found"
