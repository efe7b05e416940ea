"""The table of findings: a row for each lesion."""

import polars as pl

from analysis.core.result import Column

SOURCE = "Examination"
COLUMNS = (
    Column(name="probability", title="Probability", digits=2, help="Of ISUP grade group 2 or higher"),
    Column(name="lesion", title="Rank", digits=0),
    Column(name="side", title="Side"),
    Column(name="zone", title="Zone"),
    Column(name="level", title="Level"),
    Column(name="sector", title="Sector", help="Of the PI-RADS 2.1 map", in_table=False),
    Column(name="size_mm", title="Size", unit="mm", digits=0, help="The longest axial diameter"),
    Column(
        name="adc", title="ADC", unit="µm²/s", digits=0, help="The median within the outline, without its rim"
    ),
    Column(name="volume_ml", title="Volume", unit="mL", digits=2, in_table=False),
    Column(name="series", title="T2 series", digits=0, in_table=False),
    Column(name="image", title="T2 image", digits=0, in_table=False),
    *(Column(name=f"{axis}_mm", title=f"{axis} (LPS)", unit="mm", in_table=False) for axis in "xyz"),
)
_SHOWN = {column.name: column for column in COLUMNS}
CSV_COLUMNS = {
    "lesions.csv": (
        Column(name="lesion", title="Rank", help="1 is the most suspicious"),
        *(
            Column(
                name=axis,
                title=f"Towards the patient's {way}",
                unit="mm",
                help="In DICOM's coordinates (LPS)",
            )
            for axis, way in zip("xyz", ("left", "back", "head"), strict=True)
        ),
        _SHOWN["probability"],
        Column(name="label", title="Label", help="`suspicious`, `low_suspicion` or `unscored`"),
        Column(name="side", title="The patient's side", help="`left`, `right` or `midline`"),
        Column(
            name="zone",
            title="Zone",
            help="`PZ` peripheral, `TZ` transition, `AS` anterior stroma, or `outside`",
        ),
        Column(name="level", title="Level", help="`apex`, `mid` or `base`"),
        Column(name="series", title="The T2's series number", help="Empty without DICOM"),
        Column(name="image", title="The T2's image number", help="Without DICOM, its slice counted from 1"),
        *(_SHOWN[name] for name in ("size_mm", "volume_ml", "adc", "sector")),
        Column(name="origin", title="Origin", help="`search`, or `point` for one that was given"),
    )
}
SCHEMA = {
    **dict.fromkeys(("key", "source", "side", "zone", "level", "sector"), pl.String),
    "is_found": pl.Boolean,
    **dict.fromkeys(("lesion", "frame", "series", "image"), pl.Int64),
    **dict.fromkeys(
        ("x", "y", "x_mm", "y_mm", "z_mm", "score", "probability", "size_mm", "volume_ml", "adc"), pl.Float64
    ),
}
