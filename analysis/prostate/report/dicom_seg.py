"""A DICOM segmentation that a PACS lays over the T2 series."""

import copy
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import highdicom
import numpy as np
import pydicom
from pydicom.pixels.utils import pack_bits
from pydicom.sr.coding import Code

from analysis.core.arrays import Array
from analysis.io.mri.dicom_privacy import discreetly
from analysis.io.mri.dicom_series import Stack
from analysis.prostate.segmentation.anatomy import PERIPHERAL, POINT_RADIUS_MM, TRANSITION

SERIES_NUMBER = 9000
_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
_ABNORMAL = Code("49755003", "SCT", "Morphologically Abnormal Structure")
_LESION = Code("52988006", "SCT", "Lesion")
_ZONES = {
    PERIPHERAL: Code("279706003", "SCT", "Peripheral zone of the prostate"),
    TRANSITION: Code("399384005", "SCT", "Transition zone of the prostate"),
}
# The standard wants these present, if only empty, and anonymisers remove them.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate",
    "StudyTime", "ReferringPhysicianName",
)  # fmt: skip


def write_segmentation(t2: Stack, zones: Array, lesions: Array, path: Path) -> None:
    parts = [(code.meaning, _STRUCTURE, code, zones == zone) for zone, code in _ZONES.items()]
    ranks = np.unique(lesions[lesions > 0])
    parts += [(f"Lesion {rank}", _ABNORMAL, _LESION, lesions == rank) for rank in ranks]
    frames = {index: same[0] for index, same in enumerate(t2.slices) if same}
    files = list(dict.fromkeys(frame.file for frame in frames.values()))
    with discreetly(None, "No DICOM SEG was written: the T2's headers lack something that it must refer to."):
        count = int(files[0].header.get("NumberOfFrames") or len(files))
        # highdicom sums and slices along the last axis, which is quicker with each segment's voxels together.
        masks = np.moveaxis(np.zeros((len(parts), count, *zones.shape[1:]), np.uint8), 0, -1)
        for row, (index, frame) in enumerate(frames.items()):
            for number, part in enumerate(parts):
                masks[row if len(files) > 1 else frame.index, ..., number] = part[3][index]
        for file in files:
            for keyword in _MAY_BE_EMPTY:
                file.header.setdefault(keyword, None)
        software = version("coverslip")
        algorithm = highdicom.AlgorithmIdentificationSequence(
            "Coverslip", Code("123110", "DCM", "Artificial Intelligence"), software
        )
        segmentation = highdicom.seg.Segmentation(
            source_images=[file.header for file in files],
            pixel_array=masks,
            segmentation_type="BINARY",
            segment_descriptions=[
                highdicom.seg.SegmentDescription(number, label, category, kind, "AUTOMATIC", algorithm)
                for number, (label, category, kind, _) in enumerate(parts, 1)
            ],
            series_instance_uid=highdicom.UID(),
            series_number=SERIES_NUMBER,
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer="Coverslip",
            manufacturer_model_name="Coverslip prostate",
            software_versions=software,
            device_serial_number="1",
            series_description="Coverslip zones and lesions, research use",
        )
        segmentation.save_as(path)


def correct_segmentation(
    ranks: list[int], added: Mapping[int, Sequence[float]], source: Path, target: Path
) -> None:
    """Excluded lesions' segments stay, empty, since the standard wants segments numbered without a gap."""
    segmentation = pydicom.dcmread(source)
    names, erased = {f"Lesion {rank}" for rank in ranks}, set()
    for segment in (segment for segment in segmentation.SegmentSequence if segment.SegmentLabel in names):
        segment.SegmentLabel += ", excluded"
        erased.add(segment.SegmentNumber)
    frames = list(segmentation.pixel_array.reshape(-1, segmentation.Rows, segmentation.Columns).copy())
    for frame, groups in zip(frames, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        if groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber in erased:
            frame[:] = 0
    frames += [_add_segment(segmentation, rank, position) for rank, position in added.items()]
    segmentation.NumberOfFrames, segmentation.PixelData = len(frames), pack_bits(np.array(frames))
    # A PACS would take a second object with the same UIDs for the first.
    segmentation.SeriesInstanceUID = pydicom.uid.generate_uid()
    segmentation.SOPInstanceUID = segmentation.file_meta.MediaStorageSOPInstanceUID = (
        pydicom.uid.generate_uid()
    )
    segmentation.save_as(target)


def _add_segment(segmentation: pydicom.Dataset, rank: int, position: Sequence[float]) -> Array:
    """Gives its one frame: a disc on the nearest slice that the segmentation has."""
    from analysis.vision.places import paint_balls

    shared, groups = (
        segmentation.SharedFunctionalGroupsSequence[0],
        segmentation.PerFrameFunctionalGroupsSequence,
    )
    right, down = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3))
    spacing = np.array(shared.PixelMeasuresSequence[0].PixelSpacing)
    offsets = position - np.array([own.PlanePositionSequence[0].ImagePositionPatient for own in groups])
    nearest = int(np.abs(offsets @ np.cross(right, down)).argmin())
    frame = np.zeros((segmentation.Rows, segmentation.Columns), np.uint8)
    paint_balls(frame, [np.array([down, right]) @ offsets[nearest] / spacing], [1], POINT_RADIUS_MM / spacing)

    number, own = len(segmentation.SegmentSequence) + 1, copy.deepcopy(groups[nearest])
    description = highdicom.seg.SegmentDescription(
        number, f"Lesion {rank}, added", _ABNORMAL, _LESION, "MANUAL"
    )
    segmentation.SegmentSequence.append(description)
    own.SegmentIdentificationSequence[0].ReferencedSegmentNumber = number
    own.FrameContentSequence[0].DimensionIndexValues[0] = number
    groups.append(own)
    segmentation.SegmentsOverlap = "UNDEFINED"
    return frame
