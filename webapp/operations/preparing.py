"""What happens once before the site's processes start."""

from django.core.management import call_command

from webapp.common.storage import storage
from webapp.search.work import catch_up_with_starters


def prepare() -> None:
    call_command("migrate", verbosity=0, skip_checks=True)
    storage.prepare()
    catch_up_with_starters()
