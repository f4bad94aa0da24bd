"""Whether a DAG has really run, with exactly this content, in an environment."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from dagyard.core.conventions import DRY_RUN
from dagyard.environment.rest import AirflowApi
from dagyard.environment.runs import Run, runs_since, task_runs
from dagyard.facts.model import Dag, Facts
from dagyard.release.state import BucketState

_RUNS_EXAMINED = 20
_FOR_EVER = datetime.max.replace(tzinfo=UTC)

Period = tuple[datetime, datetime]


@dataclass
class Evidence:
    dag: Dag
    is_loaded: bool
    """Whether the environment is confirmed to have this content now."""
    run: Run | None = None
    skipped: list[str] = field(default_factory=list)
    reason: str = ""


def loaded_periods(dag: Dag, facts: Facts, state: BucketState) -> tuple[list[Period], bool]:
    """When the environment was confirmed to have this content, and whether it still is."""
    key, content = dag.file.key, facts.content_of(dag.file.key)
    periods, is_loaded = [], False
    for proof in state.manifest(dag.file.owner).proofs.get(key, ()):
        if proof.content == content and proof.until:
            periods.append((proof.since, proof.until))
        elif proof.content == content and all(
            state.digest(need) == facts.tree.files[need].digest for need in facts.needs[key]
        ):
            # A file that was edited by hand and put back vouches only for the time since.
            since = max(proof.since, *(state.objects[need].updated for need in facts.needs[key]))
            periods.append((since, _FOR_EVER))
            is_loaded = True
    return periods, is_loaded


def find_evidence(dag: Dag, facts: Facts, state: BucketState, api: AirflowApi) -> Evidence:
    periods, is_loaded = loaded_periods(dag, facts, state)
    evidence = Evidence(dag, is_loaded, reason="it has not run since this content was loaded")
    runs = runs_since(api, dag.facts.id, min(start for start, _ in periods)) if periods else []
    within = [
        (run, start)
        for run in runs
        for start, end in periods
        if run.started and start <= run.started and (run.ended or run.started) <= end
    ]
    reasons = []
    for run, start in sorted(within, key=lambda each: each[0].state != "success")[:_RUNS_EXAMINED]:
        if not (flaw := _flaw(run, start, evidence, api)):
            evidence.run = run
            return evidence
        reasons.append(f"its run '{run.id}' {flaw}")
    evidence.reason = (
        next(iter(reasons), evidence.reason) if is_loaded else "this content is not confirmed as loaded there"
    )
    return evidence


def _flaw(run: Run, loaded_since: datetime, evidence: Evidence, api: AirflowApi) -> str | None:
    if run.state != "success":
        return "failed" if run.state == "failed" else "has not finished"
    if run.conf.get(DRY_RUN):
        return "was a dry run"
    tasks, was_marked = task_runs(api, run)
    # A task that does no work never reaches a worker, so it leaves no trace and proves nothing.
    working = {task.id for task in evidence.dag.facts.tasks if task.does_work}
    succeeded = [task for task in tasks if task.state == "success" and task.task_id in working]
    if was_marked or not all(task.was_executed for task in succeeded):
        return "was marked successful, wholly or in part"
    if any(task.started and task.started < loaded_since for task in succeeded):
        return "ran some tasks with older content"
    if working and not succeeded:
        return "skipped every task"
    evidence.skipped = sorted({task.task_id for task in tasks if task.state == "skipped"})
    return None
