"""Reading what people type as a label. Only a whole term counts: a part of one can mean its opposite."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

Meaning = TypeVar("Meaning")


def plain_term(text: str) -> str:
    """In lower case, with one space for any run of spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-‐-―]+", " ", text.casefold()).strip(" .")


def as_value(title: str) -> str:
    """As columns and keys name it: `CD8+ T cell` gives `cd8_plus_t_cell`."""
    return "_".join(
        re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title).casefold().replace("+", " plus"))
    )


def meaning_of(text: str, vocabulary: Mapping[str, Meaning]) -> Meaning | None:
    """`vocabulary` maps patterns of a `plain_term` to meanings. None is for the caller to ask about."""
    term = plain_term(text)
    return next((meaning for pattern, meaning in vocabulary.items() if re.fullmatch(pattern, term)), None)
