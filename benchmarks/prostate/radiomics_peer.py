"""The peer's reading and radiomics, run by an interpreter that has SimpleITK and pyradiomics."""

import json
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import SimpleITK
from radiomics import featureextractor

SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
archive, gland, *numbers = sys.argv[1:]
started = time.process_time()
with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(archive) as zipped:
    zipped.extractall(scratch)
    images = {}
    for folder in {path.parent for path in Path(scratch).rglob("*") if path.is_file()}:
        files = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
        number = SimpleITK.ReadImage(files[0]).GetMetaData("0020|0011").strip()
        if number in numbers:
            images[number] = SimpleITK.ReadImage(files)
t2 = images[numbers[0]]
aligned = [t2, *(SimpleITK.Resample(images[number], t2) for number in numbers[1:])]
read = time.process_time()
mask = SimpleITK.Resample(SimpleITK.ReadImage(gland), t2, interpolator=SimpleITK.sitkNearestNeighbor)
extractor = featureextractor.RadiomicsFeatureExtractor()
for image in aligned:
    extractor.execute(image, mask)
print(json.dumps({"SimpleITK reading": read - started, "pyradiomics": time.process_time() - read}))
