"""Works out the facts that the cache does not have. Airflow loads files while this process reads and lints them."""

import ast
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from dagyard.facts.cache import TODAY, Answers
from dagyard.facts.lint import Flake8, airflow3_remarks
from dagyard.facts.loader.client import Loader
from dagyard.facts.loader.messages import Job, Loaded
from dagyard.facts.modules import describe_module
from dagyard.facts.records import AirflowFacts, Failure, FileFacts, ModuleFacts
from dagyard.facts.source.sketcher import Reading, read_source
from dagyard.facts.source.sources import Sources, parse
from dagyard.repository.settings import Lint, Settings
from dagyard.repository.tree import File, Tree

_FILES_PER_BATCH = 50
"""Enough to be worth forking workers for."""


@dataclass
class Fresh:
    files: dict[str, FileFacts]
    uncacheable: set[str]
    modules: list[ModuleFacts]
    airflow: AirflowFacts | None = None


@dataclass
class Work:
    to_read: list[str]
    to_load: list[str]
    to_lint: list[File]
    to_skim: set[str]
    """Those of `to_read` that Airflow does not parse."""


def work_out(work: Work, tree: Tree, settings: Settings, airflow_major: int, loader: Loader | None) -> Fresh:
    answers = Answers(tree)
    sources = Sources(answers)
    readings, linter = {}, _Linter(work.to_lint, settings)
    jobs: list[Job] = []
    for key in (*work.to_load, *work.to_read):
        syntax = sources.syntax(key)
        readings[key] = reading = read_source(key, tree.owner_of(key), sources, airflow_major, skim=key in work.to_skim)
        if syntax is None:
            reading.facts.failure = Failure("it is not valid Python")
        if loader and len(readings) <= len(work.to_load):
            loader.preload(reading.imports)
            jobs.append(reading.job)
            if len(jobs) == _FILES_PER_BATCH or len(readings) == len(work.to_load):
                loader.submit(tree, jobs)
                jobs = []
        linter.lint(key, syntax)
    fresh = Fresh({key: readings[key].facts for key in work.to_read}, set(), linter.finish())
    if loader:
        fresh.airflow, results = loader.collect()
        loaded = dict(zip(work.to_load, results, strict=True))
        if again := [key for key, result in loaded.items() if result.needs_bare_airflow]:
            with closing(Loader(settings.parse, alone=True)) as bare:
                bare.submit(tree, [readings[key].job for key in again])
                loaded.update(zip(again, bare.collect()[1], strict=True))
        for key, result in loaded.items():
            fresh.files[key] = _merged(readings[key], result)
            readings[key].asked.update(result.asked)
            if not result.cacheable or (result.facts.failure and result.facts.failure.transient):
                fresh.uncacheable.add(key)
    for key, facts in fresh.files.items():
        reads_clock = any(read.origin in ("clock", "chance") for read in facts.parse_reads)
        facts.inputs = {
            question: answers.answer(question) for question in sorted([*readings[key].asked, *[TODAY] * reads_clock])
        }
    return fresh


@lru_cache(maxsize=1)
def _flake8(settings: bytes) -> Flake8:
    """Finding flake8's plugins takes longer than linting one saved file."""
    return Flake8(msgspec.json.decode(settings, type=Lint))


class _Linter:
    def __init__(self, files: list[File], settings: Settings) -> None:
        self._files = {file.key: file for file in files}
        self._lint = msgspec.json.encode(settings.lint)
        self._done: dict[str, ModuleFacts] = {}

    def lint(self, key: str, syntax: ast.Module | None) -> None:
        if key in self._files:
            self._done[key] = describe_module(syntax)
            self._done[key].lint = _flake8(self._lint).check(self._files[key], syntax)

    def finish(self) -> list[ModuleFacts]:
        files = list(self._files.values())
        for file, remarks in zip(files, airflow3_remarks(files) if files else [], strict=True):
            if file.key not in self._done:
                self.lint(file.key, parse(file.read(), file.key))
            self._done[file.key].lint += remarks
        return [self._done[key] for key in self._files]


def _merged(reading: Reading, loaded: Loaded) -> FileFacts:
    """What Airflow built, with what only the source shows."""
    read, facts = reading.facts, loaded.facts
    facts.loaded = True
    seen = {mention.site for mention in facts.parse_reads}
    facts.parse_reads += [mention for mention in read.parse_reads if mention.site not in seen]
    facts.moving_start_dates = read.moving_start_dates
    if facts.failure:
        # Others may wait for these, and should not be told that they do not exist.
        facts.dags = read.dags
        return facts
    if reading.depends_on_settings:
        # Production may take a branch that this load did not.
        found = {mention.text for dag in facts.dags for mention in dag.connections}
        facts.connections += [
            each for dag in read.dags for each in dag.connections if each.exact and each.text not in found
        ]
        facts.paths = sorted({*facts.paths, *read.paths})
    return facts
