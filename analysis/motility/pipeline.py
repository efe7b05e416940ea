"""The method, from the user's files to findings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from analysis.core.contract import MAX_LISTED_FINDINGS, Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.progress import Progress
from analysis.core.result import Calibration, QualityWarning
from analysis.motility.experts.model import Experts
from analysis.motility.experts.segments import FEATURES
from analysis.motility.inputs.recordings import frame_progress, read_recordings
from analysis.motility.inputs.sources import find_sources
from analysis.motility.inputs.track_table import read_tracks
from analysis.motility.kinematics.cells import FEATURE_COUNT, Cell, describe, features, measure_cells
from analysis.motility.labels import UNGRADED
from analysis.motility.parameters import MotilityParameters
from analysis.motility.report import viewer as outputs
from analysis.motility.report.columns import FINDINGS_SCHEMA, shown_columns
from analysis.motility.report.facts import Centre, Facts, SourceFacts
from analysis.motility.report.summary import summarize as summarize
from analysis.motility.tracking.tracks import Recording

MAX_PICTURES = 6
_TRACKING_SHARE = 0.85


_WITHOUT = "Without it, motion is given in pixels, with no grades."


def inspect(inputs: Sequence[InputFile], parameters: MotilityParameters) -> Inspection:

    sources = find_sources(inputs)
    described = {video.name: video.describe() for video in sources.videos}
    for file in sources.tables:
        table = read_tracks(file)
        tracks = table.select("source", "track").n_unique()
        described[file.name] = f"Table of {tracks:,} tracks, {table.height:,} positions"
    described |= {file.name: "Not a recording; it will be left out" for file in sources.ignored[:20]}
    suggestions = {}
    rates = sorted({round(video.stated_rate, 2) for video in sources.videos if video.stated_rate})
    if len(rates) == 1 and 1 <= rates[0] <= 5000:
        reason = "The file states this rate. Files are often wrong, so check it against the camera."
        suggestions["fps"] = Suggestion(value=rates[0], reason=reason)
    questions = []
    if parameters.um_per_px is None:
        questions.append(Question(parameter="um_per_px", message=f"How many µm wide is a pixel? {_WITHOUT}"))
    if parameters.fps is None:
        differing = " The files state different rates." if len(rates) > 1 else ""
        message = f"At how many frames a second did the camera film?{differing} {_WITHOUT}"
        questions.append(Question(parameter="fps", message=message))
    return Inspection(sources=described, suggestions=suggestions, questions=questions)


def extract(
    inputs: Sequence[InputFile], parameters: MotilityParameters, context: Context
) -> Extraction[Facts]:
    sources = find_sources(inputs)
    recordings = read_recordings(sources, parameters, context, _part(context.progress, 0, _TRACKING_SHARE))
    context.progress("Measuring the tracks", _TRACKING_SHARE)
    experts = Experts.load(context.model)
    cells = measure_cells(recordings, parameters, experts)
    described = np.array([features(cell) for cell in cells], np.float32).reshape(-1, FEATURE_COUNT)
    graded = [n for n, cell in enumerate(cells) if cell.grade != UNGRADED]
    if graded:
        labels = np.array([cells[n].grade for n in graded])
        confidences = np.array([cells[n].confidence for n in graded])
        for n, label, confidence in zip(
            graded, *context.relabel(described[graded], labels, confidences), strict=True
        ):
            cells[n].grade, cells[n].confidence = str(label), float(confidence)
    findings = pl.DataFrame([describe(cell, parameters) for cell in cells], FINDINGS_SCHEMA)
    longest = np.argsort([-cell.frames for cell in cells], kind="stable")
    listed = np.sort(longest[:MAX_LISTED_FINDINGS])

    by_source: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        by_source[cell.recording.source].append(cell)
    views, pictures = [], []
    progress = _part(context.progress, _TRACKING_SHARE, 1)
    for number, recording in enumerate(recordings):
        own, video = by_source[recording.source], recording.video
        on_frame = (
            frame_progress(progress, "Preparing the viewer", video, number, len(recordings))
            if video
            else None
        )
        views.append(
            outputs.write_view(context.out, number, recording, own, parameters, experts.names, on_frame)
        )
        if number < MAX_PICTURES:
            pictures.append(outputs.write_picture(context.out, number, recording, own))
    facts = Facts(
        sources=[_source_facts(recording, by_source[recording.source]) for recording in recordings],
        warnings=[*(w for recording in recordings for w in recording.warnings), *_ignored(sources.ignored)],
        centres=_centres(experts),
    )
    given = {"um_per_px": parameters.um_per_px, "fps": parameters.fps}
    return Extraction(
        findings=findings,
        columns=shown_columns(findings, parameters.calibrated),
        listed=listed,
        thumbnails=[outputs.thumbnail(cells[n]) for n in listed],
        features=described[listed],
        facts=facts,
        files=outputs.write_tables(context.out, recordings, findings),
        views=views,
        pictures=pictures,
        calibration=[Calibration(parameter=name, value=v, origin="user") for name, v in given.items() if v],
    )


def _part(progress: Progress, start: float, end: float) -> Progress:
    return lambda stage, share: progress(stage, start + share * (end - start))


def _source_facts(recording: Recording, cells: Sequence[Cell]) -> SourceFacts:
    video = recording.video
    return SourceFacts(
        name=recording.source,
        kind=recording.kind,
        frames=recording.frame_count if recording.ticks is None else recording.ticks[-1] + 1,
        area_px=video.width * video.height if video else None,
        stated_rate=video.stated_rate if video else None,
        head_px=recording.head_px,
        sharpness=recording.sharpness,
        debris=recording.debris,
        drift_px=recording.drift.speed if recording.drift else None,
        jumps=recording.jumps + sum(cell.leaps for cell in cells),
    )


def _ignored(files: Sequence[InputFile]) -> list[QualityWarning]:
    if not files:
        return []
    names = ", ".join(file.name for file in files[:5]) + (
        f" and {len(files) - 5} more" if len(files) > 5 else ""
    )
    message = (
        f"Not analysed: {names}. Beside videos, other files are left out; give a table of tracks on its own."
    )
    return [QualityWarning(code="ignored_files", message=message)]


def _centres(experts: Experts) -> list[Centre]:
    plain = np.array(experts.kinematics) * experts.feature_scale + experts.feature_mean
    return [
        Centre(name=name, path=path, on_axis=axis, features=dict(zip(FEATURES, values, strict=True)))
        for name, path, axis, values in zip(experts.names, experts.dtw, experts.axis, plain, strict=True)
    ]
