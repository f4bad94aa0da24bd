"""What a deploy was asked to do, and which revision it is of."""

import os
from dataclasses import dataclass
from pathlib import Path

from dagyard.checking.baseline import BASELINE_FILE
from dagyard.errors import Refused, WrongUsage
from dagyard.repository import git
from dagyard.repository.checkout import Checkout
from dagyard.repository.layout import IGNORE_FILE, Layout
from dagyard.repository.scan import real_path
from dagyard.repository.settings import EnvironmentSettings
from dagyard.repository.settings_file import SETTINGS_FILE
from dagyard.repository.tree import Tree, is_clutter
from dagyard.words import listing


@dataclass(frozen=True)
class DeployRequest:
    team: str | None = None
    base: str | None = None
    overwrite: bool = False
    allow_deletes: bool = False


@dataclass(frozen=True)
class Revision:
    commit: str | None
    overlay: str | None = None
    changed_paths: frozenset[str] = frozenset()

    @property
    def brings_settings(self) -> bool:
        return not self.overlay or SETTINGS_FILE in self.changed_paths

    def changed_keys(self, tree: Tree) -> set[str]:
        """Deleted files included."""
        changed = self.changed_paths
        keys = {key for key, file in tree.files.items() if file.path in changed or file.real_path in changed}
        return keys.union(filter(None, map(tree.layout.key_of, changed)))


def revision_of(checkout: Checkout, settings: EnvironmentSettings, request: DeployRequest) -> Revision:
    root, commit = checkout.root, git.current_commit(checkout.root)
    sources = [*Layout(checkout.settings).sources, IGNORE_FILE, SETTINGS_FILE, BASELINE_FILE]
    absent, links = git.unusual_entries(root, sources) if commit else ([], [])
    if absent:
        raise Refused(
            f"This checkout lacks {listing(absent)}, which a deploy would take for deleted. "
            "Run `git sparse-checkout disable` or `git submodule update --init`."
        )
    if request.base:
        if settings.production:
            raise WrongUsage(
                "--base deploys a merge request's files, which production does not take. Name a test environment."
            )
        return Revision(
            commit, _overlay_name(root), frozenset(git.changed_paths(root, git.merge_base(root, request.base)))
        )
    if settings.production:
        if not commit:
            raise Refused(f"Production takes only committed work, and {root} has no git commit. Deploy from a clone.")
        sources += filter(None, (real_path(root, link) for link in links))
        if dirty := [path for path in git.changed_paths(root, commit, sources) if not is_clutter(path)]:
            raise Refused(f"Production takes only committed work. Commit or remove {listing(sorted(dirty))}.")
    return Revision(commit)


def _overlay_name(root: Path) -> str:
    if number := os.environ.get("CI_MERGE_REQUEST_IID"):
        return f"merge request !{number}"
    if branch := git.current_branch(root) or os.environ.get("CI_COMMIT_REF_NAME"):
        return f"branch {branch}"
    raise WrongUsage(
        "An overlay is named after its branch or merge request, and this checkout is on neither. Switch to a branch."
    )
