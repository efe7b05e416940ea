"""The data folder: its secrets, its lock, and the note of what is running in it."""

import contextlib
import json
import os
import secrets
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from analysis.core.errors import InputError

SECRETS = ("secret_key", "database_password", "broker_password", "demo_password")


class Installation:
    def __init__(self, folder: Path | None, *, demo: bool | None) -> None:
        """`demo` None takes the folder as it is."""
        self.folder = self.place(folder, bool(demo))
        self.lock = FileLock(self.folder / "lock", timeout=0)
        self._create(bool(demo))
        if demo is not None and demo != self.is_demo:
            held, flag = ("demo data", "with") if self.is_demo else ("real data", "without")
            fix = f"Start it {flag} --demo, or choose another --data."
            raise InputError(f"This folder holds {held}, and the two never mix.", fix, file=str(self.folder))

    @staticmethod
    def place(folder: Path | None, demo: bool = False) -> Path:
        default = platformdirs.user_data_path("coverslip-demo" if demo else "coverslip")
        return (folder or Path(default if demo else os.environ.get("COVERSLIP_DATA", default))).absolute()

    @classmethod
    def exists(cls, folder: Path | None) -> bool:
        return (cls.place(folder) / "installation.json").exists()

    def _create(self, demo: bool) -> None:
        if not self.exists(self.folder):
            try:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if (self.folder / "postgres").exists():
                    raise InputError(
                        "It holds a database, but no installation.json.",
                        "Restore that file.",
                        file=str(self.folder),
                    )
                self._write(
                    "installation.json",
                    {"demo": demo} | {name: secrets.token_urlsafe(40) for name in SECRETS},
                )
            except OSError as error:
                raise InputError(
                    f"{error.strerror}.", "Choose another --data.", file=str(self.folder)
                ) from None
        for name in ("files", "incoming", "scratch", "logs", "redis"):
            (self.folder / name).mkdir(mode=0o700, exist_ok=True)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "installation.json").read_bytes()))

    @property
    def is_demo(self) -> bool:
        return bool(self.settings["demo"])

    def adopt_secret_key(self, key: str) -> None:
        self.settings["secret_key"] = key
        self._write("installation.json", self.settings)

    def environment(self) -> dict[str, str]:
        return {
            "DJANGO_SETTINGS_MODULE": "webapp.settings",
            "COVERSLIP_DATA": str(self.folder),
            "COVERSLIP_DEMO": str(self.is_demo),
            "COVERSLIP_SECRET_KEY": os.environ.get("COVERSLIP_SECRET_KEY") or self.settings["secret_key"],
        }

    def last_start(self) -> dict[str, Any]:
        """The `environment` and the `processes` of the last start in this very folder.

        A copy of a folder holds the original's note, which names processes that are not the copy's to stop.
        """
        path = self.folder / "running.json"
        noted = dict(json.loads(path.read_bytes())) if path.exists() else {}
        written_in = Path(noted.get("environment", {}).get("COVERSLIP_DATA", self.folder))
        with contextlib.suppress(OSError):  # a folder that was moved keeps its processes
            if not written_in.samefile(self.folder):
                return {}
        return noted

    def note(self, **facts: Any) -> None:
        noted = self.last_start() | facts
        noted["environment"] = noted.get("environment", {}) | {"COVERSLIP_DATA": str(self.folder)}
        self._write("running.json", noted)

    def _write(self, name: str, content: dict[str, Any]) -> None:
        draft = self.folder / f"{name}.new"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump(content, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / name)
