"""`coverslip up`, and the way by which other commands reach an installation."""

import contextlib
import http.client
import os
import resource
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

import django
import filelock
import psutil
from django.core.management import call_command
from django.db import DatabaseError
from django.urls import reverse

from analysis.core.errors import InputError
from webapp.local.installation import Installation
from webapp.local.processes import START_SECONDS, Processes, Service
from webapp.local.servers import LOOPBACK, free_port, start_servers

Say = Callable[[str], None]

DEFAULT_PORT = 8000
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
CORES_PER_ANALYSIS = 8


def up(installation: Installation, host: str, port: int | None, public_url: str | None, say: Say) -> None:
    try:
        installation.lock.acquire()
    except filelock.Timeout:
        raise InputError(
            "Coverslip is running in this folder already.", "Stop it first.", file=str(installation.folder)
        ) from None
    with contextlib.suppress(KeyboardInterrupt), _stoppable(installation) as processes:
        port = _usable_port(host, port)
        address = _public_url(host, port, public_url)
        _open_database(installation, processes, address, say)
        from webapp.accounts.people import setup_token
        from webapp.jobs.models import Job, Worker
        from webapp.local import demo

        _allow_many_open_files()
        for cut_off in (installation.folder / "incoming").glob("*.upload*"):  # multipart requests, in a crash
            cut_off.unlink()
        Worker.objects.all().delete()
        Job.objects.filter(state="queued").update(sent_at=None)
        sign_in = demo.create_accounts(installation.settings["demo_password"]) if installation.is_demo else ""
        for service in _site_services(host, port):
            processes.start(service)
        processes.wait_until(lambda: _is_healthy(host, port), "The site")

        say(f"\nCoverslip is running at {address}\nIts data is in {installation.folder}")
        if sign_in:
            say(sign_in)
        elif token := setup_token():
            say(f"Create the administrator, once, at {address}{reverse('setup', args=[token])}")
        say("Press Ctrl-C to stop.\n")
        demo_steps = demo.trickle_samples() if installation.is_demo else iter(())
        while True:
            with contextlib.suppress(DatabaseError):
                next(demo_steps, None)
            time.sleep(0.5)
            processes.restart_the_dead(say)
    say("Coverslip has stopped.")


@contextlib.contextmanager
def connected(installation: Installation, say: Say) -> Iterator[bool]:
    """Set Django up against the installation, starting its database for the while if need be.

    Gives whether the site, with its workers, is running.
    """
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(filelock.Timeout):
            installation.lock.acquire()
        last = installation.last_start()
        if installation.lock.is_locked:
            address = last.get("environment", {}).get(
                "COVERSLIP_PUBLIC_URL", f"http://{LOOPBACK}:{DEFAULT_PORT}"
            )
            with _stoppable(installation) as processes:
                _open_database(installation, processes, address, say, is_shared=False)
                yield False
            return
        if last.get("is_ready"):
            os.environ.update(last["environment"])
            django.setup()
            yield True
            return
        time.sleep(0.2)
    raise InputError(
        "Another command is using this folder.", "Try again when it ends.", file=str(installation.folder)
    )


@contextlib.contextmanager
def _stoppable(installation: Installation) -> Iterator[Processes]:
    def stop(number: int, frame: object) -> None:
        for other in STOP_SIGNALS:  # a second one must not cut the stopping short
            signal.signal(other, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    os.umask(0o077)
    with Processes(installation) as processes:
        yield processes


def _open_database(
    installation: Installation, processes: Processes, address: str, say: Say, is_shared: bool = True
) -> None:
    environment = installation.environment() | start_servers(installation, processes, say)
    environment["COVERSLIP_PUBLIC_URL"] = address
    os.environ.update(environment)
    django.setup()
    call_command("migrate", verbosity=0, skip_checks=True)
    installation.note(environment=environment, is_ready=is_shared)


def _allow_many_open_files() -> None:
    """Each client and each file of a multipart request takes one, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


def _site_services(host: str, port: int) -> list[Service]:
    python = [sys.executable, "-P", "-m"]
    # A request that waits for a job holds a thread, and no database connection.
    web = [
        "--interface=wsgi",
        f"--host={host}",
        f"--port={port}",
        "--workers=2",
        "--no-ws",
        "--respawn-failed-workers",
    ]
    web += ["--blocking-threads=600", "--backpressure=1000", "webapp.wsgi:application"]
    # glibc would give each thread a heap of its own, and each would keep what its uploads once used.
    tuning = {"COVERSLIP_DATABASE_POOL": "8", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    environment = {"env": os.environ | tuning}
    services = [Service("web", [*python, "granian", *web], signal.SIGKILL, options=environment)]
    analyses_at_once = max(1, (psutil.cpu_count() or 1) // CORES_PER_ANALYSIS)
    for queue, at_once in (("long", 1), ("quick", 2), ("analysis", analyses_at_once)):
        worker = [
            "--app=webapp.jobs.broker",
            "--quiet",
            "worker",
            f"--queues={queue}",
            f"--concurrency={at_once}",
        ]
        worker += [f"--hostname={queue}@local", "--without-gossip", "--without-mingle", "--without-heartbeat"]
        # Asked to stop, a worker would finish its job first. Killed, it leaves it to the next start.
        options = {"env": os.environ | {"C_FORCE_ROOT": "1", "CELERY_SKIP_CHECKS": "1"}}
        services.append(
            Service(f"worker-{queue}", [*python, "celery", *worker], signal.SIGKILL, options=options)
        )
    return services


def _usable_port(host: str, asked: int | None) -> int:
    """The web server would share a port that another is using, so it is tried here first."""
    port = DEFAULT_PORT if asked is None else asked
    try:
        with socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ) as server:
            return int(server.getsockname()[1])
    except OSError as error:
        if asked is None:
            return _usable_port(host, free_port())
        raise InputError(
            f"Coverslip cannot listen on {host} port {port}: {error}.", "Choose another --port or --host."
        ) from None


def _public_url(host: str, port: int, given: str | None) -> str:
    if given is None:
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        return f"http://{name}:{port}"
    parts = urlsplit(given)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise InputError(
            f"--public-url is {given!r}.", "Give an address with no path, such as https://lab.example.org."
        )
    return given.rstrip("/")


def _is_healthy(host: str, port: int) -> bool:
    connection = http.client.HTTPConnection(
        {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host), port, timeout=30
    )
    try:
        connection.request("GET", "/healthz", headers={"Host": "localhost"})
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
