"""The public motility data."""

from pathlib import Path

import numpy as np
import polars as pl

from analysis.core.inputs import InputFile
from analysis.io.video.reader import VideoFile
from analysis.motility.tracking.tracks import Points
from analysis.motility.training.evaluate import Rows
from benchmarks.common import data_folder

DONORS = (11, 12, 19)
CLIPS = ("S_0001", "S_0003", "S_0004")
MATCH_PX = 10
SCORED_FRAMES = range(245)
# No video states its scale. These put heads at about 5 µm, and the rates are the containers'.
VISEM_UM_PER_PX, VISEM_FPS = 0.5, 49
FOLLOWED_UM_PER_PX, FOLLOWED_FPS = 0.25, 20


def folder() -> Path:
    return data_folder() / "motility"


def open_video(path: Path) -> VideoFile:
    return VideoFile(InputFile(path, path.name))


def visem_video(donor: int) -> VideoFile:
    return open_video(folder() / f"visem/videos/{donor}.mp4")


def visem_truth(donor: int) -> Rows:
    return (
        pl.read_csv(folder() / f"visem/tracks/{donor}.csv.gz").select("frame", "track", "x", "y").to_numpy()
    )


def svia_video(clip: str) -> VideoFile:
    return open_video(folder() / f"svia/{clip}.mp4")


def svia_truth(clip: str) -> Rows:
    boxes = pl.read_csv(folder() / f"svia/{clip}_boxes.csv.gz").filter(pl.col("label") == "S")
    x, y = (pl.col("xmin") + pl.col("xmax")) / 2, (pl.col("ymin") + pl.col("ymax")) / 2
    return boxes.select("frame", pl.lit(0), x, y).to_numpy()


def followed_paths() -> dict[str, Points]:
    """The file holds the background's motion, so each cell's path is its negative."""
    with np.load(folder() / "cell_centred/paths.npz") as paths:
        return {name: -paths[name].astype(np.float64) for name in paths}


def followed_labels() -> dict[str, bool]:
    """Whether each labelled cell is progressive."""
    table = pl.read_csv(folder() / "cell_centred/ManualMotilityAnalysis.csv")
    return {row[0]: row[1] == "p" for row in table.iter_rows()}


def simulated_cells(fps: int) -> list[tuple[Points, str]]:
    """Paths and swim modes. The file's "x" and "y" are row and column, from 1."""
    path = folder() / f"simulated/40sample_4type_{fps}fps_15s.csv.gz"
    rows = pl.read_csv(path, has_header=False, infer_schema_length=None).to_numpy()
    cells = [rows[rows[:, 0] == cell] for cell in np.unique(rows[:, 0])]
    modes = ("linear", "circular", "erratic", "immotile")
    return [(cell[:, [2, 1]] - 1, modes[int(cell[0, 5])]) for cell in cells]
