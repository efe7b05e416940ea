"""The method, from the user's files to findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import tifffile
from threadpoolctl import threadpool_limits

from analysis.core.contract import MAX_LISTED_FINDINGS, Context, Extraction, Inspection, Question, Suggestion
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import Calibration, Download, Picture, QualityWarning, View
from analysis.io.tables.table import write_table
from analysis.localization.classification.settings import Settings
from analysis.localization.features.crops import thumbnail
from analysis.localization.features.field import survey_field
from analysis.localization.inputs.fields import Field, assign_roles, find_fields, open_fields
from analysis.localization.labels import ATLAS, NO_ANSWERS
from analysis.localization.model import Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.report.facts import MEASUREMENTS, Facts, FieldFacts, probability_columns
from analysis.localization.report.summary import summarize as summarize
from analysis.localization.report.viewer import write_picture, write_view
from analysis.localization.segmentation.cells import Array
from analysis.vision.tiling import map_in_order

MAX_PICTURES = 4
_Shown = tuple[float, str, Array, Array]  # a cell's lot, key, thumbnail and embedding


def inspect(inputs: Sequence[InputFile], parameters: LocalizationParameters) -> Inspection:

    fields, _ = find_fields(inputs, parameters.roles)
    inspection = Inspection(sources={})
    try:
        doubts = [
            Question(parameter="channels", message=w.message) for w in assign_roles(fields, parameters.roles)
        ]
    except InputError as error:
        doubts = [Question(parameter="channels", message=error.message, required=True)]
    inspection.questions += doubts[:1]
    for field in fields:
        (height, width), size = field.stack.shape, field.stack.um_per_px
        parts = [
            f"{field.stack.kind}, {width:,} × {height:,} pixels",
            f", {field.slices} slices projected" * (field.slices > 1),
            f", {size:.4g} µm a pixel" if size else "",
            f"; {field.described_roles() if field.roles else ', '.join(field.channel_names)}",
        ]
        inspection.sources[field.name] = "".join(parts)
    stated = {field.stack.um_per_px for field in fields}
    if len(stated) == 1 and (size := stated.pop()):
        inspection.suggestions["um_per_px"] = Suggestion(value=round(size, 6), reason="The file states it.")
    return inspection


@dataclass(frozen=True)
class _Done:
    table: pl.DataFrame
    facts: FieldFacts
    shown: list[_Shown]
    view: View
    picture: Picture | None


def extract(
    inputs: Sequence[InputFile], parameters: LocalizationParameters, context: Context
) -> Extraction[Facts]:
    fields, warnings = open_fields(inputs, parameters.roles)
    workers = min(context.threads, len(fields))
    model = Model(context.model, context.threads // workers)
    for folder in ("masks", "view"):
        (context.out / folder).mkdir(exist_ok=True)

    def work(number: int) -> _Done:
        return _extract_field(fields[number - 1], number, model, parameters, context)

    done: list[_Done] = []
    shown: list[_Shown] = []
    cv2.setNumThreads(context.threads // workers)
    with threadpool_limits(1):
        for one in map_in_order(work, range(1, len(fields) + 1), workers):
            shown = sorted(shown + one.shown, key=lambda cell: cell[0])[:MAX_LISTED_FINDINGS]
            one.shown.clear()
            done.append(one)
            context.progress("Outlining and calling cells", len(done) / len(fields))
    findings, settings = pl.concat((one.table for one in done), how="diagonal_relaxed"), model.settings
    has_protein = "protein" in fields[0].roles
    probabilities = probability_columns(settings.labels)
    measured = [column for column in MEASUREMENTS if column.name in findings.columns]
    first = ["source", "cell", "x", "y", "pattern", *(column.name for column in probabilities), "confidence"]
    table = findings.select(*first, *(column.name for column in measured), pl.col("^rule_.*$"))
    write_table(table.with_columns(pl.col(pl.Float64).round_sig_figs(6)), context.out / "cells.csv")

    rows = {key: row for row, key in enumerate(findings["key"])}
    shown.sort(key=lambda cell: rows[cell[1]])
    listed = np.array([rows[key] for _, key, _, _ in shown], int)
    embeddings = np.reshape([embedding for *_, embedding in shown], (-1, len(settings.embedding_mean)))
    plane = np.full((2, findings.height), np.nan)
    if has_protein and len(listed) > 2:
        centred = embeddings - embeddings.mean(axis=0)
        plane[:, listed] = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]).T
    facts = Facts(
        fields={field.name: one.facts for field, one in zip(fields, done, strict=True)},
        labels=settings.labels if has_protein else [],
        checks=settings.checks if has_protein else {},
        trained_on=settings.trained_on,
        warnings=warnings + _channel_warnings(fields, settings) + _scale_warnings(fields, parameters),
    )
    return Extraction(
        findings=findings.with_columns(
            *(
                pl.Series(name, values, nan_to_null=True)
                for name, values in zip(("pc1", "pc2"), plane, strict=True)
            ),
            label=pl.col("pattern"),
            listed=pl.int_range(pl.len()).is_in(listed.tolist()),
        ),
        columns=measured + probabilities * has_protein,
        listed=listed,
        thumbnails=[picture for _, _, picture, _ in shown],
        features=embeddings,
        facts=facts,
        files=[
            Download(path="cells.csv", title="Every cell"),
            *(
                Download(path=f"masks/{field.name}_{part}.tif", title=f"{field.name}: mask of the {part}")
                for field in fields
                for part in ("nuclei", "cells")
            ),
        ],
        views=[one.view for one in done],
        pictures=[one.picture for one in done if one.picture],
        calibration=[
            Calibration(
                parameter="um_per_px",
                value=size,
                origin="user" if parameters.um_per_px else "file",
                source=name,
            )
            for name, one in facts.fields.items()
            if (size := one.um_per_px)
        ],
    )


def _extract_field(
    field: Field, number: int, model: Model, parameters: LocalizationParameters, context: Context
) -> _Done:
    planes, size, out = field.read(), parameters.um_per_px or field.stack.um_per_px, context.out
    survey = survey_field(planes, model, parameters, context.relabel, field.stack.bits)
    table = survey.table.with_columns(key=pl.format(f"{number}-{{}}", "cell"), source=pl.lit(field.name))
    if size:
        table = table.with_columns(
            area=pl.col("area_px") * size**2, nucleus_area=pl.col("nucleus_area_px") * size**2
        )
    for part, mask in (("nuclei", survey.nuclei), ("cells", survey.bodies)):
        _write_mask(out / f"masks/{field.name}_{part}.tif", mask, table.height, size)
    lots = np.random.default_rng(number).random(table.height)
    shown = [
        (
            float(lots[row]),
            table["key"][int(row)],
            thumbnail(survey.crops[row]),
            survey.embeddings[row].copy(),
        )
        for row in np.argsort(lots)[:MAX_LISTED_FINDINGS]
    ]
    colours = {label.value: label.colour for label in (*ATLAS.values(), *model.settings.labels, *NO_ANSWERS)}
    return _Done(
        table,
        FieldFacts(channels=field.described_roles(), um_per_px=size, quality=survey.quality),
        shown,
        write_view(out, number, field, planes, survey, size),
        write_picture(out, number, field.name, planes, survey, size, colours)
        if number <= MAX_PICTURES
        else None,
    )


def _write_mask(path: Path, mask: Array, count: int, um_per_px: float | None) -> None:
    tifffile.imwrite(
        path,
        mask.astype(np.uint16 if count < 2**16 else np.uint32),
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        resolution=(1e4 / um_per_px, 1e4 / um_per_px) if um_per_px else None,
        resolutionunit="CENTIMETER" if um_per_px else None,
        metadata=None,
        maxworkers=1,
    )


def _channel_warnings(fields: Sequence[Field], settings: Settings) -> list[QualityWarning]:
    warnings = []
    if "nucleus" not in fields[0].roles:
        message = (
            "There is no nuclear stain, so the nuclei were estimated from the protein. Outlines, counts and "
            "patterns are much less sure, and no nucleus-to-cytoplasm ratio is given. "
            "Add the nucleus channel."
        )
        warnings.append(QualityWarning(code="no_nucleus_channel", message=message))
    sets = {tuple(sorted(set(field.roles) - {"skip"})) for field in fields if "protein" in field.roles}
    for roles in sorted(sets - set(map(tuple, settings.channel_sets))):
        known = "; or ".join(", ".join(one) for one in settings.channel_sets)
        message = (
            f"The model was trained with the channels {known}, and was given "
            f"{', '.join(roles)}. Check its calls."
        )
        warnings.append(QualityWarning(code="other_channels", message=message))
    return warnings


def _scale_warnings(fields: Sequence[Field], parameters: LocalizationParameters) -> list[QualityWarning]:
    given = parameters.um_per_px
    stated = {round(size, 4) for field in fields if (size := field.stack.um_per_px)}
    return [
        QualityWarning(
            code="pixel_size_differs",
            message=f"A file states {size:g} µm a pixel, and {given:g} was used, as "
            "given. Check which is right.",
        )
        for size in sorted(stated)[:3]
        if given and abs(size / given - 1) > 0.05
    ]
