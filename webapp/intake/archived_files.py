"""The files of an import: those that came with the manifest, and those that its study has from before."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

from analysis.core.inputs import files_under
from webapp.accounts.models import User
from webapp.common.files import fetch
from webapp.common.storage import link_or_copy
from webapp.intake.models import ArchivedFile
from webapp.jobs.scratch import scratch_folder
from webapp.samples import uploads
from webapp.samples.models import Upload
from webapp.studies.models import Study

if TYPE_CHECKING:
    from analysis.run.manifest import Archive


@dataclass(frozen=True)
class RowFile:
    upload: Upload  # not saved yet
    source: Path | str  # on this machine, or its key in storage
    places: dict[str, int]  # as `ArchivedFile` has them


def place_of(*paths: str) -> str:
    return salted_hmac("archived file", "\n".join(sorted(paths)), algorithm="sha256").hexdigest()[:32]


def local_file(user: User | None, name: str, path: Path, folders: Sequence[Path]) -> RowFile:
    """`folders` are where the manifest's paths start."""
    places: dict[str, int] = {}
    for folder in [folder for folder in folders if path.is_relative_to(folder)] or folders[:1]:
        parts = Path(os.path.relpath(path, folder)).parts
        places |= {place_of(posixpath.join(*parts[: n + 1])): len(parts) - n for n in range(len(parts))}
    return RowFile(uploads.whole_file(user, name, path), path, places)


class EarlierFiles:
    """What a study's imports have brought so far, by the paths that it came under."""

    def __init__(self, study: Study, user: User | None) -> None:
        self._user = user
        self._by_place: dict[str, dict[str, ArchivedFile]] = defaultdict(dict)
        stored = study.archived_files.exclude(upload__key="").select_related("upload")
        for file in stored.order_by("upload__created_at"):  # a path's latest file stands for it
            own_path = min(place for place, levels in file.places.items() if levels == 1)
            for place in file.places:
                self._by_place[place][own_path] = file

    def under(self, entry: str) -> list[RowFile]:
        place, found = place_of(entry), []
        for file in self._by_place.get(place, {}).values():
            old = file.upload
            name = "/".join(PurePosixPath(old.name).parts[-file.places[place] :])
            content = {"size": old.size, "received": old.size, "digest": old.digest, "is_dicom": old.is_dicom}
            found.append(RowFile(Upload(user=self._user, name=name, **content), old.key, file.places))
        return found


def store(files: Sequence[RowFile], study: Study, *, may_link: bool) -> None:
    """`may_link` says that the files on this machine are the site's own, which nobody will change."""
    with scratch_folder() as scratch:
        ours, theirs = [], []
        for file in files:
            copy = scratch / file.upload.id.hex  # since several rows may name one file
            if isinstance(file.source, str):
                fetch(file.source, copy)
            elif may_link:
                link_or_copy(file.source, copy)
            else:
                theirs.append((file.upload, file.source))
                continue
            ours.append((file.upload, copy))
        uploads.keep(ours, move=True)
        uploads.keep(theirs, move=False)
    rows = (ArchivedFile(upload=file.upload, study=study, places=file.places) for file in files)
    ArchivedFile.objects.bulk_create(rows, batch_size=1000)


def keep_spares(archive: "Archive", used: Collection[Path], study: Study, user: User | None) -> None:
    """Store what no sample took, for as long as any unused upload, since a mended manifest may name it."""
    unused = {
        file.path: file.name
        for folder in reversed(archive.folders)
        for file in files_under([folder], folder, archive.packaging)
        if file.path not in used
    }
    spares = [local_file(user, name, path, archive.folders) for path, name in unused.items()]
    uploads.anonymise([spare.upload for spare in spares])
    discard_spares(study, (place for spare in spares for place, n in spare.places.items() if n == 1))
    store(spares, study, may_link=True)


def discard_spares(study: Study, places: Iterable[str]) -> None:
    spare = Upload.objects.filter(sample=None, archived__study=study)
    uploads.discard_all(spare.filter(archived__places__has_any_keys=list(places)))
