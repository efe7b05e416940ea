import io
import zipfile
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from analysis.core.contract import Analysis
from analysis.core.errors import InputError
from analysis.core.preview import Pane, Preview, Scale
from tests.webapp.dots import pipeline
from webapp.jobs import scheduler
from webapp.jobs.models import Job

DOTS = b"size,shade\n1,1\n7,2"


@pytest.fixture
def seen(monkeypatch):
    """Gives dots a preview, and lists the files that it was given."""
    files = []

    def preview(inputs, parameters, context):
        files.append((inputs[0].path, inputs[0].path.stat().st_ctime_ns))
        if parameters.cut_off > 100:
            raise InputError("No dot is that large.", "Lower cut_off.")
        guessed = {"cut_off": parameters.cut_off}
        return Preview(
            caption=inputs[0].name, panes=[Pane(box=(0, 0, 9, 9))], guessed=guessed, scale=Scale(unit="µm")
        )

    monkeypatch.setattr(Analysis, "preview", SimpleNamespace(preview=preview))
    return files


def ask(person, upload, work, **parameters):
    job = person.post("previews/", 202, analysis="dots", uploads=[upload], parameters=parameters)["job"]
    work()
    return person.get(f"jobs/{job}/")


def test_previews_follow_the_parameters_unpack_once_and_replace_each_other(member, work, seen):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("dots.csv", DOTS)
    upload = member.upload("all.zip", packed.getvalue())
    first = ask(member, upload, work, cut_off="2,5")
    assert first["output"]["preview"]["guessed"] == {"cut_off": 2.5}
    assert first["output"]["preview"]["caption"] == "all/dots.csv"
    assert ask(member, upload, work, cut_off=200)["error"]["message"].endswith("Lower cut_off.")
    last = ask(member, upload, work)
    assert last["output"]["preview"]["guessed"] == {"cut_off": 5}
    assert len(set(seen)) == 1 and [str(job.id) for job in Job.objects.all()] == [last["id"]]


def test_a_bad_value_is_refused_at_once_and_an_analysis_need_have_no_preview(member, work):
    upload = member.upload("dots.csv", DOTS)
    refusal = member.post("previews/", 400, analysis="dots", uploads=[upload], parameters={"um_per_px": -1})
    assert refusal["message"].startswith("um_per_px is -1")
    assert ask(member, upload, work)["output"] == {"preview": None}


def test_nobody_else_sees_a_preview_or_shares_its_folder(member, manager, outsider, work, seen):
    upload = member.upload("dots.csv", DOTS)
    job = ask(member, upload, work)["id"]
    for other in (manager, outsider):
        other.get(f"jobs/{job}/", 404)
        other.post("previews/", 400, analysis="dots", uploads=[upload])
    ask(outsider, outsider.upload("dots.csv", DOTS), work)
    assert len({next(one for one in path.parents if one.name == "files") for path, _ in seen}) == 2


def test_a_preview_goes_with_its_sample_or_soon_by_itself(member, work, seen):
    submitted, unused = (member.upload(name, DOTS) for name in ("a.csv", "b.csv"))
    of_sample, other = (ask(member, upload, work)["id"] for upload in (submitted, unused))
    sample = member.post("samples/", 202, analysis="dots", uploads=[submitted])["id"]
    member.delete(f"samples/{sample}/")
    member.get(f"jobs/{of_sample}/", 404)
    scheduler.tidy()
    member.get(f"jobs/{other}/")
    Job.objects.update(finished_at=timezone.now() - timedelta(minutes=11))
    scheduler.tidy()
    member.get(f"jobs/{other}/", 404)


def test_a_preview_finds_the_files_as_the_inspection_laid_them_out(member, work, seen, monkeypatch):
    inspect, inspected = pipeline.inspect, []
    monkeypatch.setattr(
        pipeline, "inspect", lambda files, given: inspected.extend(files) or inspect(files, given)
    )
    upload = member.upload("dots.csv", DOTS)
    member.post("inspections/", 202, analysis="dots", uploads=[upload])
    ask(member, upload, work)
    assert [file.path for file in inspected] == [path for path, _ in seen] and seen
