from hypothesis import given
from hypothesis import strategies as st

from analysis.core.result import Measurement
from analysis.report.text import printed


def test_a_limit_keeps_its_own_digits():
    limits = [
        printed(Measurement(title="", value=2.0, unit="mL", lower_limit=n)).limit for n in (1.4, 42, 0.15)
    ]
    assert limits == ["1.4 mL", "42 mL", "0.15 mL"]


@given(st.integers(0, 3000), st.sampled_from([0.15, 1.4, 2]), st.integers(0, 2))
def test_a_printed_value_is_on_the_same_side_of_its_limit_as_the_exact_one(thousandths, limit, digits):
    shown = printed(Measurement(title="", value=thousandths / 1000, lower_limit=limit, digits=digits))
    assert (float(shown.number) < float(shown.limit)) == shown.is_below_limit == (thousandths / 1000 < limit)


def test_a_withheld_value_has_no_unit_interval_or_flag():
    shown = printed(
        Measurement(title="", value=1.0, unit="%", interval=(0, 2), lower_limit=42).withheld("Dim.")
    )
    assert (shown.value, shown.interval, shown.limit, shown.is_below_limit) == ("Withheld", "", "42 %", False)
