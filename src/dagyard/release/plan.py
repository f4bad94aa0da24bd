"""Decides, for each owner, what a deploy would change, or why it must not."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from dagyard.checking.verdict import Verdict
from dagyard.core.ownership import SHARED
from dagyard.environment.airflow import Environment
from dagyard.errors import Refused
from dagyard.release import guards
from dagyard.release.changes import OwnerPlan, plan_owner, with_lost_set_aside
from dagyard.release.duplicates import leftover_ids
from dagyard.release.holds import Holds
from dagyard.release.request import DeployRequest, Revision
from dagyard.release.state import BucketState
from dagyard.release.wanted import Wanted
from dagyard.words import listing


@dataclass
class Plan:
    verdict: Verdict
    state: BucketState
    owners: list[OwnerPlan]
    holds: Holds

    @property
    def going(self) -> list[OwnerPlan]:
        return [plan for plan in self.owners if not plan.refusals]

    @property
    def unknown_files(self) -> list[str]:
        return [key for key in self.state.unknown_dag_files() if key not in self.verdict.facts.tree.files]


def make_plan(verdict: Verdict, environment: Environment, request: DeployRequest, revision: Revision) -> Plan:
    facts = verdict.facts
    if not facts.candidates and not request.allow_deletes:
        raise Refused(
            f"{facts.tree.root} has no DAG file. Is it the right checkout? To remove every DAG, pass --allow-deletes."
        )
    state = BucketState.read(environment, facts.settings.department, facts.tree.files)
    wanted = Wanted(facts, state)
    changed = revision.changed_keys(facts.tree)
    overlay_keys = wanted.overlay_keys(changed)
    touched = set(map(facts.tree.owner_of, changed | overlay_keys))
    out_of_order = cache(lambda deployed: list(guards.out_of_order(facts.tree.root, deployed, str(revision.commit))))
    earlier_stage = environment.earlier_stage and cache(lambda: _read_earlier_stage(environment, verdict))
    errors = Counter(finding.owner for finding in verdict.errors)
    at_hand = {file.digest for file in facts.tree.files.values()}
    plans = []
    for owner in _owners(request, verdict, state):
        before = state.manifest(owner)
        is_held = wanted.is_held(before) and not (request.overwrite and request.team == owner)
        if revision.overlay:
            work = revision.overlay
            after = wanted.as_overlay(before, work, overlay_keys, environment.settings.overlay_days)
            if owner not in touched and after == before:
                continue
        elif is_held:
            after, work = wanted.without_dead_overlays(before), "rollback"
        else:
            after, work = wanted.as_release(before, revision.commit), "release"
        if environment.settings.production:
            after = replace(after, commit=revision.commit)
        others_files = {
            key for key in before.claimed if key in facts.tree.files and facts.tree.files[key].owner != owner
        }
        plan = with_lost_set_aside(plan_owner(state, after, work, others_files), state, at_hand)
        # A merge request is not held up by what is already wrong in a team that it leaves alone.
        if not revision.overlay or owner in touched:
            plan.refusals += guards.check_errors(errors[owner])
        _judge(plan, verdict, state, request)
        if environment.settings.production and revision.commit:
            plan.refusals += out_of_order(state.manifest(SHARED).unchanged_at.get(owner)) or out_of_order(before.commit)
        if earlier_stage and plan.changes and plan.work == "release":
            plan.refusals += guards.not_promoted(plan, *earlier_stage())
        plans.append(plan)
    holds = Holds(verdict, state, leftover_ids(state, facts), overlay_keys, overwrite=request.overwrite)
    holds.settle(plans)
    return Plan(verdict, state, plans, holds)


def _read_earlier_stage(environment: Environment, verdict: Verdict) -> tuple[Environment, BucketState]:
    assert environment.earlier_stage
    earlier = environment.earlier_stage()
    return earlier, BucketState.read(earlier, verdict.facts.settings.department)


def _owners(request: DeployRequest, verdict: Verdict, state: BucketState) -> list[str]:
    if request.team:
        # Without .airflowignore and the shared code, a team's first deploy could not load.
        return list(dict.fromkeys([*[SHARED] * (SHARED not in {*state.manifests, *state.unreadable}), request.team]))
    dropped = [owner for owner, manifest in state.manifests.items() if manifest.claimed]
    return list(dict.fromkeys([SHARED, *verdict.facts.settings.teams, *dropped]))


def _judge(plan: OwnerPlan, verdict: Verdict, state: BucketState, request: DeployRequest) -> None:
    if plan.owner in state.unreadable:
        plan.refusals.append(state.unreadable[plan.owner])
        return
    if plan.work == "rollback" and (hold := plan.before.hold):
        cure = f"It goes out when its files change, or with --team {plan.owner} --overwrite."
        if hold.failed_to_load:
            plan.refusals.append(f"This content failed to load here and was rolled back. {cure}")
        else:
            plan.notes.append(f"This content was rolled back, and is not deployed. {cure}")
    if plan.lost and plan.work == "rollback":
        plan.refusals += guards.cannot_be_restored(plan, state)
    elif plan.lost:
        plan.notes.append(
            f"Left out {listing(change.key for change in plan.lost)}: neither the bucket nor this checkout has "
            "the version that belongs there. Deploy the branch that has it."
        )
    if not request.overwrite:
        plan.refusals += guards.foreign_files(plan)
    if not request.allow_deletes:
        plan.refusals += guards.large_deletions(plan, verdict.facts)
