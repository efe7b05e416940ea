"""The columns that describe a nucleus."""

import polars as pl

from analysis.core.result import Column

COLUMNS = [
    Column(name="cluster", title="Cluster", digits=0),
    Column(name="region", title="Region"),
    Column(name="given", title="Given label"),
    Column(name="area", title="Area", unit="µm²"),
    Column(name="perimeter", title="Perimeter", unit="µm", in_table=False),
    Column(name="length", title="Length", unit="µm", help="The long axis of the fitted ellipse."),
    Column(name="width", title="Width", unit="µm", help="Its short axis.", in_table=False),
    Column(name="eccentricity", title="Eccentricity", digits=2, help="0 for a circle, near 1 for a line."),
    Column(name="circularity", title="Circularity", digits=2, help="4π × area / perimeter².", in_table=False),
    Column(name="hematoxylin", title="Hematoxylin", unit="OD", digits=2, help="Mean optical density."),
    Column(name="hematoxylin_sd", title="Hematoxylin SD", unit="OD", digits=2, in_table=False),
    Column(name="eosin", title="Eosin", unit="OD", digits=2, in_table=False),
    Column(name="nearest", title="Nearest nucleus", unit="µm", help="Centre to centre.", in_table=False),
    Column(name="compartment", title="Compartment", help="Nest, margin or other stroma.", in_table=False),
    Column(name="class", title="Class", help="Your own label, or your own model's.", in_table=False),
]


def shown_columns(findings: pl.DataFrame) -> list[Column]:
    """Without those that only some samples have, where this one does not."""
    return [
        c
        for c in COLUMNS
        if c.name not in ("region", "given", "compartment", "class") or findings[c.name].count()
    ]
