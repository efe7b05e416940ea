import numpy as np
import pytest

from webapp.learning import lifecycle
from webapp.reports.models import Report
from webapp.search.models import Embedding

pytest.importorskip("torch")


def dots(seed):
    """The machine goes by size, where this lab's reviewers go by shade."""
    values = np.random.default_rng(seed).uniform(0, 10, (60, 2))
    return values[abs(values[:, 1] - 5) > 0.5]


def review(manager, seed, subject):
    values = dots(seed)
    report = manager.analyse(values, subject=subject)
    for label, rows in (("large", values[:, 1] > 5), ("small", values[:, 1] < 5)):
        report = manager.correct(report, "relabel", [f"d{row}" for row in np.flatnonzero(rows)], label=label)
    return report


def train(manager, work):
    job = manager.post("trainings/", 202, analysis="dots")["job"]
    work()
    return manager.get(f"models/{manager.get(f'jobs/{job}/')['output']['model']}/")


def share_as_reviewers_would(manager, seed):
    labels = [finding["label"] == "large" for finding in manager.findings(manager.analyse(dots(seed)))]
    return np.mean(labels == (dots(seed)[:, 1] > 5))


def test_a_model_learns_from_corrections_is_promoted_and_is_rolled_back(manager, outsider, work):
    reports = [review(manager, seed, f"S{seed}") for seed in range(8)]
    signed = manager.decide(reports[0])
    model = train(manager, work)
    accuracy = model["card"]["comparisons"][0]
    assert (
        accuracy["candidate"]["value"] > 0.95
        and accuracy["current"]["value"] < 0.7
        and accuracy["gain"][0] > 0
    )
    assert "3 held-back subjects" in accuracy["candidate"]["measured_on"]
    assert "Better" in manager.page(f"/models/{model['id']}/")
    assert share_as_reviewers_would(manager, 100) < 0.7

    assert manager.post(f"models/{model['id']}/promote/")["current_for"] == [str(manager.clinic.id)]
    query = f"findings/{manager.findings(signed)[0]['id']}/similar/"
    before_embedding = manager.get(query)
    work()
    assert len(before_embedding["results"]) == 10 and manager.get(query) != before_embedding
    assert share_as_reviewers_would(manager, 101) > 0.95
    assert share_as_reviewers_would(outsider, 101) < 0.7
    assert manager.get(f"reports/{signed['id']}/") == signed

    second = train(manager, work)["card"]["comparisons"][0]
    assert second["current"]["value"] == accuracy["candidate"]["value"]

    manager.post(f"models/{model['id']}/rollback/")
    work()
    assert share_as_reviewers_would(manager, 102) < 0.7
    assert not Embedding.objects.filter(model=model["id"]).exists()
    manager.post(f"models/{model['id']}/rollback/", 409)


def test_training_asks_for_missing_subject_codes_and_says_how_much_more_it_needs(manager):
    assert "40 more corrected or confirmed" in manager.post("trainings/", 400, analysis="dots")["message"]
    reports = [review(manager, seed, subject) for seed, subject in enumerate(["", "S1", "s1", "S2"])]
    error = manager.post("trainings/", 400, analysis="dots")
    assert (error["code"], error["choices"]) == ("needs_input", {"subject": [reports[0]["sample"]]})
    assert "Subject codes that are missing" in manager.page("/models/train/dots/")
    manager.patch(f"samples/{reports[0]['sample']}/", subject="S0")
    assert "6 subjects, which is 3 more" in manager.post("trainings/", 400, analysis="dots")["message"]
    manager.decide(reports[3], "reject", reason="Mislabelled")
    review(manager, 0, "the same files under another code")
    assert "which is 4 more" in manager.post("trainings/", 400, analysis="dots")["message"]


def test_mistakes_alone_are_not_enough_until_approval_accepts_the_other_labels(manager):
    for seed in range(6):
        values = dots(seed)
        report = manager.analyse(values, subject=f"S{seed}")
        for label, rows in (
            ("large", (values[:, 0] < 5) & (values[:, 1] > 5)),
            ("small", (values[:, 0] > 5) & (values[:, 1] < 5)),
        ):
            report = manager.correct(
                report, "relabel", [f"d{row}" for row in np.flatnonzero(rows)], label=label
            )
    assert "that the machine got right" in manager.post("trainings/", 400, analysis="dots")["message"]
    for report in Report.objects.values("id", "revision"):
        manager.decide(report)
    manager.post("trainings/", 202, analysis="dots")


def test_outcomes_alone_teach_the_search_and_change_no_label(manager, work):
    chance = np.random.default_rng(0)
    for index in range(16):
        values = chance.normal([chance.uniform(1, 9), 5.4 if index % 2 else 4.6], [1, 0.2], (30, 2))
        manager.analyse(values, subject=f"S{index}", outcome=["no", "yes"][index % 2])
    model = train(manager, work)
    ranking = next(c for c in model["card"]["comparisons"] if "MAP@10" in c["candidate"]["name"])
    assert ranking["candidate"]["value"] > ranking["current"]["value"] > ranking["candidate"]["chance"]
    manager.post(f"models/{model['id']}/promote/")
    assert manager.analyse()["summary"]["large"]["value"] == 25


def test_an_installation_without_the_train_extra_names_the_fix(manager, monkeypatch):
    monkeypatch.setattr(lifecycle, "can_train", lambda: False)
    assert "pip install '.[train]'" in manager.post("trainings/", 400, analysis="dots")["message"]
