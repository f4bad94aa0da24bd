"""Finds DAG ids that would be defined twice once the checkout's files join those that stay in the bucket."""

from collections.abc import Iterator

from dagyard.environment.bucket import in_parallel
from dagyard.facts.cache import Answers
from dagyard.facts.model import Facts
from dagyard.facts.source.sources import Sources
from dagyard.release.changes import OwnerPlan
from dagyard.release.state import BucketState
from dagyard.repository.airflowignore import IgnoreRules


class _WithLeftovers(Answers):
    def __init__(self, facts: Facts, leftovers: dict[str, bytes]) -> None:
        super().__init__(facts.tree)
        self._leftovers = leftovers

    def read(self, key: str) -> bytes:
        return self._leftovers[key] if key in self._leftovers else super().read(key)

    def is_file(self, key: str) -> bool:
        return key in self._leftovers or super().is_file(key)


def leftover_ids(state: BucketState, facts: Facts) -> dict[str, str]:
    """The ids in files of unknown origin. Their source is read, never run."""
    ignore = IgnoreRules(facts.tree, facts.ignore_syntax)
    keys = [
        key
        for key in state.unknown_dag_files()
        if key.endswith(".py") and key not in facts.tree.files and not ignore.hidden_by(key)
    ]
    if not keys:
        return {}
    from dagyard.facts.source.sketcher import read_source

    contents = in_parallel(state.content, keys, state.bucket.parallel_requests)
    sources = Sources(_WithLeftovers(facts, dict(zip(keys, contents, strict=True))))
    return {
        dag.id: key
        for key in keys
        for dag in read_source(key, facts.tree.owner_of(key), sources, facts.airflow_major, skim=True).facts.dags
        if dag.exact_id
    }


def clashes(plan: OwnerPlan, homes: dict[str, str]) -> Iterator[str]:
    """`homes` gives the file of each id that stays in the bucket without being this owner's."""
    for key, dag in plan.after.dags.items():
        for dag_id in dag.grants:
            if homes.get(dag_id, key) != key:
                yield (
                    f"The DAG id '{dag_id}' in {key} is also defined by {homes[dag_id]} in the bucket. "
                    "Remove that file first."
                )
