"""The 19 classes of the Human Protein Atlas's single-cell challenge, in its order, and a lab's own."""

from collections.abc import Sequence

from analysis.core.colours import nth_colour
from analysis.core.labels import Label
from analysis.core.terms import as_value

_ATLAS = (
    ("nucleoplasm", "Nucleoplasm", "#56b4e9", "GO:0005654"),
    ("nuclear_membrane", "Nuclear membrane", "#17becf", "GO:0031965"),
    ("nucleoli", "Nucleoli", "#cc79a7", "GO:0005730"),
    ("nucleoli_fibrillar_center", "Nucleoli fibrillar center", "#e7a8d4", "GO:0001650"),
    ("nuclear_speckles", "Nuclear speckles", "#9085e0", "GO:0016607"),
    ("nuclear_bodies", "Nuclear bodies", "#0072b2", "GO:0016604"),
    ("endoplasmic_reticulum", "Endoplasmic reticulum", "#b8a800", "GO:0005783"),
    ("golgi_apparatus", "Golgi apparatus", "#f0d442", "GO:0005794"),
    ("intermediate_filaments", "Intermediate filaments", "#b5835a", "GO:0045111"),
    ("actin_filaments", "Actin filaments", "#f28e8e", "GO:0015629"),
    ("microtubules", "Microtubules", "#8fc46a", "GO:0015630"),
    ("mitotic_spindle", "Mitotic spindle", "#5a8f29", "GO:0072686"),
    ("centrosome", "Centrosome", "#b04fc4", "GO:0005813"),
    ("plasma_membrane", "Plasma membrane", "#009e73", "GO:0005886"),
    ("mitochondria", "Mitochondria", "#d55e00", "GO:0005739"),
    ("aggresome", "Aggresome", "#c23b5e", "GO:0016235"),
    ("cytosol", "Cytosol", "#e69f00", "GO:0005829"),
    ("vesicles", "Vesicles and punctate cytosolic patterns", "#7fd6b8", "GO:0031982"),
    ("negative", "Negative", "#6d7f91", ""),
)
ATLAS = {value: Label(value, title, colour) for value, title, colour, _ in _ATLAS}
GENE_ONTOLOGY = {value: term for value, _, _, term in _ATLAS}
UNCLEAR = Label("unclear", "No clear pattern", "#9aa5ae", assignable=False)
NOT_CALLED = Label("not_called", "No protein channel", "#d8c9a3", assignable=False)
NO_ANSWERS = (UNCLEAR, NOT_CALLED)

COMPARTMENTS = ("nuclear", "cytoplasmic", "membrane")
COMPARTMENT_OF = {
    name: "nuclear"
    if name.startswith("nucle")
    else "membrane"
    if name == "plasma_membrane"
    else "cytoplasmic"
    for name in ATLAS
    if name != "negative"
}
COMPARTMENT_LABELS = (
    Label("nuclear", "Nuclear", ATLAS["nucleoplasm"].colour),
    Label("cytoplasmic", "Cytoplasmic", ATLAS["cytosol"].colour),
    Label("membrane", "Membrane", ATLAS["plasma_membrane"].colour),
    Label("both", "Nuclear and cytoplasmic", ATLAS["nucleoli"].colour),
    Label(UNCLEAR.value, "No clear compartment", UNCLEAR.colour),
)
COARSE_CLASSES = ("nucleoplasm", "cytosol")  # they can be told in nuclei of a few pixels
MARKER_CLASSES = {"er": "endoplasmic_reticulum", "tubules": "microtubules"}  # by the channel that marks each


def class_value(title: str) -> str:
    """A class's name as columns use it. An Atlas class may be given by its number or its title."""
    value = as_value(title)
    known = {str(number): name for number, name in enumerate(ATLAS)}
    known |= {label.title.lower().replace(" ", "_"): name for name, label in ATLAS.items()}
    known |= {"er": "endoplasmic_reticulum", "golgi": "golgi_apparatus", "nucleolus": "nucleoli"}
    return known.get(value, value.replace("fibrillar_centre", "fibrillar_center"))


def labels_named(titles: Sequence[str]) -> list[Label]:
    """One label for each class that the titles name: the Atlas's in its order, then the lab's own."""
    found = {class_value(title): title for title in reversed(titles)}
    own = sorted(found.keys() - ATLAS.keys())
    return [label for value, label in ATLAS.items() if value in found] + [
        Label(value, found[value], nth_colour(index)) for index, value in enumerate(own)
    ]
