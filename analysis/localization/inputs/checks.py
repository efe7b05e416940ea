"""Warnings about what was given, against the model and the files' own headers."""

from collections.abc import Sequence

from analysis.core.result import QualityWarning
from analysis.localization.classification.settings import Settings
from analysis.localization.inputs.fields import Field
from analysis.localization.parameters import LocalizationParameters

MAX_SCALE_DIFFERENCE = 0.05  # more than rounding a pixel size explains


def channel_warnings(fields: Sequence[Field], settings: Settings) -> list[QualityWarning]:
    warnings = []
    if "nucleus" not in fields[0].roles:
        message = (
            "There is no nuclear stain, so the nuclei were estimated from the protein. Outlines, counts and "
            "patterns are much less sure, and no nucleus-to-cytoplasm ratio is given. "
            "Add the nucleus channel."
        )
        warnings.append(QualityWarning(code="no_nucleus_channel", message=message))
    sets = {tuple(sorted(set(field.roles) - {"skip"})) for field in fields if "protein" in field.roles}
    for roles in sorted(sets - set(map(tuple, settings.channel_sets))):
        known = "; or ".join(", ".join(one) for one in settings.channel_sets)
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
