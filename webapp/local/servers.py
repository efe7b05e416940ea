"""Postgres and Redis for one installation: on loopback, on free ports, behind its own passwords."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg
import redis

from webapp.local.installation import Installation
from webapp.local.processes import Processes, Service, ServiceFailed
from webapp.local.programs import IS_ROOT, server_programs

LOOPBACK = "127.0.0.1"
UNPRIVILEGED_USER = "nobody"


def start_servers(
    installation: Installation, processes: Processes, say: Callable[[str], None]
) -> dict[str, str]:
    """Start those that the environment does not name, and give their addresses. A demo has its own."""
    addresses = {}
    for variable, start in (("DATABASE_URL", _start_postgres), ("REDIS_URL", _start_redis)):
        outside = None if installation.is_demo else os.environ.get(variable)
        addresses[variable] = outside or start(installation, processes, server_programs(say))
    return addresses


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


def _start_postgres(installation: Installation, processes: Processes, programs: Path) -> str:
    folder, password, port = (
        installation.folder / "postgres",
        installation.settings["database_password"],
        free_port(),
    )
    if not folder.exists():
        _create_cluster(folder, programs, password)
    settings = {
        "listen_addresses": LOOPBACK,
        "port": port,
        "unix_socket_directories": "",
        "jit": "off",
        "shared_buffers": "512MB",
        "work_mem": "32MB",
        "random_page_cost": 1.5,
        # By default a failed statement is logged with its values, which may be a patient's.
        "log_error_verbosity": "terse",
        "log_min_error_statement": "panic",
    }
    path, options = _as_postgres_sees(folder)
    command: list[str | Path] = [
        programs / "postgres",
        "-D",
        path,
        *(f"--{name}={value}" for name, value in settings.items()),
    ]

    def forget_old_pid() -> None:
        # Our lock proves that it is stale, where Postgres would be fooled by a pid in use again.
        (folder / "postmaster.pid").unlink(missing_ok=True)

    processes.start(Service("postgres", command, signal.SIGINT, 60, options, forget_old_pid))
    server = f"postgres://coverslip:{password}@{LOOPBACK}:{port}"

    def has_database() -> bool:
        try:
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                if not connection.execute("SELECT 1 FROM pg_database WHERE datname = 'coverslip'").fetchone():
                    connection.execute("CREATE DATABASE coverslip")
        except psycopg.OperationalError:
            return False
        return True

    processes.wait_until(has_database, "Postgres")
    return f"{server}/coverslip"


def _create_cluster(folder: Path, programs: Path, password: str) -> None:
    """Made under another name and then renamed, so that a crash leaves no half of one."""
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    path, options = _as_postgres_sees(draft)
    reading, writing = os.pipe()
    os.write(writing, password.encode())
    os.close(writing)
    if IS_ROOT:
        os.fchown(reading, options["user"], options["group"])
    command: list[str | Path] = [
        programs / "initdb",
        "-D",
        path,
        "--username=coverslip",
        "--auth=scram-sha-256",
        "--pwfile=/dev/stdin",
    ]
    locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
    done = subprocess.run(
        [*command, *locale], stdin=reading, capture_output=True, text=True, cwd="/", **options
    )
    os.close(reading)
    if done.returncode:
        raise ServiceFailed(f"The database could not be created:\n{done.stderr}")
    draft.rename(folder)


def _as_postgres_sees(folder: Path) -> tuple[str, dict[str, Any]]:
    """The folder's path, and the options that Postgres is started with.

    Postgres refuses to run as root, and its user may be unable to enter the folders above its own. It is
    handed that one folder as an open descriptor, so that nobody's permissions need loosening.
    """
    environment = {"PATH": os.defpath}
    if not IS_ROOT:
        return str(folder), {"env": environment}
    account = pwd.getpwnam(UNPRIVILEGED_USER)
    if folder.stat().st_uid != account.pw_uid:
        for path in (*folder.rglob("*"), folder):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    options = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": [], "pass_fds": [descriptor]}
    return f"/proc/self/fd/{descriptor}", options | {"env": environment}


def _start_redis(installation: Installation, processes: Processes, programs: Path) -> str:
    password, port = installation.settings["broker_password"], free_port()
    # It keeps nothing on disk: Postgres knows every queued job, and the scheduler sends them again.
    configuration = installation.folder / "redis" / "redis.conf"
    configuration.write_text(f'bind {LOOPBACK}\nport {port}\nrequirepass "{password}"\nsave ""\n')
    command: list[str | Path] = [programs / "redis-server", configuration, "--dir", configuration.parent]
    processes.start(Service("redis", command, options={"env": {"LC_ALL": "C"}}))
    address = f"redis://:{password}@{LOOPBACK}:{port}/0"

    def answers() -> bool:
        try:
            with redis.Redis.from_url(address) as client:
                return bool(client.ping())
        except redis.ConnectionError:
            return False

    processes.wait_until(answers, "Redis")
    return address
