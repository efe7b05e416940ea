"""Telling what each channel of a field shows."""

from collections.abc import Collection, Sequence

from analysis.io.microscopy.stack import Channel
from analysis.localization.inputs.channel_names import DYE_WORDS, PLAIN_COLOURS, named, role_named


def colour_of(channel: Channel) -> str:
    plain = named(channel.name, {colour: colour for colour in PLAIN_COLOURS})
    return named(channel.name, DYE_WORDS) or plain or channel.colour


def tell_roles(channels: Sequence[Channel], empty: Collection[int] = ()) -> tuple[list[str], bool] | None:
    """The roles, and whether a convention had to be assumed. None where they cannot be told."""
    roles = ["skip" if index in empty else role_named(c.name) for index, c in enumerate(channels)]

    def open_with(colour: str | None = None) -> list[int]:
        return [i for i, role in enumerate(roles) if not role and colour in (None, colour_of(channels[i]))]

    if "nucleus" not in roles and len(blue := open_with("blue")) == 1:
        roles[blue[0]] = "nucleus"
    lit = [index for index, role in enumerate(roles) if role != "skip"]
    assumed = False
    if "nucleus" not in roles:
        if len(lit) != 1:
            return None
        is_named = bool(roles[lit[0]] or colour_of(channels[lit[0]]))
        roles[lit[0]], assumed = "protein" if is_named else "nucleus", not is_named
    elif "protein" not in roles:
        others = [index for index in lit if roles[index] != "nucleus"]
        candidates = others if len(others) == 1 else open_with("green") or open_with()
        if len(candidates) > 1:
            return None
        for index in candidates:
            roles[index], assumed = "protein", bool(roles[index])
    # The Atlas names its channels by colour alone.
    left = {
        colour_of(channels[i]): i for i in open_with() if channels[i].name.lower() in ("", *PLAIN_COLOURS)
    }
    assumed |= bool(open_with()) and not (len(open_with()) == 2 and left.keys() == {"red", "yellow"})
    for colour, role in (("red", "tubules"), ("yellow", "er")):
        if colour in left and role not in roles:
            roles[left[colour]] = role
    if any(roles.count(role) > 1 for role in ("nucleus", "protein", "tubules", "er")):
        return None
    return [role or "skip" for role in roles], assumed
