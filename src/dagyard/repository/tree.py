"""A snapshot of the files that a repository deploys."""

import hashlib
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dagyard.core.generated import digest_of
from dagyard.core.ownership import SHARED
from dagyard.repository.file_names import CLUTTER
from dagyard.repository.layout import Layout


def digest_of_file(path: Path | str) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def is_clutter(path: str) -> bool:
    return any(map(CLUTTER.fullmatch, path.split("/")))


def folders_of(path: str) -> Iterator[str]:
    """The folders that a path or a key is in, from the innermost out."""
    while path := path.rpartition("/")[0]:
        yield path


def first_line_not_utf8(content: bytes) -> int | None:
    """A NUL counts, because UTF-16 without a byte-order mark is otherwise valid UTF-8."""
    try:
        content.decode()
        offset = content.find(b"\0")
    except UnicodeDecodeError as error:
        offset = error.start
    return None if offset < 0 else content.count(b"\n", 0, offset) + 1


def differing_keys(first: dict[str, str], second: dict[str, str]) -> set[str]:
    """The files that two maps of key to digest disagree on, or that only one has."""
    return {key for key, _ in first.items() ^ second.items()}


@dataclass(eq=False)
class File:
    key: str
    path: str
    location: str
    size: int
    team: str | None
    held: bytes | None
    """The content of code and small files, so that what is checked is what is deployed, whatever is saved meanwhile."""
    real_path: str = ""
    """Where in the checkout the content is, if a link leads there."""
    stamp: object = None
    """Differs whenever a scan would find something else here. None if the file was saved too recently to tell."""

    @property
    def owner(self) -> str:
        """What is named after nobody is the architecture team's."""
        return self.team or SHARED

    @property
    def is_code(self) -> bool:
        return self.key.endswith(".py") and not self.key.startswith("data/")

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.key))[0]

    @cached_property
    def digest(self) -> str:
        return digest_of_file(self.location) if self.held is None else digest_of(self.held)

    def read(self) -> bytes:
        return Path(self.location).read_bytes() if self.held is None else self.held


@dataclass
class Tree:
    root: Path
    layout: Layout
    files: dict[str, File] = field(default_factory=dict)
    refused: dict[str, tuple[str, str]] = field(default_factory=dict)
    """What cannot be deployed: path to key and reason. The key of what may be a folder ends with a slash."""
    generated: dict[str, bytes] = field(default_factory=dict)
    """The library's settings, by key. They are nobody's content, so they are not among the files."""

    @cached_property
    def folders(self) -> dict[str, set[str]]:
        """The names in each folder of the bucket; the top is the empty string."""
        folders: dict[str, set[str]] = defaultdict(set)
        for key in self.files:
            while key:
                key, _, name = key.rpartition("/")
                known = key in folders
                folders[key].add(name)
                if known:
                    break
        return dict(folders)

    @cached_property
    def keys_by_lower_case(self) -> dict[str, str]:
        """Under both ways to encode an accent."""
        return {unicodedata.normalize(form, key).lower(): key for key in self.files for form in ("NFC", "NFD")}

    @cached_property
    def refused_keys(self) -> set[str]:
        return {key for key, _ in self.refused.values()}

    def path_of(self, key: str) -> str:
        return self.files[key].path if key in self.files else self.layout.path_of(key)

    def owner_of(self, key: str) -> str:
        return self.files[key].owner if key in self.files else self.layout.owner_of(key) or SHARED
