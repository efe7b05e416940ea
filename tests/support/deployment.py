"""The commands and environment of docker-compose.yml, as plain processes on loopback that share no folder."""

import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import psycopg
import requests

from tests.support.live_site import COVERSLIP, Client
from webapp.local.installation import Installation
from webapp.local.processes import Processes, Service
from webapp.local.programs import fetched
from webapp.local.servers import LOOPBACK, free_port, start_servers
from webapp.local.services import health_of

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
SECRETS = ("COVERSLIP_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "STORAGE_PASSWORD")


def tools() -> Path:
    return fetched("deployment-tools", ["seaweedfs 4.18.*", "docker-compose >=2.24"], lambda: None)


def compose_config(
    values: dict[str, str], env_file: Path = Path(os.devnull)
) -> subprocess.CompletedProcess[str]:
    """`docker compose config`, run as the program that the `docker` command would start."""
    command: list[str | Path] = [tools() / "docker-compose", "--file", COMPOSE_FILE, "--env-file", env_file]
    return subprocess.run(
        [*command, "config", "--format", "json"], env=values, capture_output=True, text=True
    )


class Deployment:
    """`settings` are added to the environment of Coverslip's own processes."""

    def __init__(self, installation: Installation, processes: Processes, settings: dict[str, str]) -> None:
        self.folder, self.processes, self.port = installation.folder, processes, free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        values = {name: secrets.token_hex(32) for name in SECRETS} | {"COVERSLIP_PUBLIC_URL": self.url}
        self.services: dict[str, Any] = json.loads(compose_config(values).stdout)["services"]
        self.settings = start_servers(installation, processes, print) | self._start_storage() | settings
        self.run("service", *self.services["prepare"]["command"][2:])

    def _start_storage(self) -> dict[str, str]:
        with contextlib.ExitStack() as held:
            names = [
                f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
            ]
            ports = {
                n: held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for n in names
            }
        storage, folder = self.services["storage"], self.folder / "storage"
        folder.mkdir()
        here = [f"-dir={folder}", f"-s3.ip.bind={LOOPBACK}", "-s3.port.iceberg=0"]
        command = [
            tools() / "weed",
            *storage["command"],
            *here,
            *(f"-{n}={port}" for n, port in ports.items()),
        ]
        self.processes.start(
            Service("storage", command, signal.SIGKILL, options={"env": storage["environment"]})
        )
        address = f"http://{LOOPBACK}:{ports['s3.port']}"

        def answers() -> bool:
            with contextlib.suppress(requests.ConnectionError):
                return requests.get(f"{address}/healthz", timeout=10).ok
            return False

        self.processes.wait_until(answers, "The storage")
        return {"COVERSLIP_S3_URL": address}

    def environment(self, service: str, name: str) -> dict[str, str]:
        own = {"COVERSLIP_DATA": str(self.folder / "disks" / name)}
        return dict(os.environ | self.services[service]["environment"] | self.settings | own)

    def start(self, service: str, name: str = "") -> None:
        """`name` tells copies of a worker apart, as their containers' host names would."""
        name, command = name or service, [*COVERSLIP, *self.services[service]["command"][1:]]
        if service == "web":
            command += ["--host", LOOPBACK, "--port", str(self.port)]
        if service.startswith("worker"):
            command += ["--name", name]
        environment = self.environment(service, name)
        self.processes.start(Service(name, command, signal.SIGKILL, options={"env": environment}))

    def wait_until_healthy(self) -> None:
        self.processes.wait_until(lambda: sum(health_of(LOOPBACK, self.port).values()) == 4, "The site")

    def run(self, *arguments: str | Path) -> str:
        """A `coverslip` command, as `docker compose run prepare` would run it."""
        environment = self.environment("prepare", "prepare")
        return subprocess.check_output([*COVERSLIP, *arguments], env=environment, text=True)

    def add_user(self, name: str, clinic: str, role: str) -> Client:
        link, token = self.run("adduser", name, "--clinic", clinic, "--role", role).split()
        return Client(self.url, token, link)

    def stored_keys(self) -> list[str]:
        keys = self.services["storage"]["environment"]
        client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.settings["COVERSLIP_S3_URL"],
            aws_access_key_id=keys["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=keys["AWS_SECRET_ACCESS_KEY"],
        )
        pages = client.get_paginator("list_objects_v2").paginate(Bucket="coverslip")
        return list(filter(None, pages.search("Contents[].Key")))

    def query(self, sql: str, *values: Any) -> list[Any]:
        with psycopg.connect(self.settings["DATABASE_URL"], autocommit=True) as connection:
            cursor = connection.execute(sql.encode(), values or None)
            return cursor.fetchall() if cursor.description else []


@contextlib.contextmanager
def deployment(folder: Path, **settings: str) -> Iterator[Deployment]:
    """Postgres and Redis are conda-forge's, as `coverslip up` starts them."""
    installation = Installation(folder, demo=True)
    with Processes(installation) as processes:
        yield Deployment(installation, processes, settings)
