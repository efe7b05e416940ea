"""What can be set, for an analysis and for training."""

from datetime import datetime
from typing import Literal, Self

from pydantic import field_validator, model_validator

from analysis.core.parameters import Parameters, parameter
from analysis.core.polygons import MAX_TEXT, parse_corners

WHO_RAPID_UM_S, WHO_PROGRESSIVE_UM_S = 25.0, 5.0
RATE_TOLERANCE = 0.05  # between `fps` and the rate that a file states


class Calibrated(Parameters):
    um_per_px: float | None = parameter(
        None,
        "Scale",
        "The width of one pixel in the sample, measured with a stage micrometer. Grades need it.",
        unit="µm/px",
        section="Microscope",
        ge=0.01,
        le=20,
    )
    fps: float | None = parameter(
        None,
        "Capture rate",
        "The rate at which the camera filmed, which the file may state wrongly. Grades need it.",
        unit="frames/s",
        section="Microscope",
        ge=1,
        le=5000,
    )
    mode: Literal["auto", "field", "cell"] = parameter(
        "auto",
        "Kind of video",
        "A whole field, or one cell that is kept in the centre. Auto tells videos apart, and takes a table "
        "for a whole field.",
    )


class MotilityParameters(Calibrated):
    chamber_depth_um: float | None = parameter(
        None,
        "Chamber depth",
        "With the dilution, this gives the concentration.",
        unit="µm",
        section="Microscope",
        summary_only=True,
        ge=1,
        le=1000,
    )
    capillary_factor: float = parameter(
        1.0,
        "Capillary correction",
        "A chamber that fills by capillarity holds too few cells where it is filmed. The concentration is "
        "multiplied by this factor, which its maker states; about 1.3 at a depth of 20 µm.",
        section="Microscope",
        summary_only=True,
        ge=1,
        le=2,
    )
    dilution: float | None = parameter(
        None,
        "Dilution factor",
        "1 for undiluted semen; 5 for one part of semen in four of diluent.",
        section="Sample",
        summary_only=True,
        ge=1,
        le=10_000,
    )
    volume_ml: float | None = parameter(
        None,
        "Volume",
        "Of the whole ejaculate.",
        unit="mL",
        section="Sample",
        summary_only=True,
        gt=0,
        le=1000,
    )
    collected_at: datetime | None = parameter(
        None, "Collected", "When the sample was collected.", section="Sample", summary_only=True
    )
    filmed_at: datetime | None = parameter(
        None, "Filmed", "When the video was recorded.", section="Sample", summary_only=True
    )
    temperature_c: float | None = parameter(
        None,
        "Temperature",
        "Of the stage while filming.",
        unit="°C",
        section="Sample",
        summary_only=True,
        ge=0,
        le=50,
    )
    abstinence_days: float | None = parameter(
        None,
        "Abstinence",
        "Since the last ejaculation.",
        unit="days",
        section="Sample",
        summary_only=True,
        ge=0,
        le=3650,
    )
    liquefaction_min: float | None = parameter(
        None,
        "Liquefaction",
        "From collection until the sample was liquid.",
        unit="min",
        section="Sample",
        summary_only=True,
        ge=0,
        le=1440,
    )
    viscosity: Literal["normal", "high"] | None = parameter(
        None,
        "Viscosity",
        "High where a drop draws a thread of over 2 cm.",
        section="Sample",
        summary_only=True,
    )
    ph: float | None = parameter(
        None, "pH", "Of the liquefied sample.", section="Sample", summary_only=True, ge=4, le=11
    )
    vitality: float | None = parameter(
        None,
        "Vitality",
        "Live sperm, by a dye or swelling test.",
        unit="%",
        section="Sample",
        summary_only=True,
        ge=0,
        le=100,
    )
    normal_forms: float | None = parameter(
        None,
        "Normal forms",
        "By strict criteria, on a stained smear.",
        unit="%",
        section="Sample",
        summary_only=True,
        ge=0,
        le=100,
    )
    round_cells: float | None = parameter(
        None,
        "Round cells",
        "Leukocytes and immature germ cells.",
        unit="million/mL",
        section="Sample",
        summary_only=True,
        ge=0,
        le=1000,
    )
    region: str | None = parameter(
        None,
        "Region",
        "Count only the cells inside this polygon: its corners in pixels, like 0,0 400,0 400,300 0,300.",
        max_length=MAX_TEXT,
    )
    rapid_um_s: float = parameter(
        WHO_RAPID_UM_S,
        "Grade a from",
        "Net progress in one second.",
        unit="µm/s",
        section="Advanced",
        gt=0,
        le=500,
    )
    progressive_um_s: float = parameter(
        WHO_PROGRESSIVE_UM_S,
        "Grade b from",
        "Net progress in one second.",
        unit="µm/s",
        section="Advanced",
        gt=0,
        le=500,
    )
    noise_floor_um: float = parameter(
        0.5,
        "Noise floor",
        "A head that strays less than this from its usual place, within a second, is immotile. "
        "The floor is never under 0.3 px, or 0.8 px for a table.",
        unit="µm",
        section="Advanced",
        ge=0,
        le=20,
    )
    min_track_s: float | None = parameter(
        None,
        "Shortest graded track",
        "Shorter tracks are ungraded. Left out, it is 1 s, or less where the recording is under 4 s or many "
        "tracks are short.",
        unit="s",
        section="Advanced",
        ge=0.2,
        le=60,
    )
    hyperactive_vcl: float = parameter(
        150.0, "Hyperactivation: VCL from", "Defined at 60 frames/s.", unit="µm/s", section="Advanced", gt=0
    )
    hyperactive_lin: float = parameter(
        0.5, "Hyperactivation: LIN up to", "Over one second.", section="Advanced", gt=0, le=1
    )
    hyperactive_alh: float = parameter(
        7.0,
        "Hyperactivation: ALH from",
        "Full width, from side to side.",
        unit="µm",
        section="Advanced",
        gt=0,
    )
    remove_drift: bool = parameter(
        True, "Remove drift", "Subtract the motion that still cells and debris share.", section="Advanced"
    )
    polarity: Literal["auto", "bright", "dark"] = parameter(
        "auto", "Heads appear", "Bright in phase contrast, and dark in bright field.", section="Advanced"
    )
    head_px: float | None = parameter(
        None,
        "Head length",
        "Found from the video unless you give it.",
        unit="px",
        section="Advanced",
        ge=3,
        le=100,
    )

    @field_validator("region")
    @classmethod
    def _check_region(cls, text: str | None) -> str | None:
        if text:
            parse_corners(text)
        return text

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.progressive_um_s >= self.rapid_um_s:
            raise ValueError("progressive_um_s must be under rapid_um_s")
        if (minutes := self.minutes_to_filming) is not None and minutes < 0:
            raise ValueError("filmed_at is before collected_at")
        return self

    @property
    def calibrated(self) -> bool:
        return self.um_per_px is not None and self.fps is not None

    @property
    def minutes_to_filming(self) -> float | None:
        if self.collected_at is None or self.filmed_at is None:
            return None
        if (self.collected_at.tzinfo is None) != (self.filmed_at.tzinfo is None):
            raise ValueError("Give a time zone for both collected_at and filmed_at, or for neither")
        return (self.filmed_at - self.collected_at).total_seconds() / 60


class TrainingParameters(Calibrated):
    clusters: int = parameter(
        3,
        "Clusters",
        "Of each expert. Without labels, all but the slowest and fastest are intermediate.",
        ge=2,
        le=8,
    )
    anomaly_share: float = parameter(
        0.05, "Anomaly share", "The share of fitted cells that each expert finds too far out.", gt=0, le=0.5
    )
    steps: int = parameter(1500, "Training steps", "Of the detector, on labelled heads.", ge=1, le=10**6)
    scenes: int = parameter(
        8000, "Rendered pictures", "Mixed into the detector's training.", ge=10, le=50_000
    )
