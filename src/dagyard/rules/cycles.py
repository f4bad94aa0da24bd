from collections import defaultdict
from collections.abc import Iterable, Iterator

from dagyard.facts.model import Dag, Facts
from dagyard.facts.records import Link, TaskFacts
from dagyard.rules.circles import Circles, Graph, Node, Step
from dagyard.rules.links import about_link
from dagyard.rules.rule import Problem, rule


@rule("error", static_gap="cycles that pass through a DAG's own task order")
def dag_cycle(facts: Facts) -> Iterator[Problem]:
    """DAGs wait for each other, or trigger each other, in a circle.

    Waiting in a circle never ends, and triggering in a circle never stops. Task order counts: two DAGs may wait for
    each other's earlier tasks, or for yesterday's run.

    Bad:
        finance_a waits for finance_b, and finance_b waits for finance_a
    Good:
        finance_a waits for finance_b
    """
    return (problem for _, problem in cyclic_links(facts))


def cyclic_links(facts: Facts) -> Iterator[tuple[TaskFacts, Problem]]:
    links = [(dag, task, link) for dag, task, link in facts.links if link.exact and link.dag in facts.dags_by_id]
    suspects = edges_on_circles({(dag.facts.id, link.dag) for dag, _, link in links})
    links = [(dag, task, link) for dag, task, link in links if (dag.facts.id, link.dag) in suspects]
    waits = Circles(_waits(facts, links))
    triggers = Circles(_between_dags((dag.facts.id, link.dag) for dag, _, link in links if link.kind == "trigger"))
    for dag, task, link in links:
        if circle := waits.way_back((dag.facts.id, task.id), _awaited(link)):
            yield task, _problem(dag, task, "wait for", circle, "Remove one wait, or wait for an earlier task or run.")
        elif link.kind == "trigger" and (circle := triggers.way_back((dag.facts.id, ""), [((link.dag, ""), 0)])):
            yield task, _problem(dag, task, "trigger", circle, "Remove one trigger.")


def edges_on_circles(edges: set[tuple[str, str]]) -> set[tuple[str, str]]:
    circles = Circles(_between_dags(edges))
    return {(source, target) for source, target in edges if circles.share_a_circle((source, ""), (target, ""))}


def _between_dags(edges: Iterable[tuple[str, str]]) -> Graph:
    graph: Graph = defaultdict(list)
    for source, target in edges:
        graph[source, ""].append(((target, ""), 0))
    return graph


def _waits(facts: Facts, links: list[tuple[Dag, TaskFacts, Link]]) -> Graph:
    """For each task, group and whole DAG, what it cannot finish without."""
    graph: Graph = defaultdict(list)
    for dag_id in dict.fromkeys(link.dag for _, _, link in links):
        for task in facts.dags_by_id[dag_id].facts.tasks:
            graph[dag_id, task.id] += [((dag_id, upstream), 0) for upstream in task.upstream]
            groups = task.id.split(".")[:-1]
            for depth in range(len(groups) + 1):
                graph[_all_tasks(dag_id, ".".join(groups[:depth]))].append(((dag_id, task.id), 0))
    for dag, task, link in links:
        graph[dag.facts.id, task.id] += _awaited(link)
    return graph


def _awaited(link: Link) -> list[Step]:
    if not link.blocks or link.offset is None or (link.part_unknown and not link.tasks):
        return []
    nodes = [(link.dag, task_id) for task_id in link.tasks] or [_all_tasks(link.dag, link.group)]
    return [(node, link.offset) for node in nodes]


def _all_tasks(dag_id: str, group: str) -> Node:
    return dag_id, f"{group}/*"


def _problem(dag: Dag, task: TaskFacts, verb: str, circle: list[Node], cure: str) -> Problem:
    ids = [*dict.fromkeys([dag.facts.id, *(dag_id for dag_id, _ in circle)]), dag.facts.id]
    shown = ids if len(ids) < 9 else [*ids[:4], "...", *ids[-3:]]
    return about_link(
        dag, task, f"Task '{task.id}' is part of a cycle in which DAGs {verb} each other: {' -> '.join(shown)}. {cure}"
    )
