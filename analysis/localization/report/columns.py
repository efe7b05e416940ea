"""The columns that describe each cell."""

from collections.abc import Sequence

from analysis.core.labels import Label
from analysis.core.result import Column

_ABOVE = "The protein's mean, above the field's background."
_REFERENCES = {"nucleus": "DNA", "tubules": "tubules", "er": "ER"}

MEASUREMENTS = [
    Column(name="likeliest", title="Likeliest classes, checked or not", in_table=False),
    Column(
        name="also", title="Also shows", help="Further checked classes with a probability of 0.5 or more."
    ),
    Column(
        name="suggestion",
        title="Suggestion",
        help="A likely class that has not passed a check on real images.",
    ),
    Column(name="evidence", title="Rule of thumb", help="The rule for the machine's call.", in_table=False),
    Column(name="nc_ratio", title="Nucleus / cytoplasm", digits=2, help="Against a ring round the nucleus."),
    Column(name="border", title="At border", help="The cell touches the field's edge."),
    Column(name="nucleus_cut", title="Nucleus cut", help="Such cells count in no share.", in_table=False),
    Column(name="area", title="Area", unit="µm²", digits=0),
    Column(name="nucleus_area", title="Nucleus area", unit="µm²", digits=0, in_table=False),
    Column(name="area_px", title="Area", unit="px²", digits=0, in_table=False),
    Column(name="nucleus_area_px", title="Nucleus area", unit="px²", digits=0, in_table=False),
    *(
        Column(name=f"{part}_mean", title=f"Mean in {part}", help=_ABOVE, in_table=False)
        for part in ("cell", "nucleus", "cytoplasm")
    ),
    Column(
        name="nuclear_share",
        title="Share in nucleus",
        digits=2,
        help="Of the cell's protein.",
        in_table=False,
    ),
    Column(name="nuclear_spots", title="Nuclear spots", digits=0),
    Column(name="cytoplasmic_spots", title="Other spots", digits=0),
    *(
        Column(
            name=f"{key}_{role}", title=f"{title}, {name}", digits=2, help=help.format(name), in_table=False
        )
        for role, name in _REFERENCES.items()
        for key, title, help in (
            ("pearson", "Pearson", "Of the protein with the {}, over the cell."),
            ("m1", "Manders M1", "The share of the protein that lies on the {}."),
            ("m2", "Manders M2", "The share of the {} that lies on the protein."),
        )
    ),
]


def probability_columns(labels: Sequence[Label]) -> list[Column]:
    return [
        Column(name=f"p_{one.value}", title=f"P({one.title})", digits=2, in_table=False) for one in labels
    ]
