"""What the gate asks of a change, and what it has to leave untried."""

from collections.abc import Iterator

from dagyard.checking.findings import Finding
from dagyard.core.ownership import SHARED
from dagyard.errors import WrongUsage, suggestion
from dagyard.facts.model import Dag, Facts
from dagyard.review.comparison import Comparison
from dagyard.review.impact import indirectly_changed
from dagyard.words import listing


def errors_of_change(comparison: Comparison) -> list[Finding]:
    """Those in the changed files, and in all that an affected DAG file needs."""
    needs = (need for key, needs in comparison.after.needs.items() if comparison.causes(key) for need in needs)
    touched = comparison.changed_keys.union(needs)
    return [finding for finding in comparison.verdict.errors if finding.key in touched]


def required_dags(comparison: Comparison) -> list[Dag]:
    facts = comparison.after
    own = [
        dag
        for dag in comparison.affected
        if _is_gated(dag, facts) and dag.file.owner in map(facts.tree.owner_of, comparison.causes(dag.file.key))
    ]
    return list(dict.fromkeys([*own, *_canaries(facts)])) if _shared_changes(comparison) else own


def untried(comparison: Comparison, required: list[Dag]) -> Iterator[str]:
    facts, asked = comparison.after, set(required)
    # An overlay brings only changed files, so a run in the test environment would vouch for the old settings.
    if changed := comparison.changed_library_settings:
        yield (
            f"No run can vouch for the change to {listing(changed)}: an overlay does not carry it, so it takes effect "
            "after the merge. Try a DAG that uses it with `dagyard run`."
        )
    if ids := [dag.facts.id for dag in indirectly_changed(comparison) if _is_gated(dag, facts) and dag not in asked]:
        yield (
            f"No run is asked of {listing(ids)}: new or changed, but through no file of their own. "
            "`dagyard impact` shows how."
        )
    covered = {key for dag in required for key in comparison.causes(dag.file.key)}
    if keys := sorted(_shared_changes(comparison) & facts.needed - covered):
        yield f"No canary uses {listing(map(facts.tree.path_of, keys))}. Name one under 'canaries' in dagyard.yaml."


def _is_gated(dag: Dag, facts: Facts) -> bool:
    team = facts.settings.teams.get(dag.file.owner)
    return bool(team and team.gate)


def _shared_changes(comparison: Comparison) -> set[str]:
    return {key for key in comparison.changed_keys if comparison.after.tree.owner_of(key) == SHARED}


def _canaries(facts: Facts) -> list[Dag]:
    for dag_id in facts.settings.canaries:
        if dag_id not in facts.dags_by_id:
            cure = suggestion(dag_id, facts.dags_by_id)
            raise WrongUsage(f"dagyard.yaml: the canary '{dag_id}' is not a DAG that loads. {cure}")
    return [facts.dags_by_id[dag_id] for dag_id in facts.settings.canaries]
