"""The writes that take a bucket from what it holds to what an owner's new manifest says."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from dagyard.release.manifest import KEPT, Manifest
from dagyard.release.state import BucketState

_NOT_OVERLAYS = ("release", "rollback")


@dataclass(frozen=True)
class Change:
    key: str
    action: Literal["add", "update", "delete"]
    digest: str | None
    is_foreign: bool
    """The bucket's present content is not what this owner deployed."""


@dataclass(eq=False)
class OwnerPlan:
    before: Manifest
    after: Manifest
    changes: list[Change]
    work: str = "release"
    refusals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lost: list[Change] = field(default_factory=list)
    """Changes that cannot be made, because their content is neither in the checkout nor kept in the bucket."""

    @property
    def owner(self) -> str:
        return self.after.owner

    @property
    def is_overlay(self) -> bool:
        return self.work not in _NOT_OVERLAYS

    @property
    def left_unfinished(self) -> str | None:
        """The work that the lost changes leave for another checkout. A file that was removed by hand is only drift."""
        cut_short = self.before.unfinished
        if self.lost and self.is_overlay and cut_short and cut_short.work in _NOT_OVERLAYS:
            return cut_short.work
        return "release" if any(each.action == "update" and not each.is_foreign for each in self.lost) else None

    @cached_property
    def changed_keys(self) -> set[str]:
        return {change.key for change in self.changes}

    @cached_property
    def replaced_keys(self) -> set[str]:
        return {change.key for change in self.changes if change.action != "add"}


def plan_owner(state: BucketState, after: Manifest, work: str, spared: Container[str] = ()) -> OwnerPlan:
    """`spared` are files that another owner wants, which are never deleted."""
    before = state.manifest(after.owner)
    targets: dict[str, str | None] = {key: None for key in before.claimed if key not in spared}
    changes = []
    for key, digest in sorted((targets | after.files).items()):
        if (present := state.digest(key)) != digest:
            action = "add" if present is None else "update" if digest else "delete"
            is_foreign = present is not None and present not in before.claimed.get(key, ())
            changes.append(Change(key, action, digest, is_foreign))  # type: ignore[arg-type]
    return OwnerPlan(before, after, changes, work)


def with_lost_set_aside(plan: OwnerPlan, state: BucketState, at_hand: Container[str] = ()) -> OwnerPlan:
    """`at_hand` are the digests of the checkout's files."""
    changes: list[Change] = []
    lost: list[Change] = []
    for each in plan.changes:
        is_lost = each.digest and each.digest not in at_hand and KEPT + each.digest not in state.objects
        (lost if is_lost else changes).append(each)
    return replace(plan, changes=changes, lost=lost)
