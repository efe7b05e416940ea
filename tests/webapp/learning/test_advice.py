from dataclasses import replace

import numpy as np

from tests.webapp.dots import pipeline
from tests.webapp.learning.test_learning import review, train

CLUMPS = np.repeat([(1, 1), (1, 9), (9, 9)], 10, axis=0) + np.random.default_rng(0).normal(0, 0.1, (30, 2))


def clumps_of(keys):
    return [int(key[1:]) // 10 for key in keys]


def test_the_findings_that_teach_most_are_unlike_each_other_and_those_reviewed(manager, member):
    report = manager.analyse(CLUMPS)
    address = f"reports/{report['id']}/instructive/"
    assert sorted(clumps_of(member.get(address, k=3)["keys"])) == [0, 1, 2]
    manager.correct(report, "confirm", ["d0", "d20"])
    assert clumps_of(manager.get(address, k=1)["keys"]) == [1]
    assert len(set(manager.get(address, k=100)["keys"]) - {"d0", "d20"}) == 28
    assert manager.get(f"reports/{manager.analyse(parameters={'min_size': 99})['id']}/instructive/") == {
        "keys": []
    }


def test_a_promoted_models_doubts_choose_them_in_earlier_reports_of_the_kinds_that_it_met(
    manager, work, monkeypatch
):
    def first_of(report):
        return int(manager.get(f"reports/{report['id']}/instructive/", k=1)["keys"][0][1:])

    extract, kinds = pipeline.extract, ["stained"]
    monkeypatch.setattr(pipeline, "extract", lambda *given: replace(extract(*given), input_kind=kinds[-1]))
    for seed in range(7):
        review(manager, seed, f"S{seed}")
    dots = [(2, 1)] * 6 + [(8, 9)] * 6 + [(8, 5)] * 5
    met = manager.analyse(dots)
    kinds.append("unstained")
    never_met = manager.analyse(dots)
    assert first_of(met) < 12 and first_of(never_met) < 12
    manager.post(f"models/{train(manager, work)['id']}/promote/", reason="We go by shade")
    assert first_of(met) >= 12 and first_of(never_met) < 12


def test_look_alikes_are_unreviewed_share_the_machines_label_and_stop_at_a_contrary_verdict(manager):
    report = manager.analyse([(4, 9), (4.2, 9), (5.1, 9), (3, 9), (2.8, 9), (2.5, 9), *[(1, 1)] * 9])
    address = f"reports/{report['id']}/look-alikes/"
    assert "Correct it first" in manager.get(address, 400, key="d0")["message"]
    report = manager.correct(report, "relabel", ["d0"], label="large")
    assert manager.get(address, key="d0")["keys"] == ["d1", "d3", "d4", "d5"]
    report = manager.correct(report, "confirm", ["d4"])
    assert manager.get(address, key="d0")["keys"] == ["d1"]
    manager.correct(report, "exclude", ["d6"])
    assert manager.get(address, key="d6", k=2)["keys"] == ["d7", "d8"]
