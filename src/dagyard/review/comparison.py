"""The checkout beside the commit that it branched from."""

from dataclasses import dataclass
from functools import cached_property

from dagyard.checking.verdict import Verdict, check
from dagyard.facts.gather import Gatherer
from dagyard.facts.model import Dag, Facts
from dagyard.repository import git
from dagyard.repository.checkout import Checkout
from dagyard.repository.earlier import checkout_at
from dagyard.repository.layout import IGNORE_FILE
from dagyard.repository.settings import Settings
from dagyard.repository.settings_file import SETTINGS_FILE
from dagyard.repository.tree import Tree, differing_keys


@dataclass
class Comparison:
    verdict: Verdict
    before: Facts | None
    """None when the base has no Dagyard settings yet."""
    changed_keys: set[str]

    @property
    def after(self) -> Facts:
        return self.verdict.facts

    @property
    def changed_library_settings(self) -> list[str]:
        """They change what DAGs do, though no DAG's content."""
        if not self.before or not self.after.tree.generated:
            return []
        old, new = _library_settings(self.before.settings), _library_settings(self.after.settings)
        return sorted(differing_keys(old, new))

    def causes(self, key: str) -> set[str]:
        """The changed files that a DAG file needs now, or needed before."""
        needed_before = self.before.needs.get(key, set()) if self.before else set()
        return self.changed_keys & (self.after.needs[key] | needed_before)

    @cached_property
    def affected(self) -> list[Dag]:
        return [dag for dag in self.after.dags if self.causes(dag.file.key)]

    @cached_property
    def dags_before(self) -> dict[str, Dag]:
        return {dag.facts.id: dag for dag in self.before.dags} if self.before else {}

    @property
    def indirect_causes(self) -> list[str]:
        """The changed paths that can make a DAG appear, or load differently, though it needs none of them."""
        keys = [key for key in self.changed_keys if key.endswith(f"/{IGNORE_FILE}")]
        has_other_settings = not self.before or self.before.settings != self.after.settings
        return sorted(map(self.after.tree.path_of, keys)) + [SETTINGS_FILE] * has_other_settings


def _library_settings(settings: Settings) -> dict[str, str]:
    places = {"values": settings.values} | {
        f"environments.{name}.values": each.values for name, each in settings.environments.items()
    }
    values = {f"{place}.{name}": text for place, entries in places.items() for name, text in entries.items()}
    return values | {"timezone": settings.timezone}


def compare(checkout: Checkout, base: str) -> Comparison:
    commit = git.merge_base(checkout.root, base)
    with Gatherer() as gatherer:
        verdict = check(checkout, gatherer)
        tree = verdict.facts.tree
        with checkout_at(commit, checkout.settings, tree) as earlier:
            if not earlier:
                return Comparison(verdict, None, set(tree.files))
            # The gatherer remembers the first answer, so only what differs is loaded again.
            before = gatherer.gather(earlier)
            # Large files are hashed on demand, so this must happen while they are still there.
            changed_keys = differing_keys(_own_digests(before.tree, tree), _own_digests(tree, before.tree))
    return Comparison(verdict, before, changed_keys)


def _own_digests(tree: Tree, other: Tree) -> dict[str, str]:
    """A file that both trees share cannot differ, and may be large."""
    return {key: file.digest for key, file in tree.files.items() if file is not other.files.get(key)}
