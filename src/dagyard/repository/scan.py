"""Walks a checkout, and decides what is deployed, left out or refused."""

import os
import posixpath
import time
from collections.abc import Mapping
from pathlib import Path

from dagyard.core.generated import GENERATED
from dagyard.core.git_lfs import LFS_POINTER_START
from dagyard.repository.file_names import CLUTTER, MAX_KEY_BYTES, difference, folded, is_legible
from dagyard.repository.git import ignored_paths
from dagyard.repository.layout import IGNORE_FILE, IGNORE_KEY, Layout
from dagyard.repository.tree import File, Tree, first_line_not_utf8, is_clutter

MAX_PYTHON_BYTES = 4_000_000
"""Reading Python takes about 200 times its size in memory."""
_HELD_BYTES = 256_000
_CLOCK_TICK_NANOSECONDS = 3_000_000_000
"""Some file systems give two saves within two seconds the same time."""

_LEADS_OUT = "is a link to a place outside the repository. Move the files in."
_NO_FILE = "is neither a file nor a link to a file in the repository. Put the file itself here."
_ILLEGIBLE = "has a name that is not UTF-8 or holds an invisible character. Rename it."


def scan(root: Path, layout: Layout, earlier: Mapping[str, File]) -> Tree:
    return _Scan(Tree(root, layout), earlier).run()


def real_path(root: Path, path: str) -> str | None:
    """Where a path's links lead in the repository; None when they leave it."""
    target = Path(os.path.realpath(root / path))
    is_inside = target.is_relative_to(root) and ".git" not in target.relative_to(root).parts
    return target.relative_to(root).as_posix() if is_inside else None


class _Scan:
    def __init__(self, tree: Tree, earlier: Mapping[str, File]) -> None:
        self._tree = tree
        self._earlier = earlier
        self._settled_before = time.time_ns() - _CLOCK_TICK_NANOSECONDS
        self._ignored: set[str] = set()
        self._links: list[tuple[str, str]] = []

    def run(self) -> Tree:
        tree, sources = self._tree, self._tree.layout.sources
        real_folders = {folder: real_path(tree.root, folder) for folder in sources}
        self._ignored = ignored_paths(tree.root, filter(None, real_folders.values()))
        if "." not in sources and os.path.islink(tree.root / IGNORE_FILE):
            self._links.append((IGNORE_FILE, IGNORE_KEY))
        elif "." not in sources and (tree.root / IGNORE_FILE).exists():
            self._add(IGNORE_FILE, IGNORE_KEY)
        for folder, real in real_folders.items():
            if real is None:
                tree.refused[folder] = sources[folder], _LEADS_OUT
            elif (tree.root / real).is_dir():
                if not self._is_ignored(real):
                    self._walk(_as_prefix(folder), _as_prefix(real), sources[folder])
            elif os.path.islink(tree.root / folder):
                tree.refused[folder] = sources[folder], "is a link that leads to no folder. Put the folder itself here."
        self._add_links()
        for package in tree.layout.packages:
            if file := tree.files.pop(package.rstrip("/"), None):
                tree.refused[file.path] = file.key, f"has the name of the folder {package} in the bucket. Rename it."
        tree.files = dict(sorted(tree.files.items()))
        return tree

    def _walk(self, folder: str, real_folder: str, prefix: str) -> None:
        tree = self._tree
        with os.scandir(f"{tree.root}/{folder}") as entries:
            found = {entry.name: entry for entry in entries}
        if folder and ".git" in found:
            # git does not look into a submodule.
            self._ignored.update(real_folder + path for path in ignored_paths(tree.root / real_folder, ["."]))
        spellings: dict[str, str] = {}
        for name in sorted(found):
            entry, path, real, key = found[name], folder + name, real_folder + name, prefix + name
            if real in self._ignored or path in tree.layout.sources or CLUTTER.fullmatch(name):
                continue
            if not is_legible(name):
                self._refuse(entry, ascii(path)[1:-1], key, _ILLEGIBLE)
            elif (first := spellings.setdefault(folded(name), name)) != name:
                reason = f"differs from {first} only in {difference(name, first)}, so some checkouts lose one."
                self._refuse(entry, path, key, f"{reason} Rename it.")
            elif entry.is_dir(follow_symlinks=False):
                self._walk(f"{path}/", f"{real}/", f"{key}/")
            elif entry.is_file(follow_symlinks=False):
                self._add(path, key, real if real != path else "")
            elif os.path.isfile(entry):
                self._links.append((path, key))
            else:
                self._refuse(entry, path, key, _NO_FILE)

    def _refuse(self, entry: os.DirEntry[str], path: str, key: str, reason: str) -> None:
        may_be_folder = os.path.isdir(entry) or not os.path.exists(entry)
        self._tree.refused[path] = key + "/" * may_be_folder, reason

    def _add_links(self) -> None:
        tree = self._tree
        targets = {path: real for path, _ in self._links if (real := real_path(tree.root, path))}
        self._ignored |= ignored_paths(tree.root, set(targets.values()))
        for path, key in self._links:
            if path not in targets or not os.path.isfile(tree.root / path):
                tree.refused[path] = key, _NO_FILE
            elif is_clutter(real := targets[path]) or self._is_ignored(real):
                tree.refused[path] = key, f"is a link to {real}, which is ignored and is never deployed. Remove it."
            else:
                self._add(path, key, real)

    def _is_ignored(self, path: str) -> bool:
        return any(each.as_posix() in self._ignored for each in (Path(path), *Path(path).parents[:-1]))

    def _add(self, path: str, key: str, real: str = "") -> None:
        tree = self._tree
        team = tree.layout.owner_of(key)
        if team is None and posixpath.basename(key).upper().startswith("README"):
            return
        if key in tree.files:
            tree.refused[path] = key, f"and {tree.files[key].path} would both become {key} in the bucket. Keep one."
            return
        status = os.stat(location := f"{tree.root}/{path}")
        stamp = location, real, team, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if (earlier := self._earlier.get(key)) and earlier.stamp == stamp:
            tree.files[key] = earlier
            return
        file = File(key, path, location, status.st_size, team, None, real)
        if reason := _take_in(file):
            tree.refused[path] = key, reason
            return
        tree.files[key] = file
        if _is_ignore_file(key) and first_line_not_utf8(file.read()):
            reason = "is not UTF-8, so Airflow cannot read it and may find no DAG at all. Save it as UTF-8."
            tree.refused[path] = key, reason
        elif status.st_ctime_ns < self._settled_before:
            file.stamp = stamp


def _take_in(file: File) -> str | None:
    """Reads the file if it is to be held, or says why it cannot be deployed."""
    key = file.key
    if key.startswith(GENERATED):
        return "is in the folder that a deploy fills with the library's settings. Move it."
    if len(key.encode()) > MAX_KEY_BYTES:
        return f"has a path of over {MAX_KEY_BYTES:,} bytes, which a bucket cannot hold. Shorten it."
    if file.is_code and file.size > MAX_PYTHON_BYTES:
        return f"is over {MAX_PYTHON_BYTES // 1_000_000} MB of Python. Move the data into data/."
    if file.size > _HELD_BYTES and not file.is_code:
        too_long = f"is over {_HELD_BYTES // 1000} kB. Hide whole folders rather than single files."
        return too_long if _is_ignore_file(key) else None
    with open(file.location, "rb", buffering=0) as stream:
        file.held = stream.readall()
    is_pointer = file.held.startswith(LFS_POINTER_START)
    return "is a Git LFS pointer, not the file. Run `git lfs pull`." if is_pointer else None


def _is_ignore_file(key: str) -> bool:
    return key.endswith(f"/{IGNORE_FILE}") and key.startswith("dags/")


def _as_prefix(folder: str) -> str:
    return "" if folder == "." else f"{folder}/"
