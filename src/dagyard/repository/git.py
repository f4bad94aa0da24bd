"""The few things that Dagyard asks git. A checkout without git is fine."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from dagyard.errors import CouldNotFindOut, WrongUsage

LINK_MODE, SUBMODULE_MODE = "120000", "160000"
_SPARSE = "S"
_UNUSUAL_ENTRY = re.compile(r"\0(?!H 100)(.) (\d+) [^\t]*\t([^\0]*)")


def run_git(root: Path, *arguments: str, index: Path | None = None) -> str | None:
    """The command's output, or None when it fails or git is not installed."""
    if not shutil.which("git"):
        return None
    variables = os.environ | {"GIT_INDEX_FILE": str(index)} if index else None
    done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, stdin=subprocess.DEVNULL, env=variables)
    return os.fsdecode(done.stdout) if done.returncode == 0 else None


def _pathspecs(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


def ignored_paths(root: Path, within: Iterable[str]) -> set[str]:
    """Untracked files and folders that git ignores. A folder stands for all that it holds."""
    # Asked about a path below an ignored folder, or beyond a submodule, git fails or says nothing.
    tops = sorted({path.partition("/")[0] for path in within})
    if not tops or not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return set()
    if not (root / ".git").exists() and run_git(root, "check-ignore", "--quiet", ".") is not None:
        # The whole checkout sits in an ignored folder of some other repository.
        return set()
    listing = run_git(
        root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", *_pathspecs(tops)
    )
    if listing is None and (root / ".gitignore").exists():
        raise CouldNotFindOut(
            f"git could not say which files in {root} are ignored, and those must not be deployed. "
            "Install git, or run `git status` there to see what is wrong."
        )
    return {path.rstrip("/") for path in (listing or "").split("\0") if path}


def unusual_entries(root: Path, within: Iterable[str]) -> tuple[list[str], list[str]]:
    """What git tracks but has not put in the checkout, and the symbolic links."""
    listing = run_git(root, "ls-files", "-z", "-t", "--stage", "--", *_pathspecs(within)) or ""
    absent, links = [], []
    for tag, mode, path in _UNUSUAL_ENTRY.findall(f"\0{listing}"):
        is_empty_submodule = mode == SUBMODULE_MODE and (root / path).is_dir() and not os.listdir(root / path)
        if is_empty_submodule or (tag == _SPARSE and not os.path.lexists(root / path)):
            absent.append(path)
        elif mode == LINK_MODE:
            links.append(path)
    return absent, links


def current_commit(root: Path) -> str | None:
    return (run_git(root, "rev-parse", "--verify", "--quiet", "HEAD") or "").strip() or None


def current_branch(root: Path) -> str | None:
    return (run_git(root, "symbolic-ref", "--quiet", "--short", "HEAD") or "").strip() or None


def merge_base(root: Path, reference: str) -> str:
    if not (commit := run_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{reference}^{{commit}}")):
        raise WrongUsage(f"git does not know '{reference}' in {root}. Fetch it; in GitLab, set GIT_DEPTH: \"0\".")
    if not (base := run_git(root, "merge-base", commit.strip(), "HEAD")):
        raise CouldNotFindOut(f"This clone has no history in common with '{reference}'. Run `git fetch --unshallow`.")
    return base.strip()


def changed_paths(root: Path, commit: str, within: Iterable[str] = ()) -> set[str]:
    """What differs between a commit and the working tree, new files included."""
    limits = ["--", *_pathspecs(within)]
    tracked = run_git(root, "diff", "--name-only", "--relative", "--no-renames", "-z", commit, *limits)
    untracked = run_git(root, "ls-files", "-z", "--others", "--exclude-standard", *limits)
    if tracked is None or untracked is None:
        raise CouldNotFindOut(f"git could not list the changes in {root}. Run `git status` there to see why.")
    return set(f"{tracked}{untracked}".split("\0")) - {""}


def is_ancestor(root: Path, earlier: str, later: str) -> bool | None:
    """None when the clone lacks the history to tell."""
    if run_git(root, "merge-base", "--is-ancestor", "--end-of-options", earlier, later) is not None:
        return True
    if run_git(root, "merge-base", "--is-ancestor", "--end-of-options", later, earlier) is not None:
        return False
    is_known = run_git(root, "cat-file", "-e", "--end-of-options", f"{earlier}^{{commit}}") is not None
    return False if is_known and run_git(root, "rev-parse", "--is-shallow-repository") == "false\n" else None
