import re
from collections.abc import Iterator

from dagyard.core.conventions import LEVELS
from dagyard.facts.model import Dag, Facts
from dagyard.facts.records import TaskFacts
from dagyard.rules.links import about_link
from dagyard.rules.rule import Problem, at_dag, rule


@rule("warning")
def level_order(facts: Facts) -> Iterator[Problem]:
    """A DAG waits for one whose `level` is higher than its own.

    Data flows from collect to use case to output. A wait in the other direction is how cycles begin.

    Bad:
        team_dag(level="collect")  # waits for a DAG of level "output"

    Good:
        team_dag(level="output")  # waits for a DAG of level "collect"
    """
    for dag, task, link in facts.links:
        theirs = getattr(facts.dags_by_id.get(link.dag), "level", None)
        if link.kind == "wait" and dag.level and theirs and LEVELS[dag.level] < LEVELS[theirs]:
            yield _waits_upwards(dag, task, link.dag)


@rule("off")
def dag_level(facts: Facts) -> Iterator[Problem]:
    """A DAG id has no level (1 collect, 2 use case, 3 output), or the DAG waits for a higher level.

    Data that flows only upwards cannot form a cycle. This is a convention, so it is off until you turn it on.

    Bad:
        finance_1_orders waits for finance_3_report
    Good:
        finance_3_report waits for finance_1_orders
    """
    for dag in facts.dags:
        if dag.facts.exact_id and not (_level(dag.facts.id) or dag.level):
            message = f"The DAG id '{dag.facts.id}' has no level. Put _1_, _2_ or _3_ in it, or give `team_dag` one."
            yield at_dag(dag, message)
    for dag, task, link in facts.links:
        if link.kind == "wait" and 0 < _level(dag.facts.id) < _level(link.dag):
            yield _waits_upwards(dag, task, link.dag)


def _waits_upwards(dag: Dag, task: TaskFacts, target: str) -> Problem:
    return about_link(
        dag, task, f"Task '{task.id}' waits for '{target}', of a higher level. Turn the dependency round."
    )


def _level(dag_id: str) -> int:
    found = re.search(r"_l?([123])(_|$)", dag_id)
    return int(found[1]) if found else 0
