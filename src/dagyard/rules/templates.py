import re
from collections.abc import Iterator

from dagyard.core.conventions import SQL_FOLDERS
from dagyard.core.mount import MOUNT
from dagyard.errors import did_you_mean
from dagyard.facts.model import Dag, Facts
from dagyard.facts.records import Mention, Remark, Site
from dagyard.facts.template_files import TaskTemplate, candidate_keys, search_folders
from dagyard.repository.file_names import difference
from dagyard.rules.rule import Problem, place, rule


@rule("error", static_gap="template files other than .sql and .sh in the usual arguments")
def missing_template(facts: Facts) -> Iterator[Problem]:
    """A task names a template file, or a template includes one, that Jinja will not find.

    Airflow loads such a DAG without complaint, and the task fails with `TemplateNotFound` when it runs. Names are
    relative to the DAG's folder or its `template_searchpath`, and letter case counts.

    Bad:
        SQLExecuteQueryOperator(task_id="load", sql="sql_scripts/finance_daily/Load.sql")
    Good:
        SQLExecuteQueryOperator(task_id="load", sql="sql_scripts/finance_daily/load.sql")
    """
    for dag in facts.dags:
        if not dag.loaded and (
            dag.facts.searchpath is None or not all(each.startswith(MOUNT) for each in dag.facts.searchpath)
        ):
            continue
        for template in dag.templates:
            if not template.facts and not _is_refused(facts, dag, template):
                name = template.name if len(template.name) < 200 else f"...{template.name[-100:]}"
                name = without_command(name)
                message = (
                    f"Task '{template.task.id}' needs the template '{name}', which does not exist. "
                    f"{_cure(facts, dag, template)}"
                )
                yield Problem(Site(dag.file.key, template.task.line), message, name)


def without_command(name: str) -> str:
    """Airflow takes a whole command that ends in a script's name for a template, with any password that it holds."""
    return re.sub(r"(?s).*\s", "...", name) if name.endswith((".sh", ".bash")) else name


def migrated_subject(rule_name: str, stored: str) -> str:
    """Baselines and waivers may hold the whole command."""
    return without_command(stored) if rule_name == missing_template.name else stored


def _is_refused(facts: Facts, dag: Dag, template: TaskTemplate) -> bool:
    """The file is there, and `unsafe-file` says what is wrong with it."""
    return not facts.tree.refused_keys.isdisjoint(
        candidate_keys(template.name, search_folders(dag.file.key, dag.facts))
    )


def _cure(facts: Facts, dag: Dag, template: TaskTemplate) -> str:
    folders = search_folders(dag.file.key, dag.facts)
    for key in candidate_keys(template.name, folders):
        if twin := facts.tree.keys_by_lower_case.get(key.lower()):
            return f"{facts.tree.path_of(twin)} differs in {difference(key, twin)}. Make the two agree."
    if template.field == "bash_command":
        return "To run a script rather than render it, end the command with a space."
    if template.name.startswith("/") or ".." in template.name or "{{" in template.name:
        return "Name it by a fixed path below template_searchpath: Jinja takes no absolute, `..` or templated name."
    searched = ", ".join(f"{facts.tree.layout.path_of(f'{folder}/')}/" for folder in folders)
    return f"Add it under one of {searched}, or set template_searchpath to {MOUNT}/data/<team>."


@rule("error")
def ambiguous_template(facts: Facts) -> Iterator[Problem]:
    """A file of the same name is in two of a DAG's folders, such as `sql_scripts/` and `sql_sensors/`.

    `team_dag` searches them all, so a sensor would run the script's SQL.

    Bad:
        sql_scripts/finance_daily/orders.sql and sql_sensors/finance_daily/orders.sql, with sql="orders.sql"

    Good:
        sql_scripts/finance_daily/load_orders.sql and sql_sensors/finance_daily/orders_arrived.sql
    """
    for dag in (each for each in facts.dags if each.facts.shows_digest):
        folders = [f"data/{dag.file.owner}/{folder}/{dag.file.stem}" for folder in SQL_FOLDERS]
        for template in dag.templates:
            keys = candidate_keys(template.name, folders) if template.key else []
            if len(found := [facts.tree.path_of(key) for key in keys if key in facts.tree.files]) > 1:
                message = f"Task '{template.task.id}' could mean {' or '.join(found)}. Rename one."
                yield Problem(Site(dag.file.key, template.task.line), message, template.name)


@rule("error", static_gap="Jinja written inside the DAG")
def broken_template(facts: Facts) -> Iterator[Problem]:
    """A template file or a templated argument is not valid Jinja, or is not UTF-8.

    Airflow compiles it only when the task runs.

    Bad:
        WHERE day = '{{ ds }'
    Good:
        WHERE day = '{{ ds }}'
    """
    for dag in facts.dags:
        for template in dag.templates:
            if template.facts and (error := template.facts.error) and (template.key or dag.loaded):
                cure = ". Correct the Jinja" if error.kind == "syntax" else ""
                yield _at_template(
                    facts, dag, template, error, f"does not compile: {error.text.rstrip('.')}{cure}.", ""
                )


@rule("error", static_gap="all of it")
def undefined_template_name(facts: Facts) -> Iterator[Problem]:
    """A template uses a variable, a filter or a `params` entry that the task will not have.

    The task fails when it renders. Airflow 3 has dropped `execution_date`, `next_ds`, `prev_ds` and their kin.

    Bad:
        WHERE day = '{{ dss }}'
    Good:
        WHERE day = '{{ ds }}'
    """
    if not facts.airflow:
        return
    context, filters = set(facts.airflow.context_names), set(facts.airflow.filters)
    for dag in facts.dags:
        # A run that somebody triggers can bring params of its own.
        runs_unattended = dag.facts.schedule is not None and dag.facts.schedule.kind != "none"
        for template in dag.templates:
            is_strict = dag.facts.macros is not None and not template.task.extends_context
            for name in template.facts.names if template.facts else ():
                if name.kind == "variable" and is_strict and name.text not in context:
                    known = context.union(dag.facts.macros or (), template.provided)
                elif name.kind == "filter" and dag.facts.filters is not None and not template.task.extends_context:
                    known = filters.union(dag.facts.filters)
                elif name.kind == "test" and dag.loaded:
                    known = set()
                elif name.kind == "param" and is_strict and runs_unattended:
                    known = set(template.task.params or ())
                else:
                    continue
                if name.text not in known:
                    cure = did_you_mean(name.text, known) or "Define it on the DAG, or use another."
                    yield _at_template(
                        facts, dag, template, name, f"uses the undefined {name.kind} '{name.text}'. {cure}", name.text
                    )


def _at_template(facts: Facts, dag: Dag, template: TaskTemplate, remark: Remark, wrong: str, subject: str) -> Problem:
    if not template.key:
        return Problem(
            Site(dag.file.key, template.task.line), f"'{template.field}' of task '{template.task.id}' {wrong}", subject
        )
    site, where = place(facts, dag.file, Mention("", True, Site(template.key, remark.line), template.task.line))
    return Problem(site, f"The template '{template.name}'{where} {wrong}", subject)
