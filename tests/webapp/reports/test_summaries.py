"""Dots stand in for a whole slide, whose summary is too slow for a reviewer to wait for."""

import pytest

from tests.webapp.dots.report import summary
from tests.webapp.reports.test_exports import rows_of
from webapp.jobs.models import Job
from webapp.reports import summaries
from webapp.reports.models import Report


@pytest.fixture
def slide(manager, monkeypatch):
    monkeypatch.setattr(summaries, "MAX_FINDINGS_AT_ONCE", 3)
    return manager.analyse()


def relabel(person, report, key, status=200):
    return person.correct(report, "relabel", [key], status, label="large", wait=False)


def test_one_job_follows_many_keys_and_only_its_figures_can_be_signed(manager, slide, work):
    report = relabel(manager, relabel(manager, slide, "d0"), "d1")
    assert not report["is_summarized"] and Job.objects.filter(kind="summarize").count() == 1
    manager.decide(report, status=409)
    work()
    assert Report.objects.get().assessment.summary["large"].value == 75
    manager.decide(report, status=409)
    relabel(manager, slide, "d2", 409)
    relabel(manager, report, "d2")  # the summary's revision does not get in the reviewer's way
    work()
    assert manager.decide(manager.get(f"reports/{slide['id']}/"))["summary"]["large"]["value"] == 100


def test_a_correction_during_the_job_gets_a_summary_of_its_own(manager, slide, work, monkeypatch):
    report, summarize = relabel(manager, slide, "d0"), summary.summarize

    def interrupted(*given):
        monkeypatch.setattr(summary, "summarize", summarize)
        relabel(manager, report, "d1")
        return summarize(*given)

    monkeypatch.setattr(summary, "summarize", interrupted)
    work()
    assert Report.objects.get().assessment.summary["large"].value == 75


def test_no_download_has_figures_that_lag_behind(manager, slide):
    relabel(manager, slide, "d0")
    assert rows_of(manager.get(f"reports/{slide['id']}/xlsx/"), "Summary")[1][1] == 50
    report = manager.correct(manager.get(f"reports/{slide['id']}/"), "relabel", ["d1"], label="large")
    assert report["is_summarized"] and report["summary"]["large"]["value"] == 75
