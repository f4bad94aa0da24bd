"""Reads a DAG that Airflow has built. It finds no connection that `dagyard check` would not find too."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

from .core.access import Grants
from .core.callbacks import CALLBACKS
from .core.connections import CONNECTION_ARGUMENT, connection_defaults, constructors_of
from .core.policy import Use

_JINJA = re.compile(r"\{[{%]")
# Past these the check only warns: items of a list, and rows of `expand_kwargs()` that rely on a default.
_MAX_ITEMS, _MAX_ROWS = 2000, 64

Arguments = Mapping[Any, Any]


def location_of(dag: Any) -> tuple[Path, str]:
    """The DAG folder, and the file's name in the bucket. A file from elsewhere counts as being at the folder's top."""
    from airflow import settings

    file, folder = Path(dag.fileloc), Path(settings.DAGS_FOLDER)
    if not (relative := Path(dag.relative_fileloc or file)).is_absolute():
        return file.parents[len(relative.parts) - 1], f"dags/{relative.as_posix()}"
    # Airflow 3 knows the relative name only in a bundle, and neither line sees through a link.
    if file.resolve().is_relative_to(folder.resolve()):
        return folder, f"dags/{file.resolve().relative_to(folder.resolve()).as_posix()}"
    return folder, f"dags/{file.name}"


def access_of(dag: Any) -> dict[str, Grants]:
    return {
        _text(role): {
            _text(resource): sorted(map(_text, [actions] if isinstance(actions, str) else actions))
            for resource, actions in (grants if isinstance(grants, dict) else {"DAGs": grants}).items()
        }
        for role, grants in (dag.access_control or {}).items()
    }


def connections_of(dag: Any) -> Iterator[Use]:
    yield from _of_notifiers({name: getattr(dag, name, None) for name in CALLBACKS})
    for task in dag.tasks:
        for arguments in _mapped_arguments(task) if hasattr(task, "partial_kwargs") else [vars(task)]:
            yield from _named_in(arguments, f"task '{task.task_id}'")
            yield from _named_in(arguments.get("op_kwargs"), f"task '{task.task_id}'")
            yield from _of_notifiers(arguments)


def _mapped_arguments(task: Any) -> list[Arguments]:
    """No operator is built until the task runs, so this works out what its instances will be given."""
    expanded = task._get_specified_expand_input().value
    rows: list[Arguments]
    if isinstance(expanded, dict):
        rows = [{name: each if isinstance(each, list) else None for name, each in expanded.items()}]
        is_complete = True
    else:
        listed = expanded if isinstance(expanded, list) else [expanded]
        rows = [row for row in listed if isinstance(row, dict)]
        is_complete = len(rows) == len(listed) <= _MAX_ROWS
    if hasattr(task, "op_kwargs_expand_input"):
        rows, is_complete = [{"op_kwargs": row} for row in rows], True
    inherited = task.dag.default_args | (task.task_group.default_args or {})
    defaults = {name: inherited.get(name, default) for name, default in _defaults(task.operator_class).items()}
    given = {name for row in rows for name in row} - {"op_kwargs"}
    shared = (defaults if is_complete else {}) | task.partial_kwargs
    return [{name: value for name, value in shared.items() if name not in given}, *rows]


@cache
def _defaults(operator: type) -> dict[str, object]:
    return dict(ChainMap(*map(connection_defaults, constructors_of(operator))))


def _of_notifiers(arguments: Arguments) -> Iterator[Use]:
    for name in CALLBACKS:
        for callback in _items(arguments.get(name)):
            if hasattr(type(callback), "notify"):
                yield from _named_in(getattr(callback, "__dict__", None), type(callback).__name__)


def _named_in(arguments: object, origin: str) -> Iterator[Use]:
    for name, value in arguments.items() if isinstance(arguments, dict) else ():
        if isinstance(name, str) and "conn_id" in name and CONNECTION_ARGUMENT.search(name):
            for text in _items(value):
                if isinstance(text, str):
                    fixed, *computed = _JINJA.split(_text(text), maxsplit=1)
                    yield Use(fixed, not computed, origin)


def _text(value: object) -> str:
    return str(value.value if isinstance(value, Enum) else value)


def _items(value: object) -> list[object]:
    return list(value[:_MAX_ITEMS]) if isinstance(value, list | tuple) else [value]
