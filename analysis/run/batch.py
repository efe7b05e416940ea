"""The first and last steps of `coverslip batch`: listing the samples, and reporting on their results."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter

from analysis.core.cards import read_card
from analysis.core.contract import Analysis
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile, files_under
from analysis.core.result import REPORT_FILE, RESULT_FILE, Measurement, Provenance, QualityWarning
from analysis.io.tables.table import write_table
from analysis.run.manifest import MAX_ROWS, read_archive
from analysis.study.design import Design
from analysis.study.documents import study_html, study_pdf, study_workbook
from analysis.study.plate_map import mapped, read_plate_map
from analysis.study.report import report_on
from analysis.study.study import Study, StudySample

MAX_FOLDER_NAME_BYTES = 120


class BatchSample(BaseModel):
    name: str
    paths: list[Path]
    root: Path | None = None  # where its files' names start
    columns: dict[str, str] = {}
    values: dict[str, Any] = {}  # its parameters
    error: str = ""
    folder: str = ""  # its own, under samples/
    fingerprint: str = ""  # changes with anything that its result rests on


SAMPLES = TypeAdapter(list[BatchSample])


class _Figures(BaseModel):
    """What a study reads of result.json."""

    summary: dict[str, Measurement]
    replicates: dict[str, dict[str, Measurement]] = {}
    warnings: list[QualityWarning]
    provenance: Provenance


def plan(
    analysis: Analysis,
    source: Path,
    out: Path,
    values: Mapping[str, Any],
    model: Path | None,
    control: str,
    plate_map: Path | None,
) -> list[BatchSample]:
    """What concerns every sample is refused here, before any is analysed."""
    shared = analysis.parameters.parse(values).given()
    model = model or analysis.starter_model
    read_card(model, analysis.name)
    for path in filter(None, (source, plate_map)):
        if not path.exists():
            raise InputError("There is no such file or folder.", "Check the path.", file=str(path))
    if source == out:
        raise InputError("The results would mix with the samples.", "Choose another --out.", file=str(out))
    samples = (
        _of_folder(analysis, source, values, [out, plate_map])
        if source.is_dir()
        else _of_manifest(analysis, source)
    )
    wells = read_plate_map(InputFile(plate_map, plate_map.name)) if plate_map else {}
    software = (version("coverslip"), analysis.version, _standing(list(files_under([model]))))
    names: set[str] = set()
    folders: set[str] = set()
    for sample in samples:
        sample.columns = mapped(wells, sample.name, sample.columns) if wells else sample.columns
        sample.name = _unused(sample.name, names)
        sample.folder = _unused(_as_folder_name(sample.name), folders)
        sample.values = shared | sample.values
        try:
            identity = (
                analysis.name,
                software,
                sorted(sample.values.items()),
                _standing(list(files_under(sample.paths))),
            )
            sample.fingerprint = hashlib.sha256(ascii(identity).encode()).hexdigest()
        except InputError as error:
            sample.error = sample.error or error.message
    planned = [StudySample(sample.name, "planned", columns=sample.columns) for sample in samples]
    Design(Study.of(analysis, "", planned, control)).check()
    return samples


def write_study(
    analysis: Analysis, title: str, samples: Sequence[BatchSample], control: str, results: Path, out: Path
) -> None:
    """`results` holds each sample's folder."""
    report = report_on(Study.of(analysis, title, _with_results(samples, results), control))
    for name, table in report.exports().items():
        write_table(table, out / f"{name}.csv")
    (out / REPORT_FILE).write_text(study_html(report), encoding="utf-8")
    (out / "report.pdf").write_bytes(study_pdf(report))
    (out / "study.xlsx").write_bytes(study_workbook(report))


def _of_manifest(analysis: Analysis, manifest: Path) -> list[BatchSample]:
    samples = []
    for row in read_archive(analysis, InputFile(manifest, manifest.name)).rows:
        first = next((path.name if path.is_dir() else path.stem for path in row.paths), f"Line {row.line}")
        name = row.details["name"] or row.details["accession"] or first
        samples.append(
            BatchSample(
                name=name, paths=row.paths, columns=row.columns, values=row.parameters, error=row.problem
            )
        )
    return samples


def _of_folder(
    analysis: Analysis, folder: Path, values: Mapping[str, Any], passed_over: Sequence[Path | None]
) -> list[BatchSample]:
    files = (
        file for file in files_under([folder], folder) if not {file.path, *file.path.parents} & {*passed_over}
    )
    paths = {file.name: file.path for file in files}
    samples = analysis.samples_among(paths, values)
    if not 0 < len(samples) <= MAX_ROWS:
        cause = f"It holds over {MAX_ROWS:,} samples." if samples else "It holds no files."
        raise InputError(cause, "Give a manifest, or a folder of samples.", file=str(folder))
    return [
        BatchSample(name=name, paths=[paths[n] for n in own], root=folder) for name, own in samples.items()
    ]


def _standing(files: Sequence[InputFile]) -> list[tuple[str, int, int]]:
    stats = ((file.name, file.path.stat()) for file in files)
    return sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats)


def _as_folder_name(name: str) -> str:
    """One that Windows takes too, since studies get copied."""
    plain = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).encode(errors="replace")[:MAX_FOLDER_NAME_BYTES]
    return plain.decode(errors="ignore").strip(". ") or "sample"


def _unused(name: str, taken: set[str]) -> str:
    unused, number = name, 1
    while unused.casefold() in taken:
        number += 1
        unused = f"{name} ({number})"
    taken.add(unused.casefold())
    return unused


def _with_results(samples: Sequence[BatchSample], results: Path) -> Iterator[StudySample]:
    for sample in samples:
        if sample.error:
            yield StudySample(sample.name, "failed", sample.error, columns=sample.columns)
            continue
        found = _Figures.model_validate_json((results / sample.folder / RESULT_FILE).read_bytes())
        warnings = list(map(str, found.warnings))
        content = repr((sorted(file.sha256 for file in found.provenance.inputs), found.provenance.parameters))
        link = quote(f"{results.name}/{sample.folder}/{REPORT_FILE}")
        yield StudySample(
            sample.name,
            "succeeded",
            "",
            warnings,
            link,
            sample.columns,
            found.summary,
            found.replicates,
            content,
        )
