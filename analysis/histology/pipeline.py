"""The method, from the user's files to findings."""

from collections.abc import Sequence

from analysis.core.contract import Context, Extraction, Inspection, Question, Suggestion
from analysis.core.inputs import InputFile
from analysis.core.result import Calibration, Picture, View
from analysis.histology.features import clusters
from analysis.histology.inputs.sample import open_sample
from analysis.histology.inputs.sources import missing_pixel_size, sort_files
from analysis.histology.parameters import HistologyParameters
from analysis.histology.report.columns import shown_columns
from analysis.histology.report.exports import write_downloads
from analysis.histology.report.facts import ClusterFacts, Facts, SourceFacts
from analysis.histology.report.pictures import outlined_thumbnail, write_picture
from analysis.histology.report.quality import quality_warnings
from analysis.histology.report.summary import summarize as summarize
from analysis.histology.report.viewer import write_view
from analysis.histology.segmentation.tile_jobs import (
    SEGMENTATION_SHARE,
    SegmentedImage,
    segment_sample,
)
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
    segmentation = segment_sample(sample.sources, clusters.feature_sets(sample.parameters), context)
    images, findings = segmentation.images, segmentation.findings()

    context.progress("Clustering", SEGMENTATION_SHARE)
    cluster_columns, cluster_facts = clusters.cluster_sample(
        segmentation.cluster_features, findings["given"], sample.parameters, sample.saved_centres, context
    )
    segmentation.cluster_features.clear()
    findings = findings.hstack(cluster_columns)
    segmentation.adopt(findings)

    context.progress("Writing masks and outlines", (SEGMENTATION_SHARE + 1) / 2)
    files = write_downloads(findings, images, cluster_facts, context)
    views, pictures = _show(images, cluster_facts, context)
    places, features, patches = segmentation.listed()
    return Extraction(
        findings=findings.drop("found", "sharpness"),
        columns=shown_columns(findings),
        listed=findings["in_gallery"].arg_true().to_numpy(),
        thumbnails=[outlined_thumbnail(patch, *place) for patch, place in zip(patches, places, strict=True)],
        features=features,
        facts=Facts(
            sources={image.source.name: _facts_of(image) for image in images},
            clusters=cluster_facts,
            checked_on=segmentation.checked_on,
            warnings=sample.warnings + [warning for image in images for warning in quality_warnings(image)],
        ),
        files=files,
        views=views,
        pictures=pictures,
        calibration=[
            Calibration(parameter="um_per_px", value=s.um_per_px, origin=s.origin, source=s.name)
            for s in sample.sources
        ],
    )


def _show(
    images: Sequence[SegmentedImage], facts: ClusterFacts, context: Context
) -> tuple[list[View], list[Picture]]:
    def show(number: int) -> tuple[View, Picture | None]:
        place = context.out, number, images[number - 1], facts
        return write_view(*place), write_picture(*place) if number <= MAX_PICTURES else None

    shown = list(map_in_order(show, range(1, len(images) + 1), context.threads))
    return [view for view, _ in shown], [picture for _, picture in shown if picture]


def _facts_of(image: SegmentedImage) -> SourceFacts:
    source = image.source
    return SourceFacts(
        um_per_px=source.um_per_px,
        tissue_mm2=image.areas["tissue"],
        region_mm2=dict(image.region_areas),
        region_rings=source.regions.as_json() if source.regions else {},
        nuclei_given=source.user_nuclei is not None,
    )
