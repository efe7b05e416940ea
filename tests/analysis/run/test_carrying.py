import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.extents import Extent
from analysis.core.findings import Correction, Place
from analysis.run.carrying import carry_over

EXTENTS = {"a": Extent((0, 0, 500, 500), range(100), reach=8, frame_reach=2)}


def findings(places, source="a"):
    table = pl.DataFrame(places, {"x": float, "y": float, "frame": int}, orient="row")
    return table.with_columns(
        key=pl.format("k{}", pl.int_range(pl.len())), source=pl.lit(source), label=pl.lit("p")
    )


def carried(corrections, before, after):
    return {old: new.key for old, new in carry_over(corrections, before, after, EXTENTS, ["p", "q"]).items()}


@given(st.integers(0, 1000))
def test_corrections_follow_findings_that_moved_a_little_whatever_their_new_keys(seed):
    chance = np.random.default_rng(seed)
    places = np.array([(20 * column, 20 * row, 5) for column, row in np.ndindex(6, 6)])
    kept = chance.permutation(len(places))[:25]
    moved = places[kept] + np.c_[chance.integers(-4, 5, (25, 2)), chance.integers(-1, 2, 25)]
    corrections = [Correction(key=f"k{row}", label="q") for row in range(len(places))]
    expected = {f"k{old}": f"k{new}" for new, old in enumerate(kept)}
    assert carried(corrections, findings(places.tolist()), findings(moved.tolist())) == expected


def test_the_same_key_elsewhere_is_another_finding():
    before, corrections = findings([(50, 50, 10)]), [Correction(key="k0", label="q")]
    for after in ([(90, 50, 10)], [(50, 50, 16)], []):
        assert carried(corrections, before, findings(after)) == {}
    assert carried(corrections, before, findings([(50, 50, 10)], "b")) == {}
    assert carried([Correction(key="k0", label="gone")], before, before) == {}


def test_a_neighbour_does_not_inherit_the_correction_of_one_that_vanished():
    before, after = findings([(50, 50, 0), (54, 50, 0)]), findings([(54, 50, 0)])
    assert carried([Correction(key="k0", label="p", excluded=True)], before, after) == {}


def test_findings_on_one_spot_keep_their_own_corrections():
    twins = findings([(50, 50, 0)] * 2)
    added = Correction(key="new", label="q", place=Place(source="a", x=50, y=50, frame=0))
    assert carried([Correction(key="k1", label="q"), added], twins, twins) == {"k1": "k1", "new": "new"}
