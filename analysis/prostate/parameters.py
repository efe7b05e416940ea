"""What can be set, for an analysis and for training."""

from typing import Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from analysis.core.parameters import Parameters, parameter
from analysis.core.polygons import MAX_TEXT
from analysis.prostate.notation import parse_categories, parse_outlines

MIN_PATIENTS = 4  # to train: with significant cancer, and without
_CHOSEN = "Its number. Left empty, it is chosen from the DICOM headers."


class ProstateParameters(Parameters):
    psa: float | None = parameter(
        None,
        "PSA",
        "Serum PSA, for PSA density, which enters the probability.",
        unit="ng/mL",
        section="Sample",
        summary_only=True,
        ge=0,
        le=100_000,
    )
    age: float | None = parameter(
        None,
        "Age",
        "It enters the probability.",
        unit="years",
        section="Sample",
        summary_only=True,
        ge=18,
        le=120,
    )
    pirads: str | None = parameter(
        None,
        "PI-RADS categories",
        "The reader's own, by version 2.1: a lesion's number or its x,y,z, then its category, as 1: 4; 2: 3.",
        summary_only=True,
        max_length=4000,
    )
    points: str | None = parameter(
        None,
        "Points to score",
        "Positions in DICOM patient coordinates (LPS), as x,y,z; x,y,z. Or the name of a table among the "
        "files, with the columns x, y and z. They add to the lesions that are found.",
        unit="mm",
        max_length=4000,
    )
    search: bool = parameter(True, "Search for lesions", "Without it, only the given points are scored.")
    gland_mask: str | None = parameter(
        None,
        "Mask of the gland",
        "The name of one of the files, or none. Left empty, it is the one with gland or zones in its name.",
        section="Advanced",
        max_length=1000,
    )
    gland_outline: str | None = parameter(
        None,
        "Redrawn outline of the gland",
        "For each slice, its number from the feet and corners in LPS, as 12: x,y x,y x,y; 13: none.",
        unit="mm",
        section="Advanced",
        max_length=MAX_TEXT,
    )
    t2_series: int | None = parameter(None, "Axial T2 series", _CHOSEN, ge=0)
    adc_series: int | None = parameter(None, "ADC series", _CHOSEN, ge=0)
    dwi_series: int | None = parameter(None, "DWI series", _CHOSEN, ge=0)

    @field_validator("pirads", "gland_outline")
    @classmethod
    def _is_readable(cls, text: str | None, info: ValidationInfo) -> str | None:
        (parse_categories if info.field_name == "pirads" else parse_outlines)(text or "")
        return text


class TrainingParameters(Parameters):
    name: str = parameter("Prostate model", "Name", "What reports call the model.", max_length=100)
    cohort: str = parameter(
        "the clinic's own archive", "Cohort", "What reports say calibrated the probabilities.", max_length=200
    )
    patient_model: Literal["best", "lesion", "whole_gland"] = parameter(
        "best",
        "Patient model",
        "What gives the patient's probability. With best, the whole-gland 3D ResNet10 must win clearly. "
        "Where it is used, similar samples are found by its embedding.",
    )
    loss: Literal["best", "softmax", "arcface", "sub_centre_arcface", "expanded_arcface"] = parameter(
        "best", "Loss", "With best, all four are compared, which takes four times as long."
    )
    threshold: float = parameter(
        0.2, "Threshold", "The probability from which a biopsy is counted as advised.", gt=0, lt=1
    )
    folds: int = parameter(5, "Folds", "Of the cross-validation by patient.", ge=2, le=10)
    repeats: int = parameter(3, "Repeats", "Of the lesion model's cross-validation.", ge=1, le=20)
    lesion_epochs: int = parameter(20, "Lesion epochs", "For each fit of the lesion model.", ge=1, le=1000)
    resnet_epochs: int = parameter(
        20, "ResNet epochs", "For each fit of the 3D ResNet10; 0 skips it.", ge=0, le=1000
    )
    resnet_width: int = parameter(16, "ResNet width", "Channels of its first stage.", ge=2, le=64)
    segmenter_steps: int = parameter(
        2000, "Segmenter steps", "Used where a manifest's rows have zone masks.", ge=1, le=1_000_000
    )

    @model_validator(mode="after")
    def _fits_what_is_chosen(self) -> Self:
        if self.patient_model == "whole_gland" and not self.resnet_epochs:
            raise ValueError("The whole-gland model needs at least one ResNet epoch")
        return self
