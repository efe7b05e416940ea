"""Analyse videos, slides and scans from Python. For research use only.

>>> result = coverslip.analyze("motility", "a.mp4", um_per_px=0.5, fps=50)
>>> result.summary["total_motility"].value

The work runs in a child process, as the command's does, so importing this loads no numerical library.
"""

from coverslip.batching import batch
from coverslip.client import Client
from coverslip.errors import AnalysisFailed, InputError
from coverslip.results import Measurement, QualityWarning, Result, load
from coverslip.running import Model, analyze, train
from coverslip.studies import Study

__all__ = [
    "AnalysisFailed",
    "Client",
    "InputError",
    "Measurement",
    "Model",
    "QualityWarning",
    "Result",
    "Study",
    "analyze",
    "batch",
    "load",
    "train",
]
