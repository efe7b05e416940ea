import numpy as np

from analysis.core.registry import get_analysis
from analysis.core.result import Measurement
from analysis.study.design import Design
from analysis.study.groups import compare_groups
from analysis.study.study import Study, StudySample


def test_a_large_group_is_drawn_with_fewer_points_but_every_outlier_and_the_mean_of_all():
    values = [*np.random.default_rng(0).normal(50, 1, 2000).round(2).tolist(), 3.0, 90.0]
    summaries = (
        {"a": Measurement(title="A", value=value), "same": Measurement(title="Same", value=1)}
        for value in values
    )
    samples = [StudySample(str(n), "succeeded", summary=summary) for n, summary in enumerate(summaries)]
    varied, constant = compare_groups(Design(Study.of(get_analysis("motility"), "", samples))).figures
    points, mean = varied.series
    assert len(points.y) < 100 and {3, 90} <= set(points.y) and "not drawn" in varied.caption
    assert np.isclose(mean.y[0], np.mean(values)) and set(constant.series[0].y) == {1}
