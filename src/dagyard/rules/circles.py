"""Finds the circles in a graph whose edges may lead to an earlier or a later run."""

from collections import defaultdict, deque

Node = tuple[str, str]
Step = tuple[Node, float]
"""Where an edge leads, and how much earlier that one's run is."""
Graph = dict[Node, list[Step]]

_MAX_VISITS = 20


class Circles:
    def __init__(self, graph: Graph) -> None:
        knots = _knots(graph)
        leads_to_later_runs = {
            knots[node]
            for node, steps in graph.items()
            for to, offset in steps
            if offset < 0 and knots[to] == knots[node]
        }
        # A step to an earlier run closes no circle, unless another one leads forward again.
        graph = {
            node: [(to, offset) for to, offset in steps if offset <= 0 or knots[node] in leads_to_later_runs]
            for node, steps in graph.items()
        }
        knots = _knots(graph)
        self._graph = {node: [step for step in steps if knots[step[0]] == knots[node]] for node, steps in graph.items()}
        self._knots = knots

    def share_a_circle(self, one: Node, other: Node) -> bool:
        """Exact if no edge leads to a later run."""
        return one in self._knots and self._knots[one] == self._knots.get(other)

    def way_back(self, start: Node, first_steps: list[Step]) -> list[Node]:
        """A way from the first steps to `start` that does not end in an earlier run; empty if there is none."""
        best = {node: offset for node, offset in first_steps if self.share_a_circle(start, node)}
        came_from: dict[Node, Node] = {}
        visits: dict[Node, int] = defaultdict(int)
        pending = deque(best)
        while pending:
            node = pending.popleft()
            if node == start:
                if best[node] > 0:
                    continue
                way = {node: None}
                while node in came_from and (node := came_from[node]) not in way:
                    way[node] = None
                return list(reversed(way))
            # A circle that moves forward in time would improve for ever.
            visits[node] += 1
            for target, offset in self._graph.get(node, ()) if visits[node] < _MAX_VISITS else ():
                if target not in best or best[node] + offset < best[target]:
                    best[target], came_from[target] = best[node] + offset, node
                    pending.append(target)
        return []


def _knots(graph: Graph) -> dict[Node, Node]:
    """For each node, one that stands for all that it both reaches and is reached by (Kosaraju's algorithm)."""
    finished: list[Node] = []
    sources: dict[Node, list[Node]] = {}
    for root in graph:
        stack = [] if root in sources else [(root, iter(graph[root]))]
        sources.setdefault(root, [])
        while stack:
            node, steps = stack[-1]
            if (step := next(steps, None)) is None:
                finished.append(stack.pop()[0])
                continue
            if (target := step[0]) not in sources:
                stack.append((target, iter(graph.get(target, ()))))
            sources.setdefault(target, []).append(node)
    knots: dict[Node, Node] = {}
    for root in reversed(finished):
        pending = [root]
        while pending:
            if (node := pending.pop()) not in knots:
                knots[node] = root
                pending += sources[node]
    return knots
