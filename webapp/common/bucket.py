"""Storage in an S3-compatible bucket. Only an installation that uses one loads this."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

from webapp.common.storage import BLOCK_BYTES, StorageAway

_CLIENT = Config(
    connect_timeout=5,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=64,
    # Many S3-compatible servers lack the checksums that boto3 otherwise adds.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error.response["Error"].get("Code") in ("404", "NoSuchKey"):
            raise FileNotFoundError from error
        raise StorageAway from error
    except (BotoCoreError, Boto3Error) as error:
        raise StorageAway from error


class Bucket(S3Storage):
    def __init__(self, **options: str) -> None:
        super().__init__(client_config=_CLIENT, **options)

    @cached_property
    def client(self) -> Any:
        """One for all threads: `connection` is made anew in each, which takes a tenth of a second."""
        return self.connection.meta.client

    @_plain_errors()
    def put(self, path: Path, key: str, *, move: bool) -> None:
        self.client.upload_file(str(path), self.bucket_name, key)
        if move:
            path.unlink(missing_ok=True)

    @_plain_errors()
    def fetch(self, key: str, target: Path) -> None:
        self.client.download_file(self.bucket_name, key, str(target))

    @_plain_errors()
    def blocks(self, key: str, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
        part = {"Range": f"bytes={start}-{stop - 1 if stop else ''}"} if start or stop else {}
        body = self.client.get_object(Bucket=self.bucket_name, Key=key, **part)["Body"]

        def read() -> Iterator[bytes]:
            with _plain_errors(), body:
                yield from body.iter_chunks(BLOCK_BYTES)

        return read()

    @_plain_errors()
    def remove(self, prefix: str) -> None:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket_name, Prefix=f"{prefix}/"
        )
        for key in [*filter(None, pages.search("Contents[].Key")), prefix]:
            self.client.delete_object(Bucket=self.bucket_name, Key=key)

    @_plain_errors()
    def prepare(self) -> None:
        try:
            self.client.head_bucket(Bucket=self.bucket_name)
        except ClientError as error:
            if error.response["Error"].get("Code") != "404":
                raise
            self.client.create_bucket(Bucket=self.bucket_name)
