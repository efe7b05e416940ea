"""The features and thumbnails of cells that were not listed, from a second look at their fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.core.contract import Context
from analysis.core.inputs import InputFile
from analysis.localization.classification.ensemble import predict
from analysis.localization.features.crops import cut_crops, thumbnail
from analysis.localization.features.patterns import describe
from analysis.localization.inputs.fields import open_fields
from analysis.localization.model import Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.field import segment


def revisit(
    inputs: Sequence[InputFile], parameters: LocalizationParameters, context: Context, findings: pl.DataFrame
) -> tuple[list[NDArray[np.uint8]], NDArray[Any]]:
    model = Model(context.model, context.threads)
    found: dict[str, NDArray[Any]] = {}
    fields = {field.name: field for field in open_fields(inputs, parameters)[0]}
    for (name,), own in findings.group_by("source"):
        field = fields[str(name)]
        planes, cells = segment(field.read(parameters.z_planes), model, parameters, field.read_masks())
        crops = cut_crops(planes, cells, model.settings.nucleus_px)
        found |= dict(zip(own["key"], crops[own["cell"].to_numpy() - 1], strict=True))
    crops = np.stack([found[key] for key in findings["key"]])
    embeddings = predict(model, crops, describe(crops), diameter_px=0).embeddings * ("protein" in planes)
    return [thumbnail(crop) for crop in crops], embeddings
