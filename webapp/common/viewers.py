"""Serving each analysis's viewer from beside its Python, which is not served."""

from collections.abc import Iterator
from typing import Any

from django.contrib.staticfiles.finders import BaseFinder
from django.core.files.storage import FileSystemStorage

from analysis.core.registry import analyses
from analysis.report.rendering import viewer_scripts


class ViewerFinder(BaseFinder):
    def check(self, **kwargs: Any) -> list[Any]:
        return []

    def find(self, path: str, find_all: bool = False, **kwargs: Any) -> Any:
        found = [
            str(scripts[path]) for one in analyses().values() if path in (scripts := viewer_scripts(one))
        ]
        return found if find_all or not found else found[0]

    def list(self, ignore_patterns: object) -> Iterator[tuple[str, FileSystemStorage]]:
        for analysis in analyses().values():
            for path, file in viewer_scripts(analysis).items():
                storage = FileSystemStorage(file.parent)
                vars(storage)["prefix"] = path.rpartition("/")[0]  # as for an entry of STATICFILES_DIRS
                yield file.name, storage
