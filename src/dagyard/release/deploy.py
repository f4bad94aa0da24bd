"""A whole deploy or rollback: lock, plan, roles, files, confirmation, permissions."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from dagyard.checking.verdict import Verdict
from dagyard.environment.airflow import Airflow, Environment
from dagyard.environment.runs import dags_running
from dagyard.errors import CouldNotFindOut, Refused
from dagyard.installed import major, require_airflow
from dagyard.release import guards
from dagyard.release.apply import Writer
from dagyard.release.changes import OwnerPlan, with_lost_set_aside
from dagyard.release.confirm import Expectation
from dagyard.release.generated import SettingsSource
from dagyard.release.lock import DeployLock
from dagyard.release.members import sync_members
from dagyard.release.plan import Plan, make_plan
from dagyard.release.request import DeployRequest, Revision
from dagyard.release.restore import plan_restore, restores_after_failure
from dagyard.release.roles import role_changes, roles_named
from dagyard.release.state import BucketState
from dagyard.release.verify import Verification, Verifier
from dagyard.repository.settings import Settings
from dagyard.words import count, listing

Progress = Callable[[str], None]


@dataclass
class Outcome:
    owners: list[OwnerPlan]
    state: BucketState
    verification: Verification | None = None
    """None when no Airflow was asked."""
    restored: list[OwnerPlan] = field(default_factory=list)
    failed_before_restore: list[Expectation] = field(default_factory=list)
    unknown_files: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        result = self.verification or Verification()
        outcomes = {each.outcome for each in result.expectations}
        refused = any(plan.refusals for plan in self.owners if plan.owner not in self.state.unreadable)
        if refused or self.restored or result.wrong_permissions or outcomes & {"failed", "absent"}:
            return Refused.exit_status
        unsure = result.unanswered or "waiting" in outcomes or any(plan.refusals for plan in self.owners)
        return CouldNotFindOut.exit_status if unsure else 0


def preview(verdict: Verdict, environment: Environment, request: DeployRequest, revision: Revision) -> Outcome:
    plan = make_plan(verdict, environment, request, revision)
    return Outcome(plan.owners, plan.state, unknown_files=plan.unknown_files)


def deploy(
    verdict: Verdict, environment: Environment, request: DeployRequest, revision: Revision, progress: Progress
) -> Outcome:
    settings = verdict.facts.settings
    with DeployLock(environment.bucket, progress) as lock, ExitStack() as stack:
        plan = make_plan(verdict, environment, request, revision)
        outcome = Outcome(plan.owners, plan.state, unknown_files=plan.unknown_files)
        has_work = any(
            each.changes or each.after.dags or each.after.members or _lists_members(settings, each)
            for each in plan.going
        )
        airflow = _connect(environment, stack) if has_work else None
        if airflow:
            _prepare_roles(airflow, plan, settings, progress)
            _warn_of_active_runs(airflow, plan.going, progress)
        source = SettingsSource(settings, environment.name, replaces_stored=revision.brings_settings)
        writer = Writer(plan.state, lock, source, verdict.facts.tree)
        if changes := sum(len(each.changes) for each in plan.going):
            progress(f"Writing {count(changes, 'change')} to {environment.bucket.name}")
        writer.apply(plan.going)
        if airflow:
            _verify(airflow, environment, settings, writer, outcome, progress)
        return outcome


def rollback(
    environment: Environment, settings: Settings, owner: str, progress: Progress, *, overwrite: bool
) -> Outcome:
    with DeployLock(environment.bucket, progress) as lock, ExitStack() as stack:
        state = BucketState.read(environment, settings.department)
        if owner in state.unreadable:
            raise CouldNotFindOut(state.unreadable[owner])
        if (plan := plan_restore(state, owner)) is None:
            raise Refused(f"{owner} has no earlier release in {environment.name}. Revert the commit and deploy that.")
        plan = with_lost_set_aside(plan, state)
        outcome = Outcome([plan], state)
        plan.refusals += [*guards.cannot_be_restored(plan, state), *guards.still_needed(plan, state)]
        plan.refusals += () if overwrite else guards.foreign_files(plan)
        if plan.refusals:
            return outcome
        airflow = _connect(environment, stack)
        writer = Writer(state, lock, SettingsSource(settings, environment.name, replaces_stored=False))
        writer.apply([plan])
        if airflow:
            _verify(airflow, environment, settings, writer, outcome, progress)
        return outcome


def _lists_members(settings: Settings, plan: OwnerPlan) -> bool:
    return plan.owner in settings.teams and bool(settings.teams[plan.owner].members)


def _connect(environment: Environment, stack: ExitStack) -> Airflow | None:
    if not environment.connect:
        return None
    airflow = stack.enter_context(environment.connect())
    if major(airflow.version) != major(installed := require_airflow()):
        raise Refused(
            f"{environment.name} runs Airflow {airflow.version}, but the DAGs were checked with {installed}. "
            "Set 'airflow:' in dagyard.yaml to match, and run scripts/setup."
        )
    return airflow


def _prepare_roles(airflow: Airflow, plan: Plan, settings: Settings, progress: Progress) -> None:
    """A role that `access_control` names must exist before the DAG arrives, or the DAG fails to load."""
    current = airflow.roles.read()
    for each in plan.going:
        if missing := sorted(roles_named(each.after.dags.values()) - current.keys() - settings.teams.keys()):
            each.refusals.append(
                f"access_control names {listing(missing)}, which is neither a team nor a role there. "
                "Correct it, or create the role."
            )
    plan.holds.settle(plan.owners)
    named = {each.owner for each in plan.going} | roles_named(
        dag for each in plan.going for dag in each.after.dags.values()
    )
    if changes := role_changes(airflow.api.major, current, settings, sorted(named & settings.teams.keys())):
        progress(f"Setting up the roles of {', '.join(changes)}")
        airflow.roles.change(current, changes)


def _warn_of_active_runs(airflow: Airflow, plans: list[OwnerPlan], progress: Progress) -> None:
    for plan in plans:
        removed = plan.before.dag_ids - plan.after.dag_ids
        if running := sorted(removed & dags_running(airflow.api)) if removed else []:
            plan.notes.append(
                note := f"Removing {listing(running)} in mid-run; the tasks that have not started will fail."
            )
            progress(note.rstrip("."))


def _verify(
    airflow: Airflow, environment: Environment, settings: Settings, writer: Writer, outcome: Outcome, progress: Progress
) -> None:
    plans = [plan for plan in outcome.owners if not plan.refusals]
    verifier = Verifier(airflow, outcome.state, environment.settings.confirm_timeout, progress)
    result = outcome.verification = Verification()
    try:
        verifier.confirm(plans, result)
        while environment.settings.production and (restores := _restores(outcome, plans, writer)):
            progress(f"Restoring the previous release of {', '.join(plan.owner for plan in restores)}")
            outcome.failed_before_restore += [each for each in result.expectations if each.outcome == "failed"]
            writer.apply(restores)
            outcome.restored += restores
            plans = [*restores, *(plan for plan in plans if plan.owner not in {each.owner for each in restores})]
            verifier.confirm(plans, result)
        verifier.list_import_errors(result)
        writer.save(verifier.with_proofs(plans, result))
        verifier.sync_permissions(list(settings.teams), result)
        # A merge request's settings are not reviewed yet, so an overlay gives nobody a role.
        released = [plan for plan in outcome.owners if plan.work == "release" and not plan.refusals]
        writer.save(sync_members(airflow, settings, outcome.state, released, result, progress))
    except CouldNotFindOut as error:
        result.unanswered = str(error)


def _restores(outcome: Outcome, plans: list[OwnerPlan], writer: Writer) -> list[OwnerPlan]:
    failed = [each for each in (outcome.verification or Verification()).expectations if each.outcome == "failed"]
    restores = restores_after_failure(outcome.state, failed, {plan.owner for plan in plans if plan.work == "release"})
    return [plan for plan in restores if writer.can_finish(plan)]
