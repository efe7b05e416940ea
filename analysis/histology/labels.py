"""The types of nucleus, the terms that name them, and the colours of clusters."""

from analysis.core.colours import nth_colour
from analysis.core.labels import Label
from analysis.core.terms import meaning_of

LABELS = (
    Label("epithelial", "Epithelial", "#e69f00"),
    Label("inflammatory", "Inflammatory", "#009e73"),
    Label("spindle", "Spindle", "#56b4e9"),
    Label("other", "Other", "#5f6368"),
)
_TERMS = {
    "epithelial": (
        "((healthy|normal|benign|malignant|dysplastic|dysplastic/malignant|tumou?r|(non )?neoplastic) )?"
        "epitheli(al|um)|(invasive )?(tumou?r|carcinoma)|neoplastic|neopla|no neo"
    ),
    "inflammatory": (
        "inflammatory|inflammation|inflam|immune|((tumou?r infiltrating|stromal|intraepithelial) )?lymphocyte"
        "|lymphoid|s?til|[bt]|plasma|neutrophil|eosinophil|macrophage|mast|leu[ck]ocyte|granulocyte"
    ),
    "spindle": (
        "spindle( shaped)?|stromal?|(myo|cancer associated )?fibroblast|connective( tissue)?|connec"
        "|(smooth )?muscle|endotheli(al|um)"
    ),
    "other": "other|misc(ellaneous)?|dead|necrotic|necros(is)?|apoptotic",
}
# A lone letter is a class's code, and no type: only "B cell" and "T cell" are.
_VOCABULARY = {f"(?!.s?$)({terms})s?( (cells?|nucleus|nuclei))?": name for name, terms in _TERMS.items()}


def type_named(label: str) -> str | None:
    """The type that a user's label means, if the whole of it is a term for one."""
    return meaning_of(label, _VOCABULARY)


def cluster_colour(cluster: int) -> str:
    """Clusters count from 1."""
    return nth_colour(cluster - 1)
