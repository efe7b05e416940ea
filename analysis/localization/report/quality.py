"""The figures of a field's quality, and the warnings that they raise."""

from pydantic import BaseModel

from analysis.core.result import QualityWarning, warnings_of

MAX_SATURATED = 0.01
MAX_EDGE_WIDTH, MIN_EDGE_PX = 0.25, 7  # in diameters; and in pixels, since any edge is a few wide
MAX_UNEVENNESS = 0.5
MIN_SIGNAL = 1.0
MIN_DIAMETER_PX = 14
MAX_CUT = 0.5


class Quality(BaseModel):
    diameter_px: float | None = None  # of a usual nucleus
    saturated: float | None = None  # the share of cells' pixels at the detector's top, in the protein channel
    edge_width: float | None = None  # of nuclei, in their diameters
    unevenness: float | None = None  # how far a plane through the nuclei's brightness tilts, over their mean
    signal: float | None = None  # the protein in the cells, over the spread of its background
    is_copy: bool = False  # the protein channel has the very pixels of another

    @property
    def has_weak_signal(self) -> bool:
        return self.signal is not None and self.signal < MIN_SIGNAL


def quality_warnings(name: str, quality: Quality, cells: int, cut: int) -> list[QualityWarning]:
    found = {}
    if not cells:
        found["no_cells"] = "No cell was found. Check the channels' roles, or set `nucleus_diameter`."
    elif cut > MAX_CUT * cells:
        found["border_cells"] = (
            f"The field's edge cuts {cut} of {cells} nuclei, whose cells count in no "
            "share. LabelledImage a larger field."
        )
    if quality.is_copy:
        found["channels_identical"] = "The protein channel is a copy of another. Check the files."
    if (quality.saturated or 0) > MAX_SATURATED:
        found["saturated"] = (
            f"{quality.saturated:.1%} of the cells' pixels are saturated in the protein "
            "channel, which flattens "
            "ratios. Shorten the exposure."
        )
    if (quality.edge_width or 0) > max(MAX_EDGE_WIDTH, MIN_EDGE_PX / (quality.diameter_px or 1)):
        found["out_of_focus"] = (
            "The nuclei's edges are blurred, so fine patterns may be lost. Check the focus."
        )
    if (quality.unevenness or 0) > MAX_UNEVENNESS:
        found["uneven_light"] = (
            f"The nuclei's brightness changes by {quality.unevenness:.0%} across the "
            "field. Correct the shading "
            "before comparing intensities."
        )
    if quality.has_weak_signal:
        found["weak_signal"] = "The protein hardly rises above the background, so no pattern is called."
    if quality.signal is not None and (quality.diameter_px or 0) < MIN_DIAMETER_PX:
        found["small_cells"] = (
            f"Nuclei are {quality.diameter_px:.0f} pixels across. That shows nucleus against cytoplasm, but "
            "no finer pattern. Use a higher magnification for those."
        )
    return warnings_of(found.items(), name)
