import pytest

from analysis.core import registry
from tests.support.robustness.frame import Case, Sample, Tolerance, cases_of, run_cases


@pytest.mark.parametrize("analysis", registry.analyses())
def test_headline_figures_are_right_or_withheld(analysis, shared_data):
    quick = [case for case in cases_of(analysis, shared_data) if case.quick]
    if not quick:
        pytest.skip("has no quick rows")
    outcomes = run_cases(analysis, quick)
    assert not [(one.case.change, one.key, one.value, one.right) for one in outcomes if one.is_fault]


@pytest.mark.parametrize(
    ("sizes", "options", "value", "wrong", "fault"),
    [
        ("9 1 9 1", {}, 50, False, False),
        ("9 9 9 1", {}, 75, True, True),
        ("9 9 9 1", {"right": {"large": 74}}, 75, False, False),
        ("9 1", {"right": {"large": None}}, 50, True, True),
        ("tall", {}, None, False, True),
        ("tall", {"readable": False}, None, False, False),
        ("tall", {"right": {"large": None}}, None, False, False),
    ],
)
def test_the_frame_tells_right_from_wrong_and_withheld(
    sizes, options, value, wrong, fault, tmp_path, monkeypatch
):
    monkeypatch.setattr(registry, "PACKAGES", ["tests.webapp.dots"])

    def dots(sizes, folder):
        (folder / "dots.csv").write_text("size,shade\n" + "".join(f"{size},1\n" for size in sizes.split()))
        return Sample([folder / "dots.csv"])

    tolerances = {"large": Tolerance(absolute=2)}
    case = Case("other dots", dots("1 9", tmp_path), lambda _, to: dots(sizes, to), tolerances, **options)
    [outcome] = run_cases("dots", [case])
    assert (outcome.value, outcome.is_wrong, outcome.is_fault) == (value, wrong, fault)
