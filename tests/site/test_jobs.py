import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import redis
from django.db import connection
from django.db.models import F
from django.utils import timezone

from tests.site.dots import steps
from webapp.jobs import run, sweeper
from webapp.jobs.broker import app
from webapp.jobs.models import Job, Worker
from webapp.local.servers import free_port
from webapp.reports.models import Report

LONG_AGO = timezone.now() - timedelta(hours=1)


def in_thread(function, *arguments):
    try:
        return function(*arguments)
    finally:
        connection.close()


@pytest.fixture
def broker():
    with redis.Redis.from_url(app.conf.broker_url) as client:
        client.flushall()
        yield client


@pytest.fixture
def during_extraction(monkeypatch):
    def do(action):
        extract = steps.extract
        monkeypatch.setattr(steps, "extract", lambda *given: (action(given[2]), extract(*given))[1])

    return do


def test_of_many_workers_given_one_job_only_one_claims_it(member):
    job = member.submit()["job"]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda index: in_thread(run.claim, job, f"w{index}"), range(8)))
    assert sum(claim is not None for claim in claims) == 1
    assert Job.objects.get().attempt == 1


def test_an_attempt_that_was_given_up_on_saves_nothing(member, during_extraction, settings):
    job = member.submit()["job"]
    during_extraction(lambda context: Job.objects.update(attempt=F("attempt") + 1))
    run.run_job(job, "slow worker")
    assert not Report.objects.exists() and Job.objects.get().state == "running"
    assert not [path for path in settings.MEDIA_ROOT.glob("results/**/*") if path.is_file()]


def test_a_running_job_shows_its_stage_and_stops_when_cancelled(member, during_extraction, work, settings):
    job = member.submit()["job"]
    seen = []

    def until_stopped(context):
        for _ in range(400):
            context.progress("Thinking", 0.4)
            if not seen and (now := member.get(f"jobs/{job}/"))["stage"] == "Thinking":
                seen.append(now)
                member.post(f"jobs/{job}/cancel/")
            time.sleep(0.05)
        seen.append("never stopped")

    during_extraction(until_stopped)
    work()
    assert [(now["state"], now["progress"]) for now in seen] == [("running", 0.38)]
    assert member.get(f"jobs/{job}/")["state"] == "cancelled"
    assert not [path for path in settings.SCRATCH_DIR.rglob("*") if path.is_file()]


def test_a_cancelled_job_does_not_run_until_it_is_retried(member, work):
    job = member.submit()["job"]
    member.post(f"jobs/{job}/retry/", 409)
    member.post(f"jobs/{job}/cancel/")
    run.run_job(job, "worker")
    assert member.post(f"jobs/{job}/retry/")["state"] == "queued"
    work()
    assert member.get(f"jobs/{job}/")["state"] == "succeeded"
    member.post(f"jobs/{job}/cancel/", 409)


def test_a_fault_of_ours_fails_the_job_without_showing_its_insides(member, during_extraction, work):
    job = member.submit()["job"]
    during_extraction(lambda context: {}["a private detail"])
    work()
    error = member.get(f"jobs/{job}/")["error"]
    assert (error["code"], error["retryable"]) == ("internal_error", True) and "private" not in error[
        "message"
    ]


def test_a_job_whose_worker_keeps_dying_is_queued_again_and_then_given_up(member):
    job = member.submit()["job"]
    states = []
    for _ in range(sweeper.MAX_INTERRUPTIONS):
        run.claim(job, "doomed")
        sweeper.sweep(["analysis"])
        assert Job.objects.get().state == "running"
        Job.objects.update(heartbeat_at=LONG_AGO)
        sweeper.sweep(["analysis"])
        states.append(Job.objects.get().state)
    assert states == ["queued", "queued", "failed"]
    assert member.get(f"jobs/{job}/")["error"]["code"] == "worker_lost"


def test_a_message_that_the_broker_lost_is_sent_again_once(member, broker):
    member.submit()
    assert broker.llen("analysis") == 1
    broker.flushall()
    Job.objects.update(sent_at=LONG_AGO)
    sweeper.sweep(["analysis"])
    sweeper.sweep(["analysis"])
    assert broker.llen("analysis") == 1


def test_a_sample_is_accepted_while_the_broker_is_away(member, broker, monkeypatch, client):
    with monkeypatch.context() as patch:
        patch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
        member.submit()
        assert client.get("/healthz").json() == {"database": True, "broker": False, "worker": False}
    sweeper.sweep(["analysis"])
    assert broker.llen("analysis") == 1


def test_a_waiting_job_says_its_place_and_whether_a_worker_is_alive(member, client):
    jobs = [member.submit([(size, 1)])["job"] for size in range(3)]
    assert [member.get(f"jobs/{job}/")["place_in_queue"] for job in jobs] == [1, 2, 3]
    Worker.objects.create(name="w", queues=["analysis"], seen_at=LONG_AGO)
    page = member.page(f"/jobs/{jobs[2]}/progress/")
    assert "number 3 in the queue" in page and "No worker is running" in page
    assert client.get("/healthz").status_code == 503
    Worker.objects.update(seen_at=timezone.now())
    assert "No worker" not in member.page(f"/jobs/{jobs[2]}/progress/")
    assert client.get("/healthz").status_code == 200


def test_a_poll_that_finds_no_change_is_a_304(member, work, django_assert_num_queries):
    address = f"/api/v1/jobs/{member.submit()['job']}/"
    known = {"If-None-Match": member.api.get(address)["ETag"]}
    assert member.api.get(address, {"wait": 0.1}, headers=known).status_code == 304
    work()
    with django_assert_num_queries(2):
        assert member.api.get(address, headers=known).json()["state"] == "succeeded"


def test_a_held_poll_is_woken_by_a_change(member):
    job = member.submit()["job"]
    threading.Timer(0.5, in_thread, [run.claim, job, "worker"]).start()
    started = time.monotonic()
    assert member.get(f"jobs/{job}/", wait=60)["state"] == "running"
    assert time.monotonic() - started < 59
