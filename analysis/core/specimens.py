"""Telling which files are one specimen, so that two are never pooled in silence."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from natsort import natsorted, ns

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import QualityWarning
from analysis.core.terms import plain_term

Source = TypeVar("Source")

GroupFiles = Callable[[Sequence[str]], dict[str, list[str]]]
"""Takes the names of loose files. Gives the samples that are several of them: each one's name and files."""

CONTROL_TERMS = r"controls?|ctrl|untreated|vehicle|dmso|placebo|sham|mock|wild ?type|wt|baseline|before"
_CONDITION = re.compile(rf"\b({CONTROL_TERMS}|treated|treatment|drug|knock ?(?:out|down)|ko|mutant|after)\b")
_NUMBERED = re.compile(r"\b(patient|donor|subject|well) ?([a-z]{0,2}) ?0*(\d+)\b")
_SUFFIX = re.compile(r"(\.(ome|nii|csv|tsv))?\.\w{1,8}$", re.IGNORECASE)


def specimens_named(names: Collection[str]) -> dict[str, list[str]]:
    """The names by the condition, subject or well that each states; empty unless they state several."""
    by_specimen = defaultdict(list)
    for name in names:
        words = plain_term(re.sub(r"[/.]", " ", name))
        conditions = _CONDITION.findall(re.sub(r"\d+", " ", words))
        numbered = (f"{kind} {letters.upper()}{number}" for kind, letters, number in _NUMBERED.findall(words))
        by_specimen[", ".join(dict.fromkeys([*conditions, *numbered]))].append(name)
    by_specimen.pop("", None)
    # "control/a.tif" and "control/patient 1.tif" do not contradict each other.
    stated = [set(specimen.split(", ")) for specimen in by_specimen]
    if not all(one <= max(stated, key=len) for one in stated):
        return dict(by_specimen)
    return _beside_a_control_folder(names)


def _beside_a_control_folder(names: Collection[str]) -> dict[str, list[str]]:
    """A folder named as a control makes conditions of the folders beside it, whatever they are called."""
    paths = [PurePosixPath(name) for name in names]
    for folder in dict.fromkeys(parent for path in paths for parent in path.parents):
        if re.fullmatch(CONTROL_TERMS, plain_term(folder.name)):
            depth, beside = len(folder.parts), defaultdict(list)
            for path in paths:
                if len(path.parts) > depth and path.is_relative_to(folder.parent):
                    beside[path.parts[depth - 1]].append(str(path))
            if len(beside) > 1:
                return dict(beside)
    return {}


def refuse_several_specimens(names: Collection[str]) -> None:
    if found := list(specimens_named(names)):
        listed = "; ".join(found[:4]) + (f"; and {len(found) - 4:,} more" if len(found) > 4 else "")
        raise InputError(
            f"By their names, these files are of different specimens ({listed}), and a sample is one.",
            'Make a sample of each: with "One sample each" on the site, or with `coverslip batch`. '
            "If they really are one specimen, rename them.",
            code="several_specimens",
        )


def one_sample_each(names: Iterable[str], group_files: GroupFiles) -> dict[str, list[str]]:
    """The files of a folder by sample. Each subfolder is one, and each loose file or group of them."""
    folders: dict[str, list[str]] = defaultdict(list)
    loose: list[str] = []
    for name in names:
        folder, slash, _ = name.partition("/")
        (folders[folder] if slash else loose).append(name)
    for name in [name for name in loose if name.endswith(".mrxs") and _SUFFIX.sub("", name) in folders]:
        loose.remove(name)  # a MIRAX slide is this file and the folder of its name
        folders[_SUFFIX.sub("", name)].append(name)
    grouped = group_files(loose)
    taken = {name for files in grouped.values() for name in files}
    stems = {name: _SUFFIX.sub("", name) for name in loose if name not in taken}
    uses = Counter([*folders, *grouped, *stems.values()])
    samples = {
        **folders,
        **{name if name not in folders else files[0]: files for name, files in grouped.items()},
        **{stem if uses[stem] == 1 else name: [name] for name, stem in stems.items()},
    }
    return dict(natsorted(samples.items(), alg=ns.IGNORECASE))


def cuts_across_folders(samples: Mapping[str, Sequence[str]]) -> bool:
    """False where each sample is a subfolder of its own, which then names it, and where there are none."""
    tops = [{name.rpartition("/")[0].partition("/")[0] for name in names} for names in samples.values()]
    return any(len(own) > 1 or own == {""} for own in tops) or len(set().union(*tops)) < len(tops)


def without_copies(
    sources: Sequence[Source],
    name_of: Callable[[Source], str],
    files_of: Callable[[Source], Sequence[InputFile]],
) -> tuple[list[Source], list[QualityWarning]]:
    """Leave out each video, slide or field whose files are, byte for byte, those of another."""
    by_size = defaultdict(list)
    for index, source in enumerate(sources):
        by_size[tuple(file.path.stat().st_size for file in files_of(source))].append(index)
    originals: dict[int, int] = {}
    for alike in (indices for indices in by_size.values() if len(indices) > 1):
        first: dict[tuple[str, ...], int] = {}
        for index in sorted(alike, key=lambda index: len(name_of(sources[index]))):  # "a" before "a copy"
            content = tuple(file.sha256() for file in files_of(sources[index]))
            if first.setdefault(content, index) != index:
                originals[index] = first[content]
    warnings = [
        QualityWarning(
            code="duplicate_file",
            message=f"It is a copy of {name_of(sources[original])}, so it was counted once.",
            source=name_of(sources[copy]),
        )
        for copy, original in sorted(originals.items())
    ]
    return [source for index, source in enumerate(sources) if index not in originals], warnings
