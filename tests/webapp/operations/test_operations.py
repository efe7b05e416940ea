import errno
import json
import logging
import re
import shutil
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from django.db import OperationalError
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from coverslip.supervisor import internal_error
from webapp.cli import main
from webapp.common.logs import Formatter
from webapp.common.storage import Disk
from webapp.intake import api
from webapp.jobs import run
from webapp.jobs.models import Worker

NAME = "Quillfeather"
FULL = "No space left on device"


@pytest.fixture
def logged(caplog):
    caplog.handler.setFormatter(Formatter())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_the_page_and_the_metrics_count_queues_and_name_no_sample(administrator, member, client):
    member.analyse(accession=NAME)
    for size in range(3):
        member.submit([(size, 1)], accession=NAME)
    Worker.objects.create(name="w@host", queues=["analysis"], concurrency=2, seen_at=timezone.now())
    page = administrator.page("/operations/")
    assert "w@host" in page and "The scheduler is not running" in page and NAME not in page

    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401
    token = re.search(r"token <code>(\w+)", page)[1]
    text = client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["coverslip_queue_waiting", "analysis"] == 3
    assert (values["coverslip_queue_slots", "analysis"], values["coverslip_queue_slots", "long"]) == (2, 0)
    assert values["coverslip_jobs_last_hour", "", "analyze", "succeeded"] == 1
    assert values["coverslip_request_seconds_count", "api-sample-list", "202"] >= 4


def test_a_failed_job_is_logged_with_its_place_in_the_code_and_nothing_of_the_sample(
    member, during_extraction, work, logged, monkeypatch
):
    during_extraction(lambda context: {}[NAME])
    job = member.submit(file_name=f"{NAME}.csv")["job"]
    work()

    def crash(*arguments):
        raise internal_error(
            f'{NAME}.dcm: odd\n  File "/a/b/io/video.py", line 7, in read\nValueError: {NAME}'
        )

    monkeypatch.setattr(run, "run_task", crash)
    member.submit([(1, 1)])
    work()
    in_worker, ended, in_child, _ = lines = logged()
    assert NAME not in json.dumps(lines)
    assert in_worker["trace"][-1] == "KeyError" and "test_operations.py" in in_worker["trace"][-2]
    assert ended.items() >= {"job": job, "kind": "analyze", "outcome": "internal_error"}.items()
    assert in_child["trace"] == ["b/io/video.py:7 read", "ValueError"]


def test_failed_requests_and_libraries_log_no_values(member, logged, monkeypatch):
    monkeypatch.setattr(api, "with_status", lambda samples: int(NAME))
    member.api.raise_request_exception = False
    member.get("samples/", 500, q=NAME)
    logging.getLogger("library").warning("Cannot read %s", NAME)
    logging.getLogger("library").warning(f"Cannot read {NAME}")
    lines = logged()
    assert len(lines) == 3 and NAME not in json.dumps(lines)
    assert (lines[0]["route"], lines[0]["trace"][-1]) == ("api/v1/samples/", "ValueError")


@pytest.mark.parametrize(("web_room", "worker_room", "status"), [(9, 9, 200), (0, 9, 503), (9, 0, 503)])
def test_a_full_disk_fails_the_health_check(client, monkeypatch, web_room, worker_room, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=web_room * 1024**3))
    Worker.objects.create(
        name="w", queues=["analysis"], seen_at=timezone.now(), free_bytes=worker_room * 1024**3
    )
    answer = client.get("/healthz")
    assert answer.status_code == status
    assert answer.json() == {"database": True, "broker": True, "worker": True, "disk": status == 200}


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, FULL), OperationalError(f"could not write to file: {FULL}")]
)
def test_a_backup_that_fills_the_disk_says_so_and_gives_the_room_back(member, tmp_path, monkeypatch, error):
    def fill_the_disk(self, key):
        yield b"The start"
        raise error

    member.analyse()
    monkeypatch.setattr(Disk, "blocks", fill_the_disk)
    monkeypatch.setattr("webapp.cli.site.is_deployed", lambda: True)
    monkeypatch.setattr("webapp.cli.site.set_up_django", lambda: None)
    done = CliRunner().invoke(main, ["backup", str(tmp_path / "backup")], catch_exceptions=False)
    assert done.exit_code == 1 and FULL in done.stderr
    assert not list((tmp_path / "backup").iterdir())
