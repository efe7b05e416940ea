"""The method, from the user's files to findings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import polars as pl

from analysis.behavior.features.bins import locomotion_bins
from analysis.behavior.features.bouts import SHAPE_FEATURES, Bouts, find_bouts
from analysis.behavior.features.kinematics import Kinematics
from analysis.behavior.features.measures import WHOLE, Measures
from analysis.behavior.features.pairs import Pairs
from analysis.behavior.features.repertoire import Repertoire
from analysis.behavior.features.units import find_units
from analysis.behavior.inputs.arena import polygon
from analysis.behavior.inputs.notation import parse_zones
from analysis.behavior.inputs.recording import Recording, read_recording
from analysis.behavior.inputs.sources import Sources, find_sources
from analysis.behavior.parameters import BehaviorParameters
from analysis.behavior.report import charts
from analysis.behavior.report import pictures as drawing
from analysis.behavior.report import tables as overview
from analysis.behavior.report.columns import TERMS
from analysis.behavior.report.exports import Exports
from analysis.behavior.report.facts import Facts
from analysis.behavior.report.quality import quality_warnings
from analysis.behavior.report.summary import summarize as summarize
from analysis.behavior.report.videos import OnShare, Stages, spare_threads
from analysis.behavior.report.viewer import VIDEO_FILE, write_views
from analysis.behavior.tracking.stitching import count_animals
from analysis.behavior.tracking.tracks import Tracks
from analysis.core.arrays import Floats, Integers
from analysis.core.contract import MAX_LISTED_FINDINGS, Context, Extraction, Inspection, Question, Suggestion
from analysis.core.extras import can_train, missing_train_extra
from analysis.core.inputs import InputFile
from analysis.core.result import Assessment, Column, Download, Table
from analysis.io.video.browser import write_browser_video
from analysis.io.video.frames import Video
from analysis.learn.clustering import sample_rows

OVERLAY_FILE = "overlay.mp4"
_OVERLAY_WITHOUT_VIDEO_S = 30
_LEAST_BINNED_STEPS = 200
_TIME_POINTS = 60
_EXAMPLES = 10
_SHOWN = ("animal", "start", "duration", "speed", "turn", "cluster")
_ON_REQUEST = ("distance", "forward", "wall_distance", "nnd", "filled_share", "end_frame")


def inspect(inputs: Sequence[InputFile], parameters: BehaviorParameters) -> Inspection:

    sources = find_sources(inputs)
    poses, units = sources.poses, find_units(sources, parameters)
    described = {source.name: source.describe() for source in (sources.video, poses) if source}
    described |= {file.name: "Outline of the arena or of zones" for file in sources.polygon_files}
    described |= {file.name: "Not a recording; it will be left out" for file in sources.ignored[:20]}
    suggestions, asked = {}, {}
    if not units.fps:
        asked["fps"] = "At how many frames a second did the camera film? Without it, time is in frames."
        if units.stated_rate and 0.01 <= units.stated_rate <= 5000:
            reason = (
                "The file states this rate. A time lapse is often stored at another, so check the camera."
            )
            suggestions["fps"] = Suggestion(value=round(units.stated_rate, 2), reason=reason)
    if units.native == "px" and not units.cm:
        asked["cm_per_px"] = "How many cm wide is a pixel? Without it, lengths are in pixels."
    if not parameters.animals and not poses:
        asked["animals"] = "How many animals are there? Without it, they are counted in the video."
    elif not parameters.animals and poses and (count := count_animals(poses)) != len(poses.track_names):
        reason = f"The file has {len(poses.track_names)} tracks, but this many animals are usually in view."
        suggestions["animals"] = Suggestion(value=count, reason=reason)
    questions = [Question(parameter=name, message=message) for name, message in asked.items()]
    if parameters.simulate and not can_train():
        questions.append(Question(parameter="simulate", message=missing_train_extra().message, required=True))
    return Inspection(sources=described, suggestions=suggestions, questions=questions)


def extract(
    inputs: Sequence[InputFile], parameters: BehaviorParameters, context: Context
) -> Extraction[Facts]:
    if parameters.simulate and not can_train():
        raise missing_train_extra()
    cv2.setNumThreads(1)
    sources, out = find_sources(inputs), context.out
    drawn = parse_zones(parameters.zones or "")
    zones = sources.zones | {name: polygon(corners, f"The zone {name}") for name, corners in drawn.items()}
    video = sources.video if not sources.poses or sources.poses.unit == "px" else None
    weights = {"read": 1.0 if sources.poses else 6, "model": 60 * parameters.simulate, "measure": 2}
    stages = Stages(context.progress, weights | {"copy": 4 * bool(video), "overlay": 4 if video else 1})
    (out / "views").mkdir(exist_ok=True)
    with spare_threads(context.threads) as chores:
        copy = chores.start(partial(_copy_video, video, out))
        recording = read_recording(sources, parameters, stages["read"])
        overlay = chores.start(partial(_write_overlay, recording, zones, parameters, out))
        measured, played = _measure(recording, sources, zones, parameters, context, stages)
        video_rate = copy(partial(stages["copy"], "Preparing the viewer"))
        files = [*measured.files, *overlay(partial(stages["overlay"], "Drawing the overlay"))]
    views = write_views(out, recording, zones, measured.findings, played, parameters, video_rate)
    return replace(measured, files=files, views=views)


def _measure(
    recording: Recording,
    sources: Sources,
    zones: dict[str, Floats],
    parameters: BehaviorParameters,
    context: Context,
    stages: Stages,
) -> tuple[Extraction, Tracks | None]:
    """All but the videos and the view; and a simulated run, if there is one."""
    units, tracks, files = recording.units, recording.tracks, Exports(context.out, recording)
    pairs = Pairs.of(tracks, units.second)
    sets, distributions = {"Real": tracks}, {"Real": charts.Distributions.of(tracks, pairs, recording)}
    modelled, played = Assessment(summary={}), None
    if parameters.simulate:
        from analysis.behavior.simulation.comparison import simulate

        simulation = simulate(recording, distributions["Real"], parameters, context, stages["model"])
        sets["Simulated"], distributions["Simulated"] = simulation.joined, simulation.distributions
        modelled, played = simulation.assessment, simulation.runs[0]
        files.write("simulated", simulation.rows())

    stages["measure"]("Measuring", 0)
    kinematics = Kinematics.of(tracks, round(parameters.smoothing_s * units.second / 2))
    bouts = find_bouts(recording, kinematics, parameters.rest_speed)
    findings, features, listed, examples = _findings(bouts, parameters, context)
    measures = Measures(recording, kinematics, zones, findings, parameters)
    stages["measure"]("Writing the tables", 0.3)
    files.write_frames(parameters.viewed)
    tables = _write_measures(files, measures, pairs)
    moves, fine = (
        distributions["Real"].moves,
        measures.bins(max(tracks.ticks[-1] / _TIME_POINTS, units.second)),
    )
    knees = locomotion_bins(moves) if len(moves) >= _LEAST_BINNED_STEPS else []
    fixed = Assessment(
        summary=overview.measurements(recording, measures.animals(WHOLE), measures.group(WHOLE))
        | modelled.summary,
        warnings=[*quality_warnings(recording, sources, zones, parameters), *modelled.warnings],
        figures=[
            *charts.distribution_figures(distributions, knees, units),
            *charts.time_figures(measures.animals(fine), measures.group(fine), units),
            *modelled.figures,
        ],
        tables=[*modelled.tables, *tables],
        notes=modelled.notes,
    )
    facts = Facts(
        fixed=fixed,
        units=units,
        has_pose=recording.has_pose,
        has_body_length=bool(recording.body_length),
        examples=examples,
    )
    spans = findings[listed].select(pl.col("frame", "end_frame") - tracks.first_frame).rows()
    measured = Extraction(
        findings=findings,
        columns=[_column(name, recording) for name in (*_SHOWN, *_ON_REQUEST)],
        listed=listed,
        thumbnails=[
            drawing.thumbnail(recording, a, *span)
            for a, span in zip(bouts.animals[listed], spans, strict=True)
        ],
        features=features[listed],
        facts=facts,
        files=files.downloads,
        pictures=drawing.write_pictures(context.out, recording, zones, sets),
        calibration=units.calibration,
    )
    return measured, played


def _findings(
    bouts: Bouts, parameters: BehaviorParameters, context: Context
) -> tuple[pl.DataFrame, Floats, Integers, dict[int, list[str]]]:
    repertoire, table = Repertoire.load(context.model), bouts.table
    if parameters.clusters and table.height:
        repertoire = repertoire.refitted(bouts.features, parameters.clusters)
    features, clusters = repertoire.scaled(bouts.features), repertoire.clusters(bouts.features)
    if table.height:
        labels, confidences = context.relabel(
            features, table["label"].to_numpy().astype(str), table["confidence"].to_numpy()
        )
        table = table.with_columns(
            label=pl.Series(labels), confidence=pl.Series(confidences, dtype=pl.Float64)
        )
    listed, examples = sample_rows(table.height, MAX_LISTED_FINDINGS), {}
    for cluster in np.unique(clusters[listed]).tolist():
        own = listed[clusters[listed] == cluster]
        apart = np.linalg.norm(features[own, :SHAPE_FEATURES] - repertoire.centres[cluster - 1], axis=1)
        examples[cluster] = table["key"].gather(own[np.argsort(apart)[:_EXAMPLES]]).to_list()
    return table.with_columns(cluster=pl.Series(clusters)), features, listed, examples


def _write_measures(files: Exports, measures: Measures, pairs: Pairs) -> list[Table]:
    recording, units = measures.recording, measures.recording.units
    bins, animals = measures.bins(measures.parameters.bin_s * units.second), measures.animals(WHOLE)
    crossings = overview.crossings_table(recording)
    written = {
        "animals": animals,
        "animals_binned": measures.animals(bins),
        "group_binned": measures.group(bins),
        "pairs": measures.pairs(pairs),
        "bouts": measures.bouts.drop("key", "source"),
        "crossings": crossings,
    }
    plain = animals.drop("start", "duration", "speed_bl", "nnd_bl", "freezing_bouts", "freezing")
    shown = [overview.shown_table("animals", "Each animal", plain, units)]
    if measures.zones:
        written |= {"zones": measures.zone_use(WHOLE), "zones_binned": measures.zone_use(bins)}
        shown.append(
            overview.shown_table("zones", "Zones", written["zones"].drop("start", "duration"), units)
        )
    if 1 < len(recording.tracks.names) <= 4:
        shown.append(overview.shown_table("pairs", "Who follows whom", written["pairs"], units))
    for name, table in written.items():
        files.write(name, [table])
    files.write_codebook()
    return shown


def _copy_video(video: Video | None, out: Path, on_share: OnShare) -> float | None:
    if video is None:
        return None
    frames = video.stated_frames or np.inf
    return write_browser_video(video, out / VIDEO_FILE, lambda frame: on_share(min(frame / frames, 1)))


def _write_overlay(
    recording: Recording,
    zones: dict[str, Floats],
    parameters: BehaviorParameters,
    out: Path,
    on_share: OnShare,
) -> list[Download]:
    whole, seconds = len(recording.tracks.ticks), parameters.overlay_s
    if seconds is None and not recording.video:
        seconds = _OVERLAY_WITHOUT_VIDEO_S
    frames = whole if seconds is None else min(round(seconds * recording.units.second), whole)
    if not frames:
        return []
    drawing.write_overlay(
        out / OVERLAY_FILE, recording, zones, frames, lambda frame: on_share(frame / frames)
    )
    part = f", first {frames:,} frames" if frames < whole else ""
    return [Download(path=OVERLAY_FILE, title=f"Skeletons and trails{part} (MP4)")]


def _column(name: str, recording: Recording) -> Column:
    term = TERMS[name]
    return Column(
        name=name,
        title=term.title,
        unit=term.unit_in(recording.units),
        digits=0 if name in ("cluster", "turn", "filled_share", "end_frame") else 2,
        help=term.meaning,
        in_table=name in _SHOWN,
    )
