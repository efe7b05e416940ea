"""Checks of what was given, against what the model knows and the files themselves."""

from collections.abc import Sequence

from analysis.core.errors import InputError
from analysis.core.result import QualityWarning
from analysis.localization.inputs.field import Field
from analysis.localization.inputs.planes import CALLED_ROLES, outlining_role
from analysis.localization.inputs.transmitted_light import looks_transmitted
from analysis.localization.parameters import LocalizationParameters

MAX_SCALE_DIFFERENCE = 0.05  # more than rounding a pixel size explains


def check_fluorescence(fields: Sequence[Field], parameters: LocalizationParameters) -> None:
    """Usually reads one channel of the first field. Among others, such a field is left out with a warning."""
    stains = (one.read(roles=[role])[role] for one in fields for role in [outlining_role(one.roles)])
    if not parameters.single_cells and all(map(looks_transmitted, stains)):
        raise InputError(
            "It is not fluorescence: its background is bright, as in bright-field or phase contrast.",
            "Give images of bright nuclei on a dark background, or check `channels`.",
            file=fields[0].file,
            code="not_fluorescence",
        )


def channel_warnings(fields: Sequence[Field], trained_with: Sequence[Sequence[str]]) -> list[QualityWarning]:
    warnings = []
    if "nucleus" not in fields[0].roles:
        message = (
            "There is no nuclear stain, so the nuclei were estimated from the protein. Outlines and "
            "patterns are less sure, and no count or ratio is given. Add the nucleus channel."
        )
        warnings.append(QualityWarning(code="no_nucleus_channel", message=message))
    sets = {tuple(sorted(set(field.roles) & CALLED_ROLES)) for field in fields if "protein" in field.roles}
    for roles in sorted(sets - set(map(tuple, trained_with))):
        known = "; or ".join(", ".join(one) for one in trained_with)
        message = (
            f"The model was trained with the channels {known}, and was given "
            f"{', '.join(roles)}. Check its calls."
        )
        warnings.append(QualityWarning(code="other_channels", message=message))
    return warnings


def scale_warnings(fields: Sequence[Field], parameters: LocalizationParameters) -> list[QualityWarning]:
    given = parameters.um_per_px
    stated = {round(size, 4) for field in fields if (size := field.stack.um_per_px)}
    return [
        QualityWarning(
            code="pixel_size_differs",
            message=f"A file states {size:g} µm a pixel, and {given:g} was used, as "
            "given. Check which is right.",
        )
        for size in sorted(stated)[:3]
        if given and abs(size / given - 1) > MAX_SCALE_DIFFERENCE
    ]
