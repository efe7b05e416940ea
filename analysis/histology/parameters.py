"""What can be set, for an analysis and for training."""

from typing import Literal, Self

from pydantic import model_validator

from analysis.core.parameters import Parameters, parameter

FINEST_UM_PER_PX, COARSEST_UM_PER_PX = 0.05, 2.0
MAX_CLUSTERS = 12


class _Calibrated(Parameters):
    um_per_px: float | None = parameter(
        None,
        "Pixel size",
        "About 0.25 for a 40x scan and 0.5 for 20x. Needed where a file states none.",
        unit="µm",
        section="Microscope",
        ge=FINEST_UM_PER_PX,
        le=COARSEST_UM_PER_PX,
    )


class HistologyParameters(_Calibrated):
    features: Literal["stain", "texture", "learned"] = parameter(
        "learned",
        "Cluster on",
        "The network's embedding (learned), hematoxylin (stain), or intensity and co-occurrence (texture).",
    )
    clusters: int | None = parameter(
        None, "Clusters", "Left empty, the number is chosen from 2 to 8.", ge=1, le=MAX_CLUSTERS
    )
    shapes: Literal["auto", "regions", "nuclei"] = parameter(
        "auto",
        "Shapes are",
        "What a GeoJSON or XML file outlines. With auto, cell objects and nucleus-sized shapes are nuclei.",
        section="Advanced",
    )
    balance: bool = parameter(
        False,
        "Balance classes",
        "Weigh the given classes equally when clustering. The clusters have then seen the labels.",
        section="Advanced",
    )
    compare: bool = parameter(
        False,
        "Compare features",
        "With labelled nuclei, also score 16 texture settings and the other features.",
        section="Advanced",
    )
    patch_size: int = parameter(
        30,
        "Texture patch",
        "The side of the patch, in the image's pixels.",
        unit="px",
        section="Advanced",
        ge=4,
        le=256,
    )
    bins: int = parameter(10, "Texture bins", "The number of grey levels.", section="Advanced", ge=2, le=256)
    distance: int = parameter(
        2, "Texture distance", "Between the pixels of a pair.", unit="px", section="Advanced", ge=1, le=64
    )

    @model_validator(mode="after")
    def _pairs_fit_the_patch(self) -> Self:
        if self.distance >= self.patch_size:
            raise ValueError("distance must be less than patch_size")
        return self


class TrainingParameters(_Calibrated):
    steps: int = parameter(1000, "Steps", "Each takes about 0.3 s on one core.", ge=1, le=1_000_000)
    learning_rate: float = parameter(0.001, "Learning rate", "The peak of the schedule.", gt=0, le=0.1)
    start: Literal["model", "imagenet"] = parameter(
        "model", "Start from", "The current model, or ResNet-18's ImageNet weights, which are downloaded."
    )
    seed: int = parameter(0, "Seed", "Fixes the split and the crops.", section="Advanced", ge=0, lt=2**32)
    name: str = parameter("Own nucleus network", "Name", "For the model's card.", max_length=80)
    tissue: str = parameter(
        "the tissue of its own training set", "Tissue", "What reports say it was checked on.", max_length=300
    )
    data: str = parameter("Own labelled images", "Data", "What the card calls the data.", max_length=200)
    terms: str = parameter("Not stated", "Terms", "The terms of the data, for the card.", max_length=300)
    credit: str = parameter("", "Credit", "Who labelled the data, for the card.", max_length=300)
