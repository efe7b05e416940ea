"""Giving every field's channels their roles, or asking for them."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.result import QualityWarning
from analysis.localization.inputs.channel_names import role_named
from analysis.localization.inputs.field import Field
from analysis.localization.inputs.planes import REFERENCES, Extra
from analysis.localization.inputs.roles import colour_of, tell_roles
from analysis.localization.inputs.transmitted_light import MIN_SIDE_PX
from analysis.localization.parameters import ROLES
from analysis.vision.regions import resized

FIELDS_COMPARED = 4
SAME_CELLS = 0.4  # a correlation that different fields do not reach


def assign_roles(fields: Sequence[Field], given: Sequence[str]) -> list[QualityWarning]:
    for one in fields:
        if given and len(given) != len(one.planes):
            has = f"The field {one.name} has {_listed(one)}, and `channels` gives {len(given)}."
            raise _question(one, has, "Give a role for each channel, and check that no file is missing.")
        empty = [index for index, plane in enumerate(one.planes) if plane.is_empty]
        told = (list(given), False) if given else tell_roles([p.channel for p in one.planes], empty)
        if told is None:
            cause = f"The field {one.name} has {_listed(one)}, and nothing says which shows what."
            raise _question(one, cause)
        one.roles, one.roles_assumed = told
    for one in fields if given else ():
        one.roles = _with_names(given, fields[0].channel_names)
    _check_they_are_fields([one for one in fields if _is_guess(one)])
    kinds = {(tuple(sorted(set(one.roles) & {"nucleus", "protein"})), _is_guess(one)): one for one in fields}
    if len(kinds) > 1:
        first, second = list(kinds.values())[:2]
        cause = (
            f"The fields differ: {first.name} has {_listed(first)}, and {second.name} has {_listed(second)}."
        )
        raise _question(second, cause, "Look for a missing or misspelt file, or set `channels`.")
    warnings = []
    for roles in dict.fromkeys(one.described_roles() for one in fields if one.roles_assumed):
        message = f"The channels were taken as {roles}. If that is wrong, or to measure more, set `channels`."
        warnings.append(QualityWarning(code="channels_assumed", message=message))
    for roles in dict.fromkeys(one.described_roles() for one in fields if given and _contradicts(one)):
        message = (
            f"`channels` makes {roles}, though another channel is named as the nucleus. Check the order."
        )
        warnings.append(QualityWarning(code="channels_contradict_names", message=message))
    return warnings


def _with_names(given: Sequence[str], channel_names: Sequence[str]) -> list[str]:
    """Markers and any protein after the first get a name: the user's, or else their channel's."""
    roles: list[str] = []
    taken = {"", *REFERENCES}
    for number, (role, channel) in enumerate(zip(given, channel_names, strict=True), 1):
        kind, _, name = role.partition(":")
        if kind == "marker" or (kind == "protein" and kind in roles):
            extra = Extra(kind, name or channel)
            # Keys that end in `_share` are the patterns'.
            while extra.suffix in taken or extra.suffix.endswith("share"):
                extra = Extra(kind, f"{extra.name} {number}")
            taken.add(extra.suffix)
            roles.append(extra.role)
        else:
            roles.append(kind)
    return roles


def _check_they_are_fields(guessed: Sequence[Field]) -> None:
    """Unnamed files that show the same cells are channels of one field, or else its times or planes."""
    files = [one for one in guessed[:FIELDS_COMPARED] if not one.stack.part]
    stains = ((one, one.read()["nucleus"]) for one in files if len(files) > 1)
    for (first, before), (second, after) in pairwise(stains):
        if show_the_same_cells(before, after):
            raise _question(
                second,
                f"It shows the same cells as {first.file}, and nothing says which channel each is.",
                "Set `channels` to a field's roles in the order of its files' names, such as "
                "nucleus,protein. If every file is a field of nuclei, set it to nucleus.",
            )


def _is_guess(one: Field) -> bool:
    return one.roles_assumed and len(one.planes) == 1


def _contradicts(one: Field) -> bool:
    return len(one.planes) > 1 and any(
        role not in ("nucleus", "skip")
        and (role_named(plane.channel.name) == "nucleus" or colour_of(plane.channel) == "blue")
        for role, plane in zip(one.roles, one.planes, strict=True)
    )


def _listed(one: Field) -> str:
    count = len(one.planes)
    return f"{count} channel{'s' * (count > 1)} ({', '.join(one.channel_names)})"


def _question(one: Field, cause: str, fix: str = "") -> InputError:
    fix = fix or f"Set `channels` to their roles in that order, from: {', '.join(ROLES)}."
    return InputError(cause, fix, file=one.file, code="needs_input", choices={"channels": ROLES})


def show_the_same_cells(first: Array, second: Array) -> bool:
    """Whether two planes are bright in the same places."""
    if first.shape != second.shape or min(first.shape) < MIN_SIDE_PX:
        return False
    bands = []
    for plane in (first, second):
        small = np.sqrt(resized(plane - plane.min(), (128, 128)))
        # The widest features would be the lamp's, which all fields share.
        band = (cv2.GaussianBlur(small, (0, 0), 1.5) - cv2.GaussianBlur(small, (0, 0), 6))[12:-12, 12:-12]
        bands.append((band - band.mean()) / (band.std() + 1e-9))
    return bool(np.mean(bands[0] * bands[1]) > SAME_CELLS)
