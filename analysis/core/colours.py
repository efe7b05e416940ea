"""The colours of charts, labels and overlays."""

# Okabe and Ito's colours, which stay apart under colour blindness, then four more.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
    "#7f7f7f", "#b8a800", "#6a3d9a", "#8c564b", "#17becf", "#1b2a41",
)  # fmt: skip


def nth_colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def rgb(colour: str) -> tuple[int, int, int]:
    """From `#rrggbb`, each 0 to 255."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


def bgr(colour: str) -> tuple[int, int, int]:
    """In OpenCV's order."""
    return rgb(colour)[::-1]
