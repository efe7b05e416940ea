"""The sequences on one grid about the gland, for the viewer, the pictures and the thumbnails."""

from pathlib import Path

import imagecodecs
import numpy as np
import polars as pl
from pydantic import BaseModel

from analysis.core.result import View
from analysis.io.mri.volume import Volume
from analysis.prostate.inputs.study import TITLES
from analysis.prostate.preprocessing.scan import Scan
from analysis.prostate.report.columns import SOURCE

VOLUMES_FILE = "volumes.bin"
PIXEL_MM, MAX_SIDE = 0.5, 224
STORED_MAX = {"t2": 4.0, "adc": 3.06, "dwi": 6.0}  # on the scan's scales; stored as 255
WINDOWS: dict[str, dict[str, tuple[float, float]]] = {
    "Standard": {"t2": (0, 2.6), "adc": (0, 2.6), "dwi": (0, 3.5)},
    "Lesion": {"t2": (0.3, 1.8), "adc": (0.5, 1.7), "dwi": (0.7, 2.8)},
    "Wide": {role: (0, top) for role, top in STORED_MAX.items()},
}


class Layer(BaseModel):
    role: str
    title: str
    top: float  # the value that 255 stands for


class Window(BaseModel):
    """Each sequence's values that are shown as black and as white."""

    title: str
    t2: tuple[float, float]
    adc: tuple[float, float]
    dwi: tuple[float, float]


class Marker(BaseModel):
    key: str
    lesion: int  # its rank
    label: str
    x: float
    y: float
    frame: int
    position: tuple[float, float, float]  # LPS mm


class ViewerSettings(BaseModel):
    shape: tuple[int, ...]  # slices, rows, columns
    affine: list[list[float]]  # 3 x 4, from those indices to LPS mm
    slice: int  # shown first
    sequences: list[Layer]
    windows: list[Window]
    lesions: list[Marker]
    points: list[tuple[float, float, float]]  # those that were given, in LPS mm


def display_grid(scan: Scan) -> Volume:
    t2, gland = scan.t2, scan.unedited_gland
    # The field holds the gland with room about it, and stays inside the T2.
    wanted = max(MAX_SIDE * PIXEL_MM, 1.3 * (np.ptp(gland.bounds, axis=0) * t2.spacing)[1:].max())
    size = np.array(t2.data.shape)
    field = np.minimum(size * t2.spacing, (np.inf, wanted, wanted))
    half = field / t2.spacing / 2
    centre = t2.position(np.clip(gland.middle, half - 0.5, np.maximum(half, size - half) - 0.5))
    mm = wanted / MAX_SIDE
    shape = (len(t2.data), round(field[1] / mm), round(field[2] / mm))
    return t2.grid(centre, shape, (t2.spacing[0], mm, mm))


class Display:
    def __init__(self, scan: Scan, outlines: Volume) -> None:
        self.grid, self.outlines = display_grid(scan), outlines
        self.images = {role: volume.onto(self.grid).data for role, volume in scan.sequences.items()}
        self.zones, self.lesions = (
            m.onto(self.grid, nearest=True).data for m in (scan.gland.zones, outlines)
        )
        self.middle = self.grid.index(scan.t2.position(scan.gland.middle))
        self.middle_slice = round(scan.gland.middle[0])

    def view(self, findings: pl.DataFrame, out: Path) -> View:
        """One deflated file of bytes: each sequence's volume, then the zones, then the lesions' ranks."""
        layers = [
            (image * (255 / STORED_MAX[role]) + 0.5).clip(0, 255) for role, image in self.images.items()
        ]
        packed = np.stack([*layers, self.zones, self.lesions], dtype=np.uint8, casting="unsafe")
        (out / VOLUMES_FILE).write_bytes(imagecodecs.deflate_encode(packed.tobytes(), level=1))
        findings = findings.with_columns(position=pl.concat_list("x_mm", "y_mm", "z_mm"))
        settings = ViewerSettings(
            shape=self.zones.shape,
            affine=self.grid.affine[:3].round(4).tolist(),
            slice=findings["frame"][0] if findings.height else self.middle_slice,
            sequences=[Layer(role=role, title=TITLES[role], top=STORED_MAX[role]) for role in self.images],
            windows=[Window(title=title, **window) for title, window in WINDOWS.items()],
            lesions=[Marker(**row) for row in findings.select(*Marker.model_fields).to_dicts()],
            points=findings.filter(~pl.col("is_found"))["position"].to_list(),
        )
        return View(
            kind="volumes",
            source=SOURCE,
            files={"volumes": VOLUMES_FILE},
            settings=settings.model_dump(),
            embeddable=True,
        )
