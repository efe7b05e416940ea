"""What can be set, for an analysis and for training."""

from analysis.core.parameters import Parameters, parameter

MIN_PATIENTS = 4  # to train: with significant cancer, and without
_CHOSEN = "Its number. Left empty, it is chosen from the DICOM headers."


class ProstateParameters(Parameters):
    psa: float | None = parameter(
        None,
        "PSA",
        "Serum PSA, for PSA density.",
        unit="ng/mL",
        section="Sample",
        summary_only=True,
        ge=0,
        le=100_000,
    )
    points: str | None = parameter(
        None,
        "Points to score",
        "Positions in DICOM patient coordinates (LPS), as x,y,z; x,y,z. Or the name of a table among the "
        "files, with the columns x, y and z. Left empty, lesions are searched for.",
        unit="mm",
        max_length=4000,
    )
    t2_series: int | None = parameter(None, "Axial T2 series", _CHOSEN, ge=0)
    adc_series: int | None = parameter(None, "ADC series", _CHOSEN, ge=0)
    dwi_series: int | None = parameter(None, "DWI series", _CHOSEN, ge=0)


class TrainingParameters(Parameters):
    name: str = parameter("Prostate model", "Name", "What reports call the model.", max_length=100)
    cohort: str = parameter(
        "the clinic's own archive", "Cohort", "What reports say calibrated the probabilities.", max_length=200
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
