"""What can be set, for an analysis and for training."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from analysis.behavior.geometry import notation
from analysis.core.parameters import Parameters, parameter
from analysis.core.polygons import MAX_TEXT

MAX_ANIMALS = 200  # in one arena

NetworkKind = Literal["n-node", "baseline"]

_PARSERS: dict[str, Callable[[str], object]] = {
    "arena": notation.parse_arenas,
    "animal_point": notation.parse_points,
    "grid": notation.parse_grid,
    "zones": notation.parse_zones,
    "periods": notation.parse_periods,
    "swaps": notation.parse_swaps,
}


class RecordingParameters(Parameters):
    """What it takes to turn files into clean tracks."""

    fps: float | None = parameter(
        None,
        "Capture rate",
        "The rate at which the camera filmed, which the file may state wrongly. Without it, time is in "
        "frames.",
        unit="frames/s",
        section="Microscope",
        ge=0.01,
        le=5000,
    )
    cm_per_px: float | None = parameter(
        None,
        "Scale",
        "The width of one pixel at the animals' depth. Without it, lengths are in pixels.",
        unit="cm/px",
        section="Microscope",
        ge=1e-5,
        le=1000,
    )
    arena: str | None = parameter(
        None,
        "Arena",
        "Its corners in order, like 0,0 100,0 100,80; or several arenas with names, like a: 0,0 9,0 9,9; "
        "b: ... You can also upload or draw them.",
        section="Microscope",
        max_length=MAX_TEXT,
    )
    grid: str | None = parameter(
        None,
        "Grid of arenas",
        "Rows by columns, like 8x12. It cuts the arena, or else the whole frame, into wells or tubes.",
        section="Microscope",
        max_length=20,
    )
    grid_shape: Literal["rectangle", "circle"] = parameter(
        "rectangle", "Shape in the grid", "Of each well or tube.", section="Microscope"
    )
    animals: int | None = parameter(
        None,
        "Animals",
        "How many there are in each arena. Counted unless you give it.",
        section="Sample",
        ge=1,
        le=MAX_ANIMALS,
    )
    body_length: float | None = parameter(
        None,
        "Body length",
        "In the tracks' own unit, usually pixels. Each animal's own is measured unless you give it.",
        section="Sample",
        gt=0,
        le=1e6,
    )
    animal_point: str | None = parameter(
        None,
        "A point on an animal",
        "In the first analysed frame, like 120,85. It shows what to look for. Give one for each kind.",
        section="Sample",
        max_length=1000,
    )
    polarity: Literal["auto", "dark", "bright"] = parameter(
        "auto", "Polarity", "Whether the animals are darker or brighter than the floor.", section="Advanced"
    )
    threshold: float | None = parameter(
        None,
        "Threshold",
        "The least difference from the floor that is part of an animal. Measured unless you give it.",
        unit="grey levels",
        section="Advanced",
        ge=1,
        le=254,
    )
    min_area: float | None = parameter(
        None,
        "Smallest area",
        "Of an animal in a video. Measured unless you give it.",
        unit="px²",
        section="Advanced",
        ge=1,
        le=1e8,
    )
    max_area: float | None = parameter(
        None,
        "Largest area",
        "Of an animal, or of several that touch.",
        unit="px²",
        section="Advanced",
        ge=1,
        le=1e8,
    )
    start_frame: int | None = parameter(
        None, "Start frame", "The first that is analysed, from 0.", ge=0, le=2**31
    )
    end_frame: int | None = parameter(None, "End frame", "The last that is analysed.", ge=0, le=2**31)
    swaps: str | None = parameter(
        None,
        "Identity swaps",
        "120: 3, 5 exchanges animals 3 and 5 from frame 120 on. Separate several with semicolons.",
        section="Advanced",
        max_length=50_000,
    )
    max_gap_s: float = parameter(
        1.0, "Longest filled gap", "Longer gaps stay empty.", unit="s", section="Advanced", ge=0, le=60
    )
    min_likelihood: float | None = parameter(
        None,
        "Least likelihood",
        "DeepLabCut's points below it count as missing. It is 0.5 unless that would drop four fifths of "
        "them.",
        section="Advanced",
        ge=0,
        le=1,
    )

    @field_validator(*_PARSERS, check_fields=False)
    @classmethod
    def _check_notation(cls, text: str | None, info: ValidationInfo) -> str | None:
        if text:
            _PARSERS[str(info.field_name)](text)
        return text

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.end_frame is not None and self.end_frame <= (self.start_frame or 0):
            raise ValueError("end_frame must come after start_frame")
        if self.max_area is not None and self.max_area <= (self.min_area or 0):
            raise ValueError("max_area must be above min_area")
        return self


class FittingParameters(RecordingParameters):
    network: NetworkKind = parameter(
        "n-node",
        "Movement model",
        "The baseline LSTM reads the last step and the rays. The n-node model also reads poses, neighbours "
        "and identity, and predicts the pose.",
        section="Advanced",
    )
    effort: float = parameter(
        1.0,
        "Training effort",
        "Multiplies the length of training. 1 takes a minute or two for one recording.",
        section="Advanced",
        ge=0.01,
        le=100,
    )
    seed: int = parameter(0, "Seed", "For fitting and simulating.", section="Advanced", ge=0, le=2**31)


class BehaviorParameters(FittingParameters):
    simulate: bool = parameter(
        False, "Simulate", "Fit a model of the animals' next step, and let simulated animals move by it."
    )
    zones: str | None = parameter(
        None,
        "Zones",
        "Named polygons, like top: 0,0 100,0 100,40 0,40; nest: 5,5 9,5 9,9. You can also upload or draw "
        "them.",
        section="Microscope",
        max_length=MAX_TEXT,
    )
    repeat_zones: bool = parameter(
        False,
        "Repeat the zones",
        "Zones drawn in one arena take the same place in every other.",
        section="Microscope",
    )
    hidden_zones: str | None = parameter(
        None,
        "Hidden zones",
        "Names of zones, like nest; tube. An animal that vanishes at one stays in it until it is seen again.",
        section="Microscope",
        max_length=5000,
    )
    zone_entry: Literal["centre", "nose"] = parameter(
        "centre", "Zone entry by", "The point of the body that must be inside a zone."
    )
    periods: str | None = parameter(
        None,
        "Periods",
        "Measured apart, like before: 0-60; after: 60-120. In seconds from the first analysed frame, or in "
        "frames without a capture rate.",
        max_length=5000,
    )
    bin_s: float = parameter(
        60.0, "Time bin", "Measures are also given for each bin of this length.", unit="s", ge=1, le=86_400
    )
    wall_band: float = parameter(
        1.0,
        "Wall band",
        "Time this near the wall counts as thigmotaxis.",
        unit="body lengths",
        section="Advanced",
        gt=0,
        le=100,
    )
    rest_speed: float = parameter(
        0.2, "Rest below", "A bout's mean speed.", unit="body lengths/s", section="Advanced", gt=0, le=100
    )
    freezing_s: float = parameter(
        1.0, "Freezing from", "The shortest rest that counts as freezing.", unit="s", section="Advanced", gt=0
    )
    smoothing_s: float = parameter(
        0.2, "Smoothing", "Of paths, before speeds are taken.", unit="s", section="Advanced", ge=0, le=10
    )
    min_move: float = parameter(
        0.05,
        "Least move",
        "Trembling within it, or within the tracker's noise, adds no distance. With 0, all of it counts.",
        unit="body lengths",
        section="Advanced",
        ge=0,
        le=10,
    )
    identities_checked: bool = parameter(
        False,
        "Identities checked",
        "The doubtful crossings are watched and any swaps given, so each animal's measures are shown.",
        section="Advanced",
    )
    clusters: int | None = parameter(
        None,
        "Clusters of bouts",
        "Give a number to cluster this recording's bouts afresh. The model's clusters compare across "
        "samples.",
        section="Advanced",
        ge=2,
        le=12,
    )
    viewed: int = parameter(
        2, "Neighbours in nView", "How many of the nearest are listed.", section="Advanced", ge=1, le=20
    )
    overlay_s: float | None = parameter(
        None,
        "Length of the overlay",
        "Of the MP4 to download: 30 s unless you give it. The viewer always plays the whole recording.",
        unit="s",
        section="Advanced",
        ge=0,
        le=1e6,
    )
    runs: int = parameter(16, "Simulated runs", "Each is one group.", section="Advanced", ge=1, le=100)


class TrainingParameters(FittingParameters):
    clusters: int = parameter(
        6, "Clusters of bouts", "For every sample that the model analyses.", ge=2, le=12
    )
    movement: bool = parameter(True, "Fit the movement model", "Without it, only the clusters are fitted.")
