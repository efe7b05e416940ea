"""The method, from the user's files to findings."""

from collections.abc import Sequence

import numpy as np

from analysis.core.contract import Context, Extraction, Inspection, Question
from analysis.core.inputs import InputFile
from analysis.core.result import warnings_of
from analysis.learn.inference import open_network
from analysis.prostate.detection.lesions import find_lesions
from analysis.prostate.inputs.points import given_points, is_table
from analysis.prostate.inputs.reading import inspect_study, read_study
from analysis.prostate.inputs.study import TITLES
from analysis.prostate.model import EMBEDDING, GLAND_FILE, WHOLE_GLAND_FILE, load_model
from analysis.prostate.parameters import ProstateParameters
from analysis.prostate.report.columns import COLUMNS, labelled, lesion_rows
from analysis.prostate.report.exports import lesion_map, write_lesion_table, write_masks
from analysis.prostate.report.facts import Facts
from analysis.prostate.report.pictures import thumbnail, write_pictures
from analysis.prostate.report.quality import vendor_warnings
from analysis.prostate.report.summary import summarize as summarize
from analysis.prostate.report.viewer import Display
from analysis.prostate.segmentation.scan import prepare


def inspect(inputs: Sequence[InputFile], parameters: ProstateParameters) -> Inspection:

    inspection = inspect_study(inputs, parameters)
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
    context.progress("Scoring lesions", 0.6)
    lesions = find_lesions(scan, points, model)
    whole_gland_score = None
    if model.has_whole_gland_network and not scan.obstacles:
        whole_gland_score = float(model.run(WHOLE_GLAND_FILE, scan.whole_gland()[None])[0][0])

    context.progress("Writing masks", 0.75)
    outlines = lesion_map(scan, lesions)
    display = Display(scan, outlines)
    features = np.array([lesion.features for lesion in lesions], np.float32).reshape(-1, EMBEDDING)
    table = lesion_rows(lesions, study, scan, display.grid, model.settings).with_columns(is_found=not points)
    findings = labelled(table, features, model.settings, context.relabel)
    files = [write_lesion_table(findings, context.out), *write_masks(study, scan, outlines, context.out)]
    facts = Facts(
        gland_ml=scan.gland.ml,
        peripheral_ml=scan.gland.peripheral_ml,
        origins={title: study.origins.get(role, "None") for role, title in TITLES.items()},
        series=study.series,
        warnings=[*study.warnings, *warnings_of(vendor_warnings(study.vendor, model.settings.vendors))],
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
        thumbnails=[thumbnail(display, lesion.position) for lesion in lesions],
        features=features,
        facts=facts,
        files=files,
        views=[display.view(findings, context.out)],
        pictures=write_pictures(display, findings, context.out),
        patient_id=study.patient_id,
    )
