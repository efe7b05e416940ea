"""MR files, sorted into series and stacked into volumes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.dicom_frames import Frame, MrFile, read_frames
from analysis.io.mri.dicom_privacy import discreetly
from analysis.io.mri.volume import MAX_VOXELS, Volume, geometric_mean

SAME_PLACE_MM = 0.1
MAX_STRAY_MM = 1.0
MAX_MISSING_SHARE = 0.15


@dataclass(frozen=True)
class Stack:
    volume: Volume
    slices: list[list[Frame]]  # the frames behind each slice; none where it was missing

    @property
    def missing(self) -> int:
        return sum(not frames for frames in self.slices)


@dataclass(frozen=True, eq=False)
class Series:
    """Frames of one series with one image type and one geometry."""

    number: int
    frames: list[Frame]

    @property
    def first(self) -> Frame:
        return self.frames[0]

    @cached_property
    def normal(self) -> Array:
        normal = np.cross(self.first.across, self.first.down)
        return np.asarray(normal / np.linalg.norm(normal))

    @property
    def plane(self) -> str:
        return ("sagittal", "coronal", "axial")[int(np.abs(self.normal).argmax())]

    @cached_property
    def b_values(self) -> list[int]:
        return sorted({frame.b for frame in self.frames if frame.b is not None})

    def places(self, b: int | None = None) -> list[list[Frame]]:
        """The frames at each place along the normal; with `b`, only those of that b-value."""
        places: list[list[Frame]] = []
        for frame in sorted(self.frames, key=lambda f: (f.position @ self.normal, f.number)):
            if b is None or frame.b == b:
                if not places or (frame.position - places[-1][0].position) @ self.normal > SAME_PLACE_MM:
                    places.append([])
                places[-1].append(frame)
        return places

    def stack(self, b: int | None = None) -> Stack:
        """Repeats at one place, such as diffusion directions, give their geometric mean."""
        places = self.places(b)
        if self.first.problem or len(places) < 2:
            raise self.refusal(self.first.problem or "has only one slice")
        if len(self.frames) * self.first.shape[0] * self.first.shape[1] > MAX_VOXELS:
            raise self.refusal(f"has over {MAX_VOXELS:,} voxels")
        positions = np.array([frames[0].position for frames in places])
        gaps = np.diff(positions @ self.normal)
        steps = gaps / np.quantile(gaps, 0.5, method="lower")
        if np.abs(steps - steps.round()).max() > 0.1 or steps.min() < 0.5:
            raise self.refusal("has unevenly spaced slices")
        indices = np.concatenate([[0], steps.round().cumsum()]).astype(int)
        count = indices[-1] + 1
        if steps.max() > 2.5 or count - len(places) > max(1, MAX_MISSING_SHARE * count):
            raise self.refusal(f"lacks {count - len(places)} of its {count} slices")
        data = np.empty((count, *self.first.shape), np.float32)
        slices: list[list[Frame]] = [[] for _ in range(count)]
        for index, frames in zip(indices, places, strict=True):
            data[index] = geometric_mean([frame.pixels for frame in frames])
            slices[index] = frames
        for index in np.setdiff1d(np.arange(count), indices):
            data[index] = (data[index - 1] + data[index + 1]) / 2
        step = (positions[-1] - positions[0]) / (count - 1)
        if np.abs(positions - positions[0] - indices[:, None] * step).max() > MAX_STRAY_MM:
            raise self.refusal("has slices that do not lie in one stack")
        affine = np.eye(4)
        affine[:3] = np.column_stack([step, self.first.down, self.first.across, positions[0]])
        return Stack(Volume(data, affine), slices)

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"Series {self.number} {cause}.", "Export it again, or choose another.", code="bad_series"
        )


def read_series(files: Sequence[InputFile]) -> list[Series]:
    """The MR series of one examination of one patient, in the order of their numbers."""
    groups: dict[tuple[object, ...], list[Frame]] = defaultdict(list)
    seen: dict[str, set[str]] = defaultdict(set)
    images = set()
    for file in files:
        with discreetly(file.name):
            opened = MrFile(file)
            frames = read_frames(opened)
            for keyword in ("PatientID", "PatientName", *(["StudyInstanceUID"] if frames else [])):
                seen[keyword].add(opened.text(keyword).strip("^ "))
            number, identity = int(opened.header.get("SeriesNumber") or 0), opened.text("SeriesInstanceUID")
            for frame in frames:
                # An export may hold an image twice.
                image = (identity, opened.text("SOPInstanceUID"), frame.number, frame.b, *frame.position)
                if image not in images:
                    images.add(image)
                    kinds = frame.kinds - {"ORIGINAL", "DERIVED", "PRIMARY", "SECONDARY", "NONE", "TRACEW"}
                    groups[number, identity, frame.shape, kinds].append(frame)
    if any(len(seen[keyword] - {""}) > 1 for keyword in ("PatientID", "PatientName")):
        raise InputError(
            "The files are of more than one patient.", "Give one examination.", code="several_patients"
        )
    if (count := len(seen["StudyInstanceUID"])) > 1:
        raise InputError(f"The files are of {count} examinations.", "Give one.", code="several_studies")
    series = [
        Series(int(str(key[0])), _with_b0(part))
        for key, frames in groups.items()
        for part in _by_geometry(frames)
    ]
    return sorted(series, key=lambda one: one.number)


def _with_b0(frames: list[Frame]) -> list[Frame]:
    """Canon states a b-value only where there is a gradient."""
    if frames[0].file.vendor != "Canon" or not any(frame.b for frame in frames):
        return frames
    return [replace(frame, b=0) if frame.b is None else frame for frame in frames]


def _by_geometry(frames: list[Frame]) -> list[list[Frame]]:
    parts: list[list[Frame]] = []
    for frame in frames:
        for part in parts:
            if np.abs([frame.down - part[0].down, frame.across - part[0].across]).max() < 0.002:
                part.append(frame)
                break
        else:
            parts.append([frame])
    return parts
