"""A real `coverslip up` on loopback, for the benchmarks and the end-to-end tests."""

import contextlib
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil
import requests

from webapp.local.servers import free_port

COVERSLIP = (str(Path(sys.executable).with_name("coverslip")),)


class Client(requests.Session):
    def __init__(self, site: str, token: str, password_link: str) -> None:
        super().__init__()
        self.site, self.token, self.password_link = site, token, password_link
        self.headers["Authorization"] = f"Bearer {token}"

    def call(self, method: str, path: str, **options: Any) -> Any:
        response = self.request(method, f"{self.site}/api/v1/{path}", timeout=600, **options)
        if not response.ok:
            raise RuntimeError(f"{method} {path}: {response.status_code} {response.text[:500]}")
        return response.json()

    def sign_in(self, password: str = "five quick jumping ducks") -> None:
        """Choose a password, which also starts a session for the pages."""
        form = self.get(self.password_link)
        fields = {"new_password1": password, "new_password2": password}
        self.post(form.url, fields | {"csrfmiddlewaretoken": self.cookies["csrftoken"]}).raise_for_status()

    def submit(self, analysis: str, files: Sequence[Path], parameters: dict[str, Any], **details: str) -> str:
        """Give the job's id."""
        fields = {"analysis": analysis, "parameters": json.dumps(parameters), **details}
        parts = [("files", (path.name, path.read_bytes())) for path in files]
        return str(self.call("POST", "samples/", data=fields, files=parts)["job"])

    def finished(self, job_id: str, seconds: float = 600) -> Any:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            job = self.call("GET", f"jobs/{job_id}/?wait=10")
            if job["finished_at"]:
                return job
        raise TimeoutError(f"Job {job_id} did not end")


class LiveSite:
    def __init__(self, data: Path, *options: str, command: Sequence[str] = COVERSLIP, **popen: Any) -> None:
        self.data, self.command, self.popen = data, command, popen
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.log = data.with_suffix(f".{port}.log")
        with self.log.open("w") as log:
            arguments = [*command, "up", "--data", str(data), "--port", str(port), *options]
            self.launcher = subprocess.Popen(arguments, stdout=log, stderr=log, **popen)
        while "Press Ctrl-C" not in self.log.read_text():
            if self.launcher.poll() is not None:
                raise RuntimeError(self.log.read_text())
            time.sleep(0.1)

    def printed(self, pattern: str) -> str:
        return str(re.findall(pattern, self.log.read_text())[0])

    def add_user(self, name: str, clinic: str, role: str) -> Client:
        arguments = [
            *self.command,
            "adduser",
            name,
            "--clinic",
            clinic,
            "--role",
            role,
            "--data",
            str(self.data),
        ]
        link, token = subprocess.check_output(arguments, text=True, **self.popen).split()
        return Client(self.url, token, link)

    def processes(self) -> list[psutil.Process]:
        return psutil.Process(self.launcher.pid).children(recursive=True)

    def stop(self) -> int:
        self.launcher.send_signal(signal.SIGINT)
        return self.launcher.wait(90)


@contextlib.contextmanager
def live_site(data: Path, *options: str, **settings: Any) -> Iterator[LiveSite]:
    site = LiveSite(data, *options, **settings)
    try:
        yield site
    finally:
        site.stop()
