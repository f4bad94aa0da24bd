"""What any Python file's own text shows: its imports, and values that should not be written into it."""

import ast
import re
from collections.abc import Iterator

from dagyard.core.redaction import SECRET_NAME, SECRET_SHAPES
from dagyard.facts.records import ModuleFacts, Remark

_SECRET_NAME = re.compile(rf"(.*[_-])?{SECRET_NAME}", re.IGNORECASE)
_PROJECT_NAME = re.compile(r"(.*_)?project(_id)?", re.IGNORECASE)
_PROJECT_ID = re.compile(r"(?=.*-)[a-z][a-z0-9-]{4,28}[a-z0-9]")
_ENVIRONMENT_NAME = re.compile(r"(.*_)?(env|environment|environment_name)", re.IGNORECASE)
_ENVIRONMENTS = {"dev", "development", "prod", "production", "stage", "staging", "test"}
_DATABASE_IMPORT = re.compile(r"airflow\.(utils\.(session|db)\.(create|provide)_session|settings\.(Session|engine))")
_DATABASE_CALLS = {"settings.Session", "DagRun.find", "DagModel.get_dagmodel", "DagModel.get_current", "XCom.get_many"}
# Words joined by separators name a secret; they are not one.
_NAME_OF_A_SECRET = re.compile(r"[A-Za-z]+([_./:-]+[A-Za-z]+|[_/-]v?\d{1,2})+/?|.*[\s{$<*].*", re.DOTALL)

_NamesValues = ast.keyword | ast.Assign | ast.AnnAssign | ast.Dict


def describe_module(syntax: ast.Module | None) -> ModuleFacts:
    facts = ModuleFacts()
    for node in ast.walk(syntax) if syntax else ():
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str) and len(node.value) > 12 and SECRET_SHAPES.search(node.value):
                facts.literals.append(Remark(node.lineno, "secret", "a string"))
        elif isinstance(node, ast.Import):
            facts.imports += [Remark(node.lineno, "", alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            dots = "." * node.level
            facts.imports += [
                Remark(node.lineno, dots, f"{node.module or ''}.{each.name}".strip(".*")) for each in node.names
            ]
        elif isinstance(node, ast.Attribute):
            if isinstance(node.value, ast.Name) and (name := f"{node.value.id}.{node.attr}") in _DATABASE_CALLS:
                facts.database_uses.append(Remark(node.lineno, "", name))
        elif isinstance(node, _NamesValues):
            for name, value in _named_values(node):
                if (
                    isinstance(value, ast.Constant)
                    and isinstance(value.value, str)
                    and (kind := _kind(name, value.value))
                ):
                    facts.literals.append(Remark(value.lineno, kind, name if kind == "secret" else value.value))
    uses_airflow = any(line.text.startswith("airflow") for line in facts.imports)
    sessions = [line for line in facts.imports if _DATABASE_IMPORT.fullmatch(line.text)]
    facts.database_uses = sorted([*facts.database_uses, *sessions]) if uses_airflow else []
    return facts


def _named_values(node: _NamesValues) -> Iterator[tuple[str, ast.expr | None]]:
    if isinstance(node, ast.keyword):
        yield node.arg or "", node.value
    elif isinstance(node, ast.Dict):
        yield from (
            (str(key.value), value)
            for key, value in zip(node.keys, node.values, strict=True)
            if isinstance(key, ast.Constant)
        )
    else:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        yield getattr(target, "id", None) or getattr(target, "attr", ""), node.value


def _kind(name: str, value: str) -> str | None:
    if _SECRET_NAME.fullmatch(name) and len(value) >= 6 and not _NAME_OF_A_SECRET.fullmatch(value):
        return "secret"
    if _PROJECT_NAME.fullmatch(name) and _PROJECT_ID.fullmatch(value) and value != "bigquery-public-data":
        return "project"
    return "environment" if _ENVIRONMENT_NAME.fullmatch(name) and value.lower() in _ENVIRONMENTS else None
