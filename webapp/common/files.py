"""Files in and out of Django's storage, which is all that the web server and the workers share."""

import mimetypes
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

BLOCK_BYTES = 512 * 1024


class _Movable(File):  # type: ignore[type-arg]
    """Storage on a disk renames such a file, and does not copy it."""

    def temporary_file_path(self) -> str:
        return str(self.name)


def store(path: Path, key: str, *, move: bool = True) -> str:
    with path.open("rb") as content:
        stored = default_storage.save(key, _Movable(content) if move else File(content))
    if move:
        path.unlink(missing_ok=True)
    return stored


def store_folder(folder: Path, prefix: str) -> dict[str, int]:
    """Move every file into storage, and give their sizes by relative path."""
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}
    for name in sizes:
        store(folder / name, f"{prefix}/{name}")
    return sizes


def fetch(key: str, target: Path) -> None:
    """Make a stored file readable at `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(default_storage, FileSystemStorage):
        try:
            # A hard link, since readers refuse a symbolic one that leaves the upload's folder.
            return os.link(default_storage.path(key), target)
        except OSError:
            pass
    with default_storage.open(key) as stored, target.open("xb") as copy:
        shutil.copyfileobj(stored, copy, BLOCK_BYTES)


def release_database() -> None:
    """Hand the pooled connection back before a slow transfer or a wait."""
    if not connection.in_atomic_block:
        connection.close()


def serve(request: HttpRequest, key: str, name: str, size: int, *, download: bool = True) -> HttpResponseBase:
    """Stream a stored file, or the one byte range that was asked for."""
    start, stop, status = 0, size, 200
    if asked := re.fullmatch(
        r"bytes=(\d{1,18})-(\d{0,18})|bytes=-(\d{1,18})", request.headers.get("Range", "")
    ):
        first, last, suffix = asked.groups()
        start = int(first) if first else max(0, size - int(suffix))
        stop, status = min(size, int(last) + 1) if last else size, 206
        if start >= stop:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    response = StreamingHttpResponse(_blocks(key, start, stop), status=status)
    response["Accept-Ranges"] = "bytes"
    response["Content-Length"] = stop - start
    if status == 206:
        response["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    _describe(response, name, download)
    if not download:
        response["Cache-Control"] = "private, max-age=3600"
    release_database()
    return response


def attachment(content: bytes, name: str) -> HttpResponse:
    response = HttpResponse(content)
    _describe(response, name, download=True)
    return response


def _describe(response: HttpResponseBase, name: str, download: bool) -> None:
    name = re.sub(r"[\x00-\x1f\x7f/\\]", "_", name)
    kind, encoding = mimetypes.guess_type(name)
    response["Content-Type"] = kind if kind and not encoding else "application/octet-stream"
    response["Content-Disposition"] = content_disposition_header(download, name) or ""
    # Whatever the file holds, a browser that opens it runs none of it.
    response["Content-Security-Policy"] = "sandbox; default-src 'none'"


def _blocks(key: str, start: int, stop: int) -> Iterator[bytes]:
    with default_storage.open(key) as file:
        file.seek(start)
        while block := file.read(min(BLOCK_BYTES, stop - start)):
            start += len(block)
            yield block
