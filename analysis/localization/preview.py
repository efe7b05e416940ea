"""The first field's channels, each under its role, with the outlines of its nuclei and cells."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.core.arrays import Array
from analysis.core.contract import Context
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.preview import Pane, Preview, Scale
from analysis.localization.inputs.assignment import assign_roles
from analysis.localization.inputs.checks import check_fluorescence
from analysis.localization.inputs.field import Field
from analysis.localization.inputs.sources import find_fields
from analysis.localization.model import load_model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.report.viewer import outlines_of, stretched
from analysis.localization.segmentation.outlining import outline_field
from analysis.vision.previews import FOUND, SECOND, marks, picture_pane

MAX_CHANNELS, PANE_PX = 9, 768


def preview(inputs: Sequence[InputFile], parameters: LocalizationParameters, context: Context) -> Preview:
    fields, _ = find_fields(inputs, parameters)
    field = fields[0]
    scale = Scale(unit="µm", parameter="um_per_px", per_pixel=field.stack.um_per_px)
    try:
        assign_roles(fields, parameters.roles)
        check_fluorescence(fields, parameters)
    except InputError as error:
        caption = f"The channels of {field.name}, in their order."
        return Preview(caption=caption, panes=_channels(field), scale=scale, problem=error.message)

    planes, _, cells = outline_field(field, load_model(context.model, context.threads), parameters)
    nuclei, bodies = cells.masks(field.stack.shape)
    guessed: dict[str, str | float] = {"channels": ",".join(field.roles)}
    if cells.nuclei.count:
        guessed["nucleus_diameter"] = round(cells.diameter_in(field.stack.shape))
    if field.slices > 1:
        guessed["z_planes"] = "projection" if field.chosen_slice(parameters.z_planes) is None else "sharpest"
    return Preview(
        caption=f"The channels of {field.name}, with its cells.",
        panes=[
            _pane(planes[role], f"{number}. {name}: {role}")
            for number, (name, role) in enumerate(zip(field.channel_names, field.roles, strict=True), 1)
            if role in planes
        ][:MAX_CHANNELS],
        marks=[marks("Cells", FOUND, outlines_of(bodies)), marks("Nuclei", SECOND, outlines_of(nuclei))],
        guessed=guessed,
        scale=scale,
    )


def _channels(field: Field) -> list[Pane]:
    """Without roles, so that the user can see which is which."""
    titles = [f"{number}. {name}" for number, name in enumerate(field.channel_names, 1)]
    planes = replace(field, roles=titles).read(roles=titles[:MAX_CHANNELS])
    return [_pane(planes[title], title) for title in titles[:MAX_CHANNELS]]


def _pane(plane: Array, title: str) -> Pane:
    return picture_pane(stretched(plane, PANE_PX)[0], title, (-0.5, -0.5, plane.shape[1], plane.shape[0]))
