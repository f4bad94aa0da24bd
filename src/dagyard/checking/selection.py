"""Narrows a verdict to some paths or one team. Everything is still judged, since a change can break any DAG."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from dagyard.checking.baseline import BASELINE_FILE
from dagyard.checking.findings import Finding
from dagyard.core.ownership import SHARED
from dagyard.errors import WrongUsage, did_you_mean
from dagyard.facts.model import Facts
from dagyard.facts.template_files import candidate_keys, search_folders
from dagyard.repository.checkout import Checkout
from dagyard.repository.git import changed_paths, merge_base
from dagyard.repository.layout import Layout
from dagyard.repository.settings_file import SETTINGS_FILE, require_owner
from dagyard.repository.tree import folders_of


@dataclass(frozen=True)
class Selection:
    paths: tuple[Path, ...] = ()
    teams: frozenset[str] = frozenset()

    @classmethod
    def of(cls, checkout: Checkout, paths: tuple[Path, ...], team: str | None, base: str | None) -> "Selection":
        if team and base:
            raise WrongUsage("--base works out the teams by itself. Leave out --team.")
        if base:
            return cls(paths, _teams_touched(checkout, base))
        return cls(paths, frozenset([require_owner(checkout.settings, team)] if team else []))


def _teams_touched(checkout: Checkout, base: str) -> frozenset[str]:
    """No teams, which selects everything, unless the change keeps to teams' own files."""
    layout = Layout(checkout.settings)
    owners = set()
    for path in changed_paths(checkout.root, merge_base(checkout.root, base)):
        if key := layout.key_of(path):
            owners.add(layout.owner_of(key) or SHARED)
        elif not path.startswith(("docs/", "tests/")):
            owners.add(SHARED)
    return frozenset() if SHARED in owners else frozenset(owners)


class Scope:
    """The selected files, the DAGs that need or miss them, and what those DAGs need."""

    def __init__(self, selection: Selection, facts: Facts) -> None:
        tree = facts.tree
        self._facts = facts
        self._department = facts.settings.ownership()
        self._teams = selection.teams
        deployed = [*(file.path for file in tree.files.values()), *tree.refused] if selection.paths else []
        known = {*deployed, *(folder for path in deployed for folder in folders_of(path))}
        self._paths = {_relative(path, known, facts) for path in selection.paths} or {""}
        self.keys = {key for key, file in tree.files.items() if self._is_chosen(file.path, file.owner)}
        if self._teams or "" not in self._paths:
            affected = {key for key, needs in facts.needs.items() if needs & self.keys}
            affected.update(key for key, missed in _missed_files(facts) if self._would_be_chosen(missed))
            self.keys.update(*(facts.needs[key] for key in affected))
        self._upstreams = {dag.facts.id for dag in facts.dags if dag.file.key in self.keys}
        parsed = (each.file for each in facts.candidates if each.is_parsed)
        self._teams_in_scope = self._teams | {file.team for file in parsed if file.key in self.keys}

    def holds(self, finding: Finding) -> bool:
        if finding.key in self.keys or self._is_chosen(finding.path, finding.owner):
            return True
        if not finding.upstream:
            return False
        if finding.upstream in self._facts.dags_by_id:
            return finding.upstream in self._upstreams
        # The DAG is gone, perhaps because of what was selected: its team's files, or the file that it was renamed to.
        return self._department.owner_of(finding.upstream) in self._teams_in_scope

    def _is_chosen(self, path: str, owner: str) -> bool:
        is_named = "" in self._paths or path in self._paths or not self._paths.isdisjoint(folders_of(path))
        return is_named and (not self._teams or owner in self._teams)

    def _would_be_chosen(self, key: str) -> bool:
        """For a file that does not exist. `shared` is left out, since every installed package's name would be its."""
        owner = self._facts.tree.owner_of(key)
        return owner != SHARED and self._is_chosen(self._facts.tree.path_of(key), owner)


def _missed_files(facts: Facts) -> Iterator[tuple[str, str]]:
    """Each broken DAG file, with the keys at which it looked for a file in vain."""
    for each in facts.candidates:
        if each.is_parsed and (each.facts.failure or each.facts.missing_names):
            for question, answer in each.facts.inputs.items():
                kind, _, key = question.partition(":")
                if not answer:
                    endings = ("/__init__.py", ".py") if kind == "module" else ("",)
                    yield from ((each.file.key, key + ending) for ending in endings)
    for dag in facts.dags:
        for template in dag.templates:
            if not template.facts:
                for key in candidate_keys(template.name, search_folders(dag.file.key, dag.facts)):
                    yield dag.file.key, key


def _relative(path: Path, known: set[str], facts: Facts) -> str:
    """Empty for a path that concerns everything."""
    root = facts.tree.root
    absolute = root / path
    absolute = Path(os.path.normpath(absolute.parent.resolve() / absolute.name))
    if not absolute.is_relative_to(root):
        raise WrongUsage(f"{path} is outside the repository at {root}. Name the repository with -C DIR.")
    relative = absolute.relative_to(root).as_posix()
    # A keyboard composes accents, and a file that came from a Mac may not.
    spellings = (relative, normalize("NFC", relative), normalize("NFD", relative))
    if not (existing := [each for each in spellings if os.path.lexists(root / each)]):
        paths = [file.path for file in facts.tree.files.values()]
        raise WrongUsage(f"{path} does not exist in {root}. {did_you_mean(relative, paths)}".strip())
    relative = existing[0]
    if relative in (".", SETTINGS_FILE, BASELINE_FILE, ".airflowignore"):
        return ""
    if relative not in known:
        raise WrongUsage(
            f"{path} holds nothing that is deployed, so there is nothing to check. Name a DAG, a module or SQL."
        )
    return relative
