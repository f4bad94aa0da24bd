"""A dry run: each task is swapped for a stand-in before any of its own code is called."""

# dagyard: library

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, BaseOperator, MappedOperator, Param

from resources.shared.compat import LINE
from resources.shared.core.callbacks import CALLBACKS
from resources.shared.core.conventions import DRY_RUN
from resources.shared.masking import without_secrets
from resources.shared.runs import Context, is_dry_run

_PROVEN_LINES = ("2.11", "3.3")
"""The swap leans on the order of Airflow's own steps. Add a line when the tests have passed on it."""

_log = logging.getLogger("airflow.task")


class LibraryOperator:
    """Mix into an operator so that a dry run says what it would do, and never executes it."""

    def what_it_would_do(self, context: Context) -> str:
        raise NotImplementedError

    def pre_execute(self, context: Context) -> None:
        # Under a `team_dag`, a dry run never gets this far.
        if is_dry_run(context):
            raise AirflowFailException("Dry run refused: only a `team_dag` can keep its tasks from executing.")
        super().pre_execute(context)  # type: ignore[misc]


class NotExecuted(BaseOperator):  # type: ignore[misc]
    report = ""

    def execute(self, context: Context) -> list[str] | None:
        _log.info("DRY RUN: %s", self.report)
        context["ti"].xcom_push(key=DRY_RUN, value=self.report[:10_000])
        # A task that is mapped over this one's result needs one item, or the run fails.
        return [DRY_RUN] if next(self.iter_mapped_dependants(), None) else None


def refusal(dag: Any) -> str | None:
    """Why a dry run of this DAG could not keep its promise."""
    if LINE not in _PROVEN_LINES:
        return f"it is not proven on Airflow {LINE}"
    for task in dag.tasks:
        may_be_asked_to = isinstance(task, MappedOperator) and task.start_trigger_args
        if task.start_from_trigger or may_be_asked_to:
            return f"the task '{task.task_id}' can start in the triggerer, where nothing can stop it"
    return None


def dry_run_param(refused_because: str | None = None) -> Any:
    if refused_because:
        return Param(False, type="boolean", const=False, description=f"No dry run here: {refused_because}.")
    return Param(False, type="boolean", title="Dry run", description="Log what each task would do, and run none.")


def unless_dry_run(callback: Callable[[Context], object]) -> Callable[[Context], None]:
    @wraps(callback, updated=())
    def guarded(context: Context) -> None:
        if not is_dry_run(context):
            callback(context)

    return guarded


def swap_task(context: Any, templates: Any) -> None:
    instance = context["ti"]
    task = instance.task
    if getattr(type(task), "runs_in_dry_run", False):
        # Already a copy, made for this one execution.
        task.outlets, task._pre_execute_hook, task._post_execute_hook = [], None, None
        for name in CALLBACKS:
            setattr(task, name, [])
        return
    stand_in = NotExecuted(task_id="stand_in")
    identity = {"task_id": task.task_id, "_dag": task.dag, "task_group": task.task_group}
    stand_in.__dict__.update(identity, downstream_task_ids=task.downstream_task_ids)
    stand_in.report = without_secrets(_describe(context, templates))
    instance.task = context["task"] = stand_in
    try:
        templates.from_string(context.get("map_index_template") or "").render(context)
    except Exception:
        # The label names something that only the real task has, and Airflow would fail the stand-in for that.
        context["map_index_template"] = None


def _describe(context: Any, templates: Any) -> str:
    task = context["ti"].task
    operator = task.operator_class if isinstance(task, MappedOperator) else type(task)
    if not hasattr(operator, "what_it_would_do"):
        return f"{task.task_id} ({task.operator_name}) is not executed."
    try:
        task.render_template_fields(context, templates)
        return f"{task.task_id} is not executed. {context['ti'].task.what_it_would_do(context)}"
    except Exception as error:
        # Its arguments may come from a task that was not executed either.
        return f"{task.task_id} is not executed, and its arguments are not known in a dry run: {error!r}"
