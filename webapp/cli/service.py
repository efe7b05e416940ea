"""The site's processes one by one, for containers or a service manager. The environment sets them up."""

import os
import socket
import threading
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from analysis.core.errors import InputError
from webapp.jobs.queue_names import QUEUES

if TYPE_CHECKING:
    from webapp.local.services import Program

REQUIRED = ("COVERSLIP_SECRET_KEY", "COVERSLIP_DATA", "DATABASE_URL", "REDIS_URL")
MIN_KEY_LENGTH = 50
SETTINGS = "webapp.settings"


def is_deployed() -> bool:
    return all(os.environ.get(name) for name in REQUIRED)


def set_up_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    django.setup()


@click.group()
def service() -> None:
    """Run one of the site's processes, against servers of your own."""
    if missing := [name for name in REQUIRED if not os.environ.get(name)]:
        raise InputError(f"The environment lacks {', '.join(missing)}.", "See docs/operation.md.")
    if len(os.environ["COVERSLIP_SECRET_KEY"]) < MIN_KEY_LENGTH:
        raise InputError(
            f"COVERSLIP_SECRET_KEY is under {MIN_KEY_LENGTH} characters long.",
            "Make one with `openssl rand -hex 32`.",
        )
    # One left in the shell by another Django project would otherwise reach the web server and the workers.
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    os.umask(0o077)
    for name in ("incoming", "scratch"):
        (Path(os.environ["COVERSLIP_DATA"]) / name).mkdir(parents=True, exist_ok=True)


def _become(program: "Program") -> NoReturn:
    os.execve(program.command[0], program.command, program.environment)


@service.command()
def prepare() -> None:
    """Create or upgrade the database and the bucket. Run it before the others."""
    set_up_django()
    from webapp.accounts.people import setup_link
    from webapp.common.storage import StorageAway
    from webapp.operations.preparing import prepare as prepare_site

    try:
        prepare_site()
    except StorageAway as error:
        raise InputError(f"The bucket cannot be used: {error.__cause__}.", "Check COVERSLIP_S3_*.") from None
    if link := setup_link():
        click.echo(f"Create the administrator, once, at {link}")


@service.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--processes", type=click.IntRange(1), default=2, show_default=True)
def web(host: str, port: int, processes: int) -> None:
    """Serve the pages and the API."""
    from webapp.local import services

    _become(services.web(Path(os.environ["COVERSLIP_DATA"]), host, port, processes))


@service.command()
@click.argument("queues", nargs=-1, required=True, type=click.Choice(QUEUES))
@click.option("--concurrency", type=click.IntRange(1), default=1, show_default=True, help="Jobs at once.")
@click.option("--name", help="No two workers may share one.  [default: QUEUES@HOST]")
def worker(queues: tuple[str, ...], concurrency: int, name: str | None) -> None:
    """Run the jobs of some queues."""
    from webapp.local import services

    name = name or "+".join(queues)
    _become(services.worker(name if "@" in name else f"{name}@{socket.gethostname()}", queues, concurrency))


@service.command()
def scheduler() -> None:
    """Start interrupted jobs again, clear deleted and abandoned files, and deliver webhooks."""
    set_up_django()
    from webapp.jobs.scheduler import run_forever
    from webapp.webhooks import sending

    threading.Thread(target=sending.run_forever, daemon=True).start()
    run_forever()


@service.command()
@click.argument("process", type=click.Choice(["web", "worker", "scheduler"]))
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def check(process: str, port: int) -> None:
    """Exit 0 if this host's process of that kind is healthy."""
    if process == "web":
        from webapp.local.services import health_of

        is_healthy = health_of("127.0.0.1", port).get("database", False)
    else:
        set_up_django()
        from webapp.jobs.models import Worker

        own = "scheduler" if process == "scheduler" else f"@{socket.gethostname()}"
        is_healthy = Worker.objects.alive().filter(name__endswith=own).exists()
    if not is_healthy:
        raise click.ClickException(f"The {process} is not answering.")
