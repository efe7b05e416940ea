"""Which of an examination's series are its axial T2, its ADC map and its diffusion images."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.core.errors import InputError
from analysis.io.mri.dicom_series import Series
from analysis.prostate.inputs.diffusion import HIGH_B
from analysis.prostate.inputs.file_names import named_b_value
from analysis.prostate.parameters import ProstateParameters

T2, ADC, DWI, CALCULATED, OTHER = "T2", "ADC map", "DWI", "calculated DWI", "other"
MIN_SLICES = 6
OTHER_ORGANS = (
    "brain", "head", "skull", "neck", "spine", "breast", "chest", "heart", "liver", "kidney", "pancreas",
    "knee", "shoulder", "ankle", "foot", "hand", "wrist", "elbow", "uterus", "cervix", "ovary", "orbit",
)  # fmt: skip
_DERIVED_MAPS = {"FA", "EADC", "EXP", "TENSOR", "FIELD_MAP", "P", "PHASE", "LOCALIZER", "T2 MAP", "T2_MAP"}


@dataclass(frozen=True)
class Choice:
    t2: Series
    adc: Series | None
    dwi: Series | None  # the source of the high b-value image
    measured: list[Series]  # diffusion images from which an ADC can be fitted
    other_t2: list[Series]


def _words(series: Series) -> str:
    file = series.first.file
    return file.text("SeriesDescription") or file.text("ProtocolName")


def kind_of(series: Series) -> str:
    first, words = series.first, _words(series)
    if first.kinds & _DERIVED_MAPS or re.search(r"eadc|exponential|locali[sz]|scout|survey", words):
        return OTHER
    traced = "TRACEW" in first.kinds or len(series.b_values) > 1
    if any("ADC" in kind for kind in first.kinds) or (re.search(r"adc|apparent", words) and not traced):
        return ADC
    if any(series.b_values) or "DIFFUSION" in first.kinds or re.search(r"dwi|diff", words):
        is_calculated = "CALC_BVALUE" in first.kinds or re.search(r"calc|synth|comput|cdwi", words)
        return CALCULATED if is_calculated and len(series.b_values) < 2 else DWI
    sequence = first.file.text("ScanningSequence")
    if "ep" in sequence or re.search(r"stir|flair|t2.?(map|star|\*)", words):
        return OTHER
    if first.echo_ms and first.repetition_ms:
        return T2 if first.echo_ms >= 60 and first.repetition_ms >= 1000 else OTHER
    return T2 if "t2" in words else OTHER


def describe(series: Series) -> str:
    """In our own words, since a series' description can hold a name."""
    kind, count = kind_of(series), len(series.places())
    text = f"{series.plane} {kind if kind != OTHER else 'series of another kind'}, "
    text += f"{count} slice{'s' * (count > 1)}, {np.linalg.norm(series.first.across):.2g} mm pixels"
    if kind in (DWI, CALCULATED) and series.b_values:
        text += f", b = {', '.join(map(str, series.b_values))}"
    return text


def listing(series: Sequence[Series], choice: Choice) -> dict[str, str]:
    """What each series is, and what it is used for. Of several with one number, the used one is shown."""
    roles = {"T2": choice.t2, "ADC": choice.adc, "DWI": choice.dwi}
    lines = {}
    for one in sorted(series, key=lambda one: (one.number, one in roles.values())):
        used = "".join(f"; used as {title}" for title, chosen in roles.items() if chosen is one)
        lines[f"Series {one.number}"] = describe(one) + used
    return lines


def choose(series: Sequence[Series], parameters: ProstateParameters) -> Choice:
    if not series:
        raise InputError("No DICOM file is an MR image with a position.", "Give an MRI.", code="no_t2")
    _check_organ(series)
    axial = [one for one in series if one.plane == "axial" and len(one.places()) >= MIN_SLICES]
    of_kind = {kind: [s for s in axial if kind_of(s) == kind] for kind in (T2, ADC, DWI, CALCULATED)}
    t2 = _given(series, parameters, "t2_series", T2) or max(of_kind[T2], key=_t2_rank, default=None)
    if t2 is None:
        held = "; ".join(f"series {one.number}, {describe(one)}" for one in series[:12])
        raise InputError(
            f"There is no axial T2 series, which the gland is found on. The files hold: {held}.",
            "Export the whole examination, or choose the axial T2 series by its number.",
            code="no_t2",
        )
    adc = _given(series, parameters, "adc_series", ADC) or next(reversed(of_kind[ADC]), None)
    given = _given(series, parameters, "dwi_series", DWI)
    with_b = [one for one in of_kind[DWI] if one.b_values]
    dwi = given or max([*of_kind[CALCULATED], *of_kind[DWI]], key=_dwi_rank, default=None)
    if several := [one for one in with_b if len(one.b_values) > 1]:
        measured = [max(several, key=lambda s: (s is given, not s.first.problem, len(s.b_values), s.number))]
    else:  # some exports give each b-value a series of its own
        measured = [one for one in with_b if one.first.shape == with_b[-1].first.shape]
    rivals = [one for one in of_kind[T2] if one is not t2 and _t2_rank(one)[:-1] == _t2_rank(t2)[:-1]]
    return Choice(t2, adc, dwi, measured, [] if parameters.t2_series is not None else rivals)


def _t2_rank(series: Series) -> tuple[bool | int, ...]:
    """A fine, small field without fat suppression; of repeats the last, since the first was found wanting."""
    first = series.first
    words = f"{_words(series)} {first.file.text('ScanOptions')}"
    suppressed = re.search(r"(?<![a-z])(fs|spair|spir|fatsat)(?![a-z])", words)
    reformatted = first.kinds & {"MPR", "REFORMATTED", "PROJECTION IMAGE", "MIP"}
    pixel = float(np.linalg.norm(first.across))
    return not suppressed, not reformatted, pixel * min(first.shape) <= 260, pixel <= 0.8, series.number


def highest_b(series: Series) -> int | None:
    """Where the tags are gone, a series of one volume may still be named after its b-value."""
    if series.b_values:
        return series.b_values[-1]
    return named_b_value(_words(series)) if len(series.frames) == len(series.places()) else None


def _dwi_rank(series: Series) -> tuple[bool, bool, bool, int, int]:
    highest = highest_b(series) or 0
    is_ready = highest >= HIGH_B or kind_of(series) == CALCULATED
    return not series.first.problem, is_ready, highest > 0, -abs(highest - HIGH_B), series.number


def _given(series: Sequence[Series], parameters: ProstateParameters, name: str, kind: str) -> Series | None:
    number = getattr(parameters, name)
    if number is None:
        return None
    numbers = list(dict.fromkeys(str(one.number) for one in series))
    if str(number) not in numbers:
        raise InputError(
            f"Series {number} was chosen as the {kind}, and there is no such series.",
            f"Choose from: {', '.join(numbers)}.",
            code="needs_input",
            choices={name: numbers},
        )
    return max((s for s in series if s.number == number), key=lambda s: (kind_of(s) == kind, len(s.frames)))


def _check_organ(series: Sequence[Series]) -> None:
    files = [one.first.file for one in series]
    if any("prostat" in f.text("BodyPartExamined", "StudyDescription", "ProtocolName") for f in files):
        return
    parts = {file.text("BodyPartExamined") for file in files} - {""}
    organs = [next((organ for organ in OTHER_ORGANS if organ in part), None) for part in sorted(parts)]
    if organs and all(organs):
        raise InputError(
            f"Its headers say that this is a study of the {organs[0]}.",
            "Give a prostate MRI.",
            code="other_organ",
        )
