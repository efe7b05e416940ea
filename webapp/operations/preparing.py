"""What happens once before the site's processes start."""

from django.core.management import call_command
from django.db import ProgrammingError
from psycopg.errors import InsufficientPrivilege

from analysis.core.errors import InputError
from webapp.common.storage import storage
from webapp.search.work import catch_up_with_starters


def prepare() -> None:
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
    except ProgrammingError as error:
        if not isinstance(error.__cause__, InsufficientPrivilege):
            raise
        raise InputError(
            f"Postgres refused: {error.__cause__.diag.message_primary}.",
            "Let this role own the database, and have a superuser run `CREATE EXTENSION vector` in it.",
        ) from None
    storage.prepare()
    catch_up_with_starters()
