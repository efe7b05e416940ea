"""The commands that need no server or database."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from analysis.core.errors import InputError


class AbsolutePath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # Not resolve(): a link keeps the name that the user knows it by.
        return Path(os.path.normpath(Path(value).absolute()))


def _options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--threads", type=click.IntRange(1, 1024), help="Cores to use.  [default: all]"),
        click.option("--model", type=AbsolutePath(), help="A model folder, in place of the starter model."),
        click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A parameter."),
        click.option("--out", type=AbsolutePath(), required=True, help="The folder to write."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("analysis")
@click.argument("inputs", nargs=-1, required=True, type=AbsolutePath())
@_options
def analyze(
    analysis: str,
    inputs: Sequence[Path],
    out: Path,
    settings: Sequence[str],
    model: Path | None,
    threads: int | None,
) -> None:
    """Analyse files, folders or zips, and write a report.

    `coverslip analyses` lists the analyses and their parameters.
    """
    from analysis.report.text import with_unit
    from analysis.run.destination import earlier_files, staged

    with staged(out, inputs) as staging:
        arguments = {"paths": inputs, "out": staging, "model": model, "ignore": list(earlier_files(out))}
        result = _run("analyze", analysis, settings, threads, arguments)
    for measurement in result["summary"].values():
        value = with_unit(measurement["value"], measurement["digits"], measurement["unit"])
        click.echo(f"{measurement['title']}: {value}")
    for warning in result["warnings"]:
        source = f"{warning['source']}: " if warning["source"] else ""
        click.secho(f"Warning: {source}{warning['message']}", fg="yellow", err=True)
    click.echo(f"Report: {out / 'report.html'}")


@click.command()
@click.argument("analysis")
@click.argument("manifest", type=AbsolutePath())
@_options
def train(
    analysis: str, manifest: Path, out: Path, settings: Sequence[str], model: Path | None, threads: int | None
) -> None:
    """Train a model on the examples that a manifest lists."""
    from analysis.run.destination import staged

    with staged(out, [manifest]) as staging:
        card = _run(
            "train", analysis, settings, threads, {"manifest": manifest, "out": staging, "model": model}
        )
    for score in card["scores"]:
        click.echo(f"{score['name']}: {score['value']:.3f}")
    click.echo(f"Model: {out}")


@click.command()
@click.argument("analysis", required=False)
def analyses(analysis: str | None) -> None:
    """List the analyses and their parameters."""
    from analysis.core import registry

    formatter = click.HelpFormatter(max_width=110)
    for declared in [registry.get_analysis(analysis)] if analysis else registry.analyses().values():
        with formatter.section(declared.name):
            formatter.write_text(f"{declared.description} {declared.accepts}")
            for command, parameters in (
                ("analyze", declared.parameters),
                ("train", declared.training_parameters),
            ):
                rows = [
                    (
                        f"{info.name}={'|'.join(info.choices) or info.unit or info.kind.__name__}",
                        info.help + ("" if info.default in (None, "") else f" [default: {info.default}]"),
                    )
                    for info in parameters.describe()
                ]
                if rows:
                    with formatter.section(f"{command} --set"):
                        formatter.write_dl(rows)
    click.echo(formatter.getvalue())


def _run(
    task: str, analysis: str, settings: Sequence[str], threads: int | None, arguments: dict[str, Any]
) -> Any:
    import psutil
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from analysis.run.supervisor import Limits, TaskFailed, run_task

    values = {}
    for setting in settings:
        name, equals, values[setting.partition("=")[0]] = setting.partition("=")
        if not equals:
            raise InputError(f"--set {name} has no value.", f"Write --set {name}=VALUE.")
    threads = threads or psutil.cpu_count() or 1
    arguments |= {"analysis": analysis, "values": values, "threads": threads}
    console = Console(stderr=True)
    with (
        tempfile.TemporaryDirectory(prefix="coverslip-") as scratch,
        Progress(console=console, transient=True, disable=not console.is_terminal) as bar,
    ):
        line = bar.add_task("Starting", total=1)

        def show(stage: str, share: float) -> None:
            bar.update(line, description=escape(stage), completed=share)

        try:
            return run_task(task, arguments, Path(scratch), Limits(threads), show)
        except TaskFailed as failed:
            if failed.log or failed.error["retryable"]:
                raise click.ClickException(f"{failed}\n{failed.log}") from None
            raise InputError(str(failed)) from None


COMMANDS = [analyze, train, analyses]
