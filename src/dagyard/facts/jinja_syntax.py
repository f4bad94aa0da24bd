"""Reads a template's syntax tree."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, meta, nodes
from jinja2.filters import FILTERS
from jinja2.tests import TESTS
from jinja2.visitor import NodeTransformer

from dagyard.facts.records import Include, Remark, TemplateFacts
from dagyard.facts.source.paths import mounted_paths

_GUARDS = {"default", "d", "defined", "undefined"}
_SCOPED = (nodes.Assign, nodes.AssignBlock, nodes.For, nodes.Macro, nodes.With, nodes.Import, nodes.FromImport,
           nodes.Block, nodes.CallBlock)  # fmt: skip


def read_template(text: str, options: dict[str, Any]) -> TemplateFacts:
    # Only Jinja's own extensions are loaded: another would be the DAG's code.
    extensions = [name for name in options.get("extensions", ["jinja2.ext.do"]) if name.startswith("jinja2.ext.")]
    settings = tuple(sorted((name, value) for name, value in options.items() if name != "extensions"))
    try:
        environment = _environment(settings, tuple(extensions))
        template = environment.parse(text)
        template = _with_constants_filled_in(template)
        found = list(_with_parents(template))
        free = _free_names(template, [node for node, _ in found], environment)
    except TemplateSyntaxError as error:
        return TemplateFacts(error=Remark(error.lineno, "syntax", error.message or "invalid syntax"))
    except (AssertionError, AttributeError, RecursionError, TypeError) as error:
        return TemplateFacts(error=Remark(1, "syntax", f"Jinja cannot read it ({type(error).__name__})"))
    guarded = {spelling for node, _ in found for spelling in _guarded_by(node)}
    names = {remark for node, parents in found for remark in _remarks(node, parents, free, guarded)}
    for number, line in enumerate(text.splitlines(), 1):
        names.update(Remark(number, "path", key) for key, is_mounted in mounted_paths(line) if is_mounted)
    return TemplateFacts(
        names=sorted(names),
        assigned=sorted({name for node, _ in found for name in _assigned(node)}),
        includes=[include for node, _ in found if (include := _include(node))],
    )


@cache
def _environment(settings: tuple[tuple[str, Any], ...], extensions: tuple[str, ...]) -> Environment:
    return Environment(extensions=extensions, **dict(settings))


def _with_constants_filled_in(template: nodes.Template) -> nodes.Template:
    """`{% set name = 'x' %}{{ conn[name] }}` then reads as `{{ conn['x'] }}`."""
    sets = [
        (node.target.name, node.node)
        for node in template.body
        if isinstance(node, nodes.Assign) and isinstance(node.target, nodes.Name)
    ]
    if not sets:
        return template
    stores = Counter(node.name for node in template.find_all(nodes.Name) if node.ctx != "load")
    constants = {name: value for name, value in sets if stores[name] == 1 and _fixed_text(value)[1]}

    class Filler(NodeTransformer):
        def visit_Name(self, node: nodes.Name) -> nodes.Node:
            return constants.get(node.name, node) if node.ctx == "load" else node

    Filler().visit(template)
    return template


def _with_parents(
    node: nodes.Node, parents: tuple[nodes.Node, ...] = ()
) -> Iterator[tuple[nodes.Node, tuple[nodes.Node, ...]]]:
    yield node, parents
    for child in node.iter_child_nodes():
        yield from _with_parents(child, (node, *parents[:1]))


def _free_names(template: nodes.Template, found: list[nodes.Node], environment: Environment) -> set[str]:
    if not any(isinstance(node, _SCOPED) for node in found):
        return {node.name for node in found if isinstance(node, nodes.Name)} - environment.globals.keys()
    # Working out scopes compiles the template, which fails on a filter that only the DAG knows.
    for node in found:
        if isinstance(node, nodes.Filter | nodes.Test):
            (environment.filters if isinstance(node, nodes.Filter) else environment.tests).setdefault(
                node.name, lambda *_: None
            )
    return meta.find_undeclared_variables(template)


def _guarded_by(node: nodes.Node) -> Iterator[str]:
    """What the template is seen to do without, or to supply itself."""
    match node:
        case nodes.Filter() | nodes.Test() if node.name in _GUARDS:
            yield _spelling(node.node)
        case nodes.Compare(expr=nodes.Const(value=key), ops=[nodes.Operand(op="in" | "notin", expr=container)]):
            yield f"{_spelling(container)}.{key}"
        case nodes.If() | nodes.CondExpr():
            for call in (node.test, *node.test.find_all(nodes.Call)):
                match call:
                    case nodes.Call(node=nodes.Getattr(attr="get", node=container), args=[nodes.Const(value=key), *_]):
                        yield f"{_spelling(container)}.{key}"
            if isinstance(node, nodes.If):
                # Jinja counts a name as undeclared even when every branch sets it.
                for statement in (*node.body, *node.else_):
                    if isinstance(statement, nodes.Assign | nodes.AssignBlock):
                        targets = (statement.target, *statement.target.find_all(nodes.Name))
                        yield from (target.name for target in targets if isinstance(target, nodes.Name))


def _remarks(node: nodes.Node, parents: tuple[nodes.Node, ...], free: set[str], guarded: set[str]) -> Iterator[Remark]:
    if isinstance(node, nodes.Filter) and node.name not in FILTERS:
        yield Remark(node.lineno, "filter", node.name)
    elif isinstance(node, nodes.Test) and node.name not in TESTS:
        yield Remark(node.lineno, "test", node.name)
    elif isinstance(node, nodes.Getattr) and node.attr.startswith("data_interval_"):
        yield Remark(node.lineno, "attribute", node.attr)
    if not (isinstance(node, nodes.Name) and node.ctx == "load" and node.name in free):
        return
    yield Remark(node.lineno, "optional" if node.name in guarded else "variable", node.name)
    member, exact = _member(node, parents)
    if node.name == "conn":
        yield Remark(node.lineno, "connection" if exact else "connection prefix", member)
    elif node.name == "params" and exact and _spelling(parents[0]) not in guarded and not _is_called(parents):
        yield Remark(node.lineno, "param", member)


def _is_called(parents: tuple[nodes.Node, ...]) -> bool:
    return len(parents) > 1 and isinstance(parents[1], nodes.Call) and parents[1].node is parents[0]


def _member(name: nodes.Name, parents: tuple[nodes.Node, ...]) -> tuple[str, bool]:
    """What `x` is in `name.x`, `name[x]` or `name.get(x)`, and whether all of it is known."""
    parent = parents[0]
    if isinstance(parent, nodes.Getitem) and parent.node is name:
        return _fixed_text(parent.arg)
    if not isinstance(parent, nodes.Getattr):
        return "", False
    if parent.attr == "get" and _is_called(parents):
        arguments = getattr(parents[1], "args", [])
        return _fixed_text(arguments[0]) if arguments else ("", False)
    return parent.attr, True


def _fixed_text(node: nodes.Node) -> tuple[str, bool]:
    if isinstance(node, nodes.Const):
        return str(node.value), True
    text = ""
    for part in node.iter_child_nodes() if isinstance(node, nodes.Concat | nodes.Add) else ():
        fixed, exact = _fixed_text(part)
        text += fixed
        if not exact:
            return text, False
    return text, bool(text)


def _spelling(node: nodes.Node | None) -> str:
    if isinstance(node, nodes.Getattr):
        return f"{_spelling(node.node)}.{node.attr}"
    if isinstance(node, nodes.Getitem):
        return f"{_spelling(node.node)}.{_fixed_text(node.arg)[0]}"
    return node.name if isinstance(node, nodes.Name) else "?"


def _assigned(node: nodes.Node) -> list[str]:
    if isinstance(node, nodes.FromImport):
        return [name if isinstance(name, str) else name[1] for name in node.names]
    if isinstance(node, nodes.Import):
        return [node.target]
    if isinstance(node, nodes.For):
        return ["loop"]
    return [node.name] if isinstance(node, nodes.Macro) or (isinstance(node, nodes.Name) and node.ctx != "load") else []


def _include(node: nodes.Node) -> Include | None:
    if not isinstance(node, nodes.Include | nodes.Import | nodes.FromImport | nodes.Extends):
        return None
    choices = node.template.items if isinstance(node.template, nodes.List | nodes.Tuple) else [node.template]
    texts = [_fixed_text(choice) for choice in choices]
    known = tuple(text for text, _ in texts) if all(exact for _, exact in texts) else ()
    return Include(node.lineno, known, getattr(node, "ignore_missing", False))
