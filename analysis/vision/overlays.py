"""Still pictures of findings in their labels' colours, which can be drawn again after corrections.

The web server imports this, so it draws with Pillow and not OpenCV.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from analysis.core.colours import rgb
from analysis.core.labels import Label
from analysis.core.result import Overlay, Picture

JPEG_QUALITY = 88
OVERSAMPLING = 2  # Pillow does not smooth its lines
RING_PX = 10  # the radius of the ring at a path's start, and about a finding that has no outline
FILL_OPACITY = 110  # of 255
MAX_LARGE_DOTS = 50_000  # more than this are one pixel each
UNKNOWN_COLOUR = "#999999"


def write_picture(
    out: Path,
    path: str,
    backdrop: NDArray[np.uint8],
    findings: pl.DataFrame,
    labels: Iterable[Label],
    *,
    source: str,
    title: str,
    caption: str = "",
    outlines: Mapping[str, NDArray[Any]] | None = None,
    style: Literal["outline", "filled", "path"] = "outline",
    origin: tuple[float, float] = (-0.5, -0.5),
    zoom: float = 1.0,
) -> Picture:
    """Write the JPEG `out / path`, and beside it what is needed to draw it again.

    `backdrop` is (height, width, 3) RGB, with all that no correction changes: scale bar, regions, other
    panels. `findings` has the `key`, `label`, `x` and `y` of the findings of `source`. `outlines` maps keys
    to (n, 2) points x, y; a finding that it lacks is not drawn, and without it every finding is a dot.
    Places are in the source's pixels, and a place p is drawn at (p - origin) × zoom.
    """
    stem = path.rpartition(".")[0]
    overlay = Overlay(
        source=source,
        backdrop=f"{stem}-backdrop.jpg",
        outlines=None if outlines is None else f"{stem}-outlines.parquet",
        style=style,
        origin=origin,
        zoom=zoom,
    )
    (out / path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(backdrop).save(out / overlay.backdrop, quality=JPEG_QUALITY)
    if outlines is not None and overlay.outlines:
        points = [np.asarray(own, np.float32).ravel() for own in outlines.values()]
        schema = pl.Schema({"key": pl.String(), "points": pl.List(pl.Float32)})
        pl.DataFrame({"key": list(outlines), "points": points}, schema).write_parquet(out / overlay.outlines)
    draw_overlay(out, overlay, findings, labels).save(out / path, quality=JPEG_QUALITY)
    return Picture(path=path, title=title, caption=caption, overlay=overlay)


def draw_overlay(
    folder: Path, overlay: Overlay, findings: pl.DataFrame, labels: Iterable[Label]
) -> Image.Image:
    """`findings` are those of the overlay's source. Any that are flagged `is_added` get a ring."""
    colours = {label.value: label.colour for label in labels}
    findings = findings.with_columns(pl.col("key", "label").cast(pl.String))
    with Image.open(folder / overlay.backdrop) as opened:
        picture = opened.convert("RGB")
    if overlay.outlines is None:
        picture = _with_dots(picture, overlay, findings, colours)
    layer = Image.new("RGBA", (OVERSAMPLING * picture.width, OVERSAMPLING * picture.height))
    pen = ImageDraw.Draw(layer)

    def on_layer(points: Any) -> list[float]:
        return list(((np.reshape(points, (-1, 2)) - overlay.origin) * overlay.zoom * OVERSAMPLING).ravel())

    def ring(place: list[float], label: str) -> None:
        pen.circle(place, RING_PX * OVERSAMPLING, outline=_rgb(colours, label), width=2 * OVERSAMPLING)

    if overlay.outlines:
        outlines = pl.read_parquet(folder / overlay.outlines, glob=False)
        shown = outlines.join(findings.select("key", "label"), on="key", maintain_order="left")
        for _, flat, label in shown.filter(pl.col("points").list.len() > 0).iter_rows():
            points, colour = on_layer(flat), _rgb(colours, label)
            if overlay.style == "path":
                ring(points[:2], label)
            else:
                points += points[:2]
            if overlay.style == "filled":
                pen.polygon(points, fill=(*colour, FILL_OPACITY))
            pen.line(points, colour, OVERSAMPLING * (1 if overlay.style == "filled" else 2))
    if "is_added" in findings.columns:
        for label, x, y in findings.filter("is_added").select("label", "x", "y").iter_rows():
            ring(on_layer((x, y)), label)
    layer = layer.reduce(OVERSAMPLING)
    picture.paste(layer, mask=layer)
    return picture


def _with_dots(
    picture: Image.Image, overlay: Overlay, findings: pl.DataFrame, colours: Mapping[str, str]
) -> Image.Image:
    pixels, side = np.array(picture), 2 if findings.height <= MAX_LARGE_DOTS else 1
    places = ((findings.select("x", "y").to_numpy() - overlay.origin) * overlay.zoom).astype(np.intp)
    names = findings["label"].unique().sort()
    palette = np.array([_rgb(colours, name) for name in names], np.uint8).reshape(-1, 3)
    own_colours = palette[findings["label"].cast(pl.Enum(names)).to_physical().to_numpy()]
    for shift in np.ndindex(side, side):
        x, y = np.clip(places + shift, 0, np.subtract(picture.size, 1)).T
        pixels[y, x] = own_colours
    return Image.fromarray(pixels)


def _rgb(colours: Mapping[str, str], label: str) -> tuple[int, ...]:
    return rgb(colours.get(label, UNKNOWN_COLOUR))
