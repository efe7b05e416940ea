"""The report's small tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from analysis.core.result import Table
from analysis.motility.labels import GRADES, MOTILE, PROGRESSIVE
from analysis.motility.parameters import MotilityParameters
from analysis.motility.report.counting import Agreement, CellTime, concentration
from analysis.motility.report.facts import Centre, SourceFacts

MAX_RANKED = 20
MAX_ROWS = 50


def fields(cells: CellTime, sources: Sequence[SourceFacts], parameters: MotilityParameters) -> Table:
    rows: list[list[Any]] = []
    for source in sources:
        own = cells.within([source])
        shares = [own.share(grades) for grades in (MOTILE, PROGRESSIVE, *([grade] for grade in GRADES))]
        density = concentration(own, [source], parameters)
        rows.append(
            [
                source.name,
                own.tracks.height,
                round(own.time / source.frames, 1),
                *(None if share is None else round(100 * share, 1) for share in shares),
                None if density is None else round(density, 1),
            ]
        )
    header = [
        "Field",
        "Tracks",
        "Cells in view",
        "Motile %",
        "Progressive %",
        "a %",
        "b %",
        "c %",
        "d %",
        "Million/mL",
    ]
    used = [n for n in range(len(header)) if any(row[n] is not None for row in rows)]
    return Table(
        key="fields",
        title="Fields",
        header=[header[n] for n in used],
        rows=[[row[n] for n in used] for row in rows],
        headline=True,
    )


def replicates(agreements: Mapping[str, Agreement], first: Sequence[SourceFacts]) -> Table:
    names = ", ".join(source.name for source in first[:6]) + (", ..." if len(first) > 6 else "")
    return Table(
        key="replicates",
        title="Replicate agreement",
        caption=f"Replicate 1 is {names}; replicate 2 is the rest. Sampling alone stays within the allowed "
        "difference 95% of the time.",
        header=["", "Replicate 1 %", "Replicate 2 %", "Difference", "Allowed", "Agree"],
        rows=[
            [
                name,
                *(round(100 * value, 1) for value in (a.first, a.second, abs(a.first - a.second), a.allowed)),
                "yes" if a.agrees else "no",
            ]
            for name, a in agreements.items()
        ],
    )


def selection(tracks: pl.DataFrame) -> Table | None:
    candidates = tracks.filter(pl.col("label").is_in(PROGRESSIVE)).drop_nulls("selection_score")
    ranked = candidates.sort("label", "selection_score", descending=[False, True], maintain_order=True)
    columns = {
        "rank": "Rank",
        "source": "Source",
        "track": "Track",
        "label": "Grade",
        "selection_score": "Score",
    }
    columns |= {"progress": "Progress µm/s", "vcl": "VCL µm/s", "swim_mode": "Swim mode"}
    caption = (
        "Progressive cells by grade, then by net progress a second, marked down for a bent path and halved "
        "for an anomaly. Being unusually fast is no fault. Motion says nothing of a cell's shape or DNA."
    )
    ranked = ranked.head(MAX_RANKED).with_row_index("rank", 1)
    return _of_tracks("selection", "Cells ranked for selection", caption, ranked, columns)


def anomalies(tracks: pl.DataFrame) -> Table | None:
    flagged = tracks.filter("anomalous").sort("distance_kinematics", descending=True)
    columns = {"source": "Source", "track": "Track", "pattern": "Pattern", "anomaly": "Why it was flagged"}
    caption = (
        f"{flagged.height} far from the centres of at least two experts. Unusual need not mean unhealthy."
    )
    return _of_tracks("anomalies", "Anomalous cells", caption, flagged.head(MAX_ROWS), columns)


def followed(tracks: pl.DataFrame) -> Table | None:
    columns = {"source": "Source", "track": "Track", "label": "Grade", "pattern": "Pattern"}
    columns |= {"vote_kinematics": "Kinematics", "vote_axis": "Principal axis", "vote_dtw": "DTW"}
    caption = "The pattern is the majority of the three experts' votes."
    table = _of_tracks(
        "followed", "Followed cells", caption, tracks.drop_nulls("pattern").head(MAX_ROWS), columns
    )
    return table and table.model_copy(update={"headline": True})


def centres(clusters: Sequence[Centre], tracks: pl.DataFrame) -> Table:
    votes = ("pattern", "vote_kinematics", "vote_axis", "vote_dtw")
    rows: list[list[Any]] = [
        [
            centre.name,
            round(centre.features["speed"], 1),
            *(round(centre.features[name], 2) for name in ("linearity", "straightness", "wobble")),
            *(int((tracks[vote] == centre.name).sum()) for vote in votes),
        ]
        for centre in clusters
    ]
    return Table(
        key="centres",
        title="Cluster centres and votes",
        caption="The kinematics expert's centres, over smoothed segments of one second; then how many moving "
        "cells have each pattern, and each expert's vote. The intermediate cluster labels segments only.",
        header=["Cluster", "Speed µm/s", "LIN", "STR", "WOB", "Cells", "Kinematics", "Principal axis", "DTW"],
        rows=rows,
    )


def _of_tracks(
    key: str, title: str, caption: str, tracks: pl.DataFrame, columns: Mapping[str, str]
) -> Table | None:
    if tracks.is_empty():
        return None
    rows = [
        list(row) for row in tracks.select(list(columns)).with_columns(pl.col(pl.Float64).round(1)).rows()
    ]
    header, keys = list(columns.values()), tracks["key"].to_list()
    return Table(key=key, title=title, caption=caption, header=header, rows=rows, keys=keys)
