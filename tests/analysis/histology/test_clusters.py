import json

import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from analysis.core.errors import InputError


@pytest.fixture(scope="module")
def labelled(tissue):
    return tissue.path, ("points.csv", tissue.truth.write_csv())


def test_k_is_chosen_and_its_stability_reported(run, tissue):
    found = run(tissue.path, clusters=None)
    assert found.value["clusters"] == found.nuclei["cluster"].n_unique() >= 2
    assert 0.7 < found.value["cluster_stability"] <= 1
    assert {"choice_of_k", "embedding"} <= {figure.key for figure in found.result.figures}
    clusters = dict(found.findings.select("key", "cluster").iter_rows())
    for title, keys in found.result.galleries[0].rows.items():
        assert {f"Cluster {clusters[key]}" for key in keys} == {title}


def test_a_samples_images_share_their_clusters(run, tissue):
    found = run(("a.png", tissue.rgb), ("b.bmp", tissue.rgb)).nuclei
    assert found.filter(source="a")["cluster"].equals(found.filter(source="b")["cluster"])


@pytest.mark.parametrize("features", ["stain", "texture", "learned"])
def test_saved_centres_give_other_nuclei_the_same_clusters(run, labelled, tissue, features):
    first = run(*labelled, features=features, patch_size=16)
    few = ("few.csv", tissue.truth.head(5).write_csv())
    again = run(tissue.path, few, first.out / "clusters.json", clusters=None)
    assert again.nuclei["cluster"].equals(first.nuclei["cluster"].head(5))
    assert first.value["cluster_ari"] > 0.3


@pytest.mark.parametrize(
    ("change", "values", "words"),
    [
        ({"feature_space": "other"}, {}, "another model"),
        ({"centres": [[0], [1], [2]]}, {}, "damaged"),
        ({}, {"clusters": 5}, "clusters = 3, not 5"),
        ({}, {"features": "stain"}, "features = learned"),
    ],
)
def test_centres_that_do_not_fit_are_refused(run, plain, tissue, change, values, words):
    saved = json.loads((plain.out / "clusters.json").read_text()) | change
    with pytest.raises(InputError, match=words):
        run(tissue.path, ("clusters.json", saved), **values)


def test_labels_give_the_table_the_comparison_and_the_pictures_side_by_side(run, labelled):
    found = run(*labelled, compare=True)
    nuclei, table = found.nuclei, found.tables["cluster_by_class"]
    assert found.value["cluster_ari"] == pytest.approx(
        adjusted_rand_score(nuclei["given"], nuclei["cluster"])
    )
    for cluster, row in enumerate(table.rows, 1):
        counts = [len(nuclei.filter(cluster=cluster, given=name)) for name in table.header[2:]]
        assert [int(cell.split()[0]) for cell in row[2:]] == counts
    trials = {(row[0], row[1]): row[2] for row in found.tables["comparison"].rows}
    assert len(trials) == 20 and ("texture (patch 40 px, 4 bins, distance 1)", 5) in trials
    assert trials["learned", 3] == round(found.value["cluster_accuracy"], 1)
    assert "given labels and clusters" in found.result.pictures[1].title


def test_labels_reach_the_clusters_only_through_balancing_which_says_so(run, labelled, tissue):
    shuffled = ("points.csv", tissue.truth.with_columns(pl.col("type").shuffle(0)).write_csv())
    honest, balanced = run(*labelled), run(*labelled, balance=True)
    centres = [
        (found.out / "clusters.json").read_text() for found in (honest, run(tissue.path, shuffled), balanced)
    ]
    assert centres[0] == centres[1] != centres[2]
    assert ["leaks" in " ".join(found.result.notes) for found in (honest, balanced)] == [False, True]
