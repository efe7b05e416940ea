"""The earlier names of `deletions`, until its last callers have moved."""

from webapp.samples.deletions import carry_out as clear
from webapp.samples.deletions import keep, nothing_deleted, unless_kept
from webapp.samples.deletions import schedule as throw_away

__all__ = ["clear", "keep", "nothing_deleted", "throw_away", "unless_kept"]
