"""The merge gate: every DAG that a change affects has succeeded in a test environment with that change."""

import getpass
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

import msgspec

from dagyard.checking.findings import Finding
from dagyard.core.generated import digest_of
from dagyard.environment import runs
from dagyard.environment.airflow import Airflow, Environment
from dagyard.environment.bucket import ABSENT
from dagyard.errors import CouldNotFindOut, Refused, WrongUsage
from dagyard.facts.model import Dag
from dagyard.release.state import BucketState, now
from dagyard.repository.git import current_commit
from dagyard.review.comparison import Comparison
from dagyard.review.evidence import Evidence, find_evidence
from dagyard.review.requirements import errors_of_change, required_dags, untried
from dagyard.words import listing

BYPASSES = "dagyard/bypasses/"


@dataclass(frozen=True)
class GateRequest:
    trigger: bool = False
    timeout: float = 3600
    bypass: str | None = None


@dataclass
class GateResult:
    required: list[Dag] = field(default_factory=list)
    errors: list[Finding] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    pages: dict[str, str] = field(default_factory=dict)
    untried: list[str] = field(default_factory=list)
    """What the change holds that no required run would try."""
    bypass_record: str | None = None
    timed_out: bool = False

    @property
    def exit_status(self) -> int:
        if self.timed_out:
            return CouldNotFindOut.exit_status
        return Refused.exit_status if self.errors or any(not each.run for each in self.evidence) else 0


def gate(
    comparison: Comparison,
    open_environment: Callable[[], Environment],
    request: GateRequest,
    progress: Callable[[str], None],
) -> GateResult:
    if errors := errors_of_change(comparison):
        return GateResult(errors=errors)
    required = required_dags(comparison)
    result = GateResult(required, untried=list(untried(comparison, required)))
    if not required:
        return result
    environment = open_environment()
    if request.bypass:
        result.bypass_record = _record_bypass(environment, comparison, result.required, request.bypass)
        return result
    if not environment.connect:
        raise CouldNotFindOut(
            f"{environment.name} is only a bucket, so it has no runs to ask about. Name a Composer environment."
        )
    facts = comparison.after
    with environment.connect() as airflow:

        def look() -> list[Evidence]:
            state = BucketState.read(environment, facts.settings.department, facts.tree.files)
            return [find_evidence(dag, facts, state, airflow.api) for dag in result.required]

        result.evidence = look()
        result.pages = {dag.facts.id: runs.page_of(airflow.api, dag.facts.id) for dag in result.required}
        if request.trigger and (
            lacking := [each.dag.facts.id for each in result.evidence if each.is_loaded and not each.run]
        ):
            if environment.settings.production or not airflow.runs_dags:
                raise WrongUsage(f"--trigger needs a Composer test environment, and {environment.name} is not one.")
            result.timed_out = not _run_and_wait(airflow, lacking, request.timeout, progress)
            result.evidence = look()
    return result


def _run_and_wait(airflow: Airflow, dag_ids: list[str], timeout: float, progress: Callable[[str], None]) -> bool:
    api, run_id, deadline = airflow.api, f"dagyard_gate_{now():%Y%m%dT%H%M%S}", time.monotonic() + timeout
    served = api.active_dags()
    with ExitStack() as restore:
        for dag_id in dag_ids:
            runs.trigger(api, dag_id, run_id)
            # A paused DAG's run would stay queued.
            if dag_id in served and served[dag_id].is_paused:
                runs.set_paused(api, dag_id, False)
                restore.callback(runs.set_paused, api, dag_id, True)
        progress(f"Waiting for the run {run_id} of {listing(dag_ids)}")
        while dag_ids := [
            dag_id for dag_id in dag_ids if runs.state_of(api, dag_id, run_id) not in ("success", "failed")
        ]:
            if time.monotonic() > deadline:
                return False
            time.sleep(airflow.poll_seconds)
    return True


def _record_bypass(environment: Environment, comparison: Comparison, required: list[Dag], reason: str) -> str:
    record = {
        "at": now(),
        "by": os.environ.get("GITLAB_USER_LOGIN") or getpass.getuser(),
        "reason": reason,
        "commit": current_commit(comparison.after.tree.root),
        "job": os.environ.get("CI_JOB_URL"),
        "dags": [dag.facts.id for dag in required],
    }
    key, content = f"{BYPASSES}{now():%Y%m%dT%H%M%S.%fZ}.json", msgspec.json.encode(record)
    environment.bucket.write(key, content, digest_of(content), ABSENT)
    return f"{environment.bucket.name}/{key}"
