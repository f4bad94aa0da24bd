"""Reads the DAG and task objects that Airflow built."""

import os
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache, partial, wraps
from typing import Any

import jinja2

from dagyard.core.callbacks import CALLBACKS
from dagyard.facts.describe import DagSketch, TaskSketch
from dagyard.facts.loader.compat import DAG, BaseSensorOperator
from dagyard.facts.loader.live import LiveTracer, connection_parameters, held_connections
from dagyard.facts.loader.sandbox import Sandbox
from dagyard.facts.records import Site
from dagyard.facts.source.pure import entries_of, one_of_each, one_row
from dagyard.facts.source.values import REST, UNKNOWN, Instance, Made, Value

_EFFECTIVE = (
    *(
        "owner",
        "retries",
        "execution_timeout",
        "sla",
        "pool",
        "python_callable",
        "op_args",
        "op_kwargs",
        "do_xcom_push",
    ),
    *("external_dag_id", "external_task_ids", "external_task_group_id", "execution_delta", "execution_date_fn"),
    *("trigger_dag_id", "wait_for_completion", "deferrable", *CALLBACKS),
)
_NOT_ARGUMENTS = {
    "dag",
    "task_group",
    "default_args",
    "kwargs_to_upstream",
    "params",
    "doc",
    "doc_md",
    "doc_rst",
    "doc_json",
    "doc_yaml",
}
_DAG_ATTRIBUTES = (
    *("dag_id", "description", "catchup", "dagrun_timeout", "access_control", "is_paused_upon_creation", "tags"),
    *("on_failure_callback", "on_success_callback", "sla_miss_callback", "jinja_environment_kwargs"),
    *("template_searchpath", "user_defined_macros", "user_defined_filters"),
)


class BuildLog:
    """Notes where each DAG and task is made, which Airflow does not keep."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.forget()

    def forget(self) -> None:
        self.lines: dict[int, int] = {}
        self.schedules: dict[int, object] = {}
        self.entered: set[int] = set()

    def install(self) -> None:
        self._before("__init__", self._note_dag)
        self._before("__enter__", lambda dag: self.entered.add(id(dag)))
        self._before("add_task", lambda _, task: self.lines.update({id(task): self._sandbox.position()[1]}))

    def _before(self, method: str, note: Callable[..., None]) -> None:
        original = getattr(DAG, method)

        @wraps(original)
        def noting(*args: Any, **kwargs: Any) -> Any:
            note(*args, **kwargs)
            return original(*args, **kwargs)

        setattr(DAG, method, noting)

    def _note_dag(self, dag: object, /, *_: object, **kwargs: object) -> None:
        line = self._sandbox.position()[1]
        # Under @dag, the caller is Airflow's own wrapper, and the decorator's line is the one to show.
        caller = sys._getframe(2)
        code = getattr(caller.f_locals.get("f"), "__code__", None) if caller.f_code.co_name == "factory" else None
        self.lines[id(dag)] = (
            code.co_firstlineno if code and self._sandbox.key_of(code.co_filename) == self._sandbox.key else line
        )
        self.entered.discard(id(dag))
        given = [kwargs[name] for name in ("schedule", "schedule_interval", "timetable") if name in kwargs]
        self.schedules[id(dag)] = next(iter(given), None)


def sketch_dag(dag: Any, log: BuildLog, tracer: LiveTracer) -> DagSketch:
    sketch = DagSketch({}, log.lines.get(id(dag), 1), uses_context=id(dag) in log.entered)
    tracer.subject = sketch
    _move_to(tracer, sketch.line)
    real = {name: getattr(dag, name, None) for name in _DAG_ATTRIBUTES}
    alerts = getattr(dag, "deadline", None) or []
    alerts = alerts if isinstance(alerts, list) else [alerts]
    tracer.inspect([real, [alert.callback for alert in alerts]])
    sketch.arguments = tracer.lift(real) | {
        "schedule": _schedule(log.schedules.get(id(dag)), dag.timetable),
        "awaited_assets": _assets([getattr(dag.timetable, f"{word}_condition", None) for word in ("asset", "dataset")]),
        "shows_digest": getattr(dag, "shows_digest", False),
        "dated": _dated(dag.timetable),
        "timezone": getattr(dag.timezone, "name", None),
        "start_date": _earliest_start(dag),
        "default_args": dict.fromkeys(dag.default_args),
        "deadline": [Made("DeadlineAlert", kwargs={"interval": alert.interval}) for alert in alerts],
        "strict_templates": issubclass(dag.template_undefined, jinja2.StrictUndefined),
    }
    for name in ("user_defined_macros", "user_defined_filters"):
        sketch.arguments[name] = sorted(real[name] or ())
    sketch.groups = sorted(dag.task_group_dict)
    sketch.tasks = [_sketch_task(task, log.lines.get(id(task), sketch.line), tracer) for task in dag.tasks]
    return sketch


def _earliest_start(dag: Any) -> datetime | None:
    starts = [each.start_date for each in (dag, *dag.tasks) if each.start_date]
    return datetime.fromtimestamp(min(starts).timestamp(), UTC) if starts else None


def _move_to(tracer: LiveTracer, line: int) -> None:
    tracer.site, tracer.anchor = Site(tracer.key, line), line


def _assets(found: Any) -> list[Made]:
    """As source would refer to them. Outlets may also hold lineage entities, which start no DAG."""
    if isinstance(found, list | tuple | set):
        return [asset for each in found for asset in _assets(each)]
    lineage = " ".join(each.__name__ for each in type(found).__mro__)
    if "Asset" not in lineage and "Dataset" not in lineage:
        return []
    if "Alias" in lineage:
        return [Made("AssetAlias", [str(getattr(found, "name", ""))])]
    if hasattr(found, "objects"):
        return _assets(found.objects)
    return [Made("Asset.ref", kwargs={part: str(getattr(found, part, "")) for part in ("name", "uri")})]


def _dated(timetable: Any) -> str:
    name = type(timetable).__name__
    if name == "CronTriggerTimetable" and not _field(timetable, "interval"):
        return "end"
    return "start" if name == "CronDataIntervalTimetable" else ""


def _field(timetable: Any, name: str) -> Any:
    return getattr(timetable, name, None) or getattr(timetable, f"_{name}", None)


def _schedule(given: object, timetable: Any) -> Value:
    if isinstance(given, str):
        return given
    name = type(timetable).__name__
    field = partial(_field, timetable)
    if name == "NullTimetable":
        return None
    if name.startswith("Delta") and not (given is timetable and name == "DeltaDataIntervalTimetable"):
        return Made("relativedelta")
    if name.endswith("TriggeredTimetable"):
        return []
    zone = field("timezone")
    return Made(
        name, [], {"cron": field("expression"), "timezone": getattr(zone, "name", zone), "interval": field("interval")}
    )


def _sketch_task(task: Any, line: int, tracer: LiveTracer) -> TaskSketch:
    _move_to(tracer, line)
    is_mapped = hasattr(task, "partial_kwargs")
    operator: Any = task.operator_class if is_mapped else type(task)
    given = task.partial_kwargs if is_mapped else task._BaseOperator__init_kwargs
    held = {"python_callable": getattr(task, "python_callable", None)} if is_mapped else vars(task)
    real = {name: value for name, value in given.items() if name not in _NOT_ARGUMENTS}
    real |= {name: held[name] for name in _EFFECTIVE if held.get(name) is not None}
    real["task_id"] = task.task_id
    real["start_date"] = task.start_date != (
        task.dag.start_date or task.dag.default_args.get("start_date") or task.start_date
    )
    arguments = {name: tracer.lift(value) for name, value in real.items()}
    expanded = task._get_specified_expand_input().value if is_mapped else {}
    if is_mapped:
        _add_expanded(arguments, task, tracer.lift(expanded), operator)
        held = arguments
    if resources := real.get("container_resources"):
        limits = resources.get("limits") if isinstance(resources, dict) else getattr(resources, "limits", None)
        arguments["container_resources"] = {"limits": tracer.lift(limits)}
    origin = f"task '{task.task_id}'"
    for name, value in held.items():
        if name.endswith(("conn_id", "conn_ids")):
            default = "" if name in given or is_mapped else f", by the default of {name.lstrip('_')}"
            tracer.note_connection(value if is_mapped else tracer.lift(value), origin + default)
    _follow_code(task, operator, arguments, real, tracer)
    for value in (*real.values(), expanded, _param_values(task.params)):
        for entries in _dicts(value):
            tracer.note_connection(tracer.lift(held_connections(entries)), origin)
    fields = {name: _field_value(task, name, expanded) for name in task.template_fields}
    endings = tuple(task.template_ext or ())
    arguments["outlets"] = _assets(task.outlets)
    return TaskSketch(
        arguments,
        line,
        [each.__name__ for each in operator.__mro__],
        issubclass(operator, BaseSensorOperator),
        [(name, text, text.endswith(endings)) for name, value in fields.items() for text in _texts(value)],
        upstream=sorted(task.upstream_task_ids),
        params=sorted({*task.dag.params, *(task.params or ())}),
        extends_context=_extends_context(operator),
    )


def _add_expanded(arguments: dict[str, Value], task: Any, expanded: Value, operator: type) -> None:
    """Adds what one instance of a mapped task can be given."""
    one = one_of_each(expanded) if isinstance(expanded, dict) else one_row(expanded)
    if hasattr(task, "op_kwargs_expand_input"):
        arguments["op_kwargs"] = entries_of(arguments.get("op_kwargs") or {}) | one
        one = {}
    parameters = connection_parameters(operator)
    inherited = task.dag.default_args | (task.task_group.default_args or {})
    for name in parameters.names:
        arguments.setdefault(name, UNKNOWN if REST in one else inherited.get(name, parameters.defaults.get(name)))
    arguments.update(one)


def _follow_code(
    task: Any, operator: type, arguments: dict[str, Value], real: dict[str, Any], tracer: LiveTracer
) -> None:
    tracer.inspect([value for name, value in real.items() if name not in ("python_callable", "execution_date_fn")])
    if "python_callable" in arguments:
        tracer.run_as_task(arguments["python_callable"], arguments)
    tracer.settle_offset(arguments)
    if not operator.__module__.startswith("airflow."):
        instance = tracer.instance_of(operator, arguments) if type(task) is not operator else tracer.lift(task)
        if isinstance(instance, Instance):
            tracer.run_later(instance)


def _param_values(params: Any) -> object:
    return params.dump() if params and hasattr(params, "dump") else params


def _field_value(task: Any, name: str, expanded: object) -> object:
    if not hasattr(task, "partial_kwargs"):
        return getattr(task, name)
    rows = expanded if isinstance(expanded, list) else [expanded]
    return [task.partial_kwargs.get(name), [row.get(name) for row in rows if isinstance(row, dict)]]


def _dicts(value: object, depth: int = 4) -> Iterator[dict[Any, Any]]:
    if isinstance(value, dict):
        yield value
    if depth and isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _dicts(item, depth - 1)


def _texts(value: object, depth: int = 20) -> Iterator[str]:
    """The strings that Airflow renders in a templated field."""
    if isinstance(value, str):
        yield str.__str__(value)
    elif depth and isinstance(value, dict | list | tuple | set):
        for item in (
            value.values() if isinstance(value, dict) else sorted(value, key=str) if isinstance(value, set) else value
        ):
            yield from _texts(item, depth - 1)
    elif depth and type(value).__name__ == "V1EnvVar":
        yield from _texts(getattr(value, "value", None))
    elif depth and not isinstance(value, os.PathLike) and not hasattr(type(value), "resolve"):
        for name in getattr(type(value), "template_fields", ()):
            yield from _texts(getattr(value, name, None), depth - 1)


@cache
def _extends_context(operator: type) -> bool:
    """An operator that takes part in rendering may give its templates names of its own."""
    hooks = {"render_template_fields", "render_template", "get_template_env"}
    return any(hooks & vars(each).keys() for each in operator.__mro__ if not each.__module__.startswith("airflow."))
