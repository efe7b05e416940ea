"""A sample, ready to segment: its images with their points and regions, and the settings that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.core.cards import feature_space
from analysis.core.inputs import InputFile
from analysis.core.result import QualityWarning
from analysis.core.specimens import without_copies
from analysis.histology.inputs.annotations import attach
from analysis.histology.inputs.centres import SavedCentres, holds_centres, read_centres
from analysis.histology.inputs.sources import Source, calibrate, sort_files
from analysis.histology.parameters import HistologyParameters


@dataclass(frozen=True)
class OpenSample:
    sources: list[Source]
    parameters: HistologyParameters
    saved_centres: SavedCentres | None
    warnings: list[QualityWarning]


def open_sample(
    inputs: Sequence[InputFile], parameters: HistologyParameters, model: Path | None = None
) -> OpenSample:
    """Saved cluster centres belong to a model, and are read only if it is given."""
    files, saved = sort_files(inputs), None
    sources = calibrate(files, parameters.um_per_px)
    centres = [file for file in files.annotations if holds_centres(file)]
    if centres and model:
        saved, parameters = read_centres(centres, parameters, feature_space(model))
    others = [file for file in files.annotations if file not in centres]
    warnings = files.warnings + attach(sources, others, parameters.shapes, parameters.regions)
    sources, copies = _without_copies(sources)
    warnings += copies
    labelled = any(source.user_nuclei and any(source.user_nuclei.labels) for source in sources)
    if not labelled and (parameters.compare or parameters.balance):
        message = (
            "Balancing and comparing need labelled nuclei, and none were given. Add a file of x, y and label."
        )
        warnings.append(QualityWarning(code="no_labels", message=message))
        parameters = parameters.model_copy(update={"compare": False})
    return OpenSample(sources, parameters, saved, warnings)


def _without_copies(sources: list[Source]) -> tuple[list[Source], list[QualityWarning]]:
    """An image that is there twice counts once, unless it comes with nuclei or regions of its own."""
    plain = [source for source in sources if not (source.user_nuclei or source.regions)]
    _, warnings = without_copies(plain, lambda s: s.name, lambda s: [InputFile(s.slide.path, s.slide.name)])
    copies = {warning.source for warning in warnings}
    return [source for source in sources if source.name not in copies], warnings
