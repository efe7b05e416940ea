"""The method, from the user's files to findings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from analysis.core.cards import feature_space
from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.result import Calibration, Download, Picture, View
from analysis.histology.features import clusters
from analysis.histology.features.neighbours import nearest_distances, places_um
from analysis.histology.features.texture import NAMES as TEXTURE_NAMES
from analysis.histology.inputs.sample import open_sample
from analysis.histology.inputs.sources import missing_pixel_size, sort_files
from analysis.histology.parameters import HistologyParameters
from analysis.histology.report.exports import export_geojson, export_mask
from analysis.histology.report.facts import COLUMNS, ClusterFacts, Facts, SourceFacts
from analysis.histology.report.pictures import outlined_thumbnail, write_picture
from analysis.histology.report.quality import quality_warnings
from analysis.histology.report.summary import summarize as summarize
from analysis.histology.report.viewer import write_view
from analysis.histology.segmentation.tile_jobs import SURVEY_SHARE, Survey, SurveyedImage, survey_sample
from analysis.io.tables.table import write_table
from analysis.vision.tiling import map_in_order

MAX_PICTURES = 12


def inspect(inputs: Sequence[InputFile], parameters: HistologyParameters) -> Inspection:

    files = sort_files(inputs)
    inspection = Inspection(sources={})
    for name, slide in files.slides.items():
        size = slide.contents.um_per_px
        scale = f"{size:.4g} µm a pixel" if size else "no pixel size"
        inspection.sources[name] = (
            f"{slide.contents.kind}, {slide.size[0]:,} × {slide.size[1]:,} pixels, {scale}"
        )
    stated = {slide.contents.um_per_px for slide in files.slides.values()}
    if len(stated) == 1 and (size := stated.pop()):
        inspection.suggestions["um_per_px"] = Suggestion(value=round(size, 6), reason="The file states it.")
    if parameters.um_per_px is None and (missing := missing_pixel_size(list(files.slides.values()))):
        message = (
            f"{missing} Nuclei cannot be found without it: a 40x scan has about 0.25 µm, and 20x has 0.5."
        )
        inspection.questions.append(Question(parameter="um_per_px", message=message, required=True))
    return inspection


def extract(
    inputs: Sequence[InputFile], parameters: HistologyParameters, context: Context
) -> Extraction[Facts]:
    sample = open_sample(inputs, parameters, context.model)
    sources, parameters, warnings = sample.sources, sample.parameters, sample.warnings
    survey = survey_sample(sources, clusters.feature_sets(parameters), context)
    context.progress("Clustering", SURVEY_SHARE)
    with threadpool_limits(1):
        findings, cluster_facts = _cluster(
            survey, parameters, sample.saved_centres, context.out, feature_space(context.model)
        )
    context.progress("Writing masks and outlines", (SURVEY_SHARE + 1) / 2)
    views, pictures, downloads = _export(survey.images, findings, cluster_facts, context)

    _, found, features, patches = survey.shortlist.take()
    findings = findings.with_columns(in_gallery=pl.col("found").is_in(found.tolist()))
    listed = np.flatnonzero(findings["in_gallery"].to_numpy())
    order = np.searchsorted(found, findings["found"].to_numpy()[listed])
    places = [
        (image, int(row))
        for image in survey.images
        for row in np.flatnonzero(np.isin(image.table["found"], found))
    ]
    facts = Facts(
        sources={image.source.name: _facts_of(image) for image in survey.images},
        clusters=cluster_facts,
        checked_on=survey.checked_on,
        warnings=warnings + [warning for image in survey.images for warning in quality_warnings(image)],
    )
    return Extraction(
        findings=findings.drop("found", "sharpness"),
        columns=[c for c in COLUMNS if c.name not in ("region", "given") or findings[c.name].count()],
        listed=listed,
        thumbnails=[outlined_thumbnail(patches[i], *place) for i, place in zip(order, places, strict=True)],
        features=features[order],
        facts=facts,
        files=downloads,
        views=views,
        pictures=pictures,
        calibration=[
            Calibration(parameter="um_per_px", value=s.um_per_px, origin=s.origin, source=s.name)
            for s in sources
        ],
    )


def _cluster(
    survey: Survey,
    parameters: HistologyParameters,
    saved: clusters.SavedCentres | None,
    out: Path,
    space: str,
) -> tuple[pl.DataFrame, ClusterFacts]:
    findings = pl.concat(
        image.table.select(
            pl.format(f"{number}-{{}}", "nucleus").alias("key"),
            pl.lit(image.source.name).alias("source"),
            pl.all(),
        )
        for number, image in enumerate(survey.images, 1)
    )
    places = places_um(findings, {image.source.name: image.source.um_per_px for image in survey.images})
    nearest = nearest_distances(places, places, np.ones(len(places), bool))
    findings = findings.with_columns(nearest=pl.Series(nearest, dtype=pl.Float32, nan_to_null=True))
    if findings.is_empty():
        empty = pl.DataFrame(
            schema={"cluster": pl.Int16, **dict.fromkeys(("off_centre", "pc1", "pc2"), pl.Float32)}
        )
        return findings.hstack(empty), ClusterFacts(features=parameters.features, k=0)
    features, survey.cluster_features = survey.cluster_features, {}
    fitted, columns, facts = clusters.cluster_nuclei(features, findings["given"], parameters, saved)
    clusters.save_centres(out / clusters.CENTRES_FILE, fitted, parameters, space)
    if parameters.features == "texture":
        texture = features[clusters.feature_sets(parameters)[0]]
        columns = columns.hstack(
            pl.DataFrame(texture, [f"texture_{name}" for name in TEXTURE_NAMES], orient="row")
        )
    return findings.hstack(columns), facts


def _export(
    images: Sequence[SurveyedImage], findings: pl.DataFrame, facts: ClusterFacts, context: Context
) -> tuple[list[View], list[Picture], list[Download]]:
    out, start = context.out, 0
    table = findings.select(
        "source", "nucleus", "x", "y", pl.col("label").alias("type"), "cluster", "confidence",
        *(column.name for column in COLUMNS[1:]), pl.col("^texture_.*$"),
    )  # fmt: skip
    write_table(table, out / "nuclei.csv")
    downloads = [Download(path="nuclei.csv", title="Every nucleus")]
    if facts.k:
        downloads.append(
            Download(path=clusters.CENTRES_FILE, title="Cluster centres, to upload with another sample")
        )
    (out / "masks").mkdir(exist_ok=True)
    for image in images:
        image.table, start = findings.slice(start, len(image.table)), start + len(image.table)
        name = image.source.name
        downloads.append(Download(path=f"masks/{name}_nuclei.tif", title=f"{name}: instance mask"))
        downloads.append(Download(path=f"masks/{name}_nuclei.geojson", title=f"{name}: outlines for QuPath"))
    workers = min(context.threads, len(images))

    def export(number: int) -> tuple[View, Picture | None]:
        image = images[number - 1]
        export_mask(out / f"masks/{image.source.name}_nuclei.tif", image, context.threads // workers)
        export_geojson(out / f"masks/{image.source.name}_nuclei.geojson", image, context.threads // workers)
        view = write_view(out, number, image, facts)
        return view, write_picture(out, number, image, facts) if number <= MAX_PICTURES else None

    shown = list(map_in_order(export, range(1, len(images) + 1), workers))
    return [view for view, _ in shown], [picture for _, picture in shown if picture], downloads


def _facts_of(image: SurveyedImage) -> SourceFacts:
    source = image.source
    return SourceFacts(
        um_per_px=source.um_per_px,
        tissue_mm2=image.areas["tissue"],
        region_mm2=dict(image.region_areas),
        region_rings=source.regions.as_json() if source.regions else {},
        nuclei_given=source.given is not None,
    )
