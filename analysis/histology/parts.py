"""Sharing a slide's tiles between workers. Each finds nuclei; the one that joins them draws the pictures."""

from collections import deque
from collections.abc import Sequence

from analysis.core.contract import Context
from analysis.core.inputs import InputFile
from analysis.histology.features.clusters import feature_sets
from analysis.histology.inputs.sample import open_sample
from analysis.histology.parameters import HistologyParameters
from analysis.histology.tiles.accumulator import Accumulator
from analysis.histology.tiles.jobs import plan_jobs, run_jobs


def count(inputs: Sequence[InputFile], parameters: HistologyParameters) -> int:
    return len(plan_jobs(open_sample(inputs, parameters).sources))


def extract_part(
    inputs: Sequence[InputFile], parameters: HistologyParameters, context: Context, index: int, count: int
) -> None:
    sample = open_sample(inputs, parameters, context.model)
    own = plan_jobs(sample.sources)[index::count]  # dealt out in turn, so that each part gets as much tissue
    accumulator = Accumulator(feature_sets(sample.parameters))
    deque(run_jobs(own, sample.sources, accumulator, context), maxlen=0)
    accumulator.save(context.out)
