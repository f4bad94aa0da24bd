"""What a deploy needs from a bucket. Every write names the version that it expects to replace."""

import io
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar

from dagyard.errors import Refused

ABSENT = 0
"""The generation of an object that does not exist."""

PARALLEL_REQUESTS = 32

Item = TypeVar("Item")
Result = TypeVar("Result")

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class Stored(Protocol):
    @property
    def digest(self) -> str:
        """MD5 in hex; empty when the bucket has none for the object."""

    @property
    def generation(self) -> int: ...

    @property
    def updated(self) -> datetime: ...


class ChangedMeanwhile(Refused):
    def __init__(self, key: str) -> None:
        super().__init__(f"{key} changed while this command was running, and was left as it is. Run the command again.")


class Bucket(Protocol):
    name: str
    parallel_requests: int

    def list(self, prefix: str, shallow: bool = False) -> dict[str, Stored]:
        """`shallow` leaves out what is in the folders below."""

    def read(self, key: str, generation: int) -> bytes: ...

    def write(self, key: str, content: bytes | Path, digest: str, generation: int) -> Stored: ...

    def copy(self, source: str, source_generation: int, key: str, generation: int) -> Stored: ...

    def delete(self, key: str, generation: int) -> None: ...


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = PARALLEL_REQUESTS
) -> list[Result]:
    """Stops at the first error, or at Ctrl-C, once the requests that are under way have ended."""
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=_abandoned.set, initargs=(abandoned,))
    try:
        return list(pool.map(work, items))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For long work under `in_parallel`, because Ctrl-C reaches only the main thread."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


class _AbandonableFile(io.BufferedReader):
    def read(self, size: int | None = -1) -> bytes:
        stop_if_abandoned()
        return super().read(size)


def open_content(content: bytes | Path) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else _AbandonableFile(io.FileIO(content))
