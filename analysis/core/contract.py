"""What an analysis declares and provides. Importing this loads nothing heavy."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from pydantic import BaseModel

from analysis.core.cards import ModelCard
from analysis.core.inputs import InputFile
from analysis.core.labels import Label as Label
from analysis.core.parameters import Parameters
from analysis.core.result import Assessment, Calibration, Column, Download, Picture, View

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import NDArray

MAX_LISTED_FINDINGS = 5000

Progress = Callable[[str, float], None]
"""Takes the stage, in words for users, and the share of the whole job that is done. Cheap to call."""

Relabel = Callable[
    ["NDArray[Any]", "NDArray[np.str_]", "NDArray[Any]"], tuple["NDArray[np.str_]", "NDArray[Any]"]
]
"""Takes features (n, d), labels (n) and confidences (n); gives the labels and confidences to use."""


class Suggestion(BaseModel):
    """A value that a file states. It fills in the form, where the user confirms it."""

    value: float | str
    reason: str


class Question(BaseModel):
    parameter: str
    message: str  # what is missing, and what happens without it
    required: bool = False  # `extract` would refuse to run


class Inspection(BaseModel):
    sources: dict[str, str]  # name -> what it is, in a line
    suggestions: dict[str, Suggestion] = {}
    questions: list[Question] = []


@dataclass(frozen=True)
class Context:
    out: Path  # the result folder, or the model folder when training
    scratch: Path  # removed afterwards
    model: Path
    threads: int
    progress: Progress
    relabel: Relabel  # applies what the model learned from corrections, if anything; thread-safe
    parts: Sequence[Path] = ()  # what `Parts.extract_part` wrote, in order, where the input was split


@dataclass(frozen=True)
class Extraction:
    """What `extract` found. Its files are already in `Context.out`.

    `findings` has a row for every finding: `key` (text, unique, the same on a rerun), `source`, `label`,
    `confidence` (0 to 1), `x`, `y`, in a video also `frame`, then any other columns. Declared `columns`
    hold numbers, text or flags.

    `listed` gives the rows, at most MAX_LISTED_FINDINGS, that people browse, search and train on.
    `thumbnails` (grey or RGB, about 64 px) and `features` follow its order. Features are what the model
    saw: a fixed number of finite values, at most 1024, centred and scaled alike for every sample so
    that their cosine measures likeness. They are what was passed to `Context.relabel`.
    """

    findings: pl.DataFrame
    columns: Sequence[Column]
    listed: NDArray[np.integer[Any]]
    thumbnails: Sequence[NDArray[np.uint8]]
    features: NDArray[np.floating[Any]]
    facts: dict[str, Any]  # small JSON: whatever else `summarize` needs
    files: Sequence[Download] = ()
    views: Sequence[View] = ()
    pictures: Sequence[Picture] = ()
    calibration: Sequence[Calibration] = ()
    patient_id: str = ""  # from the files' headers; written nowhere, and only its keyed hash is kept


class Steps(Protocol):
    """The functions of an analysis's `steps` module."""

    def inspect(self, inputs: Sequence[InputFile], parameters: Any) -> Inspection:
        """Read headers, and little more, for the upload form."""

    def extract(self, inputs: Sequence[InputFile], parameters: Any, context: Context) -> Extraction:
        """Do the slow work, once."""

    def summarize(self, findings: pl.DataFrame, facts: dict[str, Any], parameters: Any) -> Assessment:
        """Assess findings as corrected, without touching any file.

        A reviewer may have changed a `label` or dropped any row, even all. A row that a reviewer added
        has only `key`, `source`, `label`, `confidence`, `x`, `y` and `frame`; the rest is null.
        """


class Training(Protocol):
    """The function of an analysis's `training` module."""

    def train(self, manifest: InputFile, parameters: Any, context: Context) -> ModelCard:
        """Write a complete model into `context.out`, starting from `context.model`."""


@dataclass(frozen=True)
class ArchivedSample:
    """A sample of the site, with what people know of it.

    `findings` is the table of its current report, as corrected, with three more flags. `kept` is true
    where a person told training to keep the finding; `reviewed` there, and where a person gave or confirmed
    the label; `excluded` where a person excluded it, or told training to drop it.
    """

    id: str
    inputs: Sequence[InputFile]
    parameters: Any  # those of its current report
    subject: str
    outcome: str  # as typed; may be empty
    findings: pl.DataFrame
    may_be_held_back: bool  # False for a subject that `Context.model` was trained on


class ArchiveTraining(Protocol):
    """A second function of the `training` module, in an analysis that declares `learns_from_archive`."""

    def train_on_archive(
        self, samples: Sequence[ArchivedSample], parameters: Any, context: Context
    ) -> tuple[ModelCard, Sequence[str]]:
        """As `train`, split by subject. Gives the card, and the subjects that the model was fitted on.

        The card's `comparisons` set the new model against `context.model` on the same held-back cases.
        Too little data is an `InputError` that says how much is needed.
        """


class Revisit(Protocol):
    """The function of the `revisit` module, which an analysis has if it may find more than it lists."""

    def revisit(
        self, inputs: Sequence[InputFile], parameters: Any, context: Context, findings: pl.DataFrame
    ) -> tuple[Sequence[NDArray[np.uint8]], NDArray[np.floating[Any]]]:
        """The thumbnails and features of a few rows of an earlier `Extraction.findings`."""


class Parts(Protocol):
    """The functions of the `parts` module, by which several workers share one large input.

    `extract` then joins `Context.parts`, and gives what it would have given alone.
    """

    def count(self, inputs: Sequence[InputFile], parameters: Any) -> int:
        """How many parts the input is worth cutting into, at most. 1 for one that is soon done."""

    def extract_part(
        self, inputs: Sequence[InputFile], parameters: Any, context: Context, index: int, count: int
    ) -> None:
        """Do one of `count` shares of the slow work, into `context.out`."""


class Demo(Protocol):
    """The function of an analysis's `demo` module."""

    def generate(self, folder: Path, seed: int) -> dict[str, Any]:
        """Write the files of one small synthetic sample, and give the parameters to analyse it with."""


@dataclass(frozen=True)
class Analysis:
    """`package` holds the modules `steps`, `training` and `demo`, and the model folder `starter`."""

    name: str
    title: str
    version: str
    package: str
    description: str
    accepts: str  # the inputs, in a sentence for the upload page
    parameters: type[Parameters]
    finding: str  # what one finding is called
    findings: str  # and several
    labels: tuple[Label, ...]
    training_parameters: type[Parameters] = field(default=Parameters)
    learns_from_archive: str = ""  # what `ArchiveTraining` fits and which outcomes it reads, for managers
    warm_up_with: Mapping[str, Any] = field(default_factory=dict)  # makes the demo reach all compiled code
    recognises: Callable[[Sequence[str]], float] = lambda names: 0.0  # how well file names suit it, 0 to 1

    @property
    def steps(self) -> Steps:
        return cast(Steps, importlib.import_module(f"{self.package}.steps"))

    @property
    def training(self) -> Training:
        return cast(Training, importlib.import_module(f"{self.package}.training"))

    @property
    def archive_training(self) -> ArchiveTraining:
        return cast(ArchiveTraining, self.training)

    @property
    def can_revisit(self) -> bool:
        return find_spec(f"{self.package}.revisit") is not None

    @property
    def revisit(self) -> Revisit:
        return cast(Revisit, importlib.import_module(f"{self.package}.revisit"))

    @property
    def can_split(self) -> bool:
        return find_spec(f"{self.package}.parts") is not None

    @property
    def parts(self) -> Parts:
        return cast(Parts, importlib.import_module(f"{self.package}.parts"))

    @property
    def demo(self) -> Demo:
        return cast(Demo, importlib.import_module(f"{self.package}.demo"))

    @property
    def starter_model(self) -> Path:
        spec = find_spec(self.package)
        assert spec and spec.origin
        return Path(spec.origin).parent / "starter"

    def labels_under(self, card: ModelCard) -> list[Label]:
        return card.labels or list(self.labels)
