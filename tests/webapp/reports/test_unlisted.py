"""A whole slide has far more findings than are listed; the tiny analysis lists 200."""

from webapp.catalog.models import Model
from webapp.learning.examples import examples_in
from webapp.learning.training_set import TrainingSet

DOTS = [(1, 1)] * 249 + [(9, 8)]


def test_an_unlisted_finding_can_be_looked_up_and_searched_from(member, work):
    report = member.analyse(DOTS)
    member.analyse([(1, 1), (9, 8)])
    address = f"reports/{report['id']}/findings/"
    [finding] = member.get(address, key="d249")["results"]
    assert (finding["id"], finding["label"], finding["measurements"]) == (
        None,
        "large",
        {"size": 9, "shade": 8},
    )
    assert member.get(address, key="d250")["results"] == []

    jobs = [member.post(address, 202, keys=["d249"])["job"] for _ in range(2)]
    work()
    first, second = (member.get(f"jobs/{job}/")["output"]["findings"]["d249"] for job in jobs)
    nearest = member.get(f"findings/{first}/similar/")["results"][0]
    assert first == second and nearest["key"] == "d1" and nearest["similarity"] > 0.999
    assert len(member.findings(report)) == 200


def test_a_corrected_unlisted_finding_becomes_a_training_example(manager, work):
    report = manager.correct(
        manager.analyse(DOTS), "add", label="small", place={"source": "dots.csv", "x": 1, "y": 1}
    )
    report = manager.correct(report, "relabel", ["d0", "d249"], label="small")
    work()
    examples = examples_in(TrainingSet([manager.clinic.id], Model.objects.get()), with_features=True)
    assert examples.features.tolist() == [[-4, -4, 1], [4, 3, 1]]
    assert (examples.labels.tolist(), examples.machine_labels.tolist()) == (
        ["small", "small"],
        ["small", "large"],
    )
    assert manager.get(f"reports/{report['id']}/")["revision"] == report["revision"]
