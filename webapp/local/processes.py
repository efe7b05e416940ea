"""Starting, restarting and stopping the installation's processes."""

import contextlib
import os
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from webapp.local.installation import Installation

START_SECONDS = 120
QUICK_RESTARTS = 5
SECONDS_BETWEEN_SLOW_RESTARTS = 10
MAX_LOG_BYTES = 20 * 1024**2


class ServiceFailed(Exception):
    pass


@dataclass
class Service:
    name: str
    command: Sequence[str | Path]
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: float = 5
    options: dict[str, Any] = field(default_factory=dict)  # of Popen
    before_start: Callable[[], None] = lambda: None
    starts: deque[float] = field(default_factory=lambda: deque(maxlen=QUICK_RESTARTS + 1))
    not_before: float = 0

    def keeps_dying(self) -> bool:
        return len(self.starts) > QUICK_RESTARTS and time.monotonic() - self.starts[0] < 90


class Processes(contextlib.AbstractContextManager["Processes"]):
    """Each service leads a session of its own, so that Ctrl-C reaches the launcher alone."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.running: dict[str, tuple[Service, subprocess.Popen[bytes]]] = {}
        self._stop_leftovers()

    def start(self, service: Service) -> None:
        service.starts.append(time.monotonic())
        self._note()  # on a full disk this fails, and nothing starts that the next launcher could not find
        service.before_start()
        log = self.log_of(service.name)
        if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
            log.replace(log.with_suffix(".old"))
        with log.open("ab") as output:
            process = subprocess.Popen(
                service.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                cwd="/",
                **service.options,
            )
        self.running[service.name] = service, process
        self._note()

    def log_of(self, name: str) -> Path:
        return self.installation.folder / "logs" / f"{name}.log"

    def wait_until(self, is_ready: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            for name, (_, process) in self.running.items():
                if process.poll() is not None:
                    raise self._failure(name)
            if time.monotonic() > deadline:
                raise ServiceFailed(f"{what} did not start in time. See {self.installation.folder / 'logs'}.")
            time.sleep(0.05)

    def restart_the_dead(self, say: Callable[[str], None]) -> None:
        """Never gives up, since a cause such as a full disk passes. One that keeps dying is tried slowly."""
        for service, process in list(self.running.values()):
            if process.returncode is None and process.poll() is not None:
                _signal_group(process.pid, signal.SIGKILL)
            if process.returncode is None or time.monotonic() < service.not_before:
                continue
            with contextlib.suppress(OSError):
                if not service.keeps_dying():
                    say(f"The {service.name} process stopped, and is being started again")
                else:
                    service.not_before = time.monotonic() + SECONDS_BETWEEN_SLOW_RESTARTS
                    say(f"The {service.name} process keeps stopping. See {self.log_of(service.name)}")
            with contextlib.suppress(OSError):
                self.start(service)

    def __exit__(self, *exception: object) -> None:
        for service, process in reversed(self.running.values()):
            process.send_signal(service.stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(service.stop_seconds)
            _signal_group(process.pid, signal.SIGKILL)
            process.wait()
        with contextlib.suppress(OSError):  # a stale note does no harm, since its start times are checked
            self.installation.note(processes=[], is_ready=False)

    def _failure(self, name: str) -> ServiceFailed:
        lines = self.log_of(name).read_text(errors="replace").splitlines()[-15:]
        return ServiceFailed("\n".join([f"The {name} process stopped. {self.log_of(name)} ends:", *lines]))

    def _note(self) -> None:
        noted = [
            {
                "pid": process.pid,
                "started": psutil.Process(process.pid).create_time(),
                "signal": service.stop_signal,
            }
            for service, process in self.running.values()
            if process.returncode is None
        ]
        self.installation.note(processes=noted)

    def _stop_leftovers(self) -> None:
        for process, stop_signal in leftovers(self.installation):
            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                process.send_signal(stop_signal)
                deadline = time.monotonic() + 30
                with contextlib.suppress(psutil.NoSuchProcess):
                    while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                        time.sleep(0.05)
                _signal_group(process.pid, signal.SIGKILL)
        self.installation.note(processes=[], is_ready=False)


def leftovers(installation: Installation) -> Iterator[tuple[psutil.Process, int]]:
    """What a killed launcher left running, each with the signal that stops it, the last started first."""
    for noted in reversed(installation.last_start().get("processes", [])):
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process = psutil.Process(noted["pid"])
            if abs(process.create_time() - noted["started"]) <= 2:  # or else the pid is in use again
                yield process, noted["signal"]


def _signal_group(pid: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
