"""Operators, methods and library functions that are safe to carry out on known values."""

import ast
import json
import operator
import posixpath
import re
import string
import textwrap
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from dagyard.facts.source.values import (
    MISSING,
    REST,
    SCALARS,
    UNKNOWN,
    Keywords,
    Native,
    OneOf,
    Unknown,
    Value,
    either,
    for_each_option,
    from_clock,
    is_known,
    text_of,
    unknown_from,
)

MAX_ITEMS = 2000
MAX_TEXT = 200_000

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}
_PADDING_METHODS = {"center", "expandtabs", "ljust", "rjust", "zfill"}


def attempt(function: Callable[..., Any], *args: Value, **kwargs: Value) -> Value:
    try:
        result = function(*args, **kwargs)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return UNKNOWN
    too_big = (
        (isinstance(result, str | bytes) and len(result) > MAX_TEXT)
        or (isinstance(result, list | tuple) and len(result) > MAX_ITEMS)
        or (isinstance(result, int) and result.bit_length() > 128)
    )
    return UNKNOWN if too_big else result


def concatenate(*parts: Value) -> Value:
    text = ""
    for part in parts:
        fixed, whole = text_of(part)
        text += fixed
        if not whole or len(text) > MAX_TEXT:
            return Unknown(text[:MAX_TEXT], any(map(from_clock, parts)))
    return text


def binary(op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(op, ast.Add) and isinstance(left, list | tuple):
        return attempt(lambda: [*left, *items_of(right)])
    if isinstance(op, ast.BitOr) and isinstance(left, dict):
        return left | entries_of(right)
    if isinstance(op, ast.BitOr) and isinstance(left, list):
        return attempt(lambda: [*left, *items_of(right)])
    if is_known(left) and is_known(right) and type(op) in _ARITHMETIC:
        if isinstance(op, ast.Mult) and not all(isinstance(side, int | float | timedelta) for side in (left, right)):
            return UNKNOWN
        if isinstance(op, ast.Mod) and re.search(r"%\D?\.?(\d{4}|\*)", str(left)):
            return UNKNOWN
        return attempt(_ARITHMETIC[type(op)], left, right)
    if isinstance(op, ast.Add) and isinstance(left, str | Unknown):
        return concatenate(left, right)
    if isinstance(op, ast.Div) and isinstance(left, PurePosixPath | Unknown):
        return concatenate(left, "/", right)
    if isinstance(op, ast.Mod) and isinstance(left, str):
        pieces = left.split("%s")
        values = right if isinstance(right, tuple) else (right,)
        if len(pieces) == len(values) + 1 and "%" not in "".join(pieces):
            return for_each_option(concatenate, *(p for pair in zip(pieces, (*values, ""), strict=True) for p in pair))
        return Unknown(left.partition("%")[0])
    return unknown_from(left, right)


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    if is_known(left) and is_known(right):
        return attempt(_COMPARISONS[type(op)], left, right)
    if right is None and isinstance(op, ast.Is | ast.IsNot) and truth(left):
        return isinstance(op, ast.IsNot)
    return UNKNOWN


def truth(value: Value) -> bool | None:
    if isinstance(value, OneOf):
        answers = {truth(option) for option in value.options}
        return answers.pop() if len(answers) == 1 else None
    if isinstance(value, SCALARS) or (isinstance(value, list | tuple | dict) and not value):
        return bool(value)
    if isinstance(value, dict):
        return bool(value.keys() - {REST}) or None
    if isinstance(value, list | tuple):
        return any(item is not UNKNOWN for item in value) or None
    return True if isinstance(value, Unknown) and value.prefix else None


def items_of(value: Value) -> list[Value]:
    """What a loop over the value sees. An unknown item stands for any number of them."""
    if isinstance(value, OneOf):
        return [item for option in value.options for item in items_of(option)][:MAX_ITEMS]
    if isinstance(value, dict):
        return [UNKNOWN if key == REST else key for key in value]
    return list(value) if isinstance(value, list | tuple) else [UNKNOWN]


def entries_of(value: Value) -> dict[Any, Value]:
    if isinstance(value, OneOf):
        dicts = [entries_of(option) for option in value.options if option is not None]
        return {key: either(each[key] for each in dicts if key in each) for entries in dicts for key in entries}
    return dict(value) if isinstance(value, dict) else {REST: UNKNOWN}


def keywords_of(value: Value) -> Keywords:
    return {str(name): each for name, each in entries_of(value).items()}


def one_of_each(expanded: Keywords) -> Keywords:
    """What one instance of a mapped task gets from `expand()`."""
    return {name: either(items_of(values)) for name, values in expanded.items()}


def one_row(rows: Value) -> Keywords:
    """What one instance of a mapped task gets from `expand_kwargs()`."""
    return entries_of(either(items_of(rows)))


def key_of(value: Value) -> Value:
    return value if isinstance(value, SCALARS) else REST


def subscript(container: Value, index: Value, default: Value = MISSING) -> Value:
    fallback = [] if default is MISSING else [default]
    if isinstance(container, dict):
        if not isinstance(index, SCALARS):
            return either([*container.values(), *fallback])
        if index in container:
            return container[index]
        return either([*fallback, container[REST]] if REST in container else fallback)
    if isinstance(container, list | tuple | str) and isinstance(index, int | slice):
        return attempt(operator.getitem, container, index)
    return either(container) if isinstance(container, list | tuple) else unknown_from(container)


def member(value: Value, name: str) -> Value:
    """An attribute of known data."""
    if isinstance(value, dict | list):
        return Native(lambda args, kwargs: _container_method(value, name, args, kwargs))
    if isinstance(value, str) and name in ("format", "join"):
        return Native(lambda args, kwargs: (_format if name == "format" else _join)(value, args, kwargs))
    if isinstance(value, timedelta) and name in ("add", "subtract"):
        # A timedelta stands in for a pendulum date when the checker asks how far a function moves it.
        sign = 1 if name == "add" else -1
        return Native(lambda args, kwargs: _call_if_known(lambda **by: value + sign * timedelta(**by), args, kwargs))
    if isinstance(value, PurePosixPath):
        if name in ("resolve", "absolute"):
            return Native(lambda args, kwargs: PurePosixPath(posixpath.normpath(value)))
        if name == "parents":
            return list(value.parents)
    found = UNKNOWN if name.startswith("_") or name in _PADDING_METHODS else getattr(value, name, UNKNOWN)
    if isinstance(value, str) and name == "replace":
        return Native(lambda args, kwargs: _call_if_known(partial(_replace, value), args, kwargs))
    if callable(found):
        return Native(lambda args, kwargs: _call_if_known(found, args, kwargs))
    return Native(lambda args, kwargs: UNKNOWN) if found is UNKNOWN else found


def _call_if_known(function: Callable[..., Any], args: list[Value], kwargs: Keywords) -> Value:
    def call(*values: Value) -> Value:
        if not all(map(is_known, values)):
            return unknown_from(*values)
        return attempt(function, *values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

    return for_each_option(call, *args, *kwargs.values())


def _replace(text: str, old: str, new: str, count: int = -1) -> Value:
    return text.replace(old, new, count) if text.count(old) * len(new) < MAX_TEXT else UNKNOWN


def _format(template: str, args: list[Value], kwargs: Keywords) -> Value:
    parts: list[Value] = []
    unnumbered = iter(args)
    fields = attempt(lambda: list(string.Formatter().parse(template)))
    if fields is UNKNOWN:
        return UNKNOWN
    for literal, name, spec, _ in fields:
        parts.append(literal)
        if name is not None:
            if name.isdigit():
                value = subscript(args, int(name))
            else:
                value = kwargs.get(name, UNKNOWN) if name else next(unnumbered, UNKNOWN)
            parts.append(formatted(value, spec))
    return for_each_option(concatenate, *parts)


def formatted(value: Value, spec: Value) -> Value:
    if not spec:
        return value
    is_modest = isinstance(spec, str) and not re.search(r"\d{4}", spec)
    return attempt(format, value, spec) if is_modest and isinstance(value, SCALARS) else unknown_from(value)


def _join(separator: str, args: list[Value], _: Keywords) -> Value:
    parts = [part for item in items_of(args[0] if args else UNKNOWN) for part in (separator, item)]
    return for_each_option(concatenate, *parts[1:])


def _container_method(container: Any, name: str, args: list[Value], kwargs: Keywords) -> Value:
    first = args[0] if args else UNKNOWN
    if name == "copy":
        return container.copy()
    if isinstance(container, list):
        if name in ("append", "add", "insert", "extend", "update") and args and len(container) < MAX_ITEMS:
            container.extend(items_of(first) if name in ("extend", "update") else args[-1:])
        return either(container) if name == "pop" else UNKNOWN
    if name in ("get", "pop", "setdefault"):
        default = args[1] if len(args) > 1 else None
        found = for_each_option(lambda key: subscript(container, key, default), first)
        if name == "setdefault":
            container.setdefault(key_of(first), default)
        elif name == "pop" and isinstance(first, SCALARS):
            container.pop(first, None)
        return found
    views = {"keys": items_of(container), "values": list(container.values())}
    return list(zip(*views.values(), strict=True)) if name == "items" else views.get(name, UNKNOWN)


def as_dict(args: list[Value], kwargs: Keywords) -> dict[Any, Value]:
    if args and isinstance(args[0], list) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in args[0]):
        return {key_of(key): value for key, value in args[0]} | kwargs
    return (entries_of(args[0]) if args else {}) | kwargs


def _join_path(args: list[Value], wrap: Callable[[str], Value]) -> Value:
    def join(*parts: Value) -> Value:
        if all(isinstance(part, str | PurePosixPath) for part in parts):
            return wrap(posixpath.join(*parts) if parts else ".")
        return concatenate(*[piece for part in parts for piece in ("/", part)][1:])

    return for_each_option(join, *args)


def _zip(args: list[Value], _: Keywords) -> Value:
    columns = [items_of(arg) for arg in args]
    if any(UNKNOWN in column for column in columns):
        return [tuple(either(column) for column in columns)]
    return list(zip(*columns, strict=False))


def _copy(args: list[Value], _: Keywords) -> Value:
    value = args[0] if args else UNKNOWN
    return value.copy() if isinstance(value, dict | list) else value


def _when_known(function: Callable[..., Any]) -> Callable[[list[Value], Keywords], Value]:
    return lambda args, kwargs: _call_if_known(function, args, kwargs)


def _as_list(args: list[Value], _: Keywords) -> Value:
    return items_of(args[0]) if args else []


def _enumerate(args: list[Value], kwargs: Keywords) -> Value:
    items, start = _as_list(args, kwargs), args[1] if len(args) > 1 else kwargs.get("start", 0)
    if isinstance(start, int) and not any(item is UNKNOWN for item in items):
        return list(enumerate(items, start))
    return [(UNKNOWN, item) for item in items]


FUNCTIONS: dict[str, Callable[[list[Value], Keywords], Value]] = {
    "builtins.dict": as_dict,
    "builtins.enumerate": _enumerate,
    "builtins.range": _when_known(lambda *bounds: list(range(*bounds)[: MAX_ITEMS + 1])),
    "builtins.str": lambda args, _: for_each_option(concatenate, *args[:1]),
    "builtins.zip": _zip,
    "copy.copy": _copy,
    "copy.deepcopy": _copy,
    "datetime.timedelta": _when_known(timedelta),
    "json.loads": _when_known(json.loads),
    "os.fspath": lambda args, _: for_each_option(concatenate, *args[:1]),
    "os.path.abspath": _when_known(posixpath.normpath),
    "os.path.join": lambda args, _: _join_path(args, str),
    "os.path.realpath": _when_known(posixpath.normpath),
    "pathlib.Path": lambda args, _: _join_path(args, PurePosixPath),
    "pendulum.duration": _when_known(timedelta),
    "textwrap.dedent": _when_known(textwrap.dedent),
    "typing.cast": lambda args, _: args[-1] if args else UNKNOWN,
    **{f"builtins.{name}": _as_list for name in ("frozenset", "iter", "list", "reversed", "set", "sorted", "tuple")},
    **{f"builtins.{kind.__name__}": _when_known(kind) for kind in (bool, float, int, len, max, min)},
    **{
        f"os.path.{name}": _when_known(getattr(posixpath, name))
        for name in ("basename", "dirname", "normpath", "split", "splitext")
    },
}
