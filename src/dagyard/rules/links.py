from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import cache

from dagyard.errors import did_you_mean
from dagyard.facts.model import Dag, Facts
from dagyard.facts.records import Site, TaskFacts
from dagyard.rules.rule import Problem, rule

_VERBS = {"wait": "waits for", "trigger": "triggers", "marker": "marks"}


@rule("error", static_gap="tasks and groups in the other DAG")
def missing_upstream(facts: Facts) -> Iterator[Problem]:
    """A sensor or a trigger names a DAG, a task or a task group that does not exist.

    The sensor would wait until its timeout. Every DAG is judged again on each check, so renaming a task that
    another team waits for fails the renaming team's pipeline. A task in a group is called `group.task`.

    Bad:
        ExternalTaskSensor(task_id="wait", external_dag_id="finance_daily", external_task_id="pubish")
    Good:
        ExternalTaskSensor(task_id="wait", external_dag_id="finance_daily", external_task_id="publish")
    """
    possible = _ids_that_may_exist(facts)
    nearest_dag = cache(lambda dag_id: did_you_mean(dag_id, facts.dags_by_id))
    task_ids = cache(lambda target: dict.fromkeys(task.id for task in target.facts.tasks))
    for dag, task, link in facts.links:
        does = f"Task '{task.id}' {_VERBS[link.kind]}"
        if not link.exact:
            continue
        if (target := facts.dags_by_id.get(link.dag)) is None:
            if not _is_external(facts, link.dag) and not link.dag.startswith(possible):
                cure = nearest_dag(link.dag) or "Restore it, or list it under external_dags."
                yield about_link(dag, task, f"{does} the DAG '{link.dag}', which does not exist. {cure}")
            continue
        wanted: list[tuple[str, str, Collection[str]]] = [("task", name, task_ids(target)) for name in link.tasks]
        wanted += [("task group", link.group, target.facts.groups)] * bool(link.group)
        for kind, name, known in wanted if target.loaded else ():
            if name not in known:
                grouped = [each for each in known if each.endswith(f".{name}")]
                cure = did_you_mean(grouped[0] if grouped else name, known) or "Restore it, or name another."
                yield about_link(dag, task, f"{does} the {kind} '{name}', which '{link.dag}' does not have. {cure}")


def _ids_that_may_exist(facts: Facts) -> tuple[str, ...]:
    """How ids could begin in files that did not load or could not be read through."""
    beginnings = []
    for each in facts.candidates:
        if each.is_parsed and (each.facts.failure or not each.facts.loaded):
            # Only an audit lets a file of which nothing is known stand for any id.
            unknown = each.file.stem if each.facts.loaded else ""
            beginnings += [dag.id or unknown for dag in each.facts.dags if each.facts.failure or not dag.exact_id]
            if not each.facts.dags and each.file.key not in facts.needed:
                beginnings.append(unknown)
    return tuple(beginnings)


@rule("warning")
def unresolved_upstream(facts: Facts) -> Iterator[Problem]:
    """A sensor or a trigger computes its target when it runs.

    The check cannot tell whether it exists, and its owner cannot see that somebody depends on it.

    Bad:
        TriggerDagRunOperator(task_id="next", trigger_dag_id="{{ params.next }}")
    Good:
        TriggerDagRunOperator(task_id="next", trigger_dag_id="finance_report")
    """
    for dag, task, link in facts.links:
        if dag.loaded and (not link.exact or link.part_unknown):
            what = "a task" if link.exact else "a DAG"
            yield about_link(
                dag, task, f"Task '{task.id}' {_VERBS[link.kind]} {what} whose name cannot be worked out. Write it out."
            )


@rule("error", static_gap="all of it")
def unreachable_checkpoint(facts: Facts) -> Iterator[Problem]:
    """`wait_for` names a DAG whose runs cannot be worked out: it has no cron schedule, or is not in this repository.

    The wait finds the right run from the other DAG's schedule. For a DAG that is triggered, use an asset instead.

    Bad:
        wait_for("finance_reload", "quick")  # finance_reload has schedule=None

    Good:
        wait_for("finance_orders", "quick")  # finance_orders has schedule="10 5 * * *"
    """
    for dag, task, link in facts.links:
        target = facts.dags_by_id.get(link.dag)
        start = f"Task '{task.id}' waits for a checkpoint of '{link.dag}'"
        if link.is_checkpoint and target and target.loaded and not target.facts.dated:
            yield about_link(
                dag, task, f"{start}, which has no plain cron schedule, so the two never meet. Give it one."
            )
        elif link.is_checkpoint and not target and _is_external(facts, link.dag):
            yield about_link(dag, task, f"{start}, whose schedule is not known here. Use an ExternalTaskSensor.")


def _is_external(facts: Facts, dag_id: str) -> bool:
    return any(fnmatchcase(dag_id, pattern) for pattern in facts.settings.external_dags)


def about_link(dag: Dag, task: TaskFacts, message: str) -> Problem:
    target = task.link.dag if task.link else ""
    return Problem(Site(dag.file.key, task.line), message, f"{dag.facts.id} {target}", upstream=target)
