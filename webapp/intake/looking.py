"""Inspecting and previewing uploads that are no sample yet. One child serves a form from start to end."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings

from coverslip.supervisor import Limits
from webapp.catalog.current import model_folder
from webapp.catalog.models import Model
from webapp.intake.submitting import anonymise
from webapp.jobs.kept_children import KeptChildren
from webapp.jobs.run import Run
from webapp.samples import uploads
from webapp.samples.models import Upload

INSPECTION_SECONDS, PREVIEW_SECONDS = 300, 60

children = KeptChildren()


def inspect(run: Run, files: Sequence[Upload]) -> None:
    inspection = _in_kept_child(run, files, "inspect", INSPECTION_SECONDS)
    with run.finishing() as output:
        output.update(inspection)


def preview(run: Run, files: Sequence[Upload]) -> None:
    model = model_folder(Model.objects.get(id=run.job.arguments["model"]), run.scratch)
    shown = _in_kept_child(run, files, "preview", PREVIEW_SECONDS, model=model, threads=settings.JOB_THREADS)
    with run.finishing() as output:
        output["preview"] = shown


def _in_kept_child(run: Run, files: Sequence[Upload], task: str, seconds: float, **arguments: Any) -> Any:
    given = run.job.arguments
    arguments |= {"analysis": given["analysis"], "values": anonymise(files, given["parameters"])}
    owner = run.job.user_id, given["analysis"], frozenset(given["uploads"])
    with children.serving(owner, Limits(settings.JOB_THREADS, seconds, settings.JOB_MEMORY_BYTES)) as child:
        root = child.scratch / "files"
        if not root.exists():  # moved into place, so that a failed copy is not taken for a whole one
            uploads.lay_out(files, run.scratch / "files").rename(root)
        return child.run(task, arguments | {"root": root, "scratch": child.scratch}, run.report)
