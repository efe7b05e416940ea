import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import redis
from django.db import connection
from django.db.models import F
from django.utils import timezone

from coverslip.supervisor import failure
from webapp.accounts.models import User
from webapp.jobs import queue, run, scheduler, scratch
from webapp.jobs.broker import app
from webapp.jobs.models import Job, Worker
from webapp.local.servers import free_port
from webapp.reports.models import Report
from webapp.samples import deletions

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


def test_of_many_workers_given_one_job_only_one_claims_it(member):
    member.submit()
    with ThreadPoolExecutor(8) as pool:
        claims = list(
            pool.map(lambda index: in_thread(queue.claim, Job.objects.all(), f"w{index}"), range(8))
        )
    assert sum(claim is not None for claim in claims) == 1
    assert Job.objects.get().attempt == 1


def test_an_attempt_that_was_given_up_on_saves_nothing(member, during_extraction, stored):
    member.submit()
    during_extraction(lambda context: Job.objects.update(attempt=F("attempt") + 1))
    run.run_first(Job.objects.all(), "slow worker")
    deletions.carry_out()
    assert not Report.objects.exists() and Job.objects.get().state == "running"
    assert [key.split("/")[0] for key in stored()] == ["originals"]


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
    assert not run.run_first(Job.objects.all(), "worker")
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


def test_a_job_whose_worker_keeps_dying_is_queued_again_and_then_given_up(member, monkeypatch):
    monkeypatch.setattr(scheduler, "SETTLING_TIME", timedelta(0))
    job = member.submit()["job"]
    states = []
    for _ in range(3):
        queue.claim(Job.objects.all(), "doomed")
        scheduler.sweep()
        assert Job.objects.get().state == "running"
        Job.objects.update(heartbeat_at=LONG_AGO)
        scheduler.sweep()
        states.append(Job.objects.get().state)
    assert states == ["queued", "queued", "failed"]
    assert member.get(f"jobs/{job}/")["error"]["code"] == "worker_lost"


def test_a_message_that_the_broker_lost_is_sent_again_once(member, broker):
    member.submit()
    assert broker.llen("analysis") == 1
    broker.flushall()
    scheduler.sweep()
    scheduler.sweep()
    assert broker.llen("analysis") == 1


def test_a_sample_is_accepted_while_the_broker_is_away(member, broker, monkeypatch, client):
    with monkeypatch.context() as patch:
        patch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
        member.submit()
        assert (
            client.get("/healthz").json().items()
            >= {"database": True, "broker": False, "worker": False}.items()
        )
    scheduler.sweep()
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


def test_a_poll_that_finds_no_change_is_a_304(member, work):
    address = f"/api/v1/jobs/{member.submit()['job']}/"
    known = {"If-None-Match": member.api.get(address)["ETag"]}
    assert member.api.get(address, {"wait": 0.1}, headers=known).status_code == 304
    work()
    assert member.api.get(address, headers=known).json()["state"] == "succeeded"


def test_a_held_poll_is_woken_by_a_change(member):
    job = member.submit()["job"]
    threading.Timer(0.5, in_thread, [queue.claim, Job.objects.all(), "worker"]).start()
    started = time.monotonic()
    assert member.get(f"jobs/{job}/", wait=60)["state"] == "running"
    assert time.monotonic() - started < 59


def test_no_worker_is_taken_for_dead_just_after_the_database_was_away(member):
    member.submit()
    queue.claim(Job.objects.all(), "cut off")
    Job.objects.update(heartbeat_at=LONG_AGO)
    connection.close()
    scheduler.sweep()
    assert Job.objects.get().state == "running"


def test_a_job_outlives_its_database_connection(member, during_extraction, work):
    job = member.submit()["job"]
    during_extraction(lambda context: connection.connection.close())
    work()
    assert Job.objects.get(id=job, state="succeeded").attempt == 1


def test_a_child_that_is_always_killed_is_tried_three_times(member, monkeypatch, work):
    def killed(*arguments):
        raise failure("killed", "It was stopped from outside.", retryable=True)

    monkeypatch.setattr(run, "run_task", killed)
    job = member.submit()["job"]
    work()
    assert Job.objects.get().attempt == 3
    assert member.get(f"jobs/{job}/")["error"]["message"].endswith("outside. It was tried 3 times.")


def test_a_job_waits_out_a_full_disk(member, during_extraction, monkeypatch, work):
    job, room = member.submit()["job"], [10**9]
    monkeypatch.setattr(scratch, "free_bytes", lambda: room[-1])
    during_extraction(lambda context: len(room) == 1 and room.append(0))
    work()
    assert (Job.objects.get().state, Job.objects.get().attempt) == ("queued", 1)
    Worker.objects.create(name="w", queues=["analysis"], seen_at=timezone.now(), free_bytes=0)
    assert "its disk is full" in member.page(f"/jobs/{job}/progress/")
    room.append(10**9)
    work()
    assert member.get(f"jobs/{job}/")["state"] == "succeeded"


def test_only_scratch_folders_that_nobody_holds_are_cleared(settings):
    (settings.SCRATCH_DIR / "left by a crash/deep").mkdir(parents=True)
    with scratch.scratch_folder() as in_use:
        scratch.clear_abandoned()
        assert list(settings.SCRATCH_DIR.iterdir()) == [in_use]


def test_one_clinics_thousand_jobs_delay_anothers_by_one(member, outsider):
    Job.objects.bulk_create(Job(queue="analysis", clinic=member.clinic, turn=turn) for turn in range(1000))

    def next_clinics(count):
        return [queue.claim(Job.objects.waiting("analysis"), "w").clinic.name for _ in range(count)]

    assert next_clinics(5) == ["North"] * 5
    jobs = [outsider.submit([(size, 1)])["job"] for size in range(2)]
    assert [outsider.get(f"jobs/{job}/")["place_in_queue"] for job in jobs] == [2, 4]
    assert next_clinics(6) == ["North", "South", "North", "South", "North", "North"]


@pytest.mark.parametrize(("share", "ends_on"), [(0.01, "long"), (0.9, "analysis")])
def test_a_slow_analysis_leaves_the_queue_of_short_ones(
    member, during_extraction, work, settings, share, ends_on
):
    settings.SHORT_JOB_SECONDS = 2
    Worker.objects.create(name="w", queues=["long"], seen_at=timezone.now())
    during_extraction(
        lambda context: (context.progress("", share), time.sleep(0.15), context.progress("", share))
    )
    job = member.submit()["job"]
    work()
    assert Job.objects.get(id=job, state="succeeded").queue == ends_on


def test_a_poll_ends_with_the_access_that_allowed_it(member, outsider):
    path = f"jobs/{member.submit()['job']}/"
    assert member.get(path).items() >= member.get("samples/")["results"][0]["jobs"][0].items()
    assert member.get(path) == member.browser.get(f"/api/v1/{path}").json()
    outsider.get(path, 404)
    User.objects.filter(id=outsider.user.id).update(manages_all_clinics=True)
    outsider.get(path)
    member.user.memberships.all().delete()
    member.get(path, 404)
    User.objects.filter(id=outsider.user.id).update(is_active=False)
    outsider.get(path, 401)
