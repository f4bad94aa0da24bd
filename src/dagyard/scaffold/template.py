"""The files of a new repository. They are those of Dagyard's own root, which a build packs into one zip.

The build runs this file by its path, so it imports nothing else of the tool.
"""

import io
import stat
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

PACKED = Path(__file__).resolve().with_name("template.zip")

LIBRARY = "resources/shared"
LIBRARY_MARK = b"# dagyard: library"
MACHINERY = (
    *(LIBRARY, "ci", "constraints", "docs", "infrastructure/modules", "policy"),
    *("scripts/pin", "scripts/pipeline", "scripts/setup", "scripts/uv"),
)
"""What an upgrade replaces."""
CONFIGURATION = (
    *(".airflowignore", ".gitignore", ".gitlab-ci.yml", ".pre-commit-config.yaml"),
    *("requirements.txt", "requirements-dagyard.txt", "ruff.toml", "infrastructure"),
)
EXAMPLES = ("dags", "data", "examples", "resources/marketing", "tests/finance", "tests/marketing", "dagyard.yaml")
_ABOUT_THE_TOOL = ("docs/architecture.md", "docs/performance.md")

PLAIN, EXECUTABLE = stat.S_IFREG | 0o644, stat.S_IFREG | 0o755


class Entry(NamedTuple):
    content: bytes
    mode: int = PLAIN


Files = dict[str, Entry]


def template() -> Files:
    with zipfile.ZipFile(io.BytesIO(packed_template())) as archive:
        return {each.filename: Entry(archive.read(each), each.external_attr >> 16) for each in archive.infolist()}


def packed_template() -> bytes:
    if PACKED.exists():
        return PACKED.read_bytes()
    root = PACKED.parents[3]
    paths = _kept_by_git(root, root, [])
    return zipped({path: entry_at(root / path) for path in paths if path not in _ABOUT_THE_TOOL})


def within(files: Files, *places: str) -> Files:
    return {path: entry for path, entry in files.items() if is_within(path, places)}


def is_within(path: str, places: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{place}/") for place in places)


def without_library(files: Files) -> Files:
    """For a repository with a library of its own: half of one and half of another would load as neither."""
    left_out = within(files, LIBRARY).keys() - within(files, f"{LIBRARY}/core").keys()
    return {path: entry for path, entry in files.items() if path not in left_out}


def entry_at(path: Path) -> Entry:
    return Entry(path.read_bytes(), EXECUTABLE if path.stat().st_mode & stat.S_IXUSR else PLAIN)


def zipped(files: Files) -> bytes:
    """With no dates, so that the same files give the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, entry in files.items():
            info = zipfile.ZipInfo(path)
            info.external_attr = entry.mode << 16
            archive.writestr(info, entry.content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _kept_by_git(root: Path, folder: Path, ignored: list[tuple[Path, GitIgnoreSpec]]) -> Iterator[str]:
    """Without asking git, because a downloaded archive of the source is no repository."""
    if (own := folder / ".gitignore").is_file():
        ignored = [*ignored, (folder, GitIgnoreSpec.from_lines(own.read_text("utf-8").splitlines()))]
    places = (*MACHINERY, *CONFIGURATION, *EXAMPLES)
    for child in sorted(folder.iterdir()):
        path, is_folder = child.relative_to(root).as_posix(), child.is_dir()
        is_wanted = is_within(path, places) or any(place.startswith(f"{path}/") for place in places)
        if is_wanted and not any(spec.match_file(f"{child.relative_to(at)}{'/' * is_folder}") for at, spec in ignored):
            yield from _kept_by_git(root, child, ignored) if is_folder else [path]
