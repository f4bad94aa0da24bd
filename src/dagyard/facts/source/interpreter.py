"""Calls, objects and imports: the part of the interpreter that crosses function and file boundaries."""

import ast
import posixpath
from abc import abstractmethod

from dagyard.core.mount import MOUNT
from dagyard.facts.source import pure
from dagyard.facts.source.expressions import GaveUp
from dagyard.facts.source.sources import Sources, outline, places_of
from dagyard.facts.source.statements import Statements
from dagyard.facts.source.values import (
    MISSING,
    REST,
    SCALARS,
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Keywords,
    Made,
    Module,
    Native,
    Partial,
    Scope,
    Super,
    Unknown,
    Value,
    either,
    for_each_option,
    options_of,
    unknown_from,
)
from dagyard.repository.layout import IMPORT_ROOTS

MAX_CALL_DEPTH = 40
_DATA = (*SCALARS, dict, list, tuple)
_PLAIN_BASES = ("builtins.", "abc.", "typing.", "enum.")
_METHOD_KINDS = {
    "builtins.classmethod": "classmethod",
    "builtins.staticmethod": "staticmethod",
    "builtins.property": "property",
    "functools.cached_property": "property",
}


class Interpreter(Statements):
    def __init__(self, key: str, sources: Sources) -> None:
        super().__init__(key)
        self.sources = sources
        self.import_roots = list(IMPORT_ROOTS)
        self.modules: dict[str, Module] = {}
        self.called: set[ast.AST] = set()
        self._stack: list[tuple[Function, list[object]]] = []
        self._tested_for: set[tuple[str, str]] = set()

    @property
    def is_constructing(self) -> bool:
        return any(getattr(each.node, "name", "") in ("__init__", "__post_init__") for each, _ in self._stack)

    @abstractmethod
    def call_external(self, callee: External, args: list[Value], kwargs: Keywords) -> Value: ...

    @abstractmethod
    def call_unknown(self, name: str, args: list[Value], kwargs: Keywords) -> Value:
        """A call of something of which at most the method name is known."""

    @abstractmethod
    def missing(self, name: str) -> None:
        """Told of a name that one of the repository's modules should have, and has not."""

    def external(self, name: str) -> Value:
        return False if name == "typing.TYPE_CHECKING" else External(name)

    def load(self, place: str, key: str) -> Module:
        if place not in self.modules:
            names = {"__file__": f"{MOUNT}/{key}", "__name__": _dotted(place)}
            module = self.modules[place] = Module(place, Scope(key, names=names | {"__doc__": None}), ready=False)
            syntax = self.sources.syntax(key) if key != place else ast.Module([], [])
            if syntax:
                module.scope.names["__doc__"] = ast.get_docstring(syntax, clean=False)
                site = self.site
                if self.sources.is_library(key):
                    imports, defined = outline(syntax)
                    module.scope.names.update({name: External(f"{_dotted(place)}.{name}") for name in defined})
                    self.execute(imports, module.scope)
                else:
                    self.execute(syntax.body, module.scope)
                self.site, module.ready = site, True
        return self.modules[place]

    def _module_at(self, place: str) -> Module | None:
        key = self.sources.locate(place)
        return self.load(place, key) if key else None

    def import_module(self, name: str, level: int, scope: Scope) -> Value:
        found = (self._module_at(place) for place in places_of(name, level, scope.key, self.import_roots))
        module = next(filter(None, found), None)
        if module is None:
            return UNKNOWN if level else External(name)
        for part in filter(None, name.split(".")[0 if level else 1 :]):
            if (inner := self._module_at(f"{module.place}/{part}")) is None:
                self.missing(f"{_dotted(module.place)}.{part}")
                return UNKNOWN
            module = inner
        return module

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, External):
            return (
                External(f"{owner.name}.{name}", owner.receiver)
                if owner.receiver
                else self.external(f"{owner.name}.{name}")
            )
        if isinstance(owner, Made):
            return owner.kwargs[name] if name in owner.kwargs else External(f"{owner.name}().{name}", owner)
        if isinstance(owner, Module):
            return self._module_attribute(owner, name)
        if isinstance(owner, Instance):
            value = self.own_name(owner.attributes, name)
            return self._inherited(owner, owner.of.lineage(), name) if value is MISSING else value
        if isinstance(owner, Class):
            return owner.name if name == "__name__" else self._inherited(owner, owner.lineage(), name)
        if isinstance(owner, Super):
            lineage = getattr(owner.subject, "of", owner.after).lineage()
            start = lineage.index(owner.after) + 1 if owner.after in lineage else len(lineage)
            return self._inherited(owner.subject, lineage[start:], name)
        if isinstance(owner, Function) and name == "__name__":
            return getattr(owner.node, "name", "<lambda>")
        if isinstance(owner, str) and name == "value":
            # An enum's members are held as their values.
            return owner
        if isinstance(owner, dict) and name == "update":
            return Native(lambda args, kwargs: self._update(owner, pure.as_dict(args, kwargs)))
        if isinstance(owner, _DATA):
            return pure.member(owner, name)
        return self.unknown_member(owner, name)

    def _update(self, entries: dict[Value, Value], changes: dict[Value, Value]) -> None:
        for key, value in changes.items():
            self.store(entries, key, value)

    def unknown_member(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Unknown) and owner.prefix and name in ("lower", "strip", "format", "replace"):
            return Native(lambda args, _: _reworded(owner, name, args))
        return External(f"?.{name}", Made("?", from_clock=unknown_from(owner).from_clock))

    def _module_attribute(self, module: Module, name: str) -> Value:
        if (value := self.own_name(module.scope, name)) is not MISSING:
            return value
        if inner := self._module_at(f"{module.place}/{name}"):
            return inner
        has_unknown_names = REST in module.scope.names or self.own_name(module.scope, "__getattr__") is not MISSING
        is_optional = name.startswith("__") or (module.place, name) in self._tested_for
        if module.ready and not has_unknown_names and not is_optional:
            self.missing(f"{_dotted(module.place)}.{name}")
        return UNKNOWN

    def _inherited(self, subject: Value, lineage: list[Class | External], name: str) -> Value:
        for ancestor in lineage:
            if isinstance(ancestor, Class) and name in ancestor.members:
                return self._bound(ancestor.members[name], subject)
        bases = [base for base in lineage if isinstance(base, External) and not base.name.startswith(_PLAIN_BASES)]
        if name == "__init__":
            return Native(lambda args, kwargs: self.initialise(subject, bases[0], args, kwargs) if bases else None)
        return External(f"{bases[0].name}().{name}") if bases else self.unknown_member(UNKNOWN, name)

    def _bound(self, member: Value, subject: Value) -> Value:
        if not isinstance(member, Function) or member.binds == "staticmethod":
            return member
        if member.binds == "classmethod":
            return Partial(member, [subject.of if isinstance(subject, Instance) else subject])
        if not isinstance(subject, Instance):
            return member
        return self.call(member, [subject], {}) if member.binds == "property" else Partial(member, [subject])

    def initialise(self, instance: Value, base: External, args: list[Value], kwargs: Keywords) -> Value:
        """An external base class is taken to keep its keyword arguments as attributes."""
        self.call_external(base, args, kwargs)
        if isinstance(instance, Instance):
            instance.attributes.names.update(kwargs | instance.attributes.names)
        return None

    def decorate(self, decorator: Value, value: Value) -> Value:
        if isinstance(decorator, Function | Partial | Native):
            return self.call(decorator, [value], {})
        if isinstance(value, Function) and isinstance(decorator, External):
            value.binds = _METHOD_KINDS.get(decorator.name, value.binds)
            if decorator.name == "contextlib.contextmanager":
                return Native(lambda args, kwargs: either(pure.items_of(self.call(value, args, kwargs))))
        return value

    def call_in(self, scope: Scope, callee: Value, args: list[Value], kwargs: Keywords) -> Value:
        name = callee.name if isinstance(callee, External) else ""
        if name == "builtins.super" and scope.function and scope.function.defined_in:
            parameters = scope.function.node.args.args
            return Super(scope.names.get(parameters[0].arg) if parameters else UNKNOWN, scope.function.defined_in)
        if name == "builtins.globals":
            while scope.parent:
                scope = scope.parent
            for real in scope.live or ():
                self.own_name(scope, real)
            return scope.names
        if name in ("importlib.import_module", "builtins.__import__") and args:
            return for_each_option(lambda module: self._import_by_value(module, scope), args[0])
        return self.call(callee, args, kwargs)

    def _import_by_value(self, name: Value, scope: Scope) -> Value:
        if isinstance(name, str) and not name.startswith("."):
            return self.import_module(name, 0, scope)
        return self.call_unknown("import_module", [name], {})

    def call(self, callee: Value, args: list[Value], kwargs: Keywords) -> Value:
        if isinstance(callee, External):
            if callee.name.startswith("?"):
                result = self.call_unknown(callee.name.rpartition(".")[2], args, kwargs)
                return unknown_from(callee) if result is UNKNOWN else result
            result = self._call_builtin(callee.name, args, kwargs)
            return self.call_external(callee, args, kwargs) if result is MISSING else result
        if isinstance(callee, Function):
            return self.call_function(callee, args, kwargs)
        if isinstance(callee, Native):
            return callee.run(args, kwargs)
        if isinstance(callee, Partial):
            return either(
                self.call(each, [*callee.args, *args], callee.kwargs | kwargs) for each in options_of(callee.callee)
            )
        if isinstance(callee, Class):
            return self.instantiate(callee, args, kwargs)
        if isinstance(callee, Instance):
            return self.call(self.attribute(callee, "__call__"), args, kwargs)
        return self.call_unknown("", args, kwargs)

    def _call_builtin(self, name: str, args: list[Value], kwargs: Keywords) -> Value:
        if name in pure.FUNCTIONS:
            return pure.FUNCTIONS[name](args, kwargs)
        if name == "functools.partial" and args:
            return Partial(args[0], args[1:], kwargs)
        if name == "dataclasses.field":
            return (
                self.call(kwargs["default_factory"], [], {})
                if "default_factory" in kwargs
                else kwargs.get("default", UNKNOWN)
            )
        if name == "builtins.map" and len(args) == 2:
            return [self.call(Partial(args[0]), [item], {}) for item in pure.items_of(args[1])]
        if name == "builtins.getattr" and len(args) > 1 and isinstance(args[1], str):
            with self.tolerating_absence(True):
                return for_each_option(lambda owner: self.attribute(owner, args[1]), args[0])
        if name == "builtins.hasattr" and len(args) == 2 and isinstance(args[0], Module):
            self._tested_for.update((args[0].place, each) for each in options_of(args[1]) if isinstance(each, str))
        if name in ("sys.path.insert", "sys.path.append") and args:
            folder = posixpath.normpath(str(args[-1]))
            if folder.startswith(f"{MOUNT}/"):
                self.import_roots.append(folder.removeprefix(f"{MOUNT}/"))
            return None
        return MISSING

    def instantiate(self, of: Class, args: list[Value], kwargs: Keywords) -> Value:
        instance = Instance(of, Scope(self.site.key))
        classes = [each for each in of.lineage() if isinstance(each, Class)]
        fields = list(dict.fromkeys(name for each in reversed(classes) for name in each.fields))
        if fields and not any("__init__" in each.members for each in classes):
            # A dataclass, a named tuple or the like.
            instance.attributes.names.update(zip(fields, args, strict=False), **kwargs)
            if any("__post_init__" in each.members for each in classes):
                self.call(self.attribute(instance, "__post_init__"), [], {})
        self.call(self.attribute(instance, "__init__"), args, kwargs)
        return instance

    def call_function(self, function: Function, args: list[Value], kwargs: Keywords) -> Value:
        node = function.node
        # One wrapper that runs a different function each time is not a recursion.
        frame = function, list(filter(None, map(_code_of, (*args, *kwargs.values()))))
        if self._stack.count(frame) > 1:
            return UNKNOWN
        if len(self._stack) > MAX_CALL_DEPTH:
            raise GaveUp
        scope = Scope(function.scope.key, function.scope, _bind_arguments(function, args, kwargs), function=function)
        site, anchor = self.site, self.anchor
        self.called.add(node)
        self._stack.append(frame)
        try:
            if isinstance(node, ast.Lambda):
                return self.evaluate(node.body, scope)
            falls_through = self.execute(node.body, scope)
            return scope.yielded or either([*scope.returned, *[None] * falls_through])
        finally:
            self._stack.pop()
            self.site, self.anchor = site, anchor


def _code_of(value: Value) -> object:
    while isinstance(value, Partial):
        value = value.callee
    return value.node if isinstance(value, Function) else None


def _bind_arguments(function: Function, args: list[Value], kwargs: Keywords) -> dict[str, Value]:
    signature = function.node.args
    positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    names = dict(zip(positional, args, strict=False))
    rest = dict(kwargs)
    for name in (*positional[len(args) :], *(parameter.arg for parameter in signature.kwonlyargs)):
        if name in rest:
            names[name] = rest.pop(name)
        else:
            default = function.defaults.get(name, UNKNOWN)
            names[name] = either([default, UNKNOWN]) if rest.get(REST) is UNKNOWN else default
    if signature.vararg:
        names[signature.vararg.arg] = tuple(args[len(positional) :])
    if signature.kwarg:
        names[signature.kwarg.arg] = rest
    return names


def _reworded(text: Unknown, method: str, args: list[Value]) -> Unknown:
    """What stays of a fixed beginning after a string method."""
    prefix, old = text.prefix, args[0] if args else None
    if method == "replace" and isinstance(old, str):
        # A match may also start in the fixed part and end beyond it.
        starts = (at for at in range(len(prefix)) if old.startswith(prefix[at : at + len(old)]) or not old)
        return Unknown(prefix[: next(starts, len(prefix))])
    if method == "format":
        return Unknown(prefix.partition("{")[0])
    return UNKNOWN if args else Unknown(getattr(prefix, method)())


def _dotted(place: str) -> str:
    return place.partition("/")[2].replace("/", ".")
