"""The first rows of a query, without fetching the rest."""

# dagyard: library

from contextlib import closing
from typing import Any

from resources.shared.dialects import BigQuery
from resources.shared.warehouse import Warehouse, as_tuples

Rows = tuple[list[str], list[tuple[Any, ...]]]
"""The columns' names, and the rows."""


def first_rows(task: Any, limit: int) -> Rows:
    """The task's last statement gives the rows."""
    warehouse = Warehouse(task, task.conn_id, task.database, task.hook_params)
    if isinstance(warehouse.dialect, BigQuery):
        result = warehouse.bigquery_job(task.sql, task.parameters).result(max_results=limit)
        values = [row.values() for row in result]
        return [field.name for field in result.schema], values
    *setup, query = warehouse.tagged(task.sql)
    # The connection is closed and the cursor is not: Vertica's would first read all that is left.
    with closing(warehouse.hook.get_conn()) as connection:
        cursor = connection.cursor()
        for statement in setup:
            cursor.execute(statement)
            if cursor.description:
                cursor.fetchall()
        # These two drivers would load the whole result. A LIMIT around the query would lose its order.
        if warehouse.connection_type == "mysql":
            cursor.execute(f"SET SESSION sql_select_limit = {limit:d}")
        elif warehouse.connection_type == "postgres":
            cursor = connection.cursor(name="first_rows")
        cursor.execute(query, *([task.parameters] if task.parameters else []))
        rows = as_tuples(cursor.fetchmany(limit))
        return [str(column[0]) for column in cursor.description or ()], rows
