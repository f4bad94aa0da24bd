"""A database as one task sees it: every query that goes through it names the team, the DAG and the task."""

# dagyard: library

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, BaseHook

from resources.shared.dialects import BigQuery, dialect_of
from resources.shared.settings import settings_of


def tags_of(task: Any) -> dict[str, str]:
    try:
        team = settings_of(task.dag_id).team
    except LookupError:
        # A DAG that has no team's prefix yet is no reason to stop its load.
        team = task.owner
    tags = {"team": team, "dag": task.dag_id, "task": task.task_id}
    return {name: re.sub(r"[^\w.-]", "_", value) for name, value in tags.items()}


def as_tuples(rows: Iterable[Any] | None) -> list[tuple[Any, ...]]:
    """A connection can ask for a cursor that gives dictionaries."""
    return [tuple(row.values() if isinstance(row, Mapping) else row) for row in rows or ()]


class Warehouse:
    """Reads the connection, so make it in `execute` or `poke`."""

    def __init__(
        self, task: Any, conn_id: str, database: str | None = None, hook_params: Mapping[str, Any] | None = None
    ) -> None:
        self._task = task
        self._conn_id = conn_id
        self._database = database
        self._hook_params = dict(hook_params or {})
        self.connection_type: str = BaseHook.get_connection(conn_id).conn_type
        self.dialect = dialect_of(self.connection_type)
        self._tag = " ".join(f"{name}={value}" for name, value in tags_of(task).items())

    @cached_property
    def hook(self) -> Any:
        if self.connection_type == "vertica":
            from resources.shared.vertica import LabelledVerticaHook

            return LabelledVerticaHook(self._conn_id, label=self._tag, database=self._database, **self._hook_params)
        from airflow.providers.common.sql.hooks.sql import DbApiHook
        from airflow.providers.common.sql.operators.sql import BaseSQLOperator

        hook = BaseSQLOperator.get_hook(self._conn_id, self._hook_params)
        if not isinstance(hook, DbApiHook):
            raise AirflowFailException(f"'{self._conn_id}' is a {self.connection_type} connection, which runs no SQL.")
        if self._database:
            setattr(hook, "database" if self.connection_type == "postgres" else "schema", self._database)
        return hook

    def tagged(self, scripts: str | Sequence[str], *, split: bool = True) -> list[str]:
        """The statements to send. The comment comes first, because a server's list of queries cuts long ones short."""
        statements = [
            f"/* {self._tag} */ {statement}"
            for script in ([scripts] if isinstance(scripts, str) else scripts)
            if (found := self.dialect.statements(script))
            for statement in (found if split else [self.dialect.without_boms(script)])
        ]
        if not statements:
            raise AirflowFailException(f"The SQL of task '{self._task.task_id}' holds no statement once rendered.")
        return statements

    def rows(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        """The result of the last statement."""
        if isinstance(self.dialect, BigQuery):
            return [tuple(row) for row in self.bigquery_job(sql, parameters).result()]
        return as_tuples(self.hook.get_records(self.tagged(sql), parameters)[-1])

    def bigquery_job(self, sql: str, parameters: Any) -> Any:
        if parameters:
            raise AirflowFailException("On BigQuery this task takes no `parameters`. Use `params` and Jinja.")
        from resources.shared.bigquery import start_query

        return start_query(self._task, self._conn_id, sql, self._database, self._hook_params)
