import pytest

from analysis.histology.labels import type_named


@pytest.mark.parametrize(
    ("meaning", "labels"),
    [
        ("epithelial", ["Tumor", "tumour cells", "Non-neoplastic epithelial", "EPITHELIUM"]),
        (
            "inflammatory",
            ["tumor-infiltrating lymphocyte", "TILs", "Immune cells", "stromal_lymphocytes", "T cell"],
        ),
        ("spindle", ["Stroma", "spindle-shaped", "cancer-associated fibroblasts"]),
        ("other", ["Dead", "miscellaneous"]),
        (None, ["tumor-associated macrophage?", "tumor stroma", "lymphatic", "non-tumor", "b", "T", ""]),
    ],
)
def test_only_a_whole_term_names_a_type(meaning, labels):
    assert [type_named(label) for label in labels] == [meaning] * len(labels)
