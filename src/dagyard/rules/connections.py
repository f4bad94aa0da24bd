from collections.abc import Iterator
from functools import cache, partial

from dagyard.core.connections import is_allowed, refusal
from dagyard.facts.model import Facts
from dagyard.facts.records import Mention
from dagyard.repository.tree import File
from dagyard.rules.rule import Problem, place, rule


@rule("error", waivable="settings", needs_teams=True, static_gap="operators' and hooks' default connections")
def foreign_connection(facts: Facts) -> Iterator[Problem]:
    """A DAG can reach a connection that is neither its team's nor listed under `shared_connections`.

    Airflow lets any DAG use any connection. This looks at built and mapped tasks, defaults, callbacks, notifiers,
    callables and the helpers they call, and `conn` in templates. A computed id is judged by its fixed beginning.
    It guards against mistakes; it is not isolation.

    Bad:
        BigQueryInsertJobOperator(task_id="load", configuration=job)  # google_cloud_default
    Good:
        BigQueryInsertJobOperator(task_id="load", configuration=job, gcp_conn_id="finance_bigquery")
    """
    department = facts.settings.ownership()
    for file, mention, allowed in _verdicts(facts):
        if allowed is False:
            site, where = place(facts, file, mention)
            name, message = refusal(department, file.team, mention.text, mention.origin + where, exact=mention.exact)
            yield Problem(site, message, name)


@rule("warning", waivable="settings", needs_teams=True)
def unresolved_connection(facts: Facts) -> Iterator[Problem]:
    """A connection id is computed in a way that leaves its owner open.

    The check cannot vouch for it. Starting the id with the team's prefix settles it, whatever follows.

    Bad:
        VerticaHook(params["connection"])
    Good:
        VerticaHook(f"finance_{params['market']}")
    """
    for file, mention, allowed in _verdicts(facts):
        if allowed is None:
            site, where = place(facts, file, mention)
            start = f" beyond '{mention.text}'" if mention.text else ""
            wrong = (
                f"The connection reached by {mention.origin}{where} cannot be worked out{start}, "
                "so its owner is unchecked."
            )
            yield Problem(
                site, f"{wrong} Write the id out, or start it with a prefix that only its team has.", mention.text
            )


def _verdicts(facts: Facts) -> Iterator[tuple[File, Mention, bool | None]]:
    department = facts.settings.ownership()
    reached = [(each.file, each.facts.connections) for each in facts.sound_files]
    for dag in facts.dags:
        reached.append((dag.file, dag.connection_mentions))
    seen, verdict_on = set(), cache(partial(is_allowed, department))
    for file, mentions in reached:
        for mention in mentions:
            allowed = verdict_on(file.owner, mention.text, exact=mention.exact)
            if not allowed and (identity := (file.key, mention.site, mention.text, mention.exact)) not in seen:
                seen.add(identity)
                yield file, mention, allowed
