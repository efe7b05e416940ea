"""The inspection and the previews of one form, which come one after another to the same child."""

import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from analysis.core.contract import Analysis, Context, Inspection
from analysis.core.inputs import InputFile, gather_inputs
from analysis.core.preview import Preview
from analysis.core.progress import Progress
from analysis.learn.head import keep_labels


def inspect(analysis: Analysis, root: Path, values: Mapping[str, Any], scratch: Path) -> Inspection:
    inputs = _gathered(root, scratch / "unpacked")
    analysis.check_specimens(inputs)
    return analysis.pipeline.inspect(inputs, analysis.parameters.parse(values))


def preview(
    analysis: Analysis,
    root: Path,
    values: Mapping[str, Any],
    model: Path,
    threads: int,
    scratch: Path,
    progress: Progress,
) -> Preview | None:
    if analysis.preview is None:
        return None
    context = Context(scratch, scratch, model, threads, progress, keep_labels)
    inputs = _gathered(root, scratch / "unpacked")
    return analysis.preview.preview(inputs, analysis.parameters.parse(values), context)


@lru_cache(maxsize=1)
def _gathered(root: Path, unpacked: Path) -> list[InputFile]:
    """Zips are unpacked once."""
    shutil.rmtree(unpacked, ignore_errors=True)  # an attempt that was refused halfway left it
    unpacked.mkdir()
    return gather_inputs([root], unpacked, root)
