"""The checkout as it was at a commit. What has not changed since is borrowed, not written out and read again."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dagyard.errors import CouldNotFindOut
from dagyard.interrupts import uninterrupted
from dagyard.repository.checkout import Checkout
from dagyard.repository.git import LINK_MODE, SUBMODULE_MODE, changed_paths, run_git
from dagyard.repository.layout import IGNORE_FILE
from dagyard.repository.settings import Settings
from dagyard.repository.settings_file import SETTINGS_FILE, load_settings
from dagyard.repository.tree import File, Tree

_PATHS_PER_COMMAND = 500


@dataclass(frozen=True)
class _Earlier(Checkout):
    borrowed: dict[str, File]

    def _walk(self, earlier: Tree | None) -> Tree:
        """Always afresh: any previous scan was of another folder."""
        tree = super()._walk(None)
        tree.files = dict(sorted((self.borrowed | tree.files).items()))
        return tree


@contextmanager
def checkout_at(commit: str, settings: Settings, present: Tree) -> Iterator[Checkout | None]:
    """None when the commit has no settings yet. `settings` are those of the present."""
    changed, modes = changed_paths(present.root, commit), _modes(present, commit)
    borrowed = _unchanged(present, {path: mode for path, mode in modes.items() if path not in changed})
    # Other settings may deploy other folders, and a link may lead anywhere.
    needs_all = SETTINGS_FILE in changed or LINK_MODE in modes.values()
    paths = None if needs_all else sorted(modes.keys() - {file.path for file in borrowed.values()})
    with _exported(present.root, commit, paths) as folder:
        if not (folder / SETTINGS_FILE).exists():
            yield None
            return
        earlier, document = load_settings(folder)
        has_same_layout = (earlier.folders, earlier.teams.keys()) == (settings.folders, settings.teams.keys())
        yield _Earlier(folder.resolve(), earlier, document, borrowed if has_same_layout else {})


def _modes(present: Tree, commit: str) -> dict[str, str]:
    """What the commit has in the places that are read today, each path with git's mode."""
    # From the top, since a folder on the way to a deployed one may be a link.
    tops = {path.partition("/")[0] for path in (*present.layout.sources, SETTINGS_FILE, IGNORE_FILE)}
    listing = _git(present.root, commit, "--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *tops)
    return {entry.partition("\t")[2]: entry.partition(" ")[0] for entry in listing.split("\0") if entry}


def _unchanged(present: Tree, unchanged_modes: dict[str, str]) -> dict[str, File]:
    submodules = tuple(f"{path}/" for path, mode in unchanged_modes.items() if mode == SUBMODULE_MODE)
    return {
        key: file
        for key, file in present.files.items()
        if not file.real_path and (file.path in unchanged_modes or file.path.startswith(submodules))
    }


@contextmanager
def _exported(root: Path, commit: str, paths: list[str] | None) -> Iterator[Path]:
    """Writes these paths, or all, to a place of their own. The real index is not touched."""
    scratch = tempfile.mkdtemp(prefix="dagyard-")
    try:
        index, files = Path(scratch, "index"), Path(scratch, "files")
        _git(root, commit, "read-tree", commit, index=index)
        for choice in [["--all"]] if paths is None else _in_batches(paths):
            _git(root, commit, "checkout-index", f"--prefix={files}/", *choice, index=index)
        yield files / _git(root, commit, "rev-parse", "--show-prefix").strip()
    finally:
        with uninterrupted():
            shutil.rmtree(scratch, ignore_errors=True)


def _in_batches(paths: list[str]) -> list[list[str]]:
    return [["--", *paths[start : start + _PATHS_PER_COMMAND]] for start in range(0, len(paths), _PATHS_PER_COMMAND)]


def _git(root: Path, commit: str, *arguments: str, index: Path | None = None) -> str:
    if (output := run_git(root, *arguments, index=index)) is None:
        raise CouldNotFindOut(
            f"git could not check out {commit[:8]} in {tempfile.gettempdir()}. "
            "Make room there, or run `git fetch --unshallow` and, with Git LFS, `git lfs fetch --all`."
        )
    return output
