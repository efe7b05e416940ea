"""The peer's whole job, run by an interpreter that has SimpleITK and MONAI.

From a DICOM zip to the gland's volume, a detection map and a probability, by two U-Nets of the size of
PI-CAI's baseline. Their weights are random. Prints the job's CPU seconds, without and with the imports.
"""

import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
import torch
from monai.networks.nets import UNet

SIZE, SPACING = (256, 256, 20), (0.5, 0.5, 3.0)
CHANNELS = (32, 64, 128, 256, 512, 1024)
STRIDES = ((2, 2, 2), (1, 2, 2), (1, 2, 2), (1, 2, 2), (2, 2, 2))


def read(archive: str, numbers: list[str], scratch: Path) -> list[Any]:
    """The series are named for it, and each has a folder of its own."""
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(scratch)
    images = {}
    for folder in {path.parent for path in scratch.rglob("*") if path.is_file()}:
        files = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
        number = SimpleITK.ReadImage(files[0]).GetMetaData("0020|0011").strip()
        if number in numbers:
            images[number] = SimpleITK.ReadImage(files, SimpleITK.sitkFloat32)
    return [images[number] for number in numbers]


def middle_of(t2: Any) -> Any:
    grid = SimpleITK.Image(SIZE, SimpleITK.sitkFloat32)
    grid.SetSpacing(SPACING)
    grid.SetDirection(t2.GetDirection())
    own, its = (one.TransformIndexToPhysicalPoint([n // 2 for n in one.GetSize()]) for one in (grid, t2))
    grid.SetOrigin(np.subtract(its, own).tolist())
    return grid


def analyze(images: list[Any], segmenter: Any, detector: Any, out: Path) -> tuple[float, float]:
    """The gland's volume in mL, and the highest lesion's probability."""
    t2, grid = images[0], middle_of(images[0])
    stack = np.stack([SimpleITK.GetArrayFromImage(SimpleITK.Resample(image, grid)) for image in images])
    stack = (stack - stack.mean(axis=(1, 2, 3), keepdims=True)) / stack.std(axis=(1, 2, 3), keepdims=True)
    with torch.inference_mode():
        batch = torch.from_numpy(stack)[None]
        zones = segmenter(batch[:, :1])[0].numpy().argmax(axis=0).astype(np.uint8)
        cancer = detector(batch)[0, 1].sigmoid().numpy()
    detections = cancer * (zones > 0) * (cancer > 0.99 * cancer.max())  # few, as trained weights would give
    for name, data in (("zones", zones), ("detection_map", detections)):
        image = SimpleITK.GetImageFromArray(data)
        image.CopyInformation(grid)
        on_t2 = SimpleITK.Resample(image, t2, interpolator=SimpleITK.sitkNearestNeighbor)
        SimpleITK.WriteImage(on_t2, out / f"{name}.nii")  # compressing random masks would slow it unfairly
    return float(np.count_nonzero(zones) * np.prod(SPACING) / 1000), float(detections.max())


def main(archive: str, *numbers: str) -> None:
    imports = time.process_time()
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    torch.set_num_threads(1)
    segmenter, detector = (UNet(3, *ends, CHANNELS, STRIDES).eval() for ends in ((1, 3), (3, 2)))
    jobs = []
    for _ in range(2):
        started = time.process_time()
        with tempfile.TemporaryDirectory() as scratch:
            analyze(read(archive, list(numbers), Path(scratch)), segmenter, detector, Path(scratch))
        jobs.append(time.process_time() - started)
    print(min(jobs), imports + jobs[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
