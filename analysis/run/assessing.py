"""A stored result's figures, made again after a correction or for other parameters."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from analysis.core.contract import Analysis
from analysis.core.labels import Label
from analysis.core.parameters import Parameters
from analysis.core.result import Assessment
from analysis.stats.lab_figures import with_lab_figures


def assess(
    analysis: Analysis,
    findings: pl.DataFrame,
    stored_facts: Mapping[str, Any],
    parameters: Parameters,
    labels: Iterable[Label],
) -> Assessment:
    """The analysis's own summary, and the figures of any of a lab's labels among `labels`."""
    assessment = analysis.summarize(findings, stored_facts, parameters)
    return with_lab_figures(assessment, findings, labels, analysis.findings)
