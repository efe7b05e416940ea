"""Resumable uploads, by tus 1.0."""

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from coverslip.connection import Connection
from coverslip.errors import InputError
from coverslip.supervisor import Watch

CHUNK_BYTES = 8 * 1024**2  # small enough for a proxy's limit on one request
_TUS = {"Tus-Resumable": "1.0.0"}
_GONE = (404, 410)
_WRONG_OFFSET = 409


class Uploader:
    """Notes each upload's id in the user's cache until `forget`, so that even a later process resumes it."""

    def __init__(self, connection: Connection) -> None:
        import platformdirs

        self.connection = connection
        self.cache = platformdirs.user_cache_path("coverslip") / "uploads"
        self.notes: list[Path] = []

    def send(self, paths: Sequence[Path], watch: Watch) -> list[str]:
        """Upload the files, and those in the folders. Gives their ids."""
        files = dict(_named_files(paths))
        total, sent, ids = sum(file.stat().st_size for file in files) or 1, 0, []
        for file, name in files.items():
            upload, offset = self._start(file, name)
            for reached in self._send(file, upload, offset):
                watch("Uploading", (sent + reached) / total)
            sent += file.stat().st_size
            ids.append(upload)
        return ids

    def forget(self) -> None:
        for note in self.notes:
            note.unlink(missing_ok=True)

    def _start(self, file: Path, name: str) -> tuple[str, int]:
        """The upload's id, and how many bytes the site has of it."""
        stat = file.stat()
        identity = repr((self.connection.api, file, name, stat.st_size, stat.st_mtime_ns))
        note = self.cache / hashlib.sha256(identity.encode()).hexdigest()
        self.notes.append(note)
        if note.exists() and (upload := note.read_text()) and (offset := self._offset(upload)) is not None:
            return upload, offset
        metadata = f"filename {base64.b64encode(name.encode(errors='replace')).decode()}"
        headers = _TUS | {"Upload-Length": str(stat.st_size), "Upload-Metadata": metadata}
        location = self.connection.call("POST", "uploads/", headers=headers).headers["Location"]
        upload = location.rstrip("/").rpartition("/")[2]
        self.cache.mkdir(parents=True, exist_ok=True)
        note.write_text(upload)
        return upload, 0

    def _send(self, file: Path, upload: str, offset: int) -> Iterator[int]:
        with file.open("rb") as stream:
            stream.seek(offset)
            while chunk := stream.read(CHUNK_BYTES):
                headers = _TUS | {
                    "Upload-Offset": str(offset),
                    "Content-Type": "application/offset+octet-stream",
                }
                path = f"uploads/{upload}/"
                answer = self.connection.call("PATCH", path, [_WRONG_OFFSET], data=chunk, headers=headers)
                # A repeated chunk finds that some of it arrived the first time.
                offset = int(answer.headers["Upload-Offset"]) if answer.ok else self._offset(upload) or 0
                stream.seek(offset)
                yield offset

    def _offset(self, upload: str) -> int | None:
        answer = self.connection.call("HEAD", f"uploads/{upload}/", (401, *_GONE), headers=_TUS)
        return int(answer.headers["Upload-Offset"]) if answer.ok else None


def _named_files(paths: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    """Each is named from its path's own name, or from their common folder where two paths have one name."""
    names_clash = len({path.name for path in paths}) < len(set(paths))
    for path in paths:
        if not path.exists():
            raise InputError("There is no such file or folder.", "Check the path.", file=str(path))
        root = Path(os.path.commonpath([one.parent for one in paths])) if names_clash else path.parent
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts):
                yield file, file.relative_to(root).as_posix()
