"""A study from the series that were chosen for it."""

import math
from collections.abc import Sequence

from analysis.core.contract import Inspection, Suggestion
from analysis.io.mri.dicom_privacy import discreetly
from analysis.io.mri.dicom_series import Series, Stack
from analysis.io.mri.volume import MAX_VOXELS
from analysis.prostate.inputs.diffusion import HIGH_B, b_values_for_adc, in_standard_unit
from analysis.prostate.inputs.series_choice import (
    CALCULATED,
    Choice,
    choose,
    describe,
    highest_b,
    kind_of,
    listing,
)
from analysis.prostate.inputs.study import Study
from analysis.prostate.parameters import ProstateParameters

DAMAGED = "A header of the examination is damaged."


def inspect_dicom_study(series: Sequence[Series], parameters: ProstateParameters) -> Inspection:
    with discreetly(None, DAMAGED):
        choice = choose(series, parameters)
        suggestions = {
            f"{role}_series": Suggestion(value=str(one.number), reason=f"By its headers: {describe(one)}.")
            for role, one in (("t2", choice.t2), ("adc", choice.adc), ("dwi", choice.dwi))
            if one
        }
        return Inspection(sources=listing(series, choice), suggestions=suggestions)


def read_dicom_study(series: Sequence[Series], parameters: ProstateParameters) -> Study:
    with discreetly(None, DAMAGED):
        choice = choose(series, parameters)
        stack = _single(choice.t2)
        study = Study(
            stack.volume,
            origins={"t2": _origin(choice.t2)},
            vendor=choice.t2.first.file.vendor,
            t2_series=choice.t2.number,
            t2_stack=stack,
            series=listing(series, choice),
            patient_id=str(choice.t2.first.file.header.get("PatientID") or "").strip(),
        )
        _checked(study, choice.t2, stack)
        if choice.other_t2:
            others = ", ".join(str(one.number) for one in choice.other_t2)
            study.warn(
                "several_t2",
                f"There are several axial T2 series. The masks belong to series {choice.t2.number}. "
                f"To use another ({others}), choose it as the axial T2 series.",
            )
        _add_diffusion(study, choice)
    return study


def _add_diffusion(study: Study, choice: Choice) -> None:
    measured = {b: series for series in choice.measured for b in series.b_values}
    numbers = "series " + ", ".join(str(series.number) for series in choice.measured)
    if choice.adc:
        study.adc = in_standard_unit(_checked(study, choice.adc, _single(choice.adc)).volume)
        behind = ", ".join(map(str, sorted(measured)))
        study.origins["adc"] = f"{_origin(choice.adc)}; " + (
            f"the examination's b-values are {behind}" if len(measured) > 1 else "its b-values are not stated"
        )
    dwi = choice.dwi
    if dwi and kind_of(dwi) == CALCULATED:
        study.dwi, study.origins["dwi"] = _checked(study, dwi, _single(dwi)).volume, _origin(dwi)
    if study.adc is None and (fitted := b_values_for_adc(list(measured))):
        images = {b: _checked(study, measured[b], measured[b].stack(b)).volume for b in fitted}
        study.compute_adc(images, numbers)
    if dwi and study.dwi is None:
        _take_measured(study, dwi)
    frames = {s.first.file.text("FrameOfReferenceUID") for s in (choice.t2, choice.adc, dwi) if s}
    if len(frames - {""}) > 1:
        study.warn(
            "other_frame_of_reference",
            "The series state different frames of reference. Check in the viewer that they line up.",
        )


def _take_measured(study: Study, dwi: Series) -> None:
    origin = f"series {dwi.number}"
    if (b := highest_b(dwi)) is not None:
        study.take_dwi(_checked(study, dwi, dwi.stack(b if dwi.b_values else None)).volume, b, origin)
    elif study.adc and (least_weighted := _least_weighted(dwi)):
        study.take_dwi(_checked(study, dwi, least_weighted.stack()).volume, 0, origin)
        study.origins["dwi"] = f"Computed for b = {HIGH_B} from the brightest images of {origin}, and ADC"
        study.warn(
            "no_b_values",
            f"Series {dwi.number} states no b-values, so its brightest images were taken for b = 0. "
            "Export it with its private tags.",
        )
    else:
        study.warn(
            "no_b_values",
            f"Series {dwi.number} states no b-values, so it was not used. Export it with its private tags.",
        )


def _least_weighted(dwi: Series) -> Series | None:
    """Signal falls as b rises, so the brightest image at each place is the one nearest to b = 0."""
    places = dwi.places()
    if min(map(len, places)) < 2 or len(dwi.frames) * math.prod(dwi.first.shape) > MAX_VOXELS:
        return None
    return Series(dwi.number, [max(frames, key=lambda frame: frame.pixels.mean()) for frames in places])


def _origin(series: Series) -> str:
    return f"Series {series.number}: {describe(series)}"


def _single(series: Series) -> Stack:
    if any(len(frames) > 1 for frames in series.places()):
        raise series.refusal("has several images at one position, where one volume was expected")
    return series.stack()


def _checked(study: Study, series: Series, stack: Stack) -> Stack:
    message = (
        f"Series {series.number} lacks {stack.missing} of its {len(stack.slices)} slices, which were filled "
        "in from their neighbours. A small lesion there would be missed: export the series again."
    )
    if stack.missing and all(warning.message != message for warning in study.warnings):
        study.warn("missing_slice", message)
    return stack
