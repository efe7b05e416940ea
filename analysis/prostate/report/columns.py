"""The table of findings: a row for each lesion."""

import polars as pl

from analysis.core.result import Column

SOURCE = "Examination"
COLUMNS = (
    Column(name="lesion", title="Rank", digits=0),
    Column(name="probability", title="Probability", digits=2, help="Of ISUP grade group 2 or higher"),
    Column(name="side", title="Side"),
    Column(name="zone", title="Zone"),
    Column(name="level", title="Level"),
    Column(name="sector", title="Sector", help="Of the PI-RADS 2.1 map", in_table=False),
    Column(name="size_mm", title="Size", unit="mm", digits=0, help="The longest axial diameter"),
    Column(name="adc", title="ADC", unit="µm²/s", digits=0, help="The median within the outline"),
    Column(name="volume_ml", title="Volume", unit="mL", digits=2, in_table=False),
    Column(name="series", title="T2 series", digits=0, in_table=False),
    Column(name="image", title="T2 image", digits=0, in_table=False),
    *(Column(name=f"{axis}_mm", title=f"{axis} (LPS)", unit="mm", in_table=False) for axis in "xyz"),
)
SCHEMA = {
    **dict.fromkeys(("key", "source", "side", "zone", "level", "sector"), pl.String),
    "is_found": pl.Boolean,
    **dict.fromkeys(("lesion", "frame", "series", "image"), pl.Int64),
    **dict.fromkeys(
        ("x", "y", "x_mm", "y_mm", "z_mm", "score", "probability", "size_mm", "volume_ml", "adc"), pl.Float64
    ),
}
