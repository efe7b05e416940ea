"""Which files of a plate's export, or of a folder of samples, belong together. Loads nothing heavy."""

from collections.abc import Sequence

from analysis.io.microscopy.plates import files_by_well
from analysis.io.names import stem
from analysis.localization.inputs.grouping import SIDE_FILE, field_name, group_files
from analysis.localization.parameters import LocalizationParameters


def files_by_sample(names: Sequence[str], pattern: str | None = None) -> dict[str, list[str]]:
    """A sample for each well; or else for each field, with its masks and merged copies."""
    if wells := files_by_well(names, pattern):
        has_several_plates = len({plate for plate, _ in wells}) > 1
        samples = {
            f"{plate} {well}" if has_several_plates else well: own for (plate, well), own in wells.items()
        }
    else:
        images = [name for name in names if not SIDE_FILE.search(stem(name))]
        fields = group_files([stem(name) for name in images])
        samples = {field_name(key): [images[one.file] for one in members] for key, members in fields.items()}
    owners = {stem(name).lower(): own for sample, own in samples.items() for name in (f"{sample}.tif", *own)}
    for name in names:
        if (ending := SIDE_FILE.search(stem(name))) and name not in (
            own := owners.get(stem(name)[: ending.start()].lower(), [name])
        ):
            own.append(name)
    return {sample: own for sample, own in samples.items() if wells or len(own) > 1}


def files_of_wells(names: Sequence[str], parameters: LocalizationParameters) -> dict[str, list[str]]:
    """Empty unless the names are a plate's."""
    pattern = parameters.name_pattern
    return files_by_sample(names, pattern) if files_by_well(names, pattern) else {}
