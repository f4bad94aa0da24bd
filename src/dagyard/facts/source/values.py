"""What an expression can be to the interpreter. Known data is held as ordinary strings, numbers, lists and dicts."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import product
from math import prod
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

Value = Any
Keywords = dict[str, Value]

MAX_OPTIONS = 64
MISSING = object()
REST = "**"
"""A key that marks a dict or keyword arguments as holding further, unknown entries."""

SCALARS = (str, int, float, bool, bytes, type(None), timedelta, PurePosixPath)


class Unknown(Struct, frozen=True):
    prefix: str = ""
    """How it begins, if it is text."""
    from_clock: bool = False


UNKNOWN = Unknown()


@dataclass(eq=False)
class OneOf:
    options: list[Value]


@dataclass(eq=False)
class External:
    """Something from outside the repository, by its resolved name. `a.B().c` is a member of what `a.B` made."""

    name: str
    receiver: Made | None = None


@dataclass(eq=False)
class Made:
    """What a call of something external returned."""

    name: str
    args: list[Value] = field(default_factory=list)
    kwargs: Keywords = field(default_factory=dict)
    from_clock: bool = False


@dataclass(eq=False)
class Scope:
    key: str
    parent: Scope | None = None
    names: dict[str, Value] = field(default_factory=dict)
    live: Mapping[str, object] | None = None
    """The real namespace, when Airflow has loaded this code."""
    function: Function | None = None
    returned: list[Value] = field(default_factory=list)
    yielded: list[Value] = field(default_factory=list)
    shared_names: set[str] = field(default_factory=set)
    """Declared `global` or `nonlocal`."""


@dataclass(eq=False)
class Module:
    """A module or package of the repository. `place` is its key without `.py`."""

    place: str
    scope: Scope
    ready: bool = True


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Value]
    binds: str = "self"
    """In a class: `self`, `classmethod`, `staticmethod` or `property`."""
    defined_in: Class | None = None


@dataclass(eq=False)
class Class:
    name: str
    bases: list[Value]
    members: dict[str, Value]
    fields: list[str] = field(default_factory=list)

    def lineage(self) -> list[Class | External]:
        """A base that several classes share comes after them all, as in Python."""
        found: list[Class | External] = [self]
        for base in self.bases:
            if isinstance(base, Class | External):
                more = base.lineage() if isinstance(base, Class) else [base]
                found = [*(each for each in found if each not in more), *more]
        return found


@dataclass(eq=False)
class Instance:
    of: Class
    attributes: Scope


@dataclass(eq=False)
class Super:
    subject: Value
    after: Class


@dataclass(eq=False)
class Partial:
    callee: Value
    args: list[Value] = field(default_factory=list)
    kwargs: Keywords = field(default_factory=dict)


@dataclass(eq=False)
class Native:
    """A callable that the interpreter carries out itself."""

    run: Callable[[list[Value], Keywords], Value]


_CONTAINERS = (OneOf, dict, list, tuple)
SIMPLE = (Unknown, *SCALARS)
"""Values that are the same when they are equal."""


def options_of(value: Value) -> list[Value]:
    return value.options if isinstance(value, OneOf) else [value]


def shape_of(value: Value, depth: int = 3) -> object:
    """Equal for two values that the interpreter could not tell apart, looking `depth` levels into containers."""
    if isinstance(value, SIMPLE):
        return type(value), value
    if isinstance(value, External) or (isinstance(value, Made) and not value.kwargs and "()" in value.name):
        return type(value), value.name, from_clock(value)
    if depth and isinstance(value, dict):
        return dict, *((key, shape_of(item, depth - 1)) for key, item in value.items())
    if depth and isinstance(value, OneOf | list | tuple):
        items = value.options if isinstance(value, OneOf) else value
        return type(value), *(shape_of(item, depth - 1) for item in items)
    return id(value)


def either(values: Iterable[Value]) -> Value:
    given = list(values)
    if len(given) == 1:
        return given[0]
    distinct: dict[object, Value] = {}
    for value in given:
        for option in options_of(value):
            distinct[shape_of(option, 0)] = option
    options = list(distinct.values())
    if len(options) > MAX_OPTIONS:
        return OneOf([*options[: MAX_OPTIONS - 1], UNKNOWN])
    return OneOf(options) if len(options) > 1 else options[0] if options else UNKNOWN


def for_each_option(operation: Callable[..., Value], *values: Value) -> Value:
    if OneOf not in map(type, values):
        return operation(*values)
    choices = [options_of(value) for value in values]
    if prod(map(len, choices)) > MAX_OPTIONS:
        return UNKNOWN
    return either(operation(*choice) for choice in product(*choices))


def is_known(value: Value, depth: int = 6) -> bool:
    if isinstance(value, SCALARS):
        return True
    if isinstance(value, dict):
        return depth > 0 and REST not in value and all(is_known(item, depth - 1) for item in value.values())
    return isinstance(value, list | tuple) and depth > 0 and all(is_known(item, depth - 1) for item in value)


def is_opaque(value: Value) -> bool:
    """Whether the value could be anything, None included."""
    return isinstance(value, Unknown | OneOf)


def from_clock(value: Value) -> bool:
    if isinstance(value, OneOf):
        return any(map(from_clock, value.options))
    if isinstance(value, External):
        return value.receiver is not None and value.receiver.from_clock
    return isinstance(value, (Unknown, Made)) and value.from_clock


def unknown_from(*values: Value) -> Unknown:
    return Unknown(from_clock=True) if any(map(from_clock, values)) else UNKNOWN


def text_of(value: Value) -> tuple[str, bool]:
    """The value's text as far as it is fixed, and whether that is all of it."""
    if isinstance(value, SCALARS):
        return str(value), True
    return (value.prefix if isinstance(value, Unknown) else ""), False


def leaves(value: Value, depth: int = 8) -> Iterator[Value]:
    """Everything inside nested containers."""
    if not isinstance(value, _CONTAINERS):
        yield value
    elif depth:
        inner = value.options if isinstance(value, OneOf) else value.values() if isinstance(value, dict) else value
        for item in inner:
            if isinstance(item, _CONTAINERS):
                yield from leaves(item, depth - 1)
            else:
                yield item
