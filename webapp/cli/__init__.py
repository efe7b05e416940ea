"""The `coverslip` command. Its commands import their work when run, so that `--help` answers at once."""

from typing import Any

import click

import coverslip
from analysis.core.errors import InputError
from webapp.cli import offline, service, site


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, coverslip.InputError) as error:
            raise Refusal(error.message) from None
        except coverslip.AnalysisFailed as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, commands=[*site.COMMANDS, *offline.COMMANDS, service.service])
@click.version_option(package_name="coverslip")
def main() -> None:
    """Analyse videos, slides and scans, by command or on a site for clinics. For research use only."""
