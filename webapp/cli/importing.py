"""`coverslip import`: a manifest on this machine becomes samples of the site."""

import tempfile
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

import click

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.registry import get_analysis
from analysis.run.manifest import read_archive


def import_manifest(
    analysis: str, manifest: Path, clinic_name: str, study_name: str, site: AbstractContextManager[bool]
) -> None:
    """`site` is entered once the manifest has been read, and gives whether the workers may be running."""
    declared, manifest = get_analysis(analysis), manifest.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        archive = read_archive(declared, InputFile(manifest, manifest.name), scratch=Path(scratch))
        if others := ", ".join(archive.unused_columns):
            click.echo(f"These columns are only kept with the study: {others}", err=True)
        with site as is_running:
            from webapp.accounts.models import Clinic
            from webapp.intake.importing import Import
            from webapp.studies.membership import study_named

            clinic = Clinic.objects.filter(name__iexact=clinic_name.strip()).first()
            if clinic is None:
                names = ", ".join(Clinic.objects.values_list("name", flat=True))
                raise InputError(
                    f"There is no clinic named {clinic_name}.",
                    f"Choose from: {names}." if names else "Add a user to it first.",
                )
            study = study_named(study_name, clinic, declared.name, None) if study_name.strip() else None
            importing = Import(archive, declared.name, clinic, None, manifest.as_posix(), study)
            click.echo(f"The study is {importing.study}.", err=True)
            counts: Counter[str] = Counter()
            for row in importing.apply():
                counts[row.state] += 1
                changes = (
                    f"{name}: {_shown(old)} -> {_shown(new)}." for name, (old, new) in row.changes.items()
                )
                if remarks := " ".join([row.reason, *changes]).strip():
                    click.echo(f"Line {row.line} {row.state}: {remarks}", err=True)
    states = ["imported", *(["updated"] if counts["updated"] else []), "skipped", "failed"]
    click.echo(", ".join(f"{counts[state]} {state}" for state in states) + ".")
    if (counts["imported"] or counts["updated"]) and not is_running:
        click.echo("They will be analysed when `coverslip up` runs.")
    if counts["failed"]:
        raise InputError("Some rows failed.", "Mend them, and import the manifest again.")


def _shown(value: object) -> str:
    return "none" if value in (None, "") else str(value)
