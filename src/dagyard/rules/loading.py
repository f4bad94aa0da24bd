from collections.abc import Iterator

from dagyard.facts.model import Facts
from dagyard.facts.records import Site
from dagyard.rules.rule import Problem, place, rule

_LINT_CURES = {
    "E999": "Correct the syntax.",
    "F401": "Remove the import.",
    "F821": "Define or import it, or correct the spelling.",
}


@rule("error", waivable="never", static_gap="import errors, task cycles and invalid arguments")
def load_error(facts: Facts) -> Iterator[Problem]:
    """Airflow cannot load the file: it raises, exits, hangs, has a task cycle or cannot be serialised.

    The environment would show an import error, and the DAG would stop running.

    Bad:
        extract >> load >> extract
    Good:
        extract >> load
    """
    for each in facts.candidates:
        if each.is_parsed and (failure := each.facts.failure):
            variables = [read.text for read in each.facts.parse_reads if read.origin == "Variable"]
            unknown = [name for name in variables if name not in facts.settings.parse.variables]
            cure = ""
            if failure.message.startswith("ModuleNotFoundError"):
                cure = " Correct the import, or add the package to requirements.txt."
            elif unknown and not failure.message.startswith(("ImportError", "SyntaxError")):
                cure = (
                    f" If it needs the real Variable '{unknown[0]}', "
                    "give a sample under parse.variables in dagyard.yaml."
                )
            elif failure.message.startswith("KeyError"):
                cure = " If that is an environment variable, give a sample under parse.environment in dagyard.yaml."
            yield Problem(Site(each.file.key, failure.line), f"Airflow cannot load this file: {failure.message}.{cure}")
        for dag in each.facts.dags if each.is_parsed and not each.facts.loaded else ():
            if dag.schedule and dag.schedule.kind == "invalid":
                message = f"'{dag.schedule.text}' is not a cron expression or a preset. Correct the schedule."
                yield Problem(Site(each.file.key, dag.line), message)


@rule("error")
def missing_name(facts: Facts) -> Iterator[Problem]:
    """Code that runs inside a task uses a name that the repository's module does not have.

    Loading does not notice. The task fails at night, often because somebody else removed the function.
    A name may be absent where the code tests for it with `hasattr`, or catches the error and carries on.

    Bad:
        def load():
            helpers.removed_last_week()
    Good:
        def load():
            helpers.load_orders()
    """
    for each in facts.sound_files:
        for mention in each.facts.missing_names:
            site, where = place(facts, each.file, mention)
            yield Problem(site, f"'{mention.text}' does not exist{where}. Restore it, or stop using it.", mention.text)


@rule("error")
def flake8(facts: Facts) -> Iterator[Problem]:
    """flake8 finds a syntax error, an unused import or an undefined name in a DAG or a module.

    An undefined name inside a callable fails only when the task runs. `lint` in `dagyard.yaml` chooses other codes.

    Bad:
        PythonOperator(task_id="sum", python_callable=lambda: totl)
    Good:
        PythonOperator(task_id="sum", python_callable=lambda: total)
    """
    for key, module in facts.modules.items():
        for remark in module.lint:
            if not remark.kind.startswith("AIR"):
                cure = _LINT_CURES.get(remark.kind, "Correct it, or drop the code from lint.select in dagyard.yaml.")
                subject = f"{remark.kind} {remark.text}" if remark.kind in ("F401", "F821") else remark.kind
                yield Problem(Site(key, remark.line), f"{remark.kind} {remark.text.rstrip('.')}. {cure}", subject)
