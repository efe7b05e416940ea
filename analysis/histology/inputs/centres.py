"""The cluster centres that an earlier result saved."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.histology.parameters import MAX_CLUSTERS, HistologyParameters
from analysis.io.annotations.shapes import read_json
from analysis.learn.clustering import Clustering

CENTRES_FILE = "clusters.json"


class SavedCentres(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    coverslip_clusters: Literal[1] = 1
    features: Literal["stain", "texture", "learned"]
    patch_size: int
    bins: int
    distance: int
    feature_space: str
    mean: list[float]
    scale: list[PositiveFloat]
    centres: list[list[float]] = Field(min_length=1, max_length=MAX_CLUSTERS)

    def as_clustering(self, width: int) -> Clustering:
        if {len(row) for row in (self.mean, self.scale, *self.centres)} != {width}:
            raise _damaged(CENTRES_FILE)
        return Clustering(np.array(self.mean), np.array(self.scale), np.array(self.centres))


def _damaged(name: str) -> InputError:
    return InputError(
        "The saved clusters are damaged.", "Download them again.", file=name, code="unreadable_file"
    )


def holds_centres(file: InputFile) -> bool:
    with file.path.open("rb") as stream:
        return b'"coverslip_clusters"' in stream.read(65536)


def read_centres(
    files: Sequence[InputFile], parameters: HistologyParameters, space: str
) -> tuple[SavedCentres, HistologyParameters]:
    """The centres, and the parameters with the features that they need."""
    name = files[0].name
    if len(files) > 1:
        raise InputError(f"Both it and {files[1].name} hold saved clusters.", "Leave one out.", file=name)
    try:
        saved = SavedCentres.model_validate(read_json(files[0]))
        needed = saved.model_dump(include={"features", "patch_size", "bins", "distance"})
        adjusted = HistologyParameters.model_validate(parameters.model_dump() | needed)
    except ValidationError:
        raise _damaged(name) from None
    if saved.features == "learned" and saved.feature_space != space:
        raise InputError(
            "These clusters were made with another model's embedding.",
            "Use that model, or leave them out.",
            file=name,
        )
    for key, value in (needed | {"clusters": len(saved.centres)}).items():
        if getattr(parameters, key) not in (value, HistologyParameters.model_fields[key].default):
            raise InputError(
                f"These clusters were made with {key} = {value}, not {getattr(parameters, key)}.",
                f"Leave {key} unset, or leave this file out.",
                file=name,
            )
    return saved, adjusted
