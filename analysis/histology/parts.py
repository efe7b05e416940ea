"""Sharing a slide's tiles between workers. Each finds nuclei; the one that joins them draws the pictures."""

from collections import deque
from collections.abc import Sequence

from analysis.core.contract import Context
from analysis.core.inputs import InputFile
from analysis.histology.features.clusters import feature_sets
from analysis.histology.inputs.sample import open_sample
from analysis.histology.parameters import HistologyParameters
from analysis.histology.segmentation.accumulator import Accumulator
from analysis.histology.segmentation.tile_jobs import plan_jobs, run_jobs

TILES_IN_A_ROW = 4  # dealt out in turn, so that each part gets as much tissue


def count(inputs: Sequence[InputFile], parameters: HistologyParameters) -> int:
    return max(1, len(plan_jobs(open_sample(inputs, parameters).sources)) // TILES_IN_A_ROW)


def extract_part(
    inputs: Sequence[InputFile], parameters: HistologyParameters, context: Context, index: int, count: int
) -> None:
    sample = open_sample(inputs, parameters, context.model)
    own = [job for job in plan_jobs(sample.sources) if job.number // TILES_IN_A_ROW % count == index]
    accumulator = Accumulator(feature_sets(sample.parameters))
    deque(run_jobs(own, sample.sources, accumulator, context), maxlen=0)
    accumulator.save(context.out)
