"""All the facts about a repository, with the questions that span several files."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from dagyard.core.conventions import ARCHIVE_FOLDER, LEVELS, level_tag
from dagyard.core.generated import content_digest
from dagyard.facts.cache import Answers
from dagyard.facts.records import (
    AirflowFacts,
    ArchiveUse,
    DagFacts,
    FileFacts,
    Link,
    Mention,
    ModuleFacts,
    Remark,
    Site,
    TaskFacts,
)
from dagyard.facts.source.sources import module_at, places_of
from dagyard.facts.template_files import TaskTemplate
from dagyard.repository.airflowignore import IgnoreLine
from dagyard.repository.layout import IMPORT_ROOTS
from dagyard.repository.settings import Settings
from dagyard.repository.tree import File, Tree


@dataclass(eq=False)
class Candidate:
    """A Python file in the DAG folder."""

    file: File
    facts: FileFacts
    hidden_by: IgnoreLine | None
    missing_word: str | None
    """The word for want of which Airflow's safe mode skips the file."""

    @property
    def is_parsed(self) -> bool:
        return not self.hidden_by and not self.missing_word


@dataclass(eq=False)
class Dag:
    file: File
    facts: DagFacts
    loaded: bool
    templates: list[TaskTemplate]

    def template_mentions(self, *kinds: str) -> Iterator[Mention]:
        for template in self.templates:
            for name in template.facts.names if template.facts else ():
                if name.kind in kinds:
                    site = Site(template.key, name.line) if template.key else Site(self.file.key, template.task.line)
                    yield Mention(name.text, not name.kind.endswith("prefix"), site, template.task.line, "a template")

    @property
    def archives(self) -> list[tuple[TaskFacts, ArchiveUse, str]]:
        """Each archive that a task runs, with its key."""
        folder = f"data/{self.file.owner}/{ARCHIVE_FOLDER}"
        uses = ((task, use) for task in self.facts.tasks for use in task.archives)
        return [(task, use, posixpath.normpath(f"{folder}/{use.archive}")) for task, use in uses]

    @property
    def level(self) -> str | None:
        return next((level for level in LEVELS if level_tag(level) in (self.facts.tags or ())), None)

    @cached_property
    def connection_mentions(self) -> list[Mention]:
        return [*self.facts.connections, *self.template_mentions("connection", "connection prefix")]

    @property
    def connection_ids(self) -> list[str]:
        return sorted({mention.text for mention in self.connection_mentions if mention.exact})


@dataclass
class Facts:
    settings: Settings
    tree: Tree
    static: bool
    airflow_major: int
    airflow: AirflowFacts | None
    ignore_syntax: str
    candidates: list[Candidate]
    dags: list[Dag]
    """The DAGs that Airflow will have."""
    modules: dict[str, ModuleFacts]
    visible_resources: list[str]
    """Python files under a resources folder that `.airflowignore` fails to hide."""
    visible_extras: list[File]
    """Other files in the DAG folder that Airflow looks at."""
    codeowners: bytes | None

    @property
    def sound_files(self) -> Iterator[Candidate]:
        return (each for each in self.candidates if each.is_parsed and not each.facts.failure)

    @cached_property
    def imports(self) -> dict[str, list[tuple[Remark, str]]]:
        """For each Python file, its import statements that reach the repository, each with the key that it reaches."""
        answers = Answers(self.tree)

        @cache
        def reached(importer: str, name: str, dots: str) -> list[str]:
            return list(_imported(importer, name, dots, answers))

        # Only a relative import depends on who makes it.
        return {
            key: [
                (line, target) for line in module.imports for target in reached(line.kind and key, line.text, line.kind)
            ]
            for key, module in self.modules.items()
        }

    @cached_property
    def needs(self) -> dict[str, set[str]]:
        """For each file that Airflow parses, every file that it imports, reads or renders, itself included."""
        needs = {
            each.file.key: {each.file.key} | each.facts.files_read | {mention.text for mention in each.facts.paths}
            for each in self.candidates
            if each.is_parsed
        }
        for dag in self.dags:
            needs[dag.file.key].update(template.key for template in dag.templates if template.key)
            needs[dag.file.key].update(key for *_, key in dag.archives)
        for keys in needs.values():
            pending = list(keys)
            while pending:
                new = {target for _, target in self.imports.get(pending.pop(), ())} - keys
                keys |= new
                pending += new
        return {key: {each for each in keys if each in self.tree.files} for key, keys in needs.items()}

    @cached_property
    def needed(self) -> set[str]:
        """The files that some other file needs."""
        return {need for key, needs in self.needs.items() for need in needs if need != key}

    @cached_property
    def dags_by_id(self) -> dict[str, Dag]:
        return {dag.facts.id: dag for dag in self.dags if dag.facts.exact_id}

    @cached_property
    def links(self) -> list[tuple[Dag, TaskFacts, Link]]:
        return [(dag, task, task.link) for dag in self.dags for task in dag.facts.tasks if task.link]

    def is_helper(self, candidate: Candidate) -> bool:
        return candidate.file.key in self.needed or candidate.file.key.endswith("/__init__.py")

    def content_of(self, key: str) -> str:
        return content_digest({need: self.tree.files[need].digest for need in self.needs[key]})


def _imported(importer: str, name: str, dots: str, answers: Answers) -> Iterator[str]:
    """The modules and packages that an import statement runs."""
    parts = name.split(".")[0 if dots else 1 :]
    for place in places_of(name, len(dots), importer, IMPORT_ROOTS):
        for depth in range(len(parts) + 1):
            if not (key := module_at(answers, "/".join([place, *parts[:depth]]))):
                break
            yield key
