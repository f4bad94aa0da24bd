"""What a third party's zip archive holds, and whether it may be unpacked. The tool and the operator ask alike."""

import difflib
import io
import posixpath
import re
import stat
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from .git_lfs import LFS_POINTER_START

MAX_UNPACKED_BYTES = 2 * 1024**3
MAX_ENTRIES = 50_000

_MAX_PATH = 1024
_MAX_NAME = 255
_MAX_INDEX_BYTES = 64_000_000
"""Room for the most entries, each with the longest path."""
_INDEX_ENTRY_MARK = b"PK\x01\x02"
_ENCRYPTED = 0x1
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:")


class ArchiveError(Exception):
    pass


class _CountingReader(io.BufferedReader):
    """zipfile takes the index in one read, then builds every entry in it, whatever number the archive declares."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > _MAX_INDEX_BYTES:
            raise ArchiveError(f"its index takes more than {_MAX_INDEX_BYTES:,} bytes. Use a container.")
        content = super().read(size)
        _check_count(content.count(_INDEX_ENTRY_MARK))
        return content


def inner_path(name: str) -> str:
    """The name with forward slashes and no `.` parts. Refuses one that could lead out of its folder."""
    path = name.replace("\\", "/")
    if _ABSOLUTE.match(path) or ".." in path.split("/"):
        raise ArchiveError(f"{name!r} leaves the folder. Use a relative name without '..'.")
    if len(path.encode()) > _MAX_PATH or any(len(part.encode()) > _MAX_NAME for part in path.split("/")):
        raise ArchiveError(f"{name[:60]!r}... is too long: the limit is {_MAX_PATH} bytes, and {_MAX_NAME} a part.")
    return posixpath.normpath(path)


@contextmanager
def open_archive(path: Path) -> Iterator[ZipFile]:
    """Whatever is wrong with the archive, now or while it is read, becomes an `ArchiveError` that names it."""
    try:
        with _CountingReader(io.FileIO(path)) as file:
            if file.read(len(LFS_POINTER_START)) == LFS_POINTER_START:
                raise ArchiveError("it is a Git LFS pointer, not the archive. Run `git lfs pull` before deploying.")
            with ZipFile(file) as archive:
                yield archive
    except ArchiveError as error:
        raise ArchiveError(f"{path.name}: {error}") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise ArchiveError(f"{path.name}: it is damaged, or is no zip archive ({error}). Zip it again.") from None


def entries_of(archive: ZipFile) -> dict[str, ZipInfo]:
    """The files, links and folders, by their `inner_path`."""
    listed = archive.infolist()
    # zipfile never yields more than an entry declares, so this bounds the real bytes too.
    if (size := sum(info.file_size for info in listed)) > MAX_UNPACKED_BYTES:
        raise ArchiveError(f"it unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}. Use a container.")
    entries: dict[str, ZipInfo] = {}
    folders = {"", "."}
    for info in listed:
        name = inner_path(info.filename)
        if name in entries and not (is_folder(info) and is_folder(entries[name])):
            raise ArchiveError(f"it holds {name!r} twice. Zip it again.")
        entries[name] = info
        _check_readable(info)
        if is_link(info):
            link_target(archive, info)
        while (name := posixpath.dirname(name)) not in folders:
            folders.add(name)
        _check_count(len(folders) - 2)
    _check_count(len((folders | entries.keys()) - {"", "."}))
    if clashes := sorted(name for name in folders & entries.keys() if not is_folder(entries[name])):
        raise ArchiveError(f"{clashes[0]!r} is both a folder and a file or link. Zip it again.")
    return entries


def find_script(archive: ZipFile, entries: Mapping[str, ZipInfo], script: str) -> str:
    name = inner_path(script)
    files = [each for each, info in entries.items() if not is_folder(info)]
    if name not in files:
        # Zipping a folder, rather than its content, puts everything one level down.
        near = [each for each in files if f"/{each}".lower().endswith(f"/{posixpath.basename(name).lower()}")]
        near = near or difflib.get_close_matches(name, [each for each in files if each.endswith(".sh")], cutoff=0)
        cure = f"Did you mean {' or '.join(map(repr, near[:3]))}?" if near else "It holds no .sh file at all."
        raise ArchiveError(f"it holds no {name!r}. {cure}")
    with archive.open(entries[name]) as file:
        if file.read(2) in _UTF_16_MARKS:
            raise ArchiveError(f"{name!r} is saved as UTF-16, which no shell reads. Save it as UTF-8.")
    return name


def is_folder(info: ZipInfo) -> bool:
    return info.filename.endswith(("/", "\\"))


def is_link(info: ZipInfo) -> bool:
    return stat.S_ISLNK(info.external_attr >> 16) and not is_folder(info)


def link_target(archive: ZipFile, info: ZipInfo) -> str:
    with archive.open(info) as file:
        # Once normalised, `..` comes only first. After another link it could climb further than it seems to.
        target = posixpath.normpath(file.read(_MAX_PATH).decode())
    reached = posixpath.normpath(posixpath.join(posixpath.dirname(inner_path(info.filename)), target))
    if reached.partition("/")[0] in ("", "..") or "\0" in target:
        raise ArchiveError(f"the link {info.filename!r} leaves the folder, for {target!r}. Zip the file itself.")
    return target


def _check_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise ArchiveError(f"it holds more than {MAX_ENTRIES:,} files and folders. Use a container.")


def _check_readable(info: ZipInfo) -> None:
    if info.flag_bits & _ENCRYPTED:
        raise ArchiveError(f"{info.filename!r} is encrypted. Zip it again without a password.")
    if info.header_offset < 0:
        raise BadZipFile("its start is missing")
    # zipfile cannot read Windows's Deflate64, and inflates bzip2 and LZMA in memory without a bound.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ArchiveError(f"{info.filename!r} uses compression method {info.compress_type}. Zip it with Deflate.")
