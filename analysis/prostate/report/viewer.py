"""The sequences on one grid about the gland, for the viewer, the pictures and the thumbnails."""

import zlib
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import Image

from analysis.core.result import Picture, View
from analysis.io.mri.volume import Array, Volume
from analysis.prostate.inputs.study import TITLES
from analysis.prostate.segmentation.scan import Scan

SOURCE = "Examination"
VOLUMES_FILE = "volumes.bin"
PIXEL_MM, MAX_SIDE = 0.5, 224
THUMBNAIL_REACH = 32
MAX_PICTURES = 4
STORED_MAX = {"t2": 4.0, "adc": 3.06, "dwi": 6.0}  # on the scan's scales; stored as 255
WINDOWS: dict[str, dict[str, tuple[float, float]]] = {
    "Standard": {"t2": (0, 2.6), "adc": (0, 2.6), "dwi": (0, 3.5)},
    "Lesion": {"t2": (0.3, 1.8), "adc": (0.5, 1.7), "dwi": (0.7, 2.8)},
    "Wide": {role: (0, top) for role, top in STORED_MAX.items()},
}


def display_grid(scan: Scan) -> Volume:
    t2, middle = scan.t2, scan.voxels.mean(axis=0)
    # The field holds the gland with room about it, and stays inside the T2.
    wanted = max(MAX_SIDE * PIXEL_MM, 1.3 * (np.ptp(scan.voxels, axis=0) * t2.spacing)[1:].max())
    size = np.array(t2.data.shape)
    field = np.minimum(size * t2.spacing, (np.inf, wanted, wanted))
    half = field / t2.spacing / 2
    centre = t2.position(np.clip(middle, half - 0.5, np.maximum(half, size - half) - 0.5))
    mm = wanted / MAX_SIDE
    shape = (len(t2.data), round(field[1] / mm), round(field[2] / mm))
    return t2.grid(centre, shape, (t2.spacing[0], mm, mm))


class Display:
    def __init__(self, scan: Scan, outlines: Volume) -> None:
        self.grid = display_grid(scan)
        self.images = {role: volume.onto(self.grid).data for role, volume in scan.sequences.items()}
        self.zones, self.lesions = (
            m.onto(self.grid, nearest=True).data for m in (scan.gland.zones, outlines)
        )
        self.middle_slice = round(scan.voxels[:, 0].mean())

    def _grey(self, role: str, frame: int) -> Array:
        low, high = WINDOWS["Standard"][role]
        return np.asarray((255 * (self.images[role][frame] - low) / (high - low)).clip(0, 255), np.uint8)

    def thumbnail(self, position: Array) -> Array:
        """T2 and ADC, above DWI and the lesions' outlines."""
        frame, y, x = self.grid.index(position)
        frame, side = int(np.clip(round(frame), 0, len(self.zones) - 1)), 2 * THUMBNAIL_REACH
        masks = np.where(self.lesions[frame] > 0, 255, 70 * (self.zones[frame] > 0)).astype(np.uint8)
        planes = [*(self._grey(role if role in self.images else "t2", frame) for role in TITLES), masks]
        tiles = [cv2.getRectSubPix(plane, (side, side), (x, y)) for plane in planes]
        return np.block([tiles[:2], tiles[2:]])

    def view(self, findings: pl.DataFrame, out: Path) -> View:
        """One deflated file of bytes: each sequence's volume, then the zones, then the lesions' ranks."""
        layers = [
            (255 * image / STORED_MAX[role]).round().clip(0, 255) for role, image in self.images.items()
        ]
        packed = np.stack([*layers, self.zones, self.lesions]).astype(np.uint8)
        (out / VOLUMES_FILE).write_bytes(zlib.compress(packed.tobytes(), 1))
        settings = {
            "shape": self.zones.shape,
            "affine": self.grid.affine[:3].round(4).tolist(),
            "slice": findings["frame"][0] if findings.height else self.middle_slice,
            "sequences": [{"role": r, "title": TITLES[r], "top": STORED_MAX[r]} for r in self.images],
            "windows": [{"title": title, **window} for title, window in WINDOWS.items()],
            "lesions": findings.select("key", "lesion", "label", "x", "y", "frame").to_dicts(),
        }
        return View(
            kind="volumes", source=SOURCE, files={"volumes": VOLUMES_FILE}, settings=settings, embeddable=True
        )

    def pictures(self, findings: pl.DataFrame, out: Path) -> list[Picture]:
        shown = findings.head(MAX_PICTURES).select("lesion", "frame", "x", "y").rows()
        pictures = []
        for rank, frame, x, y in shown or [(0, self.middle_slice, 0, 0)]:
            panels = []
            for role in self.images:
                panel = cv2.cvtColor(
                    cv2.resize(self._grey(role, frame), None, fx=2, fy=2), cv2.COLOR_GRAY2RGB
                )
                _outline(panel, self.zones[frame] > 0, (86, 180, 233))
                if rank:
                    _outline(panel, self.lesions[frame] == rank, (255, 140, 40))
                    if not (self.lesions[frame] == rank).any():
                        cv2.circle(panel, (round(2 * x), round(2 * y)), 14, (255, 140, 40), 2, cv2.LINE_AA)
                panels.append(panel)
            path = f"lesion-{rank}.jpg" if rank else "gland.jpg"
            Image.fromarray(np.hstack(panels)).save(out / path, quality=85)
            titles = ", ".join(TITLES[role] for role in self.images)
            caption = f"{titles}. The patient's right is on the left."
            pictures.append(
                Picture(path=path, title=f"Lesion {rank}" if rank else "Mid gland", caption=caption)
            )
        return pictures


def _outline(panel: Array, mask: Array, colour: tuple[int, int, int]) -> None:
    enlarged = (cv2.resize(mask.astype(np.float32), panel.shape[1::-1]) > 0.5).astype(np.uint8)
    contours, _ = cv2.findContours(enlarged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(panel, contours, -1, colour, 2, cv2.LINE_AA)
