"""Reasons not to deploy one owner that come from another. One hold can cause the next, so they are settled together."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from dagyard.checking.verdict import Verdict
from dagyard.core.ownership import SHARED
from dagyard.release.changes import OwnerPlan
from dagyard.release.duplicates import clashes
from dagyard.release.state import BucketState
from dagyard.repository.layout import IGNORE_KEY
from dagyard.words import listing


class Holds:
    def __init__(
        self,
        verdict: Verdict,
        state: BucketState,
        leftovers: dict[str, str],
        overlay_keys: set[str],
        *,
        overwrite: bool,
    ) -> None:
        self._facts = verdict.facts
        self._errors = verdict.errors
        self._failing = {finding.key for finding in self._errors}
        self._state = state
        self._deployed = {key: dag for manifest in state.manifests.values() for key, dag in manifest.dags.items()}
        self._leftovers = leftovers
        self._overlay_keys = overlay_keys
        self._overwrite = overwrite
        self._claimants = {key: manifest.owner for manifest in state.manifests.values() for key in manifest.claimed}

    def settle(self, plans: list[OwnerPlan]) -> None:
        while True:
            self._going = {plan.owner: plan for plan in plans if not plan.refusals}
            self._planned = {change.key: change.digest for plan in self._going.values() for change in plan.changes}
            staying = [manifest for owner, manifest in self._state.manifests.items() if owner not in self._going]
            homes = self._leftovers | {
                dag_id: key for each in staying for key, dag in each.dags.items() for dag_id in dag.grants
            }
            for plan in self._going.values():
                reasons = (
                    *self._handovers(plan),
                    *self._breaks_dependants(plan),
                    *self._lacks_needs(plan),
                    *clashes(plan, homes),
                )
                plan.refusals += dict.fromkeys(reasons)
            if not any(plan.refusals for plan in self._going.values()):
                return

    def _will_be_as_checked(self, key: str) -> bool:
        file = self._facts.tree.files.get(key)
        return self._planned.get(key, self._state.digest(key)) == (file.digest if file else None)

    def _handovers(self, plan: OwnerPlan) -> Iterator[str]:
        files = self._facts.tree.files
        for key in sorted(
            (plan.before.claimed.keys() | plan.after.files.keys()) & files.keys() & self._claimants.keys()
        ):
            giver, taker = self._claimants[key], files[key].owner
            if (
                giver != taker
                and plan.owner in (giver, taker)
                and not (self._overwrite and {giver, taker} <= self._going.keys())
            ):
                yield f"{key} would pass from {giver} to {taker}. Deploy both together, with --overwrite."

    def _breaks_dependants(self, plan: OwnerPlan) -> Iterator[str]:
        if not plan.changes or plan.work == "rollback":
            return
        dependants = self._dependants(plan)
        broken = [key for key, needs in dependants.items() if not self._failing.isdisjoint(needs)]
        if IGNORE_KEY in plan.replaced_keys:
            broken += [
                each.file.key for each in self._facts.candidates if each.hidden_by and each.file.key in self._failing
            ]
        changed_ids = {
            dag_id
            for dag in plan.before.dags.values()
            if not plan.replaced_keys.isdisjoint(dag.needs)
            for dag_id in dag.grants
        }
        broken += [each.key for each in self._errors if each.upstream in changed_ids and each.key in self._deployed]
        if broken:
            names = listing(map(self._facts.tree.path_of, broken))
            yield f"DAGs that depend on this change have errors: {names}. Fix those, or the change."
        elif plan.work == "release" and (unchecked := list(filter(self._stays_in_other_version, dependants))):
            yield (
                f"{listing(unchecked)} would stay in the bucket in a version that was not checked with this change. "
                "Deploy their teams too."
            )

    def _dependants(self, plan: OwnerPlan) -> dict[str, set[str]]:
        """Other owners' DAG files that the plan can affect, each with all that it needs here or in the bucket."""
        tree, found = self._facts.tree, {}
        for key in sorted({key for changed in plan.changed_keys for key in self._needed_by.get(changed, ())}):
            if tree.owner_of(key) == plan.owner:
                continue
            needs, file = self._needs_of(key), tree.files.get(key)
            # A new file reaches only a DAG that is already there as it is here, by shadowing what that imports.
            if (file and file.digest == self._state.digest(key)) or not plan.replaced_keys.isdisjoint(needs):
                found[key] = needs
        return found

    def _needs_of(self, key: str) -> set[str]:
        return self._facts.needs.get(key, set()).union(self._deployed[key].needs if key in self._deployed else ())

    @cached_property
    def _needed_by(self) -> dict[str, list[str]]:
        dag_files = defaultdict(list)
        for key in self._facts.needs.keys() | self._deployed.keys():
            for need in self._needs_of(key):
                dag_files[need].append(key)
        return dag_files

    def _stays_in_other_version(self, key: str) -> bool:
        if key not in self._deployed or self._brings_checkout(self._facts.tree.owner_of(key)):
            return False
        return not all(self._will_be_as_checked(need) for need in self._deployed[key].needs if need.endswith(".py"))

    def _brings_checkout(self, owner: str) -> bool:
        """In a test environment, an overlay may still cover some of it."""
        return owner in self._going and self._going[owner].work != "rollback"

    def _lacks_needs(self, plan: OwnerPlan) -> Iterator[str]:
        changed, files = plan.changed_keys, self._facts.tree.files
        is_unhidden = SHARED not in self._going and self._state.digest(IGNORE_KEY) is None
        if is_unhidden and any(key.startswith(self._facts.tree.layout.packages) for key in changed):
            yield (
                "The bucket has no .airflowignore yet to hide its modules from Airflow. "
                "Deploy shared first, or together."
            )
        for key, dag in plan.after.dags.items():
            if key not in files or files[key].digest != dag.source or changed.isdisjoint(dag.needs):
                continue
            for need in sorted(self._facts.needs.get(key, ())):
                giver = files[need].owner
                if (
                    not self._brings_checkout(giver)
                    and not self._will_be_as_checked(need)
                    and self._is_wanted(need, plan)
                ):
                    yield (
                        f"Its DAGs need {files[need].path} as it is in this checkout. "
                        f"Deploy {giver} first, or together."
                    )

    def _is_wanted(self, key: str, plan: OwnerPlan) -> bool:
        """An overlay takes the environment's version of a file that it does not change."""
        return plan.work == "release" or key in self._overlay_keys
