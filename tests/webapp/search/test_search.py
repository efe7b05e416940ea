import shutil

import numpy as np
import pytest

from analysis.core.contract import Analysis
from tests.webapp.dots.declaration import ANALYSIS
from webapp.accounts import people
from webapp.catalog.models import Model, Promotion
from webapp.jobs.models import Job
from webapp.operations.preparing import prepare
from webapp.reports.models import Result
from webapp.search import indexing, nearest


def similar(person, report, **query):
    return person.get(f"findings/{person.findings(report)[0]['id']}/similar/", **query)["results"]


def test_the_nearest_findings_come_first_with_their_cosine_and_reviewed_label(manager):
    query = manager.analyse([(9, 5), (9, 5.1)], subject="a")
    other = manager.analyse([(1, 5), (9, 8), (8, 5)], subject="b", outcome="conceived")
    manager.correct(other, "relabel", ["d2"], label="small")
    matches = similar(manager, query)
    assert [(m["key"], m["label"], m["is_reviewed"]) for m in matches] == [
        ("d2", "small", True), ("d1", "large", False), ("d0", "small", False),
    ]  # fmt: skip
    assert matches[0]["similarity"] == pytest.approx(13 / (17 * 10) ** 0.5, abs=0.002)
    assert (matches[0]["sample"], matches[0]["outcome"]) == (other["sample"], "conceived")
    assert [m["key"] for m in similar(manager, query, label="small", k=1)] == ["d2"]
    assert similar(manager, query, since="2999-01-01") == []
    assert manager.api.get(matches[0]["thumbnails"][0]).content.startswith(b"\xff\xd8")


def test_a_subject_never_finds_itself_nor_a_copy_of_its_files(manager):
    query = manager.analyse([(9, 5)], subject="S-1")
    manager.analyse([(9, 6)], subject="s-1")
    manager.analyse([(9, 5)], subject="mistyped")
    stranger = manager.analyse([(1, 1)])
    assert [m["sample"] for m in similar(manager, query)] == [stranger["sample"]]
    assert [m["id"] for m in manager.get(f"samples/{query['sample']}/similar/")["results"]] == [
        stranger["sample"]
    ]


def test_rejected_excluded_and_replaced_findings_leave_the_search_at_once(manager, work):
    query = manager.analyse([(9, 5)])
    rejected, corrected, replaced = (manager.analyse([(9, shade)]) for shade in (6, 7, 8))
    manager.post(f"samples/{replaced['sample']}/rerun/", 202)
    work()
    manager.decide(rejected, "reject", reason="Debris")
    manager.correct(corrected, "exclude", ["d0"])
    [match] = similar(manager, query)
    assert match["sample"] == replaced["sample"] and match["report"] != replaced["id"]


def test_a_manager_of_two_clinics_searches_both_or_one(manager, outsider):
    query = manager.analyse([(9, 5)])
    manager.analyse([(9, 9)])
    outsider.analyse([(9, 6)])
    people.add_person("north-manager", outsider.clinic, "member", None)
    assert [m["clinic_name"] for m in similar(manager, query)] == ["South", "North"]
    assert [m["clinic_name"] for m in similar(manager, query, clinic=manager.clinic.id)] == ["North"]


def test_whole_samples_are_ranked_by_their_mean_finding(manager):
    query = manager.analyse([(9, 9), (8, 8)])
    manager.analyse([(1, 1), (2, 2)], outcome="far")
    manager.analyse([(9, 8), (7, 8)], outcome="near")
    address = f"samples/{query['sample']}/similar/"
    assert [m["label"] for m in manager.get(address)["results"]] == ["near", "far"]
    assert [m["label"] for m in manager.get(address, label="FAR")["results"]] == ["far"]
    assert "near" in manager.page(f"/{address}")


def test_a_large_archive_gets_an_index_that_gives_the_exact_answer(manager, monkeypatch):
    chance = np.random.default_rng(0)
    reports = [manager.analyse(chance.uniform(0, 10, (150, 2))) for _ in range(2)]
    monkeypatch.setattr(indexing, "EXACT_SEARCH_ROWS", 400)
    assert not indexing.has_index(Model.objects.get())
    manager.analyse(chance.uniform(0, 10, (150, 2)))
    assert indexing.has_index(Model.objects.get())
    with monkeypatch.context() as patch:
        patch.setattr(nearest, "exactly", None)
        by_index = similar(manager, reports[0])
    rare = similar(manager, reports[0], label="small" if by_index[0]["label"] == "large" else "large", k=100)
    monkeypatch.setattr(nearest, "uses_index", lambda *scope: False)
    assert {m["id"] for m in by_index} == {m["id"] for m in similar(manager, reports[0])}
    assert len(rare) == 100


def test_a_sample_of_many_findings_is_shown_by_typical_ones(manager):
    query = manager.analyse([(9, 9)])
    other = manager.analyse([(1, 1)] * 4 + [(9, 9)] * 20)
    manager.correct(other, "exclude", ["d4"])
    [match] = manager.get(f"samples/{query['sample']}/similar/")["results"]
    shown = {f["key"] for f in manager.findings(other) if f["id"] in str(match["thumbnails"])}
    assert len(shown) == 4 and not shown & {"d0", "d1", "d2", "d3", "d4"}


def test_after_an_upgrade_replaces_the_starter_search_spans_old_and_new(manager, work, tmp_path, monkeypatch):
    old = [manager.analyse([(size, 5)]) for size in (1, 3)]
    earlier = Model.objects.get()
    Promotion.objects.create(clinic=manager.clinic, analysis="dots", model=earlier, user=manager.user)
    starter = shutil.copytree(ANALYSIS.starter_model, tmp_path / "starter")
    (starter / "centre.txt").write_text("2")
    monkeypatch.setattr(Analysis, "starter_model", starter)
    monkeypatch.setattr(indexing, "SECONDS_A_TURN", 0)

    prepare()
    prepare()
    assert Job.objects.filter(kind="reembed").count() == 1
    assert [m["sample"] for m in similar(manager, old[0])] == [old[1]["sample"]]
    new = manager.analyse([(3, 5), (9, 9)])
    assert Job.objects.filter(kind="reembed", state="succeeded").count() >= 3  # it took turns
    # About the new centre of 2, sizes 1 and 3 are at right angles; about the old one of 5, they are alike.
    assert [round(m["similarity"], 2) for m in similar(manager, new)] == [1, 0]
    assert new["sample"] in {m["sample"] for m in similar(manager, old[0])}
    assert [manager.get(f"reports/{report['id']}/") for report in old] == old
    assert Result.objects.get(sample=new["sample"]).model != earlier
    assert str(Model.objects.get(id=earlier.id)).endswith("(replaced)")
    prepare()
    assert not Job.objects.filter(state="queued")
