"""The one shape that every input comes down to."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from analysis.core.arrays import Array

Planes = dict[str, Array]  # a field's channels by role, each (rows, columns) in the file's own counts

REFERENCES = {"nucleus": "DNA", "tubules": "tubules", "er": "ER"}  # with what users call them
CALLED_ROLES = {"protein", *REFERENCES}  # the channels that the classifiers see


def input_kind(roles: Iterable[str]) -> str:
    """A cell's embedding depends on which channels there are."""
    return ",".join(sorted(CALLED_ROLES.intersection(roles)))


class Extra(NamedTuple):
    """A further protein, or a marker. Its role is such as `marker:LAMP1`, and it shapes no outline."""

    kind: str
    name: str

    @property
    def role(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def suffix(self) -> str:
        """Of its columns."""
        return "_".join(re.findall(r"[^\W_]+", self.name.lower()))


def extras_among(roles: Iterable[str]) -> list[Extra]:
    return [Extra(*role.split(":", 1)) for role in roles if ":" in role]


def outlining_role(roles: Collection[str]) -> str:
    """The channel in which nuclei are sought."""
    return "nucleus" if "nucleus" in roles else "protein"
