"""The peer's reading, run by an interpreter that has SimpleITK. Prints its CPU seconds."""

import sys
import tempfile
import time
import zipfile
from pathlib import Path

import SimpleITK

SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
archive, *numbers = sys.argv[1:]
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
print(time.process_time() - started)
