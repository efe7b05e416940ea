from webapp.learning.models import Choice
from webapp.reports.models import Result
from webapp.samples.models import Sample

DOTS = [(1, 1), (2, 8), (3, 2), (9, 9), (4, 4)]
FAR_FROM_ALL = {"source": "dots.csv", "x": 60, "y": 40}


def rerun(person, report, work, **parameters):
    job = person.post(f"samples/{report['sample']}/rerun/", 202, parameters=parameters)["job"]
    work()
    return person.get(f"reports/{person.get(f'jobs/{job}/')['report']}/")


def by_place(person, report):
    return {f["x"]: (f["label"], f["excluded"], f["is_added"]) for f in person.findings(report)}


def test_a_members_rerun_keeps_corrections_by_place_and_counts_those_it_cannot(manager, member, work):
    report = manager.correct(member.analyse(DOTS), "relabel", ["d0", "d2"], label="large")
    report = manager.correct(report, "exclude", ["d3"])
    report = manager.correct(report, "add", label="small", place=FAR_FROM_ALL)
    again = rerun(member, report, work, min_size=2)  # the first dot goes, so every key moves on by one
    assert by_place(member, again) == {
        2: ("small", False, False),
        3: ("large", False, False),
        4: ("large", True, False),
        5: ("small", False, False),
        60: ("small", False, True),
    }
    assert again["carried_corrections"] == {"from_version": 1, "carried": 3, "lost": 1}
    assert (again["summary"]["large"]["value"], again["summary"]["count"]["value"]) == (25, 4)
    assert {c["user"] for c in member.get(f"reports/{again['id']}/corrections/")["results"]} == {
        "north-manager"
    }
    assert "no longer there: 1." in member.page(f"/reports/{again['id']}/")


def test_an_added_finding_that_the_machine_now_finds_is_counted_once(manager, work):
    report = manager.analyse(DOTS, parameters={"min_size": 2})
    report = manager.correct(report, "add", label="large", place={"source": "dots.csv", "x": 1.2, "y": 2})
    again = rerun(manager, manager.decide(report), work, min_size=0)
    assert again["summary"]["count"]["value"] == 5 and by_place(manager, again)[1] == ("large", False, False)


def test_an_excluded_finding_takes_the_new_machines_label(manager, work):
    again = rerun(manager, manager.correct(manager.analyse(DOTS), "exclude", ["d2"]), work, cut_off=3)
    assert by_place(manager, again)[3] == ("large", True, False)


def test_a_change_that_only_the_summary_reads_extracts_nothing(manager, work, during_extraction):
    report = manager.correct(manager.analyse(DOTS, parameters={"cut_off": 3}), "exclude", ["d0"])
    extractions = []
    during_extraction(extractions.append)
    again = rerun(manager, report, work, volume_ml=2.5, cut_off="3.0")
    assert not extractions and again["carried_corrections"]["carried"] == 1
    assert (again["summary"]["volume"]["value"], again["summary"]["large"]["value"]) == (2.5, 75)
    assert again["provenance"]["parameters"]["volume_ml"] == 2.5
    for name, shown in (("result.json", b"Volume"), ("report.html", b">Volume<")):
        assert shown in manager.get(f"reports/{again['id']}/files/{name}")
        assert shown not in manager.get(f"reports/{report['id']}/files/{name}")
    assert "volume" not in rerun(manager, again, work, volume_ml=None)["summary"] and not extractions

    rerun(manager, again, work, volume_ml=3, cut_off=4)
    assert len(extractions) == 1
    Sample.objects.update(digest="other files")
    rerun(manager, again, work, volume_ml=4)
    assert len(extractions) == 2 and Result.objects.count() == 5


def test_a_finding_that_was_dropped_from_training_stays_dropped(manager, work):
    report = manager.analyse(DOTS)
    manager.post(f"findings/{manager.findings(report)[2]['id']}/training/", is_kept=False)
    again = rerun(manager, report, work, min_size=2)
    choices = Choice.objects.filter(finding__result__reports=again["id"])
    assert list(choices.values_list("finding__x", "is_kept")) == [(3, False)]
