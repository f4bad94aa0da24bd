"""What a bucket holds, read once and kept current through each write."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from dagyard.core.generated import content_digest, digest_of, generated_key
from dagyard.environment.airflow import Environment
from dagyard.environment.bucket import ABSENT, Bucket, Stored, in_parallel
from dagyard.errors import CouldNotFindOut
from dagyard.release.manifest import FORMAT, KEPT, MANIFESTS, DagFile, Manifest, decode, encode, manifest_key
from dagyard.repository.atomic import write_atomically

_COMPOSER_FILES = {"dags/airflow_monitoring.py"}
_FILES_ASKED_FOR_SINGLY = 3

_Listing = tuple[str, bool]
"""A prefix, and whether the folders below it are left out."""


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class BucketState:
    bucket: Bucket
    department: str
    cache: Path | None = None
    """A folder of manifests seen before. One is used only if its digest is the bucket's."""
    objects: dict[str, Stored] = field(default_factory=dict)
    manifests: dict[str, Manifest] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Owners whose manifest cannot be used, with the reason. The others carry on."""

    @classmethod
    def read(cls, environment: Environment, department: str, wanted: Collection[str] = ()) -> "BucketState":
        bucket = environment.bucket
        state = cls(bucket, department, environment.cache)
        listings = {(prefix, False) for prefix in (MANIFESTS, KEPT, "dags/")} | _listings(wanted)
        state._list(listings)
        in_parallel(
            state._read_manifest, [key for key in state.objects if key.startswith(MANIFESTS)], bucket.parallel_requests
        )
        manifests = state.manifests.values()
        earlier = (key for manifest in manifests for release in manifest.history for key in release.files)
        claimed = (key for each in manifests for key in each.claimed)
        state._list(_listings({*wanted, *earlier, *claimed}) - listings)
        state.manifests = dict(sorted(state.manifests.items()))
        return state

    def _list(self, listings: set[_Listing]) -> None:
        bucket = self.bucket
        for found in in_parallel(lambda each: bucket.list(*each), sorted(listings), bucket.parallel_requests):
            self.objects |= found

    def _read_manifest(self, key: str) -> None:
        owner, content = key.removeprefix(MANIFESTS).removesuffix(".json"), self._cached_content(key)
        try:
            if key == manifest_key(owner):
                self.manifests[owner] = decode(content, key, self.bucket.name)
        except CouldNotFindOut as error:
            self.unreadable[owner] = str(error)

    def _cached_content(self, key: str) -> bytes:
        with suppress(OSError):
            if self.cache and digest_of(content := self._copy_of(key).read_bytes()) == self.digest(key):
                return content
        return self._remember(key, self.content(key))

    def _remember(self, key: str, content: bytes) -> bytes:
        with suppress(OSError):
            if self.cache:
                write_atomically(self._copy_of(key), content)
        return content

    def _copy_of(self, key: str) -> Path:
        return Path(self.cache or "", digest_of(f"{self.bucket.name}/{key}".encode()))

    def manifest(self, owner: str) -> Manifest:
        return self.manifests.get(owner) or Manifest(FORMAT, owner, self.department)

    def save(self, manifest: Manifest) -> None:
        if manifest != self.manifest(manifest.owner):
            key, content = manifest_key(manifest.owner), encode(manifest)
            self.objects[key] = self.bucket.write(key, content, digest_of(content), self.generation(key))
            self.manifests[manifest.owner] = manifest
            self._remember(key, content)

    def content(self, key: str) -> bytes:
        return self.bucket.read(key, self.generation(key))

    def generation(self, key: str) -> int:
        return self.objects[key].generation if key in self.objects else ABSENT

    def digest(self, key: str) -> str | None:
        return self.objects[key].digest if key in self.objects else None

    def content_of(self, dag: DagFile, planned: Mapping[str, str | None] | None = None) -> str:
        """The content digest of a DAG file as the bucket has it, or will have it after the `planned` changes."""
        planned = planned or {}
        return content_digest({key: (planned[key] if key in planned else self.digest(key)) or "" for key in dag.needs})

    def unknown_dag_files(self) -> list[str]:
        """Files in dags/ that no owner deployed. Under data/ such files are normal: tasks write there."""
        claimed = {key for manifest in self.manifests.values() for key in manifest.claimed} | _COMPOSER_FILES
        claimed.update(map(generated_key, self.manifests))
        return sorted(
            key for key in self.objects if key.startswith("dags/") and key not in claimed and "/__pycache__/" not in key
        )


def _listings(keys: Iterable[str]) -> set[_Listing]:
    """Many files directly in an owner's data folder are listed together, so that none costs a request of its own."""
    folder_of = {prefix: f"{prefix.rpartition('/')[0]}/" for prefix in set(map(_listing_prefix, keys))}
    loose = Counter(folder for prefix, folder in folder_of.items() if prefix != folder)
    return {
        (folder, True) if prefix != folder and loose[folder] > _FILES_ASKED_FOR_SINGLY else (prefix, False)
        for prefix, folder in folder_of.items()
    }


def _listing_prefix(key: str) -> str:
    """Tasks may have written millions of objects under data/, so only the folders that are deployed get listed."""
    parts = key.split("/")
    if parts[0] != "data":
        return f"{parts[0]}/"
    return "/".join(parts[:3]) + "/" * (len(parts) > 3)
