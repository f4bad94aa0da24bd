"""Evaluates expressions. What cannot be known becomes `Unknown`; a choice becomes `OneOf`."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from dagyard.facts.records import Site
from dagyard.facts.source import pure
from dagyard.facts.source.values import (
    MISSING,
    SCALARS,
    UNKNOWN,
    External,
    Function,
    Keywords,
    Scope,
    Value,
    either,
    for_each_option,
    options_of,
    unknown_from,
)

MAX_STEPS = 1_000_000
"""For one file: a few seconds, and several times what the largest DAGs need."""


class GaveUp(Exception):
    """The code is too long-running or too deep to follow."""


class Expressions(ABC):
    def __init__(self, key: str) -> None:
        self.key = key
        self.site = Site(key, 1)
        self.anchor = 1
        self.steps = 0
        self.live_reads = 0
        self.parsing = True
        """False once the code that is being followed is a task's."""

    @abstractmethod
    def call(self, callee: Value, args: list[Value], kwargs: Keywords) -> Value: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None: ...

    @abstractmethod
    def lift(self, real: object) -> Value:
        """The interpreter's view of a real object."""

    @abstractmethod
    def saw(self, value: Value) -> None:
        """Told of each value that is built, in case it is text of interest."""

    def move_to(self, node: ast.expr | ast.stmt, scope: Scope) -> None:
        self.site = Site(scope.key, node.lineno)
        if scope.key == self.key:
            self.anchor = node.lineno

    def evaluate(self, node: ast.expr | None, scope: Scope) -> Value:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise GaveUp
        if node is None:
            return None
        evaluator = _EVALUATORS.get(type(node))
        return evaluator(self, node, scope) if evaluator else UNKNOWN

    def decide(self, test: ast.expr, scope: Scope) -> bool | None:
        """The test's outcome, if it is the same in every environment."""
        before = self.live_reads
        value = self.evaluate(test, scope)
        # A loaded module's value may come from an environment variable that differs in production.
        return self.truth(value) if self.live_reads == before else None

    def truth(self, value: Value) -> bool | None:
        # In a task, a container that looks empty may have been filled by code that was not followed.
        return None if not self.parsing and isinstance(value, list | dict) and not value else pure.truth(value)

    def own_name(self, scope: Scope, name: str) -> Value:
        if scope.live is not None and name in scope.live:
            self.live_reads += 1
            if name not in scope.names:
                scope.names[name] = self.lift(scope.live[name])
        return scope.names.get(name, MISSING)

    def item(self, container: Value, index: Value) -> Value:
        return pure.subscript(container, index)

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope) -> Function:
        positional = [*node.args.posonlyargs, *node.args.args]
        defaults = [
            *zip(reversed(positional), reversed(node.args.defaults), strict=False),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        return Function(node, scope, {arg.arg: self.evaluate(default, scope) for arg, default in defaults if default})

    def _built(self, value: Value, node: ast.expr, scope: Scope) -> Value:
        self.move_to(node, scope)
        self.saw(value)
        return value

    def _evaluate_Constant(self, node: ast.Constant, scope: Scope) -> Value:
        if isinstance(node.value, str):
            return self._built(node.value, node, scope)
        return node.value if isinstance(node.value, SCALARS) else UNKNOWN

    def _evaluate_Name(self, node: ast.Name, scope: Scope) -> Value:
        searched: Scope | None = scope
        while searched:
            if (value := self.own_name(searched, node.id)) is not MISSING:
                return value if searched.live is None else self._built(value, node, scope)
            searched = searched.parent
        return External(f"builtins.{node.id}") if hasattr(builtins, node.id) else UNKNOWN

    def _evaluate_Attribute(self, node: ast.Attribute, scope: Scope) -> Value:
        owner = self.evaluate(node.value, scope)
        self.move_to(node, scope)
        return self._built(for_each_option(lambda option: self.attribute(option, node.attr), owner), node, scope)

    def _evaluate_Subscript(self, node: ast.Subscript, scope: Scope) -> Value:
        container, index = self.evaluate(node.value, scope), self.evaluate(node.slice, scope)
        self.move_to(node, scope)
        return self._built(for_each_option(self.item, container, index), node, scope)

    def _evaluate_Slice(self, node: ast.Slice, scope: Scope) -> Value:
        return slice(*(self.evaluate(bound, scope) for bound in (node.lower, node.upper, node.step)))

    def _evaluate_Call(self, node: ast.Call, scope: Scope) -> Value:
        callee = self.evaluate(node.func, scope)
        args = self._sequence(node.args, scope)
        kwargs: Keywords = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            if keyword.arg:
                kwargs[keyword.arg] = value
            else:
                kwargs |= pure.keywords_of(value)
        results = []
        for option in options_of(callee):
            self.move_to(node, scope)
            results.append(self.call_in(scope, option, args, kwargs))
        return self._built(either(results), node, scope)

    def call_in(self, scope: Scope, callee: Value, args: list[Value], kwargs: Keywords) -> Value:
        return self.call(callee, args, kwargs)

    def _evaluate_JoinedStr(self, node: ast.JoinedStr, scope: Scope) -> Value:
        parts = [part.value if isinstance(part, ast.Constant) else self.evaluate(part, scope) for part in node.values]
        for part in parts:
            self._built(part, node, scope)
        return self._built(for_each_option(pure.concatenate, *parts), node, scope)

    def _evaluate_FormattedValue(self, node: ast.FormattedValue, scope: Scope) -> Value:
        value = self.evaluate(node.value, scope)
        return UNKNOWN if node.conversion == ord("r") else pure.formatted(value, self.evaluate(node.format_spec, scope))

    def _evaluate_BinOp(self, node: ast.BinOp, scope: Scope) -> Value:
        left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
        return self._built(for_each_option(lambda a, b: pure.binary(node.op, a, b), left, right), node, scope)

    def _evaluate_UnaryOp(self, node: ast.UnaryOp, scope: Scope) -> Value:
        operand = self.evaluate(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return UNKNOWN if (outcome := self.truth(operand)) is None else not outcome
        return pure.attempt(lambda: -operand) if isinstance(node.op, ast.USub) else UNKNOWN

    def _evaluate_Compare(self, node: ast.Compare, scope: Scope) -> Value:
        operands = [self.evaluate(operand, scope) for operand in (node.left, *node.comparators)]
        if len(node.ops) > 1:
            return unknown_from(*operands)
        return for_each_option(lambda a, b: pure.compare(node.ops[0], a, b), *operands)

    def _evaluate_BoolOp(self, node: ast.BoolOp, scope: Scope) -> Value:
        stops_at = isinstance(node.op, ast.Or)
        results: list[Value] = []
        for operand in node.values[:-1]:
            before = self.live_reads
            value = self.evaluate(operand, scope)
            results += [option for option in options_of(value) if pure.truth(option) in (stops_at, None)]
            if self.truth(value) is stops_at and (stops_at or self.live_reads == before):
                return either(results)
        return either([*results, self.evaluate(node.values[-1], scope)])

    def _evaluate_IfExp(self, node: ast.IfExp, scope: Scope) -> Value:
        outcome = self.decide(node.test, scope)
        branches = [node.body, node.orelse] if outcome is None else [node.body if outcome else node.orelse]
        return either(self.evaluate(branch, scope) for branch in branches)

    def _evaluate_NamedExpr(self, node: ast.NamedExpr, scope: Scope) -> Value:
        self.assign(node.target, value := self.evaluate(node.value, scope), scope)
        return value

    def _evaluate_Lambda(self, node: ast.Lambda, scope: Scope) -> Value:
        return self.define(node, scope)

    def _evaluate_Await(self, node: ast.Await, scope: Scope) -> Value:
        return self.evaluate(node.value, scope)

    def _evaluate_Yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Value:
        value = self.evaluate(node.value, scope)
        scope.yielded += [value] if isinstance(node, ast.Yield) else pure.items_of(value)
        return UNKNOWN

    _evaluate_YieldFrom = _evaluate_Yield

    def _sequence(self, nodes: list[ast.expr], scope: Scope) -> list[Value]:
        values = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += pure.items_of(self.evaluate(node.value, scope))[: pure.MAX_ITEMS]
            else:
                values.append(self.evaluate(node, scope))
        return values

    def _evaluate_List(self, node: ast.List | ast.Set, scope: Scope) -> Value:
        return self._sequence(node.elts, scope)

    _evaluate_Set = _evaluate_List

    def _evaluate_Tuple(self, node: ast.Tuple, scope: Scope) -> Value:
        return tuple(self._sequence(node.elts, scope))

    def _evaluate_Dict(self, node: ast.Dict, scope: Scope) -> Value:
        entries: dict[Any, Value] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                entries |= pure.entries_of(self.evaluate(value, scope))
            else:
                entries[pure.key_of(self.evaluate(key, scope))] = self.evaluate(value, scope)
        return entries

    def _comprehend(self, loops: list[ast.comprehension], scope: Scope, make: Callable[[], Value]) -> list[Value]:
        if not loops:
            return [make()]
        made = []
        for item in pure.items_of(self.evaluate(loops[0].iter, scope)):
            self.assign(loops[0].target, item, scope)
            if all(self.decide(test, scope) is not False for test in loops[0].ifs):
                made += self._comprehend(loops[1:], scope, make)
        return made

    def _evaluate_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: Scope) -> Value:
        inner = Scope(scope.key, scope)
        return self._comprehend(node.generators, inner, lambda: self.evaluate(node.elt, inner))

    _evaluate_SetComp = _evaluate_GeneratorExp = _evaluate_ListComp

    def _evaluate_DictComp(self, node: ast.DictComp, scope: Scope) -> Value:
        inner = Scope(scope.key, scope)
        pairs = self._comprehend(node.generators, inner, lambda: self._sequence([node.key, node.value], inner))
        return {pure.key_of(key): value for key, value in pairs}


def methods_by_node(of: type, prefix: str) -> dict[type, Callable[..., Any]]:
    return {getattr(ast, name.removeprefix(prefix)): each for name, each in vars(of).items() if name.startswith(prefix)}


_EVALUATORS = methods_by_node(Expressions, "_evaluate_")
