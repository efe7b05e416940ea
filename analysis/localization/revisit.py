"""The cells at given places, from a second look at their fields."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from analysis.core.arrays import Array
from analysis.core.contract import Context, Sighting
from analysis.core.inputs import InputFile
from analysis.localization.features.crops import thumbnail
from analysis.localization.features.measurements import locate
from analysis.localization.inputs.sources import open_fields
from analysis.localization.model import load_model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.pipeline import measure_and_call
from analysis.localization.segmentation.cells import Cells
from analysis.localization.segmentation.outlining import OutlinedField, outline_field, segment
from analysis.vision.places import nearest_within, paint_balls


def revisit(
    inputs: Sequence[InputFile], parameters: LocalizationParameters, context: Context, places: pl.DataFrame
) -> dict[int, Sighting]:
    """An added cell grows from a round nucleus of the field's usual size."""
    model, sightings = load_model(context.model, context.threads), {}
    fields = {field.name: field for field in open_fields(inputs, parameters)[0]}
    for (name, is_added), own in places.with_row_index().group_by("source", "is_added"):
        if (field := fields.get(str(name))) is None:
            continue
        points, shape = own.select("x", "y").to_numpy(), field.stack.shape
        raw, _, cells = outlined = outline_field(field, model, parameters)
        if is_added:
            planes, cells = segment(raw, model, parameters, [("nuclei", with_added(cells, shape, points))])
            outlined = OutlinedField(raw, planes, cells)
        calls = measure_and_call(field, outlined, model, parameters, context.relabel).calls
        for index, row in zip(own["index"], cells_at(cells, shape, points).tolist(), strict=True):
            if row >= 0:
                label, confidence = calls.columns["pattern"][row], float(calls.columns["confidence"][row])
                sightings[index] = Sighting(
                    thumbnail(calls.crops[row]), calls.embeddings[row], label, confidence
                )
    return sightings


def cells_at(cells: Cells, shape: tuple[int, int], points: Array) -> Array:
    """The row of the cell at each point (x, y) of an image of this shape, or -1."""
    located = locate(cells, shape, False)
    return nearest_within(np.column_stack([located["x"], located["y"]]), points, cells.diameter_in(shape) / 2)


def with_added(cells: Cells, shape: tuple[int, int], points: Array) -> Array:
    """The mask of the nuclei, with one more at each point (x, y)."""
    nuclei = cells.masks(shape)[0].astype(np.int32)
    numbers = cells.nuclei.count + 1 + np.arange(len(points))
    paint_balls(nuclei, points[:, ::-1], numbers, cells.diameter_in(shape) / 2)
    return nuclei
