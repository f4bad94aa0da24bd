"""A Cloud Storage bucket, through Google's own client."""

import base64
import mimetypes
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from google.api_core import exceptions
from google.api_core.retry import Retry
from google.cloud import storage
from google.cloud.storage.retry import DEFAULT_RETRY
from requests import Session
from requests.adapters import HTTPAdapter

from dagyard.environment.bucket import PARALLEL_REQUESTS, ChangedMeanwhile, Stored, open_content, stop_if_abandoned
from dagyard.environment.google_errors import explained

_RETRY = Retry(DEFAULT_RETRY._predicate, initial=0.25, maximum=8, timeout=45, on_error=lambda _: stop_if_abandoned())
_CHUNK_BYTES = 16 * 1024 * 1024
_LARGE_BYTES = 1024 * 1024
_LARGE_UPLOADS = ThreadPoolExecutor(6)
"""The client holds a chunk in memory, or a smaller file three times over, and malloc keeps that for each thread."""
_FIELDS = "items(name,md5Hash,generation,updated),nextPageToken"


@dataclass(frozen=True)
class _StoredObject:
    digest: str
    generation: int
    updated: datetime


def _stored(resource: dict[str, str]) -> Stored:
    digest = base64.b64decode(resource.get("md5Hash", "")).hex()
    return _StoredObject(digest, int(resource["generation"]), datetime.fromisoformat(resource["updated"]))


def _tune(session: Session, endpoint: str) -> None:
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=PARALLEL_REQUESTS))
    # Otherwise each request searches the environment for proxies, which in CI takes longer than the request itself.
    found = session.merge_environment_settings(endpoint, {}, None, None, None)
    session.proxies, session.verify, session.trust_env = found["proxies"], found["verify"], False


class GcsBucket:
    parallel_requests = PARALLEL_REQUESTS

    def __init__(self, name: str, credentials: Any = None) -> None:
        self.name = f"gs://{name}"
        with self._asking():
            # Objects need no project, and finding one needs a permission that a deployer may lack.
            self._client = storage.Client(project=None, credentials=credentials)
        # Only for tracing, the client would ask for the bucket itself: a request, and a permission, that nothing needs.
        self._client._bucket_metadata_cache = None
        _tune(self._client._http, self._client.api_endpoint)
        self._bucket = self._client.bucket(name)

    def list(self, prefix: str, shallow: bool = False) -> dict[str, Stored]:
        with self._asking():
            blobs = self._client.list_blobs(
                self._bucket,
                prefix=prefix,
                delimiter="/" if shallow else None,
                fields=_FIELDS,
                page_size=1000,
                retry=_RETRY,
            )
            # Making a `Blob` of each entry would take longer than the listing.
            blobs.item_to_value = lambda _, resource: resource
            # The console and gcsfuse make empty objects that stand for folders.
            return {each["name"]: _stored(each) for each in blobs if not each["name"].endswith("/")}

    def read(self, key: str, generation: int) -> bytes:
        with self._asking(key):
            content: bytes = self._bucket.blob(key).download_as_bytes(if_generation_match=generation, retry=_RETRY)
        return content

    def write(self, key: str, content: bytes | Path, digest: str, generation: int) -> Stored:
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        blob = self._bucket.blob(key, chunk_size=_CHUNK_BYTES if size > _CHUNK_BYTES else None)
        # The service refuses content that does not match, such as an archive that was replaced since the check.
        blob.md5_hash = base64.b64encode(bytes.fromhex(digest)).decode()

        def upload() -> Any:
            with open_content(content) as stream:
                kind = mimetypes.guess_type(key)[0]
                blob.upload_from_file(
                    stream, size=size, content_type=kind, if_generation_match=generation, checksum=None, retry=_RETRY
                )
            return blob

        def upload_in_turn() -> Any:
            return _LARGE_UPLOADS.submit(copy_context().run, upload).result()

        return self._create(key, upload_in_turn if size > _LARGE_BYTES else upload, lambda: digest)

    def copy(self, source: str, source_generation: int, key: str, generation: int) -> Stored:
        def copy() -> Any:
            conditions = {"if_generation_match": generation, "if_source_generation_match": source_generation}
            return self._bucket.copy_blob(self._bucket.blob(source), self._bucket, key, retry=_RETRY, **conditions)

        return self._create(key, copy, lambda: stored.digest if (stored := self.list(source).get(source)) else "")

    def delete(self, key: str, generation: int) -> None:
        # A repeated request finds nothing when the first one did get through.
        with self._asking(key), suppress(exceptions.NotFound):
            self._bucket.delete_blob(key, if_generation_match=generation, retry=_RETRY)

    def _create(self, key: str, request: Callable[[], Any], digest: Callable[[], str]) -> Stored:
        try:
            with self._asking(key):
                return _stored(request()._properties)
        except ChangedMeanwhile:
            # A repeated request fails its own precondition when the first one did get through.
            stored = self.list(key).get(key)
            if stored and stored.digest and stored.digest == digest():
                return stored
            raise

    @contextmanager
    def _asking(self, key: str | None = None) -> Iterator[None]:
        with explained(self.name, "roles/storage.objectUser on the bucket"):
            try:
                yield
            except (exceptions.PreconditionFailed, exceptions.NotFound):
                if key is None:
                    raise
                raise ChangedMeanwhile(key) from None
