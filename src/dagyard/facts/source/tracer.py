"""Notes what code reaches as the interpreter follows it: connections, paths, the clock, the data interval."""

import ast
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import timedelta
from pathlib import PurePosixPath

from dagyard.facts.records import Mention, Site
from dagyard.facts.source import pure, vocabulary
from dagyard.facts.source.expressions import GaveUp
from dagyard.facts.source.interpreter import Interpreter
from dagyard.facts.source.paths import mounted_paths
from dagyard.facts.source.sources import LIBRARY_PACKAGE, Sources
from dagyard.facts.source.values import (
    REST,
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Keywords,
    Made,
    Partial,
    Scope,
    Unknown,
    Value,
    either,
    from_clock,
    leaves,
    options_of,
    shape_of,
    text_of,
)

PLACEHOLDER = "unknown_while_checking"
"""Stands for a Variable's value, which the check cannot read."""

_STEPS_BEFORE_REUSE = 50_000
_TEXTS = (str, Unknown, PurePosixPath)
_CODE = (Function, Partial, Instance)
_CONN_ACCESSOR = "airflow.context.conn"
_ENTRY_METHODS = ("pre_execute", "execute", "poke", "choose_branch", "post_execute", "notify", "__call__")
_COMPUTED = re.compile(rf"\{{[{{%]|{PLACEHOLDER}")


def fixed_part(value: Value) -> tuple[str, bool]:
    """Like `text_of`, but Jinja and a Variable's value also end what is fixed."""
    text, exact = text_of(value)
    computed = _COMPUTED.search(text)
    return (text[: computed.start()], False) if computed else (text, exact)


def _texts_in(value: Value) -> set[str]:
    return {each for each in leaves(value) if isinstance(each, str)}


class Tracer(Interpreter):
    def __init__(self, key: str, sources: Sources) -> None:
        super().__init__(key, sources)
        self.found: dict[str, set[Mention]] = defaultdict(set)
        self.subject: object = None
        """The DAG that is being followed, if any."""
        self.found_for: dict[object, dict[str, set[Mention]]] = defaultdict(lambda: defaultdict(set))
        self.leaves_no_trace = True
        self._later: deque[tuple[Site, int, object, Callable[[], object]]] = deque()
        self._followed: dict[tuple[int, int], Value] = {}
        self._results: dict[object, tuple[Value, list[Value], Keywords]] = {}

    def connection_parameters(self, name: str) -> vocabulary.ConnectionParameters:
        return vocabulary.guess_connection_parameters(name)

    def note(self, kind: str, text: str, origin: str = "", *, exact: bool = True) -> None:
        self.found[kind].add(Mention(text, exact, self.site, self.anchor, origin))

    def note_connection(self, value: Value, origin: str) -> None:
        for option in leaves(value):
            if option is not None and option != "":
                mention = Mention(*fixed_part(option), self.site, self.anchor, origin)
                self.found_for[self.subject]["connections"].add(mention)

    def changed_outside_state(self) -> None:
        self.leaves_no_trace &= not self.parsing

    def missing(self, name: str) -> None:
        if not self.absence_is_tolerated:
            self.note("missing_names", name)

    def saw(self, value: Value) -> None:
        for option in options_of(value):
            if isinstance(option, _TEXTS):
                text = option if type(option) is str else text_of(option)[0]
                if text in vocabulary.INTERVAL_NAMES:
                    self._note_interval(text)
                for key, is_mounted in mounted_paths(text):
                    self.note("paths", key, exact=is_mounted)

    def _note_interval(self, name: str) -> None:
        if not self.parsing:
            self.found_for[self.subject]["interval_uses"].add(Mention(name, True, self.site, self.anchor))

    def attribute(self, owner: Value, name: str) -> Value:
        if name in vocabulary.INTERVAL_NAMES:
            self._note_interval(name)
        if isinstance(owner, External) and owner.name == _CONN_ACCESSOR and name != "get":
            return self.item(owner, name)
        return super().attribute(owner, name)

    def item(self, container: Value, index: Value) -> Value:
        if isinstance(container, External) and container.name == _CONN_ACCESSOR:
            self.note_connection(index, "the context's conn")
        elif isinstance(container, External) and container.name == "os.environ":
            return self._read_environment([index])
        return super().item(container, index)

    def _read_environment(self, args: list[Value]) -> Value:
        name = text_of(args[0])[0] if args else ""
        if name.startswith("AIRFLOW_CONN_"):
            self.note_connection(name.removeprefix("AIRFLOW_CONN_").lower() or UNKNOWN, "an environment variable")
        self.note("settings_read", name)
        return either([UNKNOWN, *args[1:2]])

    def store(self, names: dict[Value, Value], name: Value, value: Value) -> None:
        # A call that was followed before may now reach another connection.
        if self._results and _texts_in(value) - _texts_in(names.get(name)) and not self.is_constructing:
            self._results.clear()
        super().store(names, name, value)

    def call_function(self, function: Function, args: list[Value], kwargs: Keywords) -> Value:
        """In a large program, a task's call that was followed before with the same values is not followed again."""
        if self.parsing or self.steps < _STEPS_BEFORE_REUSE:
            return super().call_function(function, args, kwargs)
        call = (id(self.subject), function, shape_of(args), shape_of(kwargs))
        if call not in self._results:
            # The arguments are kept so that their ids stay their own.
            self._results[call] = super().call_function(function, args, kwargs), args, kwargs
        return self._results[call][0]

    def call_external(self, callee: External, args: list[Value], kwargs: Keywords) -> Value:
        name = callee.name
        self._note_connections(name, args, kwargs)
        self._note_parse_read(name, args, kwargs)
        self._note_xcom_push(name.rpartition(".")[2], args, kwargs)
        self.hand_over(name, args, kwargs)
        if "task_id" not in kwargs and not vocabulary.LEAVES_NO_TRACE.fullmatch(name):
            self.changed_outside_state()
        if vocabulary.ENVIRONMENT_READ.fullmatch(name):
            return self._read_environment(args)
        if vocabulary.VARIABLE_READ.fullmatch(name):
            self.note("settings_read", name)
            return either([UNKNOWN, *args[1:2], *(kwargs[key] for key in ("default", "default_var") if key in kwargs)])
        if vocabulary.CURRENT_CONTEXT.fullmatch(name):
            return _context()
        moves = bool(vocabulary.CLOCK.fullmatch(name)) or any(map(from_clock, (callee, *args, *kwargs.values())))
        # A long chain of methods says no more than its two ends.
        return Made(name if len(name) < 300 else f"{name[:150]}...{name[-100:]}", args, dict(kwargs), moves)

    def call_unknown(self, name: str, args: list[Value], kwargs: Keywords) -> Value:
        self._note_keyword_connections(name or "a call", kwargs)
        self._note_xcom_push(name, args, kwargs)
        self.hand_over(name, args, kwargs)
        if name == "get_connection" and args:
            self.note_connection(args[0], "get_connection")
        if name not in ("get", "items", "keys", "values") and not hasattr(str, name):
            self.changed_outside_state()
        return Made(f"?.{name}") if vocabulary.BULK_RESULT.search(f".{name}") else UNKNOWN

    def initialise(self, instance: Value, base: External, args: list[Value], kwargs: Keywords) -> Value:
        lineage = instance.of.lineage() if isinstance(instance, Instance) else ()
        own = [each.members for each in lineage if isinstance(each, Class) and "default_conn_name" in each.members]
        if own and not args and not any(map(vocabulary.CONNECTION_ARGUMENT.search, kwargs)):
            parameter = next(iter(self.connection_parameters(base.name).defaults), "conn_id")
            kwargs = kwargs | {parameter: own[0]["default_conn_name"]}
        return super().initialise(instance, base, args, kwargs)

    def _note_connections(self, name: str, args: list[Value], kwargs: Keywords) -> None:
        short_name = name.rpartition(".")[2]
        if vocabulary.CONNECTION_LOOKUP.fullmatch(name) or name == f"{_CONN_ACCESSOR}.get":
            self.note_connection(args[0] if args else kwargs.get("conn_id", UNKNOWN), short_name)
            return
        if vocabulary.CONNECTION_CLASS.fullmatch(name):
            return
        if short_name in ("query", "select") and any(
            isinstance(arg, External) and vocabulary.CONNECTION_CLASS.fullmatch(arg.name) for arg in args
        ):
            self.note_connection(UNKNOWN, "a query on Airflow's connection table")
        if short_name == "ObjectStoragePath" and args and (user := re.match(r"\w+://([^/@:]+)@", text_of(args[0])[0])):
            self.note_connection(user[1], short_name)
        parameters = self.connection_parameters(name)
        given = dict(zip(parameters.positional, args, strict=False)) | kwargs
        names_one = self._note_keyword_connections(short_name, given)
        for parameter, default in parameters.defaults.items():
            if parameter not in given and not (default is None and names_one):
                known = default is not None and REST not in given
                self.note_connection(default if known else UNKNOWN, f"the default of {short_name}")

    def _note_keyword_connections(self, callee: str, kwargs: Keywords) -> bool:
        named = [name for name in kwargs if vocabulary.CONNECTION_ARGUMENT.search(name)]
        for name in named:
            self.note_connection(kwargs[name], callee)
        return bool(named)

    def _note_parse_read(self, name: str, args: list[Value], kwargs: Keywords) -> None:
        if not self.parsing:
            return
        if vocabulary.CLOCK.fullmatch(name):
            self.note("parse_reads", name, "clock")
        elif vocabulary.CHANCE.fullmatch(name):
            self.note("parse_reads", name, "chance")
        elif vocabulary.NETWORK.fullmatch(name):
            self.note("parse_reads", name, "network")
        elif vocabulary.VARIABLE_READ.fullmatch(name) or vocabulary.CONNECTION_LOOKUP.fullmatch(name):
            text, exact = text_of(args[0] if args else kwargs.get("key", kwargs.get("conn_id", UNKNOWN)))
            self.note("parse_reads", text, "Variable" if ".Variable." in name else "Connection", exact=exact)

    def _note_xcom_push(self, method: str, args: list[Value], kwargs: Keywords) -> None:
        if method == "xcom_push":
            self._note_if_bulky([*args, *kwargs.values()])

    def _note_if_bulky(self, value: Value) -> None:
        for leaf in leaves(value):
            if isinstance(leaf, Made) and (bulk := vocabulary.BULK_RESULT.search(leaf.name)):
                self.note("large_xcoms", bulk[1].lstrip("."))

    def hand_over(self, callee: str, args: list[Value], kwargs: Keywords) -> None:
        """Code that is given to somebody else's code may be called by it."""
        if callee.endswith("submit") and args:
            self.call(Partial(args[0]), args[1:], kwargs)
            return
        if "python_callable" in kwargs:
            self.run_as_task(kwargs["python_callable"], kwargs)
        for value in leaves([args, {name: value for name, value in kwargs.items() if name != "python_callable"}]):
            if isinstance(value, _CODE):
                if "task_id" not in kwargs and not callee.startswith(("airflow.", LIBRARY_PACKAGE)):
                    self.changed_outside_state()
                self.run_later(value)

    def run_as_task(self, callable_: Value, arguments: Keywords) -> None:
        args = pure.items_of(arguments.get("op_args") or [])
        kwargs = pure.keywords_of(arguments.get("op_kwargs") or {})
        pushes = arguments.get("do_xcom_push") is not False

        def run(option: Value) -> None:
            result = self._run_with_context(option, args, kwargs)
            if pushes:
                self._note_if_bulky(result)

        for option in options_of(callable_):
            self._postpone(lambda option=option: run(option))  # type: ignore[misc]

    def run_later(self, value: Value) -> None:
        if (identity := (id(self.subject), id(value))) not in self._followed:
            self._followed[identity] = value
            self._postpone(
                lambda: self._run_entries(value) if isinstance(value, Instance) else self._run_callback(value)
            )

    def _postpone(self, work: Callable[[], object]) -> None:
        self._later.append((self.site, self.anchor, self.subject, work))

    def _run_entries(self, instance: Instance) -> None:
        """Runs what Airflow calls on an operator or a notifier, and the overrides that its base class may call."""
        classes = [ancestor for ancestor in instance.of.lineage() if isinstance(ancestor, Class)]
        methods = {name: member for each in reversed(classes) for name, member in each.members.items()}
        for name in sorted(methods, key=lambda name: name not in _ENTRY_METHODS):
            method = methods[name]
            if not isinstance(method, Function) or name in ("__init__", "__post_init__"):
                continue
            needs_nothing = len(method.node.args.args) - len(method.defaults) <= 1
            if name in _ENTRY_METHODS or (needs_nothing and method.node not in self.called):
                self._run_callback(self.attribute(instance, name))

    def _run_callback(self, value: Value) -> None:
        if isinstance(value, Function | Partial):
            self._run_with_context(value, [], {})

    def _run_with_context(self, callee: Value, args: list[Value], kwargs: Keywords) -> Value:
        function = callee
        while isinstance(function, Partial):
            function, args, kwargs = function.callee, [*function.args, *args], function.kwargs | kwargs
        if not isinstance(function, Function):
            return self.call(function, args, kwargs)
        self.move_to(function.node, function.scope)
        signature = function.node.args
        open_names = [parameter.arg for parameter in (*signature.args[len(args) :], *signature.kwonlyargs)]
        for name in open_names:
            if name in vocabulary.INTERVAL_NAMES and name not in kwargs:
                self._note_interval(name)
        # Airflow fills a parameter that is named after part of the context, whatever its default.
        filled = {name: Unknown() for name in open_names if name in ("params", "ti", "dag_run", "ds")}
        context = _context() | filled | ({"context": _context()} if "context" in open_names else {})
        return self.call(function, args, context | kwargs)

    def run_postponed(self) -> None:
        self.parsing = False
        while self._later:
            self.site, self.anchor, self.subject, work = self._later.popleft()
            self.guarded(work)
        self.subject = None

    def uncalled_functions(self) -> dict[str, ast.FunctionDef]:
        syntax = self.sources.syntax(self.key)
        functions = [node for node in (syntax.body if syntax else ()) if isinstance(node, ast.FunctionDef)]
        return {node.name: node for node in functions if node not in self.called}

    def run_unreached(self, scope: Scope, candidates: list[str]) -> None:
        """The file's own functions count even when nothing was seen to call them. Callers tend to come last."""
        uncalled = self.uncalled_functions() if candidates else {}
        for name in reversed(candidates):
            if name in uncalled and uncalled[name] not in self.called:
                self.run_later(self.own_name(scope, name))
                self.run_postponed()

    def settle_offset(self, arguments: Keywords) -> None:
        """Replaces an `execution_date_fn` that only shifts the date by the `execution_delta` that it amounts to."""

        def settle() -> None:
            shift = self._run_with_context(arguments["execution_date_fn"], [timedelta()], {})
            if isinstance(shift, timedelta):
                arguments.update(execution_date_fn=None, execution_delta=-shift)

        if arguments.get("execution_date_fn"):
            self._postpone(settle)

    def guarded(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            # One file that defeats the interpreter must not stop the check of six hundred.
            if os.environ.get("DAGYARD_DEBUG") and not isinstance(error, GaveUp | RecursionError):
                raise
            self.changed_outside_state()
            self.note_connection(UNKNOWN, "code that is too long or too odd to follow")


def _context() -> Keywords:
    # Not the shared UNKNOWN: the context has further keys, but none that replaces a parameter's default.
    return {"conn": External(_CONN_ACCESSOR), REST: Unknown()}
