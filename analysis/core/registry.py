"""The analyses that this installation offers."""

import importlib
from collections.abc import Sequence

from analysis.core.contract import Analysis
from analysis.core.errors import InputError

# Each package declares its `ANALYSIS` in a light `declaration` module.
PACKAGES = [
    "analysis.motility",
    "analysis.histology",
    "analysis.localization",
    "analysis.prostate",
    "analysis.behavior",
]
CLOSE_TO_THE_BEST = 0.7


def analyses() -> dict[str, Analysis]:
    declared = [importlib.import_module(f"{package}.declaration").ANALYSIS for package in PACKAGES]
    return {analysis.name: analysis for analysis in declared}


def get_analysis(name: str) -> Analysis:
    known = analyses()
    try:
        return known[name.strip().lower()]
    except KeyError:
        raise InputError(
            f"There is no analysis {name!r}.", f"Choose from: {', '.join(known)}.", code="unknown_analysis"
        ) from None


def suggested(names: Sequence[str]) -> list[str]:
    """The analyses that files of these names may be for, likeliest first."""
    fits = {name: analysis.recognises(names) for name, analysis in analyses().items()}
    close = (name for name, fit in fits.items() if fit > CLOSE_TO_THE_BEST * max(fits.values()))
    return sorted(close, key=lambda name: -fits[name])
