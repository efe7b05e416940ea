"""Many clients that poll or wait, on a large archive; and what a second worker adds."""

import asyncio
import gc
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import psycopg

from analysis.core.registry import get_analysis
from benchmarks import load_causes
from benchmarks.common import print_table
from benchmarks.large_archive import database_of, large_site
from benchmarks.publishing import publish_table
from tests.support.deployment import deployment
from tests.support.live_site import COVERSLIP, Client

CLIENTS = 500
POLL_SECONDS = 15
JOBS = 16

Answer = tuple[float, bool]  # seconds, and whether it was a 200


def session_of(client: Client) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(client.site, headers={"Authorization": f"Bearer {client.token}"})


async def timed(session: aiohttp.ClientSession, path: str) -> Answer:
    started = time.perf_counter()
    try:
        async with session.get(f"/api/v1/{path}") as response:
            await response.read()
            return time.perf_counter() - started, response.status == 200
    except (aiohttp.ClientError, TimeoutError):
        return time.perf_counter() - started, False


async def poll(client: Client, jobs: list[str], seconds: int) -> list[Answer]:
    """A connection for each job, which asks once a second. They start evenly over the first."""

    async def one(job: str, start: float) -> list[Answer]:
        answers = []
        async with session_of(client) as session:
            for second in range(seconds):
                await asyncio.sleep(start + second - time.monotonic())
                answers.append(await timed(session, f"jobs/{job}/"))
        return answers

    start = time.monotonic() + 1
    each = await asyncio.gather(*(one(job, start + n / len(jobs)) for n, job in enumerate(jobs)))
    return [answer for answers in each for answer in answers]


async def hold(
    client: Client, database: psycopg.Connection[Any], jobs: list[str], all_at_once: bool
) -> tuple[list[Answer], list[Answer]]:
    """The time from each job's change to its answer; and a bystander's polls while all are held."""
    changed: dict[str, float] = {}

    async def one(job: str, delay: float) -> Answer:
        await asyncio.sleep(delay)
        async with session_of(client) as session:
            is_right = (await timed(session, f"jobs/{job}/?wait=60"))[1] and job in changed
            return time.perf_counter() - changed.get(job, 0), is_right

    held = asyncio.gather(*(one(job, 2 * n / len(jobs)) for n, job in enumerate(jobs)))
    await asyncio.sleep(3)
    bystander = await poll(client, jobs[:1], 10)
    for group in [jobs] if all_at_once else [[job] for job in jobs]:
        changed |= dict.fromkeys(group, time.perf_counter())
        database.execute("UPDATE jobs_job SET progress = progress + 0.1 WHERE id = ANY(%s::uuid[])", [group])
        await asyncio.sleep(0.01)
    return await held, bystander


def row(title: str, answers: list[Answer], alone: list[Answer] | None = None) -> list[object]:
    median, high, longest = 1000 * np.percentile([seconds for seconds, _ in answers], [50, 95, 100])
    ratio = high / 1000 / np.percentile([seconds for seconds, _ in alone], 95) if alone else None
    failed = sum(not is_right for _, is_right in answers)
    times = (f"{value:.1f} ms" for value in (median, high, longest))
    return [title, len(answers), failed, *times, f"{ratio:.1f}x" if ratio else ""]


@contextmanager
def analysing(client: Client, database: psycopg.Connection[Any]) -> Iterator[None]:
    """Keeps the workers of `analysis` and of `long` busy with slides."""
    with tempfile.TemporaryDirectory() as name:
        values = get_analysis("histology").demo.showcase()[0].write(Path(name))
        jobs = [client.submit("histology", sorted(Path(name).iterdir()), values) for _ in range(JOBS)]
    database.execute("UPDATE jobs_job SET queue = 'long' WHERE id = ANY(%s::uuid[])", [jobs[JOBS // 2 :]])
    time.sleep(3)  # until the scheduler has woken that queue
    yield
    for job in jobs:
        client.post(f"{client.site}/api/v1/jobs/{job}/cancel/")
    time.sleep(2)


def clients() -> None:
    with large_site() as (site, client), database_of(site) as database:
        clinic = "SELECT id FROM accounts_clinic WHERE name = 'Benchmark'"
        own = f"SELECT id::text FROM jobs_job WHERE clinic_id = ({clinic})"
        jobs = [id for (id,) in database.execute(f"{own} ORDER BY id LIMIT {CLIENTS}".encode())]
        asyncio.run(poll(client, jobs, 3))  # starts the server's threads
        gc.freeze()  # or the client's own collections would count as the site's delay
        rows, causes = [], load_causes.Causes(site, database)
        for state in ("succeeded", "queued", "running"):
            # Dated ahead, so that no worker takes them and the scheduler leaves them alone.
            database.execute(
                "UPDATE jobs_job SET state = %s, finished_at = CASE WHEN %s THEN finished_at END, "
                "progress = 0, not_before = now() + '1 day', heartbeat_at = now() + '1 day' "
                "WHERE id = ANY(%s::uuid[])",
                [state, state == "succeeded", jobs],
            )
            alone = asyncio.run(poll(client, jobs[:1], POLL_SECONDS))
            rows.append(row(f"One client polls a {state} job", alone))
            rows.append(row(f"{CLIENTS} do", causes.during(state, poll(client, jobs, POLL_SECONDS)), alone))
        with analysing(client, database):
            busy = causes.during("beside analyses", poll(client, jobs, POLL_SECONDS))
        rows.append(row(f"{CLIENTS} do, while analyses take every core", busy, alone))
        for all_at_once, title in ((False, "100 a second"), (True, "all in one instant")):
            woken, bystander = asyncio.run(hold(client, database, jobs, all_at_once))
            rows.append(row(f"{CLIENTS} hold ?wait=, and their jobs change, {title}", woken))
        rows.append(row("One client polls while they hold", bystander, alone))
    publish_table(
        "site/clients",
        ["", "Requests", "Errors", "Median", "95th percentile", "Longest", "To one client's"],
        rows,
    )
    print_table(f"While {CLIENTS} clients polled", ["Jobs", *load_causes.HEADER], causes.rows)


def bare_seconds(files: Path, values: dict[str, Any], at_once: int) -> float:
    """What the machine itself allows."""

    def several(number: int) -> None:
        options = [f"--out={files}-{number}", "--threads=1", *(f"--set={k}={v}" for k, v in values.items())]
        for _ in range(JOBS // 4):
            subprocess.run(
                [*COVERSLIP, "analyze", "motility", str(files), *options], check=True, capture_output=True
            )

    started = time.monotonic()
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(several, range(at_once)))
    return time.monotonic() - started


def workers() -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        deployment(Path(name) / "lab", COVERSLIP_JOB_THREADS="1") as lab,
    ):
        (files := Path(name) / "files").mkdir()
        values = get_analysis("motility").demo.generate(files, 1)
        for service in ("web", "scheduler", "worker-quick"):
            lab.start(service)
        client, rates = lab.add_user("benchmark", "Benchmark", "member"), []
        for count in (1, 2):
            lab.start("worker-analysis", f"worker-analysis-{count}")
            lab.wait_until_healthy()
            for number in (2 * count, JOBS):  # the first few warm the workers
                jobs = [client.submit("motility", sorted(files.iterdir()), values) for _ in range(number)]
                if any(client.finished(job)["state"] != "succeeded" for job in jobs):
                    raise RuntimeError("A job failed.")
            [(span,)] = lab.query(
                "SELECT max(finished_at) - min(started_at) FROM jobs_job WHERE id = ANY(%s::uuid[])", jobs
            )
            rates.append(60 * JOBS / span.total_seconds())
        alone, together = (bare_seconds(files, values, count) for count in (1, 2))
    rows = [
        ["Workers, through S3", f"{rates[1] / rates[0]:.2f}x"],
        ["Commands, with no site", f"{2 * alone / together:.2f}x"],
    ]
    publish_table("site/workers", ["Single-threaded jobs", "Work of two, to that of one"], rows)


if __name__ == "__main__":
    clients()
    workers()
