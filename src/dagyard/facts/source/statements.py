"""Follows statements. Where a test cannot be decided, every branch is followed and the results are merged."""

import ast
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from dagyard.facts.source import pure
from dagyard.facts.source.expressions import Expressions, methods_by_node
from dagyard.facts.source.values import (
    MISSING,
    REST,
    SIMPLE,
    UNKNOWN,
    Class,
    External,
    Function,
    Instance,
    Made,
    Module,
    Scope,
    Value,
    either,
    for_each_option,
    leaves,
    options_of,
    shape_of,
)

Names = dict[str, Value]
Loop = ast.For | ast.AsyncFor | ast.While
_MAX_PASSES = 3
_ABSENCE_ERRORS = {"builtins.AttributeError", "builtins.ImportError", "builtins.ModuleNotFoundError"}
_ANY_ERROR = {"builtins.BaseException", "builtins.Exception"}
_FOLLOWED_SPECIAL_METHODS = ("__init__", "__post_init__", "__call__", "__repr__", "__str__")


@dataclass
class _Loop:
    """The names at each `break` and `continue`."""

    breaks: list[Names] = field(default_factory=list)
    continues: list[Names] = field(default_factory=list)


class Statements(Expressions):
    def __init__(self, key: str) -> None:
        super().__init__(key)
        self._loops: list[_Loop] = []
        self._trying: list[tuple[Scope, list[Names]]] = []
        self.absence_is_tolerated = False
        """Whether the code would carry on if a module or a name in it were missing."""
        self.in_doubt = 0
        """How many undecided branches enclose the current statement."""

    @abstractmethod
    def import_module(self, name: str, level: int, scope: Scope) -> Value: ...

    @abstractmethod
    def decorate(self, decorator: Value, value: Value) -> Value: ...

    @abstractmethod
    def changed_outside_state(self) -> None:
        """Told when code changes, or may change, something that is not the repository's own."""

    @contextmanager
    def entered(self, manager: Value) -> Iterator[Value]:
        yield manager

    @contextmanager
    def tolerating_absence(self, tolerates: bool) -> Iterator[None]:
        before = self.absence_is_tolerated
        self.absence_is_tolerated |= tolerates
        try:
            yield
        finally:
            self.absence_is_tolerated = before

    def execute(self, block: Sequence[ast.stmt], scope: Scope) -> bool:
        """Returns whether control can reach the end of the block."""
        for node in block:
            executor = _EXECUTORS.get(type(node))
            if executor and executor(self, node, scope) is False:
                return False
        return True

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, value, scope)
        elif isinstance(target, ast.Tuple | ast.List):
            for index, part in enumerate(target.elts):
                self.assign(part, either(_unpacked(each, index, len(target.elts)) for each in options_of(value)), scope)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, [value], scope)
        elif isinstance(target, ast.Attribute):
            for owner in options_of(self.evaluate(target.value, scope)):
                self.set_attribute(owner, target.attr, value)
        elif isinstance(target, ast.Subscript):
            index = self.evaluate(target.slice, scope)
            for container in options_of(self.evaluate(target.value, scope)):
                if isinstance(container, dict):
                    self.store_item(container, pure.key_of(index), value)
                elif isinstance(container, list) and isinstance(index, int) and 0 <= index < len(container):
                    container[index] = either([container[index], value]) if self.in_doubt else value
                elif isinstance(container, list):
                    container.append(value)
                else:
                    self.changed_outside_state()

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, Instance):
            self.store(owner.attributes.names, name, value)
        elif isinstance(owner, Module):
            self.store(owner.scope.names, name, value)
        elif isinstance(owner, Class):
            self.store(owner.members, name, value)
        elif isinstance(owner, Made) and not owner.name.startswith("builtins."):
            self.store(owner.kwargs, name, value)
        elif not isinstance(owner, Function):
            self.changed_outside_state()

    def store(self, names: dict[Value, Value], name: Value, value: Value) -> None:
        """Sets an attribute or a global, which later calls may read."""
        self.store_item(names, name, value)

    def store_item(self, entries: dict[Value, Value], key: Value, value: Value) -> None:
        entries[key] = either([entries[key], value]) if self.in_doubt and key in entries else value

    def _bind(self, name: str, value: Value, scope: Scope) -> None:
        if name not in scope.shared_names:
            scope.names[name] = value
            for guarded, seen in self._trying:
                if guarded is scope:
                    seen.append({name: value})
            return
        while scope.parent and (name in scope.shared_names or self.own_name(scope, name) is MISSING):
            scope = scope.parent
        self.store(scope.names, name, value)

    def _from(self, names: Names, block: Sequence[ast.stmt], scope: Scope) -> list[Names]:
        """Follows a block that may or may not run. Gives the names at its end, if control gets there."""
        _join([names], scope)
        self.in_doubt += 1
        try:
            return [scope.names.copy()] if self.execute(block, scope) else []
        finally:
            self.in_doubt -= 1

    def _any_block(self, blocks: Sequence[Sequence[ast.stmt]], scope: Scope) -> bool:
        before = scope.names.copy()
        return _join([end for block in blocks for end in self._from(before, block, scope)], scope)

    def _execute_Expr(self, node: ast.Expr, scope: Scope) -> None:
        if not isinstance(node.value, ast.Constant):
            self.evaluate(node.value, scope)

    def _execute_Assert(self, node: ast.Assert, scope: Scope) -> None:
        self.evaluate(node.test, scope)

    def _execute_Assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.evaluate(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)

    def _execute_AnnAssign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value, scope), scope)

    def _execute_AugAssign(self, node: ast.AugAssign, scope: Scope) -> None:
        old, operand = self.evaluate(node.target, scope), self.evaluate(node.value, scope)
        if isinstance(old, External):
            self.changed_outside_state()
        self.assign(node.target, for_each_option(lambda a, b: pure.binary(node.op, a, b), old, operand), scope)

    def _execute_Delete(self, node: ast.Delete, scope: Scope) -> None:
        if not all(isinstance(target, ast.Name) for target in node.targets):
            self.changed_outside_state()

    def _execute_Global(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
        scope.shared_names.update(node.names)

    _execute_Nonlocal = _execute_Global

    def _execute_Return(self, node: ast.Return, scope: Scope) -> bool:
        scope.returned.append(self.evaluate(node.value, scope))
        return False

    def _execute_Raise(self, node: ast.Raise, scope: Scope) -> bool:
        self.evaluate(node.exc, scope)
        return False

    def _execute_Continue(self, node: ast.Continue | ast.Break, scope: Scope) -> bool:
        for loop in self._loops[-1:]:
            (loop.breaks if isinstance(node, ast.Break) else loop.continues).append(scope.names.copy())
        return False

    _execute_Break = _execute_Continue

    def _execute_If(self, node: ast.If, scope: Scope) -> bool:
        outcome = self.decide(node.test, scope)
        if outcome is None:
            return self._any_block([node.body, node.orelse], scope)
        return self.execute(node.body if outcome else node.orelse, scope)

    def _execute_Match(self, node: ast.Match, scope: Scope) -> bool:
        self.evaluate(node.subject, scope)
        return self._any_block([*(case.body for case in node.cases), []], scope)

    def _execute_For(self, node: ast.For | ast.AsyncFor, scope: Scope) -> bool:
        # In a task, a list that looks empty may have been filled by code that was not followed.
        items = pure.items_of(self.evaluate(node.iter, scope)) or [UNKNOWN] * (not self.parsing)
        with self._in_loop() as loop:
            goes_on = all(self._iterate(node, item, loop, scope) for item in items)
        return _join([*loop.breaks, *self._after_loop(node, scope, goes_on)], scope)

    _execute_AsyncFor = _execute_For

    def _execute_While(self, node: ast.While, scope: Scope) -> bool:
        with self._in_loop() as loop:
            self._iterate(node, UNKNOWN, loop, scope)
        return _join([*loop.breaks, *self._after_loop(node, scope, True)], scope)

    @contextmanager
    def _in_loop(self) -> Iterator[_Loop]:
        self._loops.append(_Loop())
        try:
            yield self._loops[-1]
        finally:
            self._loops.pop()

    def _after_loop(self, node: Loop, scope: Scope, goes_on: bool) -> list[Names]:
        return [scope.names.copy()] if goes_on and self.execute(node.orelse, scope) else []

    def _iterate(self, node: Loop, item: Value, loop: _Loop, scope: Scope) -> bool:
        """One pass for a known item; an unknown one stands for any number. Returns whether the loop can go on."""

        def one_pass() -> list[Names]:
            if isinstance(node, ast.While):
                self.evaluate(node.test, scope)
            else:
                self.assign(node.target, item, scope)
            ends = [scope.names.copy()] if self.execute(node.body, scope) else []
            ends, loop.continues = [*ends, *loop.continues], []
            return ends

        if item is not UNKNOWN:
            return _join(one_pass(), scope)
        self.in_doubt += 1
        # While parsing, a second pass would make every task twice.
        for number in range(1 if self.parsing else _MAX_PASSES):
            before = scope.names.copy()
            _join([before, *one_pass()], scope)
            changing = [name for name, old in before.items() if _differ(old, scope.names[name])]
            if not changing:
                break
            if number or self.parsing:
                scope.names.update({name: either([scope.names[name], UNKNOWN]) for name in changing})
        self.in_doubt -= 1
        return True

    def _execute_Try(self, node: ast.Try | ast.TryStar, scope: Scope) -> bool:
        # A handler can start from any point of the body.
        self._trying.append((scope, seen := [scope.names.copy()]))
        try:
            with self.tolerating_absence(any(self._survives_absence(handler, scope) for handler in node.handlers)):
                goes_on = self.execute(node.body, scope)
        finally:
            self._trying.pop()
        after_body = scope.names.copy()
        ends = self._from(after_body, node.orelse, scope) if goes_on else []
        for handler in node.handlers:
            _join(seen, scope)
            ends += self._from(scope.names.copy(), handler.body, scope)
        _join(ends or seen, scope)
        if all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in node.body):
            # `except ImportError` names the same thing elsewhere; following both would double every task.
            scope.names.update({name: value for name, value in after_body.items() if value is not UNKNOWN})
        return self.execute(node.finalbody, scope) and bool(ends)

    _execute_TryStar = _execute_Try

    def _survives_absence(self, handler: ast.ExceptHandler, scope: Scope) -> bool:
        caught = _error_names(self.evaluate(handler.type, scope)) if handler.type else _ANY_ERROR
        swallows = not isinstance(handler.body[-1], ast.Raise)
        return bool(caught & _ABSENCE_ERRORS or (swallows and caught & _ANY_ERROR))

    def _execute_With(self, node: ast.With | ast.AsyncWith, scope: Scope) -> bool:
        with ExitStack() as stack:
            for item in node.items:
                value = stack.enter_context(self.entered(self.evaluate(item.context_expr, scope)))
                if isinstance(value, Made) and value.name == "contextlib.suppress":
                    caught = _error_names(value.args)
                    stack.enter_context(self.tolerating_absence(bool(caught & (_ABSENCE_ERRORS | _ANY_ERROR))))
                if item.optional_vars:
                    self.assign(item.optional_vars, value, scope)
            return self.execute(node.body, scope)

    _execute_AsyncWith = _execute_With

    def _execute_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
        self._bind(node.name, self._decorated(self.define(node, scope), node.decorator_list, scope), scope)

    _execute_AsyncFunctionDef = _execute_FunctionDef

    def _execute_ClassDef(self, node: ast.ClassDef, scope: Scope) -> None:
        body = Scope(scope.key, scope)
        self.execute(node.body, body)
        annotated = [line.target for line in node.body if isinstance(line, ast.AnnAssign)]
        fields = [target.id for target in annotated if isinstance(target, ast.Name)]
        defined = Class(node.name, [self.evaluate(base, scope) for base in node.bases], body.names, fields)
        for name, member in body.names.items():
            if isinstance(member, Function) and member.scope is body:
                member.defined_in, member.scope = defined, scope
                # Python calls these by itself, where the interpreter does not look.
                if name.startswith("__") and name not in _FOLLOWED_SPECIAL_METHODS:
                    self.changed_outside_state()
        if node.keywords:
            self.changed_outside_state()
        self._bind(node.name, self._decorated(defined, node.decorator_list, scope), scope)

    def _decorated(self, value: Value, decorators: list[ast.expr], scope: Scope) -> Value:
        for node in reversed(decorators):
            decorator = self.evaluate(node, scope)
            self.move_to(node, scope)
            value = self.decorate(options_of(decorator)[0], value)
        return value

    def _execute_Import(self, node: ast.Import, scope: Scope) -> None:
        self.move_to(node, scope)
        for alias in node.names:
            module = self.import_module(alias.name, 0, scope)
            top = alias.name.partition(".")[0]
            self._bind(alias.asname or top, module if alias.asname else self.import_module(top, 0, scope), scope)

    def _execute_ImportFrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        self.move_to(node, scope)
        module = self.import_module(node.module or "", node.level, scope)
        for alias in node.names:
            self.move_to(node, scope)
            if alias.name != "*":
                self._bind(alias.asname or alias.name, self.imported_name(module, alias.name), scope)
            elif isinstance(module, Module):
                public = [name for name in (*module.scope.names, *(module.scope.live or ())) if name[0] != "_"]
                scope.names.update({name: self.own_name(module.scope, name) for name in public})
            else:
                # Any name may now exist.
                scope.names[REST] = UNKNOWN

    def imported_name(self, module: Value, name: str) -> Value:
        return self.attribute(module, name)


_EXECUTORS = methods_by_node(Statements, "_execute_")


def _error_names(caught: Value) -> set[str]:
    return {each.name for each in leaves(caught) if isinstance(each, External)}


def _join(ways: list[Names], scope: Scope) -> bool:
    """Gives each name every value that it has on any of the ways here. Returns whether there is a way."""
    if len(ways) == 1:
        scope.names.clear()
        scope.names.update(ways[0])
    elif ways:
        joined = ways[0].copy()
        differing = set()
        for names in ways[1:]:
            differing.update([name for name, value in names.items() if joined.setdefault(name, value) is not value])
        for name in differing:
            joined[name] = either(names[name] for names in ways if name in names)
        scope.names.update(joined)
    return bool(ways)


def _differ(old: Value, new: Value) -> bool:
    return old is not new and _options(old) != _options(new)


def _options(value: Value) -> set[object]:
    """The possibilities that can decide a branch or make up a name."""
    return {shape_of(option) for option in options_of(value) if isinstance(option, SIMPLE)}


def _unpacked(value: Value, index: int, count: int) -> Value:
    items = pure.items_of(value)
    return items[index] if len(items) == count else either(items)
