"""The types of nucleus, the terms that name them, and the colours of clusters."""

from collections.abc import Iterable

from analysis.core.colours import nth_colour
from analysis.core.labels import Label
from analysis.core.terms import meaning_of, plain_term

TYPE_LABELS = (
    Label("epithelial", "Epithelial", "#e69f00"),
    Label("inflammatory", "Inflammatory", "#009e73"),
    Label("spindle", "Spindle", "#56b4e9"),
    Label("other", "Other", "#5f6368"),
)
UNTYPED = "untyped"  # where the tissue is unlike any that the model knows
LABELS = (*TYPE_LABELS, Label(UNTYPED, "Not typed", "#b39ddb", assignable=False))
TYPES = tuple(label.value for label in TYPE_LABELS)
COMPARTMENTS = (
    Label("nest", "Epithelial nest", "#e69f00"),
    Label("margin", "Margin", "#cc79a7"),
    Label("stroma", "Other stroma", "#56b4e9"),
)
MAX_LABELS = 50
HOW_TO_NAME = "Say in `classes` which type each label counts as, like TAM=inflammatory; mitosis=epithelial."
# HoVer-Net numbers its types, and each of its published checkpoints in its own way.
_HOVERNET_CLASSES = {
    "pannuke": "1=epithelial; 2=inflammatory; 3=spindle; 4=other; 5=epithelial",
    "consep": "1=other; 2=inflammatory; 3=epithelial; 4=spindle",
    "monusac": "1=epithelial; 2=inflammatory; 3=inflammatory; 4=inflammatory",
}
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


class Classes:
    """A user's own labels and the type that each counts as, from text like `TAM=inflammatory; 3=spindle`.

    Raises `ValueError`, which a parameter's validator turns into a refusal.
    """

    def __init__(self, text: str | None) -> None:
        self.types: dict[str, str] = {}
        for pair in filter(str.strip, _HOVERNET_CLASSES.get(plain_term(text or ""), text or "").split(";")):
            name, _, meaning = (part.strip() for part in pair.rpartition("="))
            if not name or not (meant := type_named(meaning)) or len(self.types) == MAX_LABELS:
                raise ValueError(
                    f"give up to {MAX_LABELS} labels, each with one of {', '.join(TYPES)}, "
                    "like TAM=inflammatory; mitosis=epithelial"
                )
            self.types[name] = meant
        self._spellings = {plain_term(name): name for name in self.types}

    def class_of(self, label: str) -> str | None:
        return self._spellings.get(plain_term(label))

    def type_of(self, label: str) -> str | None:
        return self.types[name] if (name := self.class_of(label)) else type_named(label)

    def unknown(self, labels: Iterable[str]) -> list[str]:
        return sorted(label for label in set(labels) if label and not self.type_of(label))


def cluster_colour(cluster: int) -> str:
    """Clusters count from 1."""
    return nth_colour(cluster - 1)
