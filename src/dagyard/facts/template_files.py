"""Finds the template files that a DAG's tasks name, as Jinja will on Composer."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from dagyard.core.mount import MOUNT
from dagyard.facts.records import DagFacts, Remark, TaskFacts, TemplateFacts
from dagyard.facts.templates import analyse_template
from dagyard.repository.tree import File, Tree, first_line_not_utf8

MAX_TEMPLATE_BYTES = 10_000_000


@dataclass(eq=False, slots=True)
class TaskTemplate:
    task: TaskFacts
    field: str
    name: str
    """As the task or an `include` spells it; empty for text that is written in the DAG."""
    key: str | None
    facts: TemplateFacts | None
    """None when no file has that name."""
    provided: frozenset[str] = frozenset()
    """Names that the including templates set."""


def search_folders(key: str, dag: DagFacts) -> list[str]:
    """The keys of the folders that Jinja searches. One outside the bucket holds nothing that is deployed."""
    inside = [
        f"{folder}/"[len(MOUNT) + 1 : -1] for folder in dag.searchpath or () if f"{folder}/".startswith(f"{MOUNT}/")
    ]
    return [posixpath.dirname(key), *inside]


def candidate_keys(name: str, folders: list[str]) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    path = "/".join(parts)
    return [] if ".." in parts else [f"{folder}/{path}".strip("/") for folder in folders]


class TemplateFiles:
    def __init__(self, tree: Tree, cached: dict[str, TemplateFacts]) -> None:
        self._tree = tree
        self._cached = cached
        self.used: dict[str, TemplateFacts] = {}

    def of(self, key: str, dag: DagFacts) -> list[TaskTemplate]:
        folders = search_folders(key, dag)
        found: list[TaskTemplate] = []
        for task in dag.tasks:
            seen: set[str] = set()
            for use in task.templates:
                first = TaskTemplate(task, use.field, use.file, None, use.inline)
                if use.file:
                    self._locate(first, (use.file,), folders, dag.template_syntax)
                found += self._with_includes(first, folders, dag.template_syntax, seen)
        return found

    def _with_includes(
        self, template: TaskTemplate, folders: list[str], syntax: str, seen: set[str]
    ) -> Iterator[TaskTemplate]:
        yield template
        for include in template.facts.includes if template.facts else ():
            if template.facts and include.choices and include.choices[0] not in seen:
                seen.add(include.choices[0])
                provided = template.provided.union(template.facts.assigned)
                inner = TaskTemplate(template.task, template.field, include.choices[0], None, None, provided)
                self._locate(inner, include.choices, folders, syntax)
                if inner.key or not include.optional:
                    yield from self._with_includes(inner, folders, syntax, seen)

    def _locate(self, template: TaskTemplate, names: tuple[str, ...], folders: list[str], syntax: str) -> None:
        for name in names:
            for key in candidate_keys(name, folders):
                if file := self._tree.files.get(key):
                    template.key, template.facts = key, self._facts(file, syntax)
                    return

    def _facts(self, file: File, syntax: str) -> TemplateFacts:
        if file.size > MAX_TEMPLATE_BYTES:
            return TemplateFacts(Remark(1, "size", f"it is over {MAX_TEMPLATE_BYTES // 1_000_000} MB. Split it"))
        name = file.digest + syntax
        if name not in self.used:
            self.used[name] = self._cached.get(name) or _analyse(file, syntax)
        return self.used[name]


def _analyse(file: File, syntax: str) -> TemplateFacts:
    if line := first_line_not_utf8(content := file.read()):
        return TemplateFacts(
            Remark(line, "encoding", "it is not UTF-8, which is how Airflow reads it. Save it as UTF-8")
        )
    return analyse_template(content.decode(), syntax)
