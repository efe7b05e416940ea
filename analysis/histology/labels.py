"""The types of nucleus, and the colours of types, clusters and given classes."""

from analysis.core.colours import PALETTE
from analysis.core.labels import Label

LABELS = (
    Label("epithelial", "Epithelial", "#e69f00"),
    Label("inflammatory", "Inflammatory", "#009e73"),
    Label("spindle", "Spindle", "#56b4e9"),
    Label("other", "Other", "#5f6368"),
)
_TYPE_WORDS = {
    "epithelial": ("epithel", "tumor", "tumour", "neoplas"),
    "inflammatory": ("inflam", "lymph", "immune", "plasma", "neutroph", "eosinoph", "macroph"),
    "spindle": ("spindle", "strom", "fibro", "connective", "muscle", "endothel"),
    "other": ("other", "misc", "dead"),
}


def type_named(label: str) -> str | None:
    """The type that a user's label means, if it plainly means one."""
    return next((name for name, words in _TYPE_WORDS.items() if label.lower().startswith(words)), None)


def cluster_colour(cluster: int) -> str:
    """Clusters count from 1."""
    return PALETTE[(cluster - 1) % len(PALETTE)]
