"""The table of findings: a row for each lesion."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from analysis.core.contract import Relabel
from analysis.core.result import Column
from analysis.io.mri.volume import Array, Volume
from analysis.prostate.detection.lesions import Lesion
from analysis.prostate.inputs.study import Study
from analysis.prostate.labels import LOW_SUSPICION, SUSPICIOUS, UNSCORED
from analysis.prostate.model import Settings
from analysis.prostate.segmentation.scan import Scan

SOURCE = "Examination"
COLUMNS = (
    Column(name="lesion", title="Rank", digits=0),
    Column(name="probability", title="Probability", digits=2, help="Of ISUP grade group 2 or higher"),
    Column(name="side", title="Side"),
    Column(name="zone", title="Zone"),
    Column(name="level", title="Level"),
    Column(name="size_mm", title="Size", unit="mm", digits=0, help="The longest axial diameter"),
    Column(name="adc", title="ADC", unit="µm²/s", digits=0, help="The median within the outline"),
    Column(name="volume_ml", title="Volume", unit="mL", digits=2, in_table=False),
    Column(name="series", title="T2 series", digits=0, in_table=False),
    Column(name="image", title="T2 image", digits=0, in_table=False),
    *(Column(name=f"{axis}_mm", title=f"{axis} (LPS)", unit="mm", in_table=False) for axis in "xyz"),
)
_SCHEMA = {
    **dict.fromkeys(("key", "source", "side", "zone", "level"), pl.String),
    **dict.fromkeys(("lesion", "frame", "series", "image"), pl.Int64),
    **dict.fromkeys(
        ("x", "y", "x_mm", "y_mm", "z_mm", "score", "probability", "size_mm", "volume_ml", "adc"), pl.Float64
    ),
}


def lesion_rows(
    lesions: Sequence[Lesion], study: Study, scan: Scan, grid: Volume, settings: Settings
) -> pl.DataFrame:
    """`x`, `y` and `frame` are indices of `grid`, the viewer's."""
    rows = []
    for rank, lesion in enumerate(lesions, 1):
        frame, y, x = grid.index(lesion.position)
        score = None if scan.obstacles else lesion.score
        rows.append(
            {
                "key": f"lesion-{rank}",
                "source": SOURCE,
                "lesion": rank,
                "x": x,
                "y": y,
                "frame": int(np.clip(round(frame), 0, len(grid.data) - 1)),
                **{f"{axis}_mm": mm for axis, mm in zip("xyz", lesion.position, strict=True)},
                "score": score,
                "probability": None if score is None else float(settings.lesion_curve(score)),
                **lesion.place,
                "series": study.t2_series,
                "image": study.image_number(lesion.position),
                "size_mm": lesion.size_mm,
                "volume_ml": lesion.volume_ml,
                "adc": lesion.adc,
            }
        )
    return pl.DataFrame(rows, schema=_SCHEMA)


def labelled(table: pl.DataFrame, features: Array, settings: Settings, relabel: Relabel) -> pl.DataFrame:
    probability = table["probability"].to_numpy()
    scored, high = np.isfinite(probability), probability >= settings.threshold
    labels = np.where(scored, np.where(high, SUSPICIOUS, LOW_SUSPICION), UNSCORED)
    confidence = np.nan_to_num(np.where(high, probability, 1 - probability))
    if scored.any():
        labels[scored], confidence[scored] = relabel(features[scored], labels[scored], confidence[scored])
    return table.with_columns(label=pl.Series(labels, dtype=pl.String), confidence=pl.Series(confidence))
