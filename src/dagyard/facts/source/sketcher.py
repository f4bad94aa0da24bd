"""Works out a file's DAGs and tasks from its source alone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dagyard.facts.describe import DagSketch, TaskSketch, describe_file
from dagyard.facts.loader.messages import Job
from dagyard.facts.records import FileFacts
from dagyard.facts.source import pure, vocabulary
from dagyard.facts.source.library import team_dag_arguments, wait_for_arguments
from dagyard.facts.source.sources import Sources
from dagyard.facts.source.tracer import Tracer
from dagyard.facts.source.values import (
    REST,
    UNKNOWN,
    Class,
    External,
    Function,
    Keywords,
    Made,
    Native,
    Partial,
    Scope,
    Value,
    either,
    from_clock,
    leaves,
    options_of,
)

_TEMPLATE_ENDINGS = {"sql": (".sql",), "configuration": (".sql",), "bash_command": (".sh", ".bash")}


@dataclass(frozen=True)
class Reading:
    """What reading a file gave, with what the loader needs to know before it runs the file."""

    facts: FileFacts
    asked: set[str]
    imports: set[str]
    """Installed modules, and names in them, that parsing imports."""
    job: Job
    depends_on_settings: bool
    """Whether parsing reads a Variable or the environment, so that it may go another way in production."""


def read_source(key: str, owner: str, sources: Sources, airflow_major: int, *, skim: bool = False) -> Reading:
    """`skim` stops at which DAGs the file defines. What its tasks and functions would do is most of the work."""
    sketcher = _Sketcher(key, owner, sources)
    sketcher.guarded(lambda: sketcher.load(key.removesuffix(".py"), key))
    depends_on_settings = bool(sketcher.found["settings_read"])
    unreached: list[str] = []
    if not skim:
        sketcher.run_postponed()
        unreached = list(sketcher.uncalled_functions())
        sketcher.run_unreached(sketcher.modules[key.removesuffix(".py")].scope, unreached)
    for dag in sketcher.dags.values():
        dag.arguments.setdefault("catchup", UNKNOWN if REST in dag.arguments else airflow_major == 2)
    facts = describe_file(list(sketcher.dags.values()), sketcher, loaded=False)
    facts.skimmed = skim
    facts.unread_modules = sorted({name.partition(".")[0] for name in sketcher.imports} - {"airflow"})
    covered = {name.rsplit(".", cut)[0] for name in sketcher.imports for cut in range(name.count(".") + 1)}
    asked = sources.finish(key)
    job = Job(key, unreached, sorted(sketcher.reached - covered), sorted(asked) if sketcher.leaves_no_trace else None)
    return Reading(facts, asked, sketcher.imports, job, depends_on_settings)


@dataclass(eq=False)
class _TaskMaker:
    """An operator's `partial()`, or a function under `@task`: something that becomes a task when it is called."""

    operator: str
    arguments: Keywords
    function: Value = None
    of: Class | None = None


class _Sketcher(Tracer):
    def __init__(self, key: str, owner: str, sources: Sources) -> None:
        super().__init__(key, sources)
        self._owner = owner
        self.dags: dict[Made, DagSketch] = {}
        self.imports: set[str] = set()
        self.reached: set[str] = set()
        self._open: list[Made] = []

    def lift(self, real: object) -> Value:
        return UNKNOWN

    def import_module(self, name: str, level: int, scope: Scope) -> Value:
        return self._note_import(super().import_module(name, level, scope))

    def imported_name(self, module: Value, name: str) -> Value:
        value = super().imported_name(module, name)
        return self._note_import(value) if isinstance(module, External) else value

    def _note_import(self, value: Value) -> Value:
        if self.parsing and isinstance(value, External) and value.name.partition(".")[0] not in sys.stdlib_module_names:
            self.imports.add(value.name)
        return value

    def external(self, name: str) -> Value:
        if self.parsing:
            self.reached.add(name)
        return super().external(name)

    @contextmanager
    def entered(self, manager: Value) -> Iterator[Value]:
        is_container = isinstance(manager, Made) and (
            manager in self.dags or vocabulary.GROUP_CLASS.fullmatch(manager.name)
        )
        if not is_container:
            yield manager
            return
        subject = self.subject
        if manager in self.dags:
            self.subject = self.dags[manager]
            self.dags[manager].uses_context = True
        self._open.append(manager)
        try:
            yield manager
        finally:
            self._open.pop()
            self.subject = subject

    def decorate(self, decorator: Value, value: Value) -> Value:
        if isinstance(decorator, External | Made):
            kwargs = decorator.kwargs if isinstance(decorator, Made) else {}
            args = decorator.args if isinstance(decorator, Made) else []
            if (decorated := self._decorated_by_airflow(decorator.name, args, kwargs, value)) is not None:
                return decorated
        return super().decorate(decorator, value)

    def _decorated_by_airflow(self, name: str, args: list[Value], kwargs: Keywords, function: Value) -> Value:
        own_name = self.attribute(function, "__name__")
        if task := vocabulary.TASK_DECORATOR.fullmatch(name):
            operator = "DecoratedSensor" if task["flavour"] == "sensor" else "DecoratedOperator"
            return _TaskMaker(operator, {"task_id": own_name} | kwargs, function)
        if vocabulary.GROUP_DECORATOR.fullmatch(name):
            return self._group_maker(function, {"group_id": own_name} | kwargs)
        if not vocabulary.DAG_DECORATOR.fullmatch(name):
            return None
        site, anchor = self.site, self.anchor

        def build(call_args: list[Value], call_kwargs: Keywords) -> Value:
            if site.key == self.key:
                self.site, self.anchor = site, anchor
            with self.entered(dag := self.call_external(External("airflow.DAG"), args, {"dag_id": own_name} | kwargs)):
                self.call(function, call_args, call_kwargs)
            return dag

        return Native(build)

    def _group_maker(self, function: Value, arguments: Keywords) -> Native:
        def build(args: list[Value], kwargs: Keywords) -> Value:
            with self.entered(Made("airflow.sdk.TaskGroup", [], arguments)):
                return self.call(function, args, kwargs)

        return Native(build)

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Native) and name in ("override", "partial", "expand"):
            return Native(lambda _, kwargs: owner if name == "override" else self._mapped_group(owner, name, kwargs))
        if isinstance(owner, Class) and name == "partial":
            return Native(lambda _, kwargs: _TaskMaker(owner.name, kwargs, of=owner))
        if isinstance(owner, _TaskMaker):
            return Native(lambda args, kwargs: self._refine(owner, name, args, kwargs))
        if isinstance(owner, Partial) and name == "expand":
            return Native(lambda _, kwargs: self.call(owner, [], pure.one_of_each(kwargs)))
        return super().attribute(owner, name)

    def _mapped_group(self, group: Native, method: str, kwargs: Keywords) -> Value:
        return Partial(group, [], kwargs) if method == "partial" else group.run([], pure.one_of_each(kwargs))

    def _refine(self, maker: _TaskMaker, method: str, args: list[Value], kwargs: Keywords) -> Value:
        if method in ("expand", "expand_kwargs"):
            kwargs = pure.one_of_each(kwargs) if method == "expand" else pure.one_row(either(args))
            return self.call(maker, [], kwargs)
        if method == "partial":
            kwargs = {"op_kwargs": maker.arguments.get("op_kwargs", {}) | kwargs}
        return _TaskMaker(maker.operator, maker.arguments | kwargs, maker.function, maker.of)

    def call(self, callee: Value, args: list[Value], kwargs: Keywords) -> Value:
        if not isinstance(callee, _TaskMaker):
            return super().call(callee, args, kwargs)
        if callee.of:
            return self.call(callee.of, [], callee.arguments | kwargs)
        if callee.function is not None:
            given = callee.arguments.get("op_kwargs", {}) | kwargs
            kwargs = {"python_callable": callee.function, "op_args": args, "op_kwargs": given}
        return self.call_external(External(callee.operator), [], callee.arguments | kwargs)

    def instantiate(self, of: Class, args: list[Value], kwargs: Keywords) -> Value:
        initialiser = self.attribute(of, "__init__")
        if "task_id" in kwargs and isinstance(initialiser, Function):
            declared = {parameter.arg for parameter in (*initialiser.node.args.args, *initialiser.node.args.kwonlyargs)}
            kwargs = {name: value for name, value in self._default_args(kwargs).items() if name in declared} | kwargs
        return super().instantiate(of, args, kwargs)

    def initialise(self, instance: Value, base: External, args: list[Value], kwargs: Keywords) -> Value:
        super().initialise(instance, base, args, kwargs)
        if "task_id" in kwargs:
            self.run_later(instance)
        return None

    def call_external(self, callee: External, args: list[Value], kwargs: Keywords) -> Value:
        name = callee.name
        if name.endswith(".partial") and "task_id" in kwargs:
            return _TaskMaker(name.removesuffix(".partial"), kwargs)
        if args and isinstance(args[0], Function) and (made := self._decorated_by_airflow(name, [], kwargs, args[0])):
            return made
        if vocabulary.TASK_DECORATOR.fullmatch(name) or vocabulary.DAG_DECORATOR.fullmatch(name):
            return Made(name, args, kwargs)
        if self.parsing and name == vocabulary.TEAM_DAG:
            return self._add_dag(External("airflow.DAG"), [], team_dag_arguments(self.key, self._owner, args, kwargs))
        if self.parsing and name == vocabulary.WAIT_FOR:
            return self._add_task(External(f"{name}.CheckpointSensor"), [], wait_for_arguments(args, kwargs))
        if self.parsing and vocabulary.DAG_CLASS.fullmatch(name):
            return self._add_dag(callee, args, kwargs)
        if self.parsing and "task_id" in kwargs and name.rpartition(".")[2][:1].isupper():
            return self._add_task(callee, args, kwargs)
        return super().call_external(callee, args, kwargs)

    def _add_dag(self, callee: External, args: list[Value], kwargs: Keywords) -> Value:
        arguments = kwargs | dict(zip(("dag_id", "description"), args, strict=False))
        sketch = DagSketch(arguments, self.anchor)
        subject, self.subject = self.subject, sketch
        made: Made = super().call_external(callee, [], arguments)
        self.subject = subject
        sketch.arguments = made.kwargs
        self.dags[made] = sketch
        self._note_moving_start(arguments)
        self._note_moving_start(pure.entries_of(arguments.get("default_args") or {}))
        return made

    def _note_moving_start(self, arguments: Keywords) -> None:
        if from_clock(arguments.get("start_date")):
            self.note("moving_start_dates", "start_date")

    def _containers(self, kwargs: Keywords) -> list[Made]:
        named = [value for name in ("dag", "task_group") for value in options_of(kwargs.get(name))]
        return [*self._open, *(value for value in named if isinstance(value, Made))]

    def _default_args(self, kwargs: Keywords) -> Keywords:
        defaults: Keywords = {}
        for source in (*(container.kwargs for container in self._containers(kwargs)), kwargs):
            defaults |= pure.keywords_of(source.get("default_args") or ({REST: UNKNOWN} if REST in source else {}))
        return defaults

    def _add_task(self, callee: External, args: list[Value], kwargs: Keywords) -> Value:
        containers = self._containers(kwargs)
        dag = next((self.dags[each] for each in reversed(containers) if each in self.dags), None)
        defaults = self._default_args(kwargs)
        inherited = {name: value for name, value in defaults.items() if vocabulary.CONNECTION_ARGUMENT.search(name)}
        subject, self.subject = self.subject, dag
        made = super().call_external(callee, args, inherited | kwargs)
        self.subject = subject
        self._note_moving_start(kwargs)
        if dag:
            groups = [each for each in dict.fromkeys(containers) if each not in self.dags]
            prefixes = [group.kwargs.get("group_id", group.args[0] if group.args else UNKNOWN) for group in groups]
            task_id = pure.concatenate(*(part for prefix in prefixes for part in (prefix, ".")), kwargs["task_id"])
            operator = callee.name.rpartition(".")[2]
            arguments = defaults | kwargs | {"task_id": task_id, "start_date": kwargs.get("start_date")}
            self.settle_offset(arguments)
            templates = list(_templates(kwargs))
            dag.tasks.append(TaskSketch(arguments, self.anchor, [operator], operator.endswith("Sensor"), templates))
        return made


def _templates(kwargs: Keywords) -> Iterator[tuple[str, str, bool]]:
    """Which fields are templated is the operator's secret, so this goes by the usual names."""
    for name, value in kwargs.items():
        endings = _TEMPLATE_ENDINGS.get(name.partition("_for_")[0], ())
        for text in leaves(value):
            if isinstance(text, str) and not name.startswith("doc"):
                yield name, text, text.endswith(endings)
