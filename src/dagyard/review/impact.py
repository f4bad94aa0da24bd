"""What a change does to the DAGs, for its reviewers."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date

from dagyard.facts.model import Dag, Facts
from dagyard.facts.records import Schedule
from dagyard.facts.schedules import SAMPLE_DAYS
from dagyard.review.comparison import Comparison


@dataclass
class Difference:
    aspect: str
    removed: list[str]
    added: list[str]


@dataclass
class DagImpact:
    id: str
    owner: str
    kind: str
    """added, removed, renamed or changed."""
    causes: list[str] = field(default_factory=list)
    former_id: str | None = None
    differences: list[Difference] = field(default_factory=list)
    dependants: list[Dag] = field(default_factory=list)
    catches_up_from: date | None = None
    catch_up_runs: int | None = None


@dataclass
class Impact:
    dags: list[DagImpact]
    unloadable: list[str]
    """Affected files whose DAGs cannot be known."""
    settings: list[str]
    """Changed settings that the library gives to every DAG."""


def impact_of(comparison: Comparison, today: date) -> Impact:
    after, old = comparison.after, comparison.dags_before
    failed = {each.file.key: each.file.path for each in after.candidates if each.is_parsed and each.facts.failure}
    present = {dag.facts.id for dag in after.dags}
    gone = {dag_id: dag for dag_id, dag in old.items() if dag_id not in present and dag.file.key not in failed}
    causes = {dag: sorted(map(after.tree.path_of, comparison.causes(dag.file.key))) for dag in comparison.affected}
    causes |= dict.fromkeys(indirectly_changed(comparison), comparison.indirect_causes)
    renamed = _former_selves([dag for dag in causes if dag.facts.id not in old], gone)
    impacts = [_impact(dag, old.get(dag.facts.id) or renamed.get(dag), causes[dag], today) for dag in causes]
    removed = gone.keys() - {former.facts.id for former in renamed.values()}
    impacts += [DagImpact(dag_id, gone[dag_id].file.owner, "removed") for dag_id in removed]
    dependants = _dependants(after)
    for impact in impacts:
        impact.dependants = [*dependants.get(impact.id, ()), *dependants.get(impact.former_id or "", ())]
    had_dags = {dag.file.key for dag in old.values()}
    unloadable = [path for key, path in failed.items() if key in had_dags or comparison.causes(key)]
    return Impact(
        sorted(impacts, key=lambda each: (each.owner, each.id)), unloadable, comparison.changed_library_settings
    )


def indirectly_changed(comparison: Comparison) -> list[Dag]:
    """DAGs that are new or load differently, though none of their files has changed."""
    affected, old = set(comparison.affected), comparison.dags_before
    return [dag for dag in comparison.after.dags if dag not in affected and _differs(dag, old.get(dag.facts.id))]


def _differs(dag: Dag, former: Dag | None) -> bool:
    if former is None:
        return True
    # Nearly all DAGs are the very same record, from the cache.
    is_same = former.facts is dag.facts and former.file.owner == dag.file.owner
    return not is_same and bool(_differences(former, dag))


def _impact(dag: Dag, former: Dag | None, causes: list[str], today: date) -> DagImpact:
    is_renamed = former is not None and former.facts.id != dag.facts.id
    kind = "renamed" if is_renamed else "changed" if former else "added"
    impact = DagImpact(dag.facts.id, dag.file.owner, kind, causes)
    impact.former_id = former.facts.id if former and is_renamed else None
    impact.differences = _differences(former, dag) if former else []
    _add_catch_up(impact, dag, None if is_renamed else former, today)
    return impact


def _former_selves(new: list[Dag], gone: dict[str, Dag]) -> dict[Dag, Dag]:
    """For a new DAG, one that went as it came, with the same tasks and schedule."""
    alike = defaultdict(list)
    for dag in reversed(gone.values()):
        alike[_shape(dag)].append(dag)
    return {dag: same.pop() for dag in new if (same := alike[_shape(dag)])}


def _shape(dag: Dag) -> tuple[frozenset[str], Schedule | None]:
    return frozenset(_task_ids(dag)), dag.facts.schedule


def _task_ids(dag: Dag) -> set[str]:
    return {task.id for task in dag.facts.tasks}


def _differences(old: Dag, new: Dag) -> list[Difference]:
    aspects = {
        "owner": ({old.file.owner}, {new.file.owner}),
        "schedule": ({_spelled(old.facts.schedule)}, {_spelled(new.facts.schedule)}),
        "tasks": (_task_ids(old), _task_ids(new)),
        "connections": (set(old.connection_ids), set(new.connection_ids)),
    }
    return [
        Difference(name, sorted(before - now), sorted(now - before))
        for name, (before, now) in aspects.items()
        if before != now
    ]


def _spelled(schedule: Schedule | None) -> str:
    return f"{schedule.text or schedule.kind} {schedule.timezone or ''}".strip() if schedule else "unknown"


def _add_catch_up(impact: DagImpact, dag: Dag, former: Dag | None, today: date) -> None:
    """A new id has no history, and a changed schedule or start can open intervals that never ran."""
    facts = dag.facts
    if (
        not facts.catchup
        or not facts.schedule
        or facts.schedule.kind == "none"
        or not facts.starts_on
        or facts.starts_on >= today
    ):
        return
    if former and (former.facts.catchup, former.facts.schedule, former.facts.starts_on) == (
        True,
        facts.schedule,
        facts.starts_on,
    ):
        return
    impact.catches_up_from, schedule = facts.starts_on, facts.schedule
    runs_a_year = schedule.days.count("1") * len(schedule.hours) * len(schedule.minutes)
    impact.catch_up_runs = round((today - facts.starts_on).days * runs_a_year / SAMPLE_DAYS) or None


def _dependants(facts: Facts) -> dict[str, list[Dag]]:
    found = defaultdict(list)
    for target, dag in dict.fromkeys((link.dag, dag) for dag, _, link in facts.links):
        found[target].append(dag)
    return found
