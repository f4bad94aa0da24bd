"""Follows a loaded file's callables from the real objects, so that constants, closures and defaults are exact."""

import ast
import inspect
import os
import pkgutil
import sys
from contextlib import suppress
from datetime import timedelta
from enum import Enum
from functools import cache, cached_property, partial
from pathlib import PurePath, PurePosixPath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from dagyard.core.connections import connection_defaults, constructors_of
from dagyard.core.mount import MOUNT
from dagyard.facts.loader.compat import BaseHook, BaseNotifier, BaseOperator
from dagyard.facts.loader.sandbox import Sandbox
from dagyard.facts.source.pure import MAX_ITEMS, key_of
from dagyard.facts.source.sources import Sources
from dagyard.facts.source.tracer import Tracer
from dagyard.facts.source.values import (
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Made,
    Module,
    Partial,
    Scope,
    Value,
    either,
    leaves,
)
from dagyard.facts.source.vocabulary import CONNECTION_ARGUMENT, ConnectionParameters, guess_connection_parameters

_MAX_DEPTH = 12


class Holder(Made):
    """A real hook, notifier or the like. Its `kwargs` are the attributes that name connections."""


class LiveTracer(Tracer):
    def __init__(self, sandbox: Sandbox, sources: Sources, modules: dict[str, ModuleType]) -> None:
        super().__init__(sandbox.key, sources)
        self.parsing = False
        self.import_roots = [key for folder in sys.path if (key := sandbox.key_of(folder))]
        self._sandbox = sandbox
        self._loaded = modules
        # Holding each real object keeps its id from being used again.
        self._lifted: dict[int, tuple[object, Value]] = {}
        self._scopes: dict[int, Scope] = {}
        self._depth = 0

    def connection_parameters(self, name: str) -> ConnectionParameters:
        return connection_parameters_by_name(name)

    def load(self, place: str, key: str) -> Module:
        return (
            Module(place, self.scope_of(key, vars(self._loaded[key])))
            if key in self._loaded
            else super().load(place, key)
        )

    def scope_of(self, key: str, namespace: dict[str, Any]) -> Scope:
        return self._scopes.setdefault(id(namespace), Scope(key, live=namespace))

    def saw(self, value: Value) -> None:
        super().saw(value)
        if isinstance(value, Holder):
            self.note_connection(value.kwargs, value.name.rpartition(".")[2])

    def inspect(self, real: object) -> None:
        """Notes all that an argument of a task or a DAG holds, and follows any code in it."""
        for value in leaves(self.lift(real)):
            self.saw(value)
            if isinstance(value, Instance):
                self.note_connection(held_connections(value.attributes.live or {}), value.of.name)
            if isinstance(value, Function | Partial | Instance):
                self.run_later(value)

    def instance_of(self, real: type, arguments: dict[str, Value]) -> Value:
        """A mapped task's operator does not exist yet, so it is taken to keep its arguments as attributes."""
        of = self.lift(real)
        return Instance(of, Scope(self.key, names=dict(arguments))) if isinstance(of, Class) else UNKNOWN

    def lift(self, real: object) -> Value:
        if isinstance(real, Enum):
            return self.lift(real.value)
        if isinstance(real, str | PurePath):
            text = str.__str__(str(real)).replace(self._sandbox.stage, MOUNT)
            return text if isinstance(real, str) else PurePosixPath(text)
        if isinstance(real, int | float | bytes | timedelta | None):
            return real
        if id(real) not in self._lifted:
            self._lifted[id(real)] = real, UNKNOWN
            self._depth += 1
            # Looking at a proxy or a mock runs its code, which can raise anything. It then stays unknown.
            with suppress(Exception):
                self._lifted[id(real)] = real, self._lift_object(real) if self._depth < _MAX_DEPTH else UNKNOWN
            self._depth -= 1
        return self._lifted[id(real)][1]

    def _lift_object(self, real: Any) -> Value:
        if real is os.environ:
            return External("os.environ")
        if isinstance(real, dict):
            return {key_of(self.lift(key)): self.lift(value) for key, value in real.items()}
        if isinstance(real, list | tuple | set | frozenset) and not hasattr(real, "_asdict"):
            items = sorted(real, key=str) if isinstance(real, set | frozenset) else real
            lifted = [*map(self.lift, items[:MAX_ITEMS]), *[UNKNOWN] * (len(items) > MAX_ITEMS)]
            return tuple(lifted) if isinstance(real, tuple) else lifted
        if isinstance(real, ModuleType):
            return self._lift_module(real)
        if isinstance(real, type):
            return self._lift_class(real)
        if isinstance(real, partial):
            return Partial(self.lift(real.func), list(self.lift(real.args)), self.lift(real.keywords))
        if isinstance(real, MethodType):
            if isinstance(method := self.lift(real.__func__), Function):
                return Partial(method, [self.lift(real.__self__)])
            self.saw(owner := self.lift(real.__self__))
            return self.attribute(owner, real.__name__)
        if isinstance(real, FunctionType) and self._is_followed(key := self._key_of_file(real.__code__.co_filename)):
            return self._lift_function(real, str(key))
        attributes = real._asdict() if isinstance(real, tuple) else _attributes(real)  # type: ignore[attr-defined]
        if "__wrapped__" in attributes:
            return self.lift(attributes["__wrapped__"])
        if isinstance(real, FunctionType | BuiltinFunctionType):
            return External(_dotted(real))
        if isinstance(of := self.lift(type(real)), Class) or isinstance(real, SimpleNamespace | tuple):
            return Instance(of if isinstance(of, Class) else Class("record", [], {}), Scope(self.key, live=attributes))
        return Holder(_dotted(type(real)), kwargs=self.lift(held_connections(attributes)))

    def _key_of_file(self, path: object) -> str | None:
        return self._sandbox.key_of(path) if isinstance(path, str) and path.endswith(".py") else None

    def _is_followed(self, key: str | None) -> bool:
        return key is not None and not self.sources.is_library(key)

    def _lift_module(self, module: ModuleType) -> Value:
        namespace = vars(module)
        key = self._key_of_file(namespace.get("__file__"))
        key = key or self._sandbox.key_of(next(iter(namespace.get("__path__", ())), "/"))
        if not key:
            return External("os.path" if module is os.path else module.__name__)
        return Module(key.removesuffix(".py").removesuffix("/__init__"), self.scope_of(key, namespace))

    def _lift_class(self, real: type) -> Value:
        if not any(real.__module__ == each.__name__ and self._is_followed(key) for key, each in self._loaded.items()):
            return External(_dotted(real))
        lifted = Class(real.__name__, [], {}, list(vars(real).get("__annotations__", ())))
        self._lifted[id(real)] = real, lifted
        lifted.bases = [self.lift(base) for base in real.__bases__]
        for name, member in vars(real).items():
            binds = "self"
            if isinstance(member, staticmethod | classmethod):
                binds, member = type(member).__name__, member.__func__
            elif isinstance(member, property | cached_property):
                binds, member = "property", member.fget if isinstance(member, property) else member.func
            elif name.startswith(("__", "_abc", "_BaseOperator")) and name not in (
                "__init__",
                "__post_init__",
                "__call__",
            ):
                continue
            if isinstance(value := self.lift(member), Function):
                value.binds, value.defined_in = binds, lifted
            if not (name == "__init__" and not isinstance(value, Function)):
                lifted.members[name] = value
        return lifted

    def _lift_function(self, real: FunctionType, key: str) -> Value:
        code = real.__code__
        cells = zip(code.co_freevars, real.__closure__ or (), strict=True)
        closure = {name: cell.cell_contents for name, cell in cells if "empty" not in repr(cell)[:40]}
        scope = Scope(key, self.scope_of(key, real.__globals__), live=closure)
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(real.__defaults__ or ()), strict=False)) | (real.__kwdefaults__ or {})
        syntax = self.sources.syntax(key)
        nodes = _definitions(syntax).get((code.co_name, code.co_firstlineno), []) if syntax else []
        return either(Function(node, scope, self.lift(defaults)) for node in nodes)


@cache
def _definitions(syntax: ast.Module) -> dict[tuple[str, int], list[Any]]:
    found: dict[tuple[str, int], list[Any]] = {}
    for node in ast.walk(syntax):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            found[node.name, min(each.lineno for each in (node, *node.decorator_list))] = [node]
    return found


def _attributes(real: object) -> dict[str, Any]:
    """What the object holds, read without running a property."""
    slots = (
        name for kind in type(real).__mro__ for name, slot in vars(kind).items() if inspect.ismemberdescriptor(slot)
    )
    held = {name: getattr(real, name, None) for name in slots if not name.startswith("__")}
    return held | dict(getattr(real, "__dict__", {}))


def held_connections(attributes: Any) -> dict[str, Any]:
    """The attributes that name connections, also where an object keeps its arguments in a dict for later."""
    sources = [attributes, *(attributes[name] for name in ("kwargs", "_storage_options") if name in attributes)]
    entries = (entry for source in sources if hasattr(source, "items") for entry in source.items())
    return {name: value for name, value in entries if isinstance(name, str) and CONNECTION_ARGUMENT.search(name)}


def _dotted(real: Any) -> str:
    module = "os.path" if real.__module__ == "posixpath" else real.__module__
    return f"{module}.{real.__qualname__}"


@cache
def connection_parameters_by_name(name: str) -> ConnectionParameters:
    if "(" in name or not name.rpartition(".")[2][:1].isupper() or name.partition(".")[0] in sys.stdlib_module_names:
        return ConnectionParameters()
    if not name.startswith("airflow") and not name.endswith("Hook"):
        return ConnectionParameters()
    try:
        real = pkgutil.resolve_name(name)
    except Exception:
        # A provider that is not installed here; importing it can fail in any way.
        return guess_connection_parameters(name)
    return connection_parameters(real) if isinstance(real, type) else ConnectionParameters()


@cache
def connection_parameters(real: type) -> ConnectionParameters:
    if not issubclass(real, BaseHook | BaseNotifier | BaseOperator):
        return ConnectionParameters()
    signatures = constructors_of(real)
    own = list(signatures[0].values())[1:]
    positional = tuple(each.name for each in own if each.kind is each.POSITIONAL_OR_KEYWORD)
    defaults: dict[str, Any] = {}
    for parameters in signatures:
        defaults = connection_defaults(parameters) | defaults
        # A hook chooses its base's connection itself.
        if defaults and issubclass(real, BaseHook):
            break
    if not defaults and (parameter := getattr(real, "conn_name_attr", None)):
        defaults = {parameter: getattr(real, "default_conn_name", None)}
    if not positional and issubclass(real, BaseHook):
        inherited = [p.name for p in list(parameters.values())[1:] if p.kind is p.POSITIONAL_OR_KEYWORD]
        positional = tuple(inherited if defaults.keys() & inherited else defaults)
    return ConnectionParameters(
        positional, {name: value for name, value in defaults.items() if isinstance(value, str)}, tuple(defaults)
    )
