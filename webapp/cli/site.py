"""The commands that run the site, or act on its data."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from analysis.core.errors import InputError
from webapp.cli.service import is_deployed, set_up_django

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The data folder.  [default: in your user's data folder]",
)
note = partial(click.echo, err=True)


@contextlib.contextmanager
def _plain_failures() -> Iterator[None]:
    from django.db import InterfaceError, OperationalError

    from webapp.common.storage import StorageAway
    from webapp.local.processes import ServiceFailed

    try:
        yield
    except ServiceFailed as error:
        raise click.ClickException(str(error)) from None
    except StorageAway:
        raise click.ClickException("The bucket does not answer, or refuses the keys.") from None
    except (OperationalError, InterfaceError) as error:
        raise click.ClickException(f"The database failed: {error}") from None
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        fix = " Free some space, then try again." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        raise click.ClickException(f"{error.strerror or error}{place}.{fix}") from None


def _is_local(data: Path | None) -> bool:
    """Whether the command means a data folder, and not the servers that the environment names."""
    return data is not None or not is_deployed()


@contextlib.contextmanager
def _site(data: Path | None, demo: bool | None = None) -> Iterator[bool]:
    """Gives whether the workers may be running."""
    from webapp.local.installation import Installation
    from webapp.local.launcher import connected

    os.umask(0o077)
    if not _is_local(data):
        set_up_django()
        with _plain_failures():
            yield True
        return
    folder = Installation.place(data, bool(demo))
    if not Installation.exists(folder):
        note(f"This is a new data folder: {folder}")
    with _plain_failures(), connected(Installation(data, demo=demo), note) as is_running:
        yield is_running


@click.command()
@data_option
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 8000, or a free one]")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--public-url", envvar="COVERSLIP_PUBLIC_URL", help="The address that browsers use, as behind a proxy."
)
@click.option("--demo", is_flag=True, help="Use a data folder of its own, with synthetic samples.")
def up(data: Path | None, port: int | None, host: str, public_url: str | None, demo: bool) -> None:
    """Start the database, the broker, the site and its workers."""
    from webapp.local import launcher
    from webapp.local.installation import Installation

    with _plain_failures():
        launcher.up(Installation(data, demo=demo), host, port, public_url, click.echo)


@click.command()
@click.argument("name")
@click.option("--clinic", required=True, help="Created if there is none of this name.")
@click.option("--role", type=click.Choice(["member", "manager"], case_sensitive=False), required=True)
@click.option("--email", default="", help="Where to tell a new user of decisions.")
@click.option("--existing", is_flag=True, help="The user who has this name already is the one meant.")
@data_option
def adduser(name: str, clinic: str, role: str, email: str, existing: bool, data: Path | None) -> None:
    """Add a user to a clinic; print a set-password link, then an API token."""
    with _site(data):
        from django.db import transaction

        from webapp.accounts import password_links, people, tokens

        try:
            people.check_username(name, None, existing=existing)
        except InputError as error:
            if error.code != "needs_input":
                raise
            if not (sys.stdin.isatty() and click.confirm(error.message, err=True)):
                raise InputError(error.message, "If it is, add --existing.") from None
        with transaction.atomic():
            user = people.add_person(name, people.clinic_named(clinic, None), role, None, email=email)[0].user
            token = tokens.create_token(user, "From the command line", None)[1]
        click.echo(f"{password_links.new_link(user)}\n{token}")


@click.command("import")
@click.argument("analysis")
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--clinic", required=True)
@click.option("--study", default="", help="The study to make or continue.  [default: the rows' own]")
@data_option
def import_archive(analysis: str, manifest: Path, clinic: str, study: str, data: Path | None) -> None:
    """Queue the samples that a manifest, or a zip with one, lists. They stay off the worklist."""
    from webapp.cli.importing import import_manifest

    import_manifest(analysis, manifest, clinic, study, _site(data))


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@data_option
def backup(folder: Path, data: Path | None) -> None:
    """Copy the database, the files and the secret key into a new folder. The site may be running."""
    from webapp.local.installation import Installation
    from webapp.local.programs import server_programs

    if folder.exists() and any(folder.iterdir()):
        raise InputError("The folder is not empty.", "Name a new one.", file=str(folder))
    if _is_local(data) and not Installation.exists(data):
        raise InputError(
            "There is no installation here.", "Check --data.", file=str(Installation.place(data))
        )
    with _site(data):
        from webapp.operations.backups import back_up

        folder.mkdir(parents=True, exist_ok=True)
        contents = back_up(folder.absolute(), server_programs(note))
    click.echo(f"{len(contents.digests) - 1:,} files and the database are in {folder}. Keep it private.")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@data_option
def restore(folder: Path, data: Path | None) -> None:
    """Fill a new installation from a backup."""
    from webapp.local.installation import Installation
    from webapp.local.programs import server_programs
    from webapp.operations.backup_format import CONTENTS_FILE, check_files, read_contents

    contents = read_contents(folder)
    if (os.environ.get("COVERSLIP_SECRET_KEY") or contents.secret_key) != contents.secret_key:
        raise InputError(
            "COVERSLIP_SECRET_KEY is not the backup's, so subject codes would no longer match.",
            f"Set it to `secret_key` of {folder / CONTENTS_FILE}.",
        )
    check_files(folder, contents)
    is_local = _is_local(data)
    with _site(data, contents.is_demo) as is_running:
        from webapp.operations import backups

        if is_local and is_running:
            raise InputError("Coverslip is running in this folder.", "Stop it first.")
        backups.check_restorable(contents)
        if is_local:
            Installation(data, demo=contents.is_demo).adopt_secret_key(contents.secret_key)
        backups.restore(folder.absolute(), contents, server_programs(note))
    click.echo("The backup is restored.")


@click.command("warm-up")
@click.option("--servers", is_flag=True, help="Also fetch Postgres and Redis.")
def warm_up(servers: bool) -> None:
    """Compile the analyses now, so that no job waits for it."""
    from webapp.local import warmth
    from webapp.local.programs import server_programs

    if servers:
        server_programs(note)
    if not warmth.is_warm():
        note(warmth.ANNOUNCEMENT)
        warmth.warm_up()


COMMANDS = [up, adduser, import_archive, backup, restore, warm_up]
