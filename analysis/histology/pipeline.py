"""The method, from the user's files to findings."""

from collections.abc import Sequence

import polars as pl

from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.result import Calibration, Picture, View
from analysis.histology.features import clusters
from analysis.histology.features.cell_types import with_final_types
from analysis.histology.features.cluster_facts import ClusterFacts
from analysis.histology.features.compartments import map_compartments
from analysis.histology.inputs.annotations import attach
from analysis.histology.inputs.centres import holds_centres
from analysis.histology.inputs.sample import open_sample
from analysis.histology.inputs.sources import Files, calibrate, missing_pixel_size, sort_files
from analysis.histology.labels import UNTYPED, Classes
from analysis.histology.model import read_settings
from analysis.histology.parameters import HistologyParameters
from analysis.histology.report import quality
from analysis.histology.report.columns import rounded, shown_columns
from analysis.histology.report.exports import write_downloads
from analysis.histology.report.facts import Facts
from analysis.histology.report.gathering import facts_of
from analysis.histology.report.pictures import outlined_thumbnails, write_pictures
from analysis.histology.report.pooling import MAX_LEFT_OUT
from analysis.histology.report.summary import summarize as summarize
from analysis.histology.report.viewer import write_view
from analysis.histology.tiles.accumulator import QUALITY_SIGNS
from analysis.histology.tiles.jobs import SEGMENTATION_SHARE, SegmentedImage, segment_sample
from analysis.io.images.formats import image_format
from analysis.vision.tiling import map_in_order

MAX_PICTURED_IMAGES = 24
MAX_INSPECTED_BYTES = 5_000_000  # of points and shapes, to ask about their labels before the run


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
    elif parameters.types != "model" and (
        unknown := Classes(parameters.classes).unknown(_labels_in(files, parameters))
    ):
        inspection.questions.append(Question(parameter="classes", message=quality.ask_about(unknown)))
    return inspection


def extract(
    inputs: Sequence[InputFile], parameters: HistologyParameters, context: Context
) -> Extraction[Facts]:
    sample = open_sample(inputs, parameters, context.model)
    segmentation = segment_sample(sample.sources, clusters.feature_sets(sample.parameters), context)
    images, settings = segmentation.images, read_settings(context.model)
    problems = {image: quality.find_problems(image, parameters, settings) for image in images}
    for image in images:
        _type_and_map(image, parameters, trusted=not quality.reason_to_withhold(problems[image], "types"))
    findings = segmentation.findings()

    context.progress("Clustering", SEGMENTATION_SHARE)
    cluster_columns, cluster_facts = clusters.cluster_sample(
        segmentation.cluster_features, findings["given"], sample.parameters, sample.saved_centres, context
    )
    segmentation.cluster_features.clear()
    findings = rounded(findings.hstack(cluster_columns))
    segmentation.adopt(findings)

    context.progress("Writing masks and outlines", (SEGMENTATION_SHARE + 1) / 2)
    files = write_downloads(findings, images, cluster_facts, context)
    views, pictures = _show(images, cluster_facts, context)
    listed = segmentation.listed()
    return Extraction(
        findings=findings.drop("found", *QUALITY_SIGNS),
        columns=shown_columns(findings),
        listed=listed.rows,
        thumbnails=outlined_thumbnails(listed.patches, listed.outlines),
        features=listed.features,
        facts=facts_of(sample, problems, cluster_facts, settings),
        files=files,
        views=views,
        pictures=pictures,
        calibration=[
            Calibration(parameter="um_per_px", value=s.um_per_px, origin=s.origin, source=s.name)
            for s in sample.sources
        ],
    )


def _labels_in(files: Files, parameters: HistologyParameters) -> set[str]:
    annotations = [f for f in files.annotations if not (image_format(f.path) or holds_centres(f))]
    if sum(file.path.stat().st_size for file in annotations) > MAX_INSPECTED_BYTES:
        return set()
    sources = calibrate(files, parameters.um_per_px)
    attach(sources, annotations, parameters.shapes, parameters.regions)
    return {label for source in sources if source.user_nuclei for label in source.user_nuclei.labels}


def _type_and_map(image: SegmentedImage, parameters: HistologyParameters, trusted: bool) -> None:
    source, nuclei = image.source, with_final_types(image.table, parameters, trusted)
    image.table = nuclei.with_columns(compartment=pl.lit(None, pl.String))
    if (nuclei["label"] == UNTYPED).sum() <= MAX_LEFT_OUT * len(nuclei):
        image.compartments = map_compartments(
            nuclei, image.tissue_cells, image.cell_px, source.um_per_px, parameters.margin_um, source.regions
        )
        image.table = nuclei.with_columns(image.compartments.of_nuclei)


def _show(
    images: Sequence[SegmentedImage], facts: ClusterFacts, context: Context
) -> tuple[list[View], list[Picture]]:
    def show(number: int) -> tuple[View, list[Picture]]:
        place = context.out, number, images[number - 1], facts
        return write_view(*place), write_pictures(*place) if number <= MAX_PICTURED_IMAGES else []

    shown = list(map_in_order(show, range(1, len(images) + 1), context.threads))
    return [view for view, _ in shown], [picture for _, own in shown for picture in own]
