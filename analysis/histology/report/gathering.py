"""Gathering the facts of an extraction, apart from their classes, which the web server loads."""

from collections.abc import Mapping

from analysis.core.result import warnings_of
from analysis.histology.features.cluster_facts import ClusterFacts
from analysis.histology.inputs.sample import OpenSample
from analysis.histology.model import Settings
from analysis.histology.report.facts import Facts, SourceFacts
from analysis.histology.report.quality import Problem, reason_to_withhold
from analysis.histology.tiles.jobs import SegmentedImage


def facts_of(
    sample: OpenSample,
    problems: Mapping[SegmentedImage, list[Problem]],
    clusters: ClusterFacts,
    settings: Settings,
) -> Facts:
    """`problems` has every image of the sample."""
    warnings = list(sample.warnings)
    for image, own in problems.items():
        warnings += warnings_of(((one.code, one.message) for one in own), image.source.name)
    return Facts(
        sources={image.source.name: _of_image(image, own) for image, own in problems.items()},
        clusters=clusters,
        checked_on=settings.checked_on,
        margin_um=sample.parameters.margin_um,
        share_error=settings.share_error,
        count_range=settings.count_range,
        warnings=warnings,
    )


def _of_image(image: SegmentedImage, problems: list[Problem]) -> SourceFacts:
    source, tissue_mm2 = image.source, {"": image.areas["tissue"], **image.region_areas}
    fractions = image.compartments.fractions if image.compartments else {}
    return SourceFacts(
        um_per_px=source.um_per_px,
        tissue_mm2=image.areas["tissue"],
        region_mm2=dict(image.region_areas),
        region_rings=source.regions.as_json() if source.regions else {},
        origin=source.slide.contents.origin,
        nuclei_given=source.user_nuclei is not None,
        compartment_mm2={
            region: {name: fraction * tissue_mm2[region] for name, fraction in own.items()}
            for region, own in fractions.items()
        },
        withheld=reason_to_withhold(problems, "everything"),
        types_withheld=reason_to_withhold(problems, "types"),
    )
