"""A folder that behaves as a bucket."""

import fcntl
import os
import posixpath
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from dagyard.environment.bucket import ABSENT, ChangedMeanwhile, Stored, open_content
from dagyard.errors import Refused
from dagyard.repository.atomic import PARTIAL, partial_file
from dagyard.repository.tree import digest_of_file

_ORPHANED_SECONDS = 3600


class _StoredFile:
    def __init__(self, path: str) -> None:
        self._path = path
        status = os.stat(path)
        self.generation = hash((status.st_ino, status.st_mtime_ns, status.st_size))
        self.updated = datetime.fromtimestamp(status.st_mtime, UTC)

    @cached_property
    def digest(self) -> str:
        return digest_of_file(self._path)


def _raise_unless_absent(error: OSError) -> None:
    """A folder that cannot be read is not an empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


class FolderBucket:
    # Threads only contend for the interpreter when nothing waits on a network.
    parallel_requests = 1

    def __init__(self, root: Path) -> None:
        self.root = root
        self.name = str(root)
        self._is_swept = False

    def list(self, prefix: str, shallow: bool = False) -> dict[str, Stored]:
        found: dict[str, Stored] = {}
        if not prefix.endswith("/"):
            with suppress(FileNotFoundError):
                return {prefix: _StoredFile(self._path(prefix))} if os.path.isfile(self._path(prefix)) else {}
        for folder, _, names in os.walk(self.root / prefix, onerror=_raise_unless_absent):
            for name in names:
                with suppress(FileNotFoundError):
                    path = f"{folder}/{name}"
                    found[path[len(self.name) + 1 :]] = _StoredFile(path)
            if shallow:
                break
        return found

    def read(self, key: str, generation: int) -> bytes:
        with self._expecting(key, generation) as path:
            return Path(path).read_bytes()

    def write(self, key: str, content: bytes | Path, digest: str, generation: int) -> Stored:
        with open_content(content) as stream:
            return self._put(key, stream, generation, digest if isinstance(content, Path) else None)

    def copy(self, source: str, source_generation: int, key: str, generation: int) -> Stored:
        with self._expecting(source, source_generation) as path:
            stream = open_content(Path(path))
        with stream:
            return self._put(key, stream, generation, None)

    def delete(self, key: str, generation: int) -> None:
        with self._expecting(key, generation) as path:
            os.unlink(path)
            with suppress(OSError):
                while "/" in (key := posixpath.dirname(key)):
                    os.rmdir(self._path(key))

    def _put(self, key: str, stream: BinaryIO, generation: int, digest: str | None) -> Stored:
        if not self._is_swept:
            self._sweep()
        # Written beside dags/, not in it, so that Airflow never meets half a file.
        with partial_file(self.root, self._path(key)) as partial:
            with open(partial, "wb") as target:
                shutil.copyfileobj(stream, target)
            if digest and digest_of_file(partial) != digest:
                raise ChangedMeanwhile(key)
            with self._expecting(key, generation) as path:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                os.replace(partial, path)
                return _StoredFile(path)

    def _sweep(self) -> None:
        """Removes what a killed deploy was writing, which may be most of an archive."""
        self._is_swept = True
        for partial in self.root.glob(f".*{PARTIAL}"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _ORPHANED_SECONDS:
                    partial.unlink()

    def _path(self, key: str) -> str:
        if key.startswith("/") or ".." in key.split("/"):
            raise Refused(f"'{key}' would be outside {self.name}. A manifest there is damaged; restore it.")
        return f"{self.name}/{key}"

    @contextmanager
    def _expecting(self, key: str, generation: int) -> Iterator[str]:
        """Holds off other processes between comparing a file's version and acting on it."""
        path = self._path(key)
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if (_StoredFile(path).generation if os.path.isfile(path) else ABSENT) != generation:
                raise ChangedMeanwhile(key)
            yield path
        finally:
            os.close(descriptor)
