"""Postgres, pgvector and Redis, fetched once from conda-forge into a cache."""

import asyncio
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from analysis.core.errors import InputError

# A data folder opens only under the major version of Postgres that made it.
PACKAGES = ["postgresql 18.*", "pgvector >=0.8", "redis-server >=7"]
IS_ROOT = os.geteuid() == 0


def server_programs(say: Callable[[str], None]) -> Path:
    """The folder that holds `postgres`, `initdb`, `pg_dump` and `redis-server`."""
    return fetched("servers-18", PACKAGES, lambda: say("Fetching Postgres and Redis, once (about 55 MB)"))


def fetched(name: str, packages: list[str], announce: Callable[[], None]) -> Path:
    # Under root, Postgres runs as another user, who cannot enter root's home.
    default = Path("/var/cache/coverslip") if IS_ROOT else platformdirs.user_cache_path("coverslip")
    cache = Path(os.environ.get("COVERSLIP_CACHE", default)).absolute()
    prefix = cache / name
    if not (prefix / ".complete").exists():
        umask = os.umask(0o022)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / "install.lock"):
                if not (prefix / ".complete").exists():
                    announce()
                    _install(packages, prefix, cache / "downloads")
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install(packages: list[str], prefix: Path, downloads: Path) -> None:
    import rattler

    async def solve_and_install() -> None:
        gateway = rattler.Gateway(cache_dir=downloads / "index")
        records = await rattler.solve(
            ["conda-forge"], packages, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise InputError(
            f"{', '.join(packages)} could not be fetched from conda-forge: {error}.",
            "Check the network, or set DATABASE_URL and REDIS_URL to servers of your own.",
        ) from None
    (prefix / ".complete").touch()
    shutil.rmtree(downloads)
