"""The method, from the user's files to findings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.result import Column
from analysis.io.mri.dicom_privacy import discreetly
from analysis.io.mri.dicom_series import read_series
from analysis.io.mri.volume import Array
from analysis.io.tables.table import write_table
from analysis.learn.inference import open_network
from analysis.prostate.detection.lesions import Lesion, find_lesions
from analysis.prostate.inputs.points import given_points, is_table
from analysis.prostate.inputs.series_choice import choose, describe, listing
from analysis.prostate.inputs.study import TITLES, Study, dicom_files, nifti_files, read_study
from analysis.prostate.labels import LOW_SUSPICION, SUSPICIOUS, UNSCORED
from analysis.prostate.model import EMBEDDING, GLAND_FILE, WHOLE_GLAND_FILE, Settings, load_model
from analysis.prostate.parameters import ProstateParameters
from analysis.prostate.report.exports import LESION_TABLE, lesion_map, write_masks
from analysis.prostate.report.facts import Facts
from analysis.prostate.report.summary import summarize as summarize
from analysis.prostate.report.viewer import SOURCE, Display
from analysis.prostate.segmentation.gland import PERIPHERAL
from analysis.prostate.segmentation.scan import Scan, prepare

COLUMNS = (
    Column(name="lesion", title="Rank", digits=0),
    Column(name="probability", title="Probability", digits=2, help="Of ISUP grade group 2 or higher"),
    Column(name="side", title="Side"),
    Column(name="zone", title="Zone"),
    Column(name="level", title="Level"),
    Column(name="size_mm", title="Size", unit="mm", digits=0, help="The longest axial diameter"),
    Column(name="adc", title="ADC", unit="µm²/s", digits=0, help="The median within the outline"),
    Column(name="volume_ml", title="Volume", unit="mL", digits=2, in_table=False),
    Column(name="series", title="T2 series", digits=0, in_table=False),
    Column(name="image", title="T2 image", digits=0, in_table=False),
    *(Column(name=f"{axis}_mm", title=f"{axis} (LPS)", unit="mm", in_table=False) for axis in "xyz"),
)
_SCHEMA = {
    **dict.fromkeys(("key", "source", "side", "zone", "level"), pl.String),
    **dict.fromkeys(("lesion", "frame", "series", "image"), pl.Int64),
    **dict.fromkeys(
        ("x", "y", "x_mm", "y_mm", "z_mm", "score", "probability", "size_mm", "volume_ml", "adc"), pl.Float64
    ),
}


def inspect(inputs: Sequence[InputFile], parameters: ProstateParameters) -> Inspection:

    inspection = Inspection(sources={})
    if dicom := dicom_files(inputs):
        with discreetly(None, "A header of the examination is damaged."):
            series = read_series(dicom)
            choice = choose(series, parameters)
            roles = {"t2": choice.t2, "adc": choice.adc, "dwi": choice.dwi}
            inspection.sources = listing(series, choice)
            for role, chosen in roles.items():
                if chosen:
                    reason = f"By its headers: {describe(chosen)}."
                    inspection.suggestions[f"{role}_series"] = Suggestion(
                        value=str(chosen.number), reason=reason
                    )
    else:
        inspection.sources = {
            file.name: f"NIfTI, {TITLES[role]}" for role, file in nifti_files(inputs).items()
        }
    if parameters.psa is None:
        inspection.questions.append(Question(parameter="psa", message="Without PSA there is no PSA density."))
    return inspection


def extract(
    inputs: Sequence[InputFile], parameters: ProstateParameters, context: Context
) -> Extraction[Facts]:
    model = load_model(context.model, context.threads)
    points = given_points(inputs, parameters.points)
    study = read_study(inputs, parameters)
    if not points and any(map(is_table, inputs)):
        study.warn(
            "table_not_used",
            "A table among the files has no columns x, y and z, so lesions were searched for. To score its "
            "points, give it that header.",
        )
    context.progress("Outlining the gland", 0.3)
    scan = prepare(study, open_network(context.model / GLAND_FILE, context.threads))
    _warn(study, scan, model.settings)
    context.progress("Scoring lesions", 0.6)
    lesions = find_lesions(scan, points, model)
    whole_gland_score = None
    if model.judges_whole_gland and not scan.obstacles:
        whole_gland_score = float(model.run(WHOLE_GLAND_FILE, scan.whole_gland()[None])[0][0])

    context.progress("Writing masks", 0.75)
    outlines = lesion_map(scan, lesions)
    display = Display(scan, outlines)
    features = np.array([lesion.features for lesion in lesions], np.float32).reshape(-1, EMBEDDING)
    table = _table(lesions, study, scan, display, model.settings).with_columns(is_found=not points)
    findings = _labelled(table, features, model.settings, context)
    write_table(
        findings.select(
            "lesion",
            *(pl.col(f"{axis}_mm").round(2).alias(axis) for axis in "xyz"),
            pl.col("probability").round(4),
            *("label", "side", "zone", "level", "series", "image"),
            pl.col("size_mm", "volume_ml", "adc").round(2),
        ),
        context.out / LESION_TABLE.path,
    )
    files = [LESION_TABLE, *write_masks(study, scan, outlines, context.out)]
    zones = scan.gland.zones
    facts = Facts(
        gland_ml=scan.gland.ml,
        peripheral_ml=np.count_nonzero(zones.data == PERIPHERAL) * zones.voxel_ml,
        origins={title: study.origins.get(role, "None") for role, title in TITLES.items()},
        series=study.series,
        warnings=study.warnings,
        obstacles=scan.obstacles,
        searched=scan.is_complete,
        cohort=model.settings.cohort,
        threshold=model.settings.threshold,
        patient_curve=model.settings.patient_curve,
        whole_gland_score=whole_gland_score,
    )
    return Extraction(
        findings=findings,
        columns=COLUMNS,
        listed=np.arange(len(lesions)),
        thumbnails=[display.thumbnail(lesion.position) for lesion in lesions],
        features=features,
        facts=facts,
        files=files,
        views=[display.view(findings, context.out)],
        pictures=display.pictures(findings, context.out),
        patient_id=study.patient_id,
    )


def _warn(study: Study, scan: Scan, settings: Settings) -> None:
    if study.vendor and settings.vendors and study.vendor not in settings.vendors:
        study.warn(
            "other_vendor",
            f"This is a {study.vendor} study, and the model knows only {' and '.join(settings.vendors)} "
            "scanners. Train it on your own archive before you rely on its probabilities.",
        )
    inside = scan.gland.zones.data > 0
    faces = [inside.take(end, axis) for axis in range(3) for end in (0, -1)]
    sections = [inside.sum(axis=tuple({0, 1, 2} - {axis})).max() for axis in range(3) for _ in range(2)]
    if any(face.sum() > 0.25 * section for face, section in zip(faces, sections, strict=True)):
        study.warn(
            "gland_cut_off",
            "The gland reaches the edge of the T2 image, so its volume may be too low and the PSA density "
            "too high. Give an image that holds all of it.",
        )


def _table(
    lesions: Sequence[Lesion], study: Study, scan: Scan, display: Display, settings: Settings
) -> pl.DataFrame:
    rows = []
    for rank, lesion in enumerate(lesions, 1):
        frame, y, x = display.grid.index(lesion.position)
        score = None if scan.obstacles else lesion.score
        rows.append(
            {
                "key": f"lesion-{rank}",
                "source": SOURCE,
                "lesion": rank,
                "x": x,
                "y": y,
                "frame": int(np.clip(round(frame), 0, len(display.grid.data) - 1)),
                **{f"{axis}_mm": mm for axis, mm in zip("xyz", lesion.position, strict=True)},
                "score": score,
                "probability": None if score is None else float(settings.lesion_curve(score)),
                **lesion.place,
                "series": study.t2_series,
                "image": study.image_number(lesion.position),
                "size_mm": lesion.size_mm,
                "volume_ml": lesion.volume_ml,
                "adc": lesion.adc,
            }
        )
    return pl.DataFrame(rows, schema=_SCHEMA)


def _labelled(table: pl.DataFrame, features: Array, settings: Settings, context: Context) -> pl.DataFrame:
    probability = table["probability"].to_numpy()
    scored, high = np.isfinite(probability), probability >= settings.threshold
    labels = np.where(scored, np.where(high, SUSPICIOUS, LOW_SUSPICION), UNSCORED)
    confidence = np.nan_to_num(np.where(high, probability, 1 - probability))
    if scored.any():
        labels[scored], confidence[scored] = context.relabel(
            features[scored], labels[scored], confidence[scored]
        )
    return table.with_columns(label=pl.Series(labels, dtype=pl.String), confidence=pl.Series(confidence))
