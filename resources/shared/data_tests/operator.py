"""Runs all of a table's tests, and reports what failed in one piece."""

# dagyard: library

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from airflow.providers.common.compat.sdk import AirflowException, AirflowFailException, BaseOperator

from resources.shared.data_tests.kinds import CustomSql, DataTest
from resources.shared.data_tests.queries import Count, Planner, Query
from resources.shared.dialects import Dialect
from resources.shared.dry_run import LibraryOperator
from resources.shared.runs import Context
from resources.shared.warehouse import Warehouse

_MOST_SHOWN_ROWS = 100
_SHOWN_ROW_WIDTH = 200


@dataclass(frozen=True)
class _Finding:
    kind: str
    """`failed`, `not run` or `warning`."""
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


class DataTestOperator(LibraryOperator, BaseOperator):  # type: ignore[misc]
    # `tests` comes last, so that a team's own SQL can use {{ task.table }} and {{ task.where }}.
    template_fields = ("conn_id", "database", "hook_params", "table", "where", "tests")
    template_ext = (".sql",)
    ui_color = "#d5f0d5"

    def __init__(
        self,
        *,
        conn_id: str,
        tests: Sequence[DataTest],
        table: str | Sequence[str] = "",
        where: str | None = None,
        warn: bool = False,
        show_rows: int = 0,
        database: str | None = None,
        hook_params: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(tests, list | tuple) or not tests or not all(isinstance(each, DataTest) for each in tests):
            raise ValueError(f"Task '{self.task_id}' needs a list of tests, such as [NotEmpty(), Unique('id')].")
        if not table and not all(isinstance(each, CustomSql) for each in tests):
            raise ValueError(f"Task '{self.task_id}' needs the `table` to test.")
        if not 0 <= show_rows <= _MOST_SHOWN_ROWS:
            raise ValueError(f"show_rows of task '{self.task_id}' must be from 0 to {_MOST_SHOWN_ROWS}.")
        self.conn_id = conn_id
        # Airflow renders a test in place, and several tasks may have been given the same one.
        self.tests = [copy(each) for each in tests]
        self.table = table
        self.where = where
        self.warn = warn
        self.show_rows = show_rows
        self.database = database
        self.hook_params = hook_params

    def execute(self, context: Context) -> None:
        warehouse = Warehouse(self, self.conn_id, self.database, self.hook_params)
        try:
            queries = self._plan(warehouse.dialect)
        except ValueError as error:
            raise AirflowFailException(str(error)) from None
        findings = sorted((each for query in queries for each in self._run(warehouse, query)), key=str)
        total = sum(len(query.counts) for query in queries)
        summary = f"{total - len(findings)} of {total} data tests passed{self._subject}"
        report = "\n".join([f"{summary}.", *map(str, findings)])
        kinds = {each.kind for each in findings}
        if "failed" in kinds:
            # The same rows would fail again, so this is never retried.
            raise AirflowFailException(report)
        if "not run" in kinds:
            raise AirflowException(report)
        if findings:
            self.log.warning("%s", report)
            self._warn_team(context, summary, findings)
        else:
            self.log.info("%s", report)

    def what_it_would_do(self, context: Context) -> str:
        names = ", ".join(count.name for query in self._plan(Dialect()) for count in query.counts)
        where = f" where {self.where}" if self.where else ""
        return f"Run data tests through {self.conn_id}{self._subject}{where}: {names}"

    @property
    def _subject(self) -> str:
        return f" on {self.table if isinstance(self.table, str) else '.'.join(self.table)}" if self.table else ""

    def _plan(self, dialect: Dialect) -> list[Query]:
        return Planner(dialect, self.table, self.where).plan(self.tests)

    def _run(self, warehouse: Warehouse, query: Query) -> Iterator[_Finding]:
        try:
            (row,) = warehouse.rows(query.sql)
        except Exception as error:
            # A database's message can quote a value, so it stays in the log.
            self.log.exception("A query of the data tests could not run.")
            yield from (
                _Finding("not run", f"{each.name}: {type(error).__name__}, see the log") for each in query.counts
            )
            return
        for count, cell in zip(query.counts, row, strict=True):
            # A sum over no groups is NULL.
            if count.fails(number := int(cell or 0)):
                problem = count.problem.format(rows=f"{number:,} row{'' if number == 1 else 's'}")
                text = f"{count.name}: {problem}{self._examples(warehouse, count)}"
                yield _Finding("warning" if self.warn or count.warn else "failed", text)

    def _examples(self, warehouse: Warehouse, count: Count) -> str:
        if not count.offenders:
            return ""
        self.log.info("To see what is wrong with %s, run:\n%s", count.name, count.offenders)
        try:
            rows = warehouse.rows(f"{count.offenders} LIMIT {self.show_rows}") if self.show_rows else []
        except Exception:
            self.log.exception("The wrong rows could not be fetched.")
            return ""
        return "".join(f"\n  {', '.join(map(str, row))[:_SHOWN_ROW_WIDTH]}" for row in rows)

    def _warn_team(self, context: Context, summary: str, findings: list[_Finding]) -> None:
        from resources.shared.alerting.events import warn_team
        from resources.shared.alerting.messages import about_task

        message = about_task(context, "passed with warnings", summary, detail="\n".join(f.text for f in findings))
        warn_team(self.dag_id, message)
