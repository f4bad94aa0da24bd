"""Waits until Airflow shows that it has a DAG file's new content. An empty list of errors is never proof."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from dagyard.core.generated import digest_of, digest_tag
from dagyard.core.redaction import redact
from dagyard.environment.airflow import Airflow
from dagyard.environment.bucket import in_parallel
from dagyard.environment.rest import PARALLEL_READS, ImportFailure, ServedDag
from dagyard.errors import CouldNotFindOut
from dagyard.release.manifest import DagFile, Manifest
from dagyard.release.state import BucketState, now

Evidence = Literal["digest", "source", "parse time", "unchanged"]
_OUTAGE_SECONDS = 120
_PROGRESS_SECONDS = 15
_REST_PER_SECOND_OF_LISTING = 5
"""Listing many DAGs is slow, and takes time from the very database that the parser writes to."""
_LISTING_SECONDS_PER_DAG = 0.002
"""A listing that takes longer was held up by something else, such as a server that is starting."""


@dataclass(eq=False)
class Expectation:
    owner: str
    key: str
    dag: DagFile
    content: str
    evidence: Evidence
    parsed_after: datetime | None
    """A parse before this may have seen older content."""
    settled_at: datetime
    """An error before this may still clear itself."""
    source_seen: bool = False
    outcome: Literal["waiting", "loaded", "failed", "absent"] = "waiting"
    reason: str = "Airflow has not parsed it since the upload"


def expect(state: BucketState, manifest: Manifest, key: str, sync_seconds: float) -> Expectation:
    dag, proof, sync = manifest.dags[key], manifest.current_proof(key), timedelta(seconds=sync_seconds)
    content = state.content_of(dag)
    arrivals = {need: state.objects[need].updated for need in dag.needs if need in state.objects}
    settled_at = max([now(), *(arrived + sync for arrived in arrivals.values())])
    if proof and proof.content == content:
        return Expectation(manifest.owner, key, dag, content, "unchanged", None, settled_at)
    if dag.shows_digest:
        return Expectation(
            manifest.owner, key, dag, content, "digest", max(arrivals.values(), default=None), settled_at
        )
    last = manifest.proofs.get(key, [])[:1]
    evidence: Evidence = "parse time" if last and last[0].source == dag.source else "source"
    # The served source vouches for the DAG file itself. For the rest there is only time.
    parsed_after = (
        max(arrived if need == key else arrived + sync for need, arrived in arrivals.items()) if arrivals else None
    )
    return Expectation(manifest.owner, key, dag, content, evidence, parsed_after, settled_at)


class Confirmation:
    def __init__(self, airflow: Airflow, state: BucketState, progress: Callable[[str], None]) -> None:
        self._airflow = airflow
        self._state = state
        self._progress = progress
        self._listing_seconds = 0.0
        self.still_served: list[str] = []
        """Deleted files whose DAGs Airflow has not dropped."""

    def wait(self, expectations: list[Expectation], removed: set[str], timeout: float) -> None:
        started = now()
        answered = reported = time.monotonic()
        deadline, is_first_look = answered + timeout, True
        while True:
            try:
                served = self._look(expectations)
                answered = time.monotonic()
            except CouldNotFindOut:
                if time.monotonic() > min(deadline, answered + min(_OUTAGE_SECONDS, 10 * self._airflow.poll_seconds)):
                    raise
                time.sleep(self._airflow.poll_seconds)
                continue
            self.still_served = sorted(removed & {dag.key for dag in served.values()})
            waiting = [each for each in expectations if each.outcome == "waiting"]
            if not (waiting or self.still_served):
                return
            if time.monotonic() > deadline:
                break
            if is_first_look:
                is_first_look, by_file = False, {dag.key: dag for dag in served.values()}
                self._airflow.parse_first([by_file[each.key] for each in waiting if each.key in by_file])
            if time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                self._progress(f"Airflow has {len(expectations) - len(waiting)} of {len(expectations)} files")
            rest = min(self._listing_seconds * _REST_PER_SECOND_OF_LISTING, deadline - time.monotonic())
            time.sleep(max(self._airflow.poll_seconds, rest))
        if any(dag.parsed and dag.parsed > started for dag in served.values()):
            # The parser is at work, so a DAG that it has never listed is not merely late.
            for each in waiting:
                if each.dag.grants.keys() - served.keys() and now() > each.settled_at:
                    each.outcome = "absent"

    def _look(self, expectations: list[Expectation]) -> dict[str, ServedDag]:
        asked = time.monotonic()
        # Errors are read last: a parse that fails between the two requests then still shows.
        served = self._airflow.api.active_dags()
        failures = self._airflow.api.import_failures()
        self._listing_seconds = min(time.monotonic() - asked, _LISTING_SECONDS_PER_DAG * len(served))
        by_file = defaultdict(list)
        for dag in served.values():
            by_file[dag.key].append(dag)
        waiting = [each for each in expectations if each.outcome == "waiting"]
        ready = [each for each in waiting if _is_parsed(each, by_file[each.key], served, failures.get(each.key))]
        in_parallel(lambda each: self._conclude(each, by_file[each.key]), ready, PARALLEL_READS)
        return served

    def _conclude(self, each: Expectation, dags: list[ServedDag]) -> None:
        dag = dags[0]
        if each.evidence in ("digest", "source") and not each.source_seen:
            if each.evidence == "digest" and not any(digest_tag(each.content) in served.tags for served in dags):
                each.reason = "Airflow still shows another content digest"
                return
            if each.evidence == "source" and not self._serves_source(each, dag):
                each.reason = "Airflow still serves other source code"
                return
            each.source_seen = True
            # A file is read or hashed after it has run, so one that synced in between has not been tried yet.
            if self._airflow.sync_seconds and not (dag.parsed and dag.parsed > each.settled_at):
                each.parsed_after = max(filter(None, [each.parsed_after, now()]))
                return
        each.outcome = "loaded"

    def _serves_source(self, each: Expectation, dag: ServedDag) -> bool:
        if (source := self._airflow.api.source(dag)) is None:
            return False
        if digest_of(source.encode()) == each.dag.source:
            return True
        # Airflow serves text, with Windows line ends changed; only then is the file itself needed.
        return source.splitlines() == self._state.content(each.key).decode(errors="replace").splitlines()


def _is_parsed(
    each: Expectation, own: list[ServedDag], served: dict[str, ServedDag], failure: ImportFailure | None
) -> bool:
    if failure:
        each.reason = last_line(failure.trace)
        if failure.at > each.settled_at:
            each.outcome = "failed"
        return False
    expected = [dag for dag in own if dag.id in each.dag.grants or each.dag.has_computed_ids]
    fresh = {dag.id for dag in expected if not each.parsed_after or (dag.parsed and dag.parsed > each.parsed_after)}
    for dag_id in sorted(each.dag.grants.keys() - fresh):
        if dag_id not in served:
            each.reason = f"Airflow does not list '{dag_id}', and reports no error for its file"
        elif served[dag_id].key != each.key:
            each.reason = f"Airflow takes '{dag_id}' from {served[dag_id].key}"
        return False
    return bool(fresh)


def last_line(trace: str) -> str:
    """The error itself, without the frames above it."""
    lines = redact(trace).strip().splitlines()
    start = max(
        (number for number, line in enumerate(lines) if re.match(r"[\w.]+(Error|Exception|Timeout|Exit)\b", line)),
        default=-1,
    )
    return " ".join(" ".join(lines[start:]).split())[:400]
