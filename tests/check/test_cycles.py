"""Circles in large graphs, on records made by hand."""

import time
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from dagyard.facts.records import DagFacts, Link, TaskFacts
from dagyard.rules.cycles import cyclic_links, edges_on_circles


def waiting(*waits):
    """Each wait is a DAG, the DAG that it waits for, and how many seconds earlier that one's run is."""
    dags, links = {}, []
    for own, other, offset in waits:
        for name in (own, other):
            dags.setdefault(name, SimpleNamespace(file=SimpleNamespace(key=name), facts=DagFacts(str(name), 1)))
        task = TaskFacts(f"wait_{len(links)}", 1, "ExternalTaskSensor", link=Link("wait", str(other), offset=offset))
        dags[own].facts.tasks.append(task)
        links.append((dags[own], task, task.link))
    return SimpleNamespace(links=links, dags_by_id={str(name): dag for name, dag in dags.items()})


def test_long_chains_and_wide_dags_take_no_longer_than_their_size():
    chain = [(number, number + 1, 0) for number in range(3000)]
    started = time.process_time()
    assert list(cyclic_links(waiting(*chain))) == []
    assert list(cyclic_links(waiting(*chain, (3000, 0, 86400)))) == []
    assert list(cyclic_links(waiting(*[("a", "b", 0), ("b", "a", 86400)] * 1500))) == []
    assert len(list(cyclic_links(waiting(*chain, (1, 0, 0), (3000, 2999, 0))))) == 4
    assert time.process_time() - started < 3


def test_a_wait_for_a_later_run_cancels_one_for_an_earlier_run():
    assert len(list(cyclic_links(waiting(("a", "b", 3600), ("b", "a", -3600))))) == 2
    assert list(cyclic_links(waiting(("a", "b", 7200), ("b", "a", -3600)))) == []


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef")), max_size=12))
def test_an_edge_is_on_a_circle_when_its_end_leads_back(edges):
    leads = set(edges)
    for _ in range(3):
        leads |= {(start, end) for start, middle in leads for other, end in leads if middle == other}
    assert edges_on_circles(edges) == {(source, target) for source, target in edges if (target, source) in leads}
