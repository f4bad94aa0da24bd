"""Which arguments name a connection, and which connections a team's DAG may reach."""

# dagyard: library

import inspect
import re
from collections.abc import Mapping
from typing import Any

from .ownership import Department

CONNECTION_ARGUMENT = re.compile(r"(?:^|_)conn_ids?$")

Parameters = Mapping[str, inspect.Parameter]


def constructors_of(kind: type) -> list[Parameters]:
    """The parameters of each `__init__` that a keyword can reach, from the class's own up through its bases."""
    reached: list[Parameters] = []
    for each in kind.__mro__[:-1]:
        if "__init__" in vars(each):
            reached.append(parameters := inspect.signature(vars(each)["__init__"]).parameters)
            if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
                break
    return reached


def connection_defaults(parameters: Parameters) -> dict[str, Any]:
    return {name: each.default for name, each in parameters.items() if CONNECTION_ARGUMENT.search(name)}


def is_allowed(department: Department, owner: str, text: str, *, exact: bool) -> bool | None:
    """`text` is the id, or the fixed beginning of a computed one. None when that leaves the answer open."""
    if not text:
        return None
    return department.may_use(owner, text) if exact else department.may_use_any_starting(owner, text)


def refusal(department: Department, team: str | None, text: str, origin: str, *, exact: bool) -> tuple[str, str]:
    """The connection's name, as a waiver gives it, and the message."""
    name = text if exact else f"{text}..."
    owner = department.owner_of(text)
    whose = f"is team {owner}'s" if owner else "is no team's"
    own = f"Use one that starts with '{team}_'" if team else "Give the file a team"
    cure = f"{own}, or have it listed under shared_connections."
    return name, f"The connection '{name}', reached by {origin}, {whose}. {cure}"
