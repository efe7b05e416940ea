"""The pixel size that a header states, in µm."""

from xml.etree.ElementTree import Element

import tifffile

# 9,600 dpi, the finest print resolution, is 2.6 µm a pixel.
COARSEST_TAG_UM = 2.5
UM_IN_UNIT = {
    "nm": 1e-3,
    "µm": 1.0,
    "μm": 1.0,
    "um": 1.0,
    "micron": 1.0,
    "\\u00B5m": 1.0,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
    "microns": 1.0,
    "inch": 25400.0,
    "in": 25400.0,
}


def tag_pixel_size(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> float | None:
    imagej_unit = (tiff.imagej_metadata or {}).get("unit", "")
    unit = UM_IN_UNIT.get(imagej_unit) or {2: 25400.0, 3: 1e4, 4: 1e3, 5: 1.0}.get(page.resolutionunit, 0.0)
    if "XResolution" not in page.tags or not all(page.resolution):
        return None
    size = square_pixel(unit / page.resolution[0], unit / page.resolution[1])
    return size if size and size < COARSEST_TAG_UM else None


def square_pixel(across: float, down: float) -> float | None:
    """One pixel size from a header's two, or None where they are missing or disagree."""
    return (across + down) / 2 if across > 0 and abs(across - down) < 0.05 * across else None


def czi_pixel_size(metadata: Element) -> float | None:
    across, down = (
        1e6 * float(metadata.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value") or 0)
        for axis in "XY"
    )
    return square_pixel(across, down)


def ome_pixel_size(pixels: Element) -> float | None:
    across, down = (
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * UM_IN_UNIT.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XY"
    )
    return square_pixel(across, down or across)
