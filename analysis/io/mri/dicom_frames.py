"""The slices in an MR file, whether it holds one, a Siemens mosaic or an enhanced series."""

import math
import re
import struct
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import get_j2k_parameters

from analysis.core.arrays import Array
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.mri.dicom_privacy import discreetly
from analysis.io.mri.volume import MAX_VOXELS

MAX_TILES = 1024
VENDORS = {
    "Siemens": r"siemens",
    "GE": r"\bge\b|gems|general electric",
    "Philips": r"philips",
    "Canon": r"canon|toshiba",
    "UIH": r"\buih\b|united imaging",
}
_GROUPS = (
    "PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence", "MREchoSequence",
    "PixelValueTransformationSequence", "MRDiffusionSequence", "MRImageFrameTypeSequence",
    "MRTimingAndRelatedParametersSequence", "RealWorldValueMappingSequence",
)  # fmt: skip
_REAL_WORLD = ("RealWorldValueSlope", "RealWorldValueIntercept")
_GE_B_OFFSET = 1_000_000_000  # added by some software versions
_PRIVATE_B = {"Siemens": 0x0019100C, "GE": 0x00431039, "Philips": 0x20011003, "UIH": 0x00651009}
_BINARY_B = {"Philips": "<f", "UIH": "<d"}
# pydicom has no plugin for imagecodecs.
_DECODERS = {
    **dict.fromkeys((uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "jpeg2k_decode"),
}


class MrFile:
    def __init__(self, file: InputFile) -> None:
        self.name = file.name
        self.header = pydicom.dcmread(file.path, defer_size="16 KB")

    def text(self, *keywords: str) -> str:
        """Free text can hold names: match it, and never show it."""
        return " ".join(str(self.header.get(keyword) or "") for keyword in keywords).lower().strip()

    @cached_property
    def vendor(self) -> str | None:
        stated = self.text("Manufacturer")
        return next((name for name, pattern in VENDORS.items() if re.search(pattern, stated)), None)

    @cached_property
    def pixels(self) -> Array:
        """(frames, rows, columns), as stored."""
        header = self.header
        with discreetly(self.name, "Its pixels are cut off, damaged or compressed in an unknown way."):
            count, syntax = int(header.get("NumberOfFrames") or 1), header.file_meta.TransferSyntaxUID
            if count * header.Rows * header.Columns > MAX_VOXELS:
                raise InputError(f"It has over {MAX_VOXELS:,} pixels.", file=self.name, code="too_large")
            if syntax not in _DECODERS:
                return np.asarray(header.pixel_array).reshape(count, header.Rows, header.Columns)
            frames = generate_frames(header.PixelData, number_of_frames=count)
            stored = np.stack([_decoded(frame, header, _DECODERS[syntax]) for frame in frames])
            stored = stored.astype(np.int32)
            if header.PixelRepresentation:
                stored &= (1 << header.BitsStored) - 1
                stored -= (stored >> (header.BitsStored - 1) & 1) << header.BitsStored
            return stored.reshape(count, header.Rows, header.Columns)


def _decoded(stream: bytes, header: pydicom.Dataset, decoder: str) -> Array:
    import imagecodecs

    is_signed = decoder == "jpeg2k_decode" and get_j2k_parameters(stream)["is_signed"]
    # A stream that holds more than the header states then fails, instead of filling the memory.
    out = np.empty((header.Rows, header.Columns), f"{'i' if is_signed else 'u'}{header.BitsAllocated // 8}")
    return np.asarray(getattr(imagecodecs, decoder)(stream, out=out))


@dataclass(frozen=True, eq=False)
class Frame:
    file: MrFile = field(repr=False)
    index: int
    number: int  # the image number that a PACS shows
    position: Array  # of the first pixel
    down: Array  # one row's step, in mm
    across: Array
    shape: tuple[int, int]
    kinds: frozenset[str]  # the values of Image Type
    b: int | None
    echo_ms: float | None
    repetition_ms: float | None
    rescale: tuple[float, float]
    corner: tuple[int, int] = (0, 0)  # within a mosaic
    problem: str = ""

    @property
    def pixels(self) -> Array:
        (top, left), (rows, columns) = self.corner, self.shape
        stored = self.file.pixels[self.index, top : top + rows, left : left + columns]
        return np.asarray(stored.astype(np.float32) * self.rescale[0] + self.rescale[1])


def read_frames(file: MrFile) -> list[Frame]:
    """None for a file that is no MR image with a place in the patient. Call it `discreetly`."""
    header = file.header
    if header.get("Modality") != "MR" or header.get("SamplesPerPixel") != 1:
        return []
    frames = []
    shared = header.get("SharedFunctionalGroupsSequence") or []
    for index, own in enumerate(header.get("PerFrameFunctionalGroupsSequence") or [None]):
        groups = [g for g in (own, *shared) if g is not None]
        places = [*(g[name][0] for g in groups for name in _GROUPS if g.get(name)), header]
        if frame := _frame(file, index, places):
            frames += _tiles(frame) if "MOSAIC" in frame.kinds else [frame]
    return frames


def _frame(file: MrFile, index: int, places: list[pydicom.Dataset]) -> Frame | None:
    def value(*keywords: str) -> Any:
        found = (place.get(keyword) for place in places for keyword in keywords)
        return next((one for one in found if one is not None and one != ""), None)

    geometry = [value(name) for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")]
    if any(part is None for part in geometry):
        return None
    position, cosines, spacing = (np.array(list(part), float) for part in geometry)
    down, across = cosines[3:] * spacing[0], cosines[:3] * spacing[1]
    if position.shape != (3,) or not np.isfinite([position, down, across]).all():
        return None
    if abs(down @ across) >= 0.99 * np.linalg.norm(down) * np.linalg.norm(across):
        return None
    kinds = value("FrameType", "ImageType") or []
    b = value("DiffusionBValue")
    if not b and (private := _private_b(file)) is not None:
        b = private
    echo, repetition = value("EffectiveEchoTime", "EchoTime"), value("RepetitionTime")
    rescale = float(value("RescaleSlope") or 1), float(value("RescaleIntercept") or 0)
    if rescale == (1, 0):  # Philips may state the ADC's scale only as a mapping to real-world values
        mapping = (value("RealWorldValueMappingSequence") or [{}])[0]
        slope, intercept = (value(key) or mapping.get(key) for key in _REAL_WORLD)
        rescale = float(slope or 1), float(intercept or 0)
    return Frame(
        file=file,
        index=index,
        number=index + 1 if len(places) > 1 else int(value("InstanceNumber") or 0),
        position=position,
        down=down,
        across=across,
        shape=(int(file.header.Rows), int(file.header.Columns)),
        kinds=frozenset(str(kind).upper() for kind in ([kinds] if isinstance(kinds, str) else kinds)),
        b=None if b is None else round(float(b)),
        echo_ms=float(echo) if echo else None,
        repetition_ms=float(repetition) if repetition else None,
        rescale=rescale,
    )


def _private_b(file: MrFile) -> float | None:
    """Where a file does not state a private tag's type, its value comes as raw bytes."""
    tag = _PRIVATE_B.get(file.vendor or "")
    stored = file.header[tag].value if tag and tag in file.header else None
    if isinstance(stored, bytes) and (layout := _BINARY_B.get(file.vendor or "")):
        stored = struct.unpack(layout, stored)[0] if len(stored) == struct.calcsize(layout) else None
    if isinstance(stored, float):  # UIH's is the b-value reached, which differs a little by direction
        return round(stored, -1) if file.vendor == "UIH" else stored
    text = stored.decode("latin-1") if isinstance(stored, bytes) else "" if stored is None else str(stored)
    if number := re.search(r"\d+(\.\d+)?", text):
        return float(number[0]) % _GE_B_OFFSET
    if file.vendor == "Canon":
        named = re.match(r"b=(\d+)", file.text("ImageComments"))
    else:  # Siemens' sequence name outlives anonymisers. A range, as in ep_b50_800, marks a derived image.
        named = re.search(r"(?:ep|re)_b(\d+)(?![\d_])", file.text("SequenceName"))
    return float(named[1]) if named else None


def _tiles(mosaic: Frame) -> list[Frame]:
    from nibabel.nicom import csareader

    header = mosaic.file.header
    private = csareader.get_csa_header(header)
    count = private and csareader.get_n_mosaic(private)
    normal = csareader.get_slice_normal(private) if private else None
    if not count or normal is None or not header.get("SpacingBetweenSlices"):
        return [replace(mosaic, problem="is a mosaic that has lost the Siemens header with its slice order")]
    side = math.ceil(math.sqrt(count))
    if count > MAX_TILES or side > min(mosaic.shape):
        return [replace(mosaic, problem="is a mosaic with a damaged Siemens header")]
    rows, columns = mosaic.shape[0] // side, mosaic.shape[1] // side
    # The stated position is that of the whole mosaic, as if it were one slice about the same centre.
    first = mosaic.position + mosaic.down * (mosaic.shape[0] - rows) / 2
    first = first + mosaic.across * (mosaic.shape[1] - columns) / 2
    return [
        replace(
            mosaic,
            position=first + tile * float(header.SpacingBetweenSlices) * normal,
            shape=(rows, columns),
            corner=(tile // side * rows, tile % side * columns),
        )
        for tile in range(count)
    ]
