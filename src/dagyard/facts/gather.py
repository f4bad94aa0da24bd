"""Collects the facts about a checkout, from the cache where it can."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from dagyard.facts.cache import Answers, Stored, fingerprint, read_cache, write_cache
from dagyard.facts.model import Candidate, Dag, Facts
from dagyard.facts.records import FileFacts
from dagyard.facts.template_files import TemplateFiles
from dagyard.installed import airflow_version, major, require_airflow
from dagyard.repository.airflowignore import IgnoreRules, default_syntax
from dagyard.repository.checkout import STATE_FOLDER, Checkout
from dagyard.repository.checkout_view import write_checkout_view
from dagyard.repository.codeowners import read_codeowners
from dagyard.repository.layout import IGNORE_FILE
from dagyard.repository.settings import Parse, Settings
from dagyard.repository.tree import File, Tree

if TYPE_CHECKING:
    from dagyard.facts.loader.client import Loader


class Gatherer:
    """Keeps Airflow imported, and the cache and the files in memory, until it is closed."""

    def __init__(self, *, static: bool = False, use_cache: bool = True, once: bool = False) -> None:
        """`once` lets Airflow go as soon as it has answered, for a caller that will not ask again."""
        self._once = once
        self._tree: Tree | None = None
        self._static = static
        self._use_cache = use_cache
        self._loader: Loader | None = None
        self._stored: Stored | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._loader:
            self._loader.close()
            self._loader = None

    def loader(self, parse: Parse) -> "Loader":
        # Imported here, like the rest of what only a cache miss needs.
        from dagyard.facts.loader.client import Loader

        if self._loader and not self._loader.can_serve(parse):
            self.close()
        self._loader = self._loader or Loader(parse)
        return self._loader

    def stay_ready(self, facts: Facts) -> None:
        """Has Airflow and the providers imported before the next edit, even if the cache answered everything."""
        if not self._static:
            loader = self.loader(facts.settings.parse)
            loader.preload(
                line.text
                for module in facts.modules.values()
                for line in module.imports
                if line.text.startswith("airflow.")
            )
            loader.stage(facts.tree)

    def gather(self, checkout: Checkout) -> Facts:
        settings = checkout.settings
        version = (airflow_version() or settings.airflow) if self._static else require_airflow()
        cache_file = None
        if self._use_cache and checkout.document:
            cache_file = checkout.root / STATE_FOLDER / "cache" / f"{'static' if self._static else 'facts'}-{version}"
        if not (self._static or self._stored or (cache_file and os.path.exists(cache_file))):
            # Everything will have to be loaded, so Airflow is imported during the scan.
            self.loader(settings.parse)
        tree = self._tree = checkout.scan(self._tree)
        ignore = IgnoreRules(tree, settings.ignore_syntax or default_syntax(major(version)))
        python_files = [file for file in tree.files.values() if file.is_code]
        in_dag_folder = [file for file in python_files if tree.layout.in_dag_folder(file.key)]
        skipped = {
            file.key: (ignore.hidden_by(file.key), _missing_word(file, major(version))) for file in in_dag_folder
        }

        if cache_file:
            write_checkout_view(tree)
        wanted = fingerprint(settings.parse, settings.lint, version, tree.generated)
        old = self._stored if self._stored and self._stored.fingerprint == wanted else read_cache(cache_file, wanted)
        is_parsed = {key: not any(reasons) for key, reasons in skipped.items()}
        new, files = self._updated(old, is_parsed, python_files, tree, settings, major(version))
        if self._once and self._loader:
            self._loader.dismiss()

        candidates = [Candidate(file, files[file.key], *skipped[file.key]) for file in in_dag_folder]
        templates = TemplateFiles(tree, old.templates)
        dags = [
            Dag(each.file, dag, each.facts.loaded, templates.of(each.file.key, dag))
            for each in candidates
            if each.is_parsed and not each.facts.failure
            for dag in each.facts.dags
        ]
        new.templates = templates.used
        self._stored = new
        if cache_file and new != old:
            write_cache(cache_file, new)

        visible = [file for key, file in tree.files.items() if key.startswith("dags/") and not ignore.hidden_by(key)]
        facts = Facts(
            settings=settings,
            tree=tree,
            static=self._static,
            airflow_major=major(version),
            airflow=new.airflow,
            ignore_syntax=ignore.syntax,
            candidates=candidates,
            dags=dags,
            modules={file.key: new.modules[_module_name(file)] for file in python_files},
            visible_resources=[file.key for file in visible if file.key.endswith(".py") and file.key not in skipped],
            visible_extras=[
                file
                for file in visible
                if tree.layout.in_dag_folder(file.key) and not file.key.endswith((".py", IGNORE_FILE))
            ],
            codeowners=read_codeowners(checkout.root),
        )
        return facts if checkout.document else _without_guesses(facts)

    def _updated(
        self,
        old: Stored,
        is_parsed: dict[str, bool],
        python_files: list[File],
        tree: Tree,
        settings: Settings,
        airflow_major: int,
    ) -> tuple[Stored, dict[str, FileFacts]]:
        """The next cache, and the facts of every file in the DAG folder, those that cannot be cached included."""
        answers, new = Answers(tree), Stored(old.fingerprint, old.airflow)
        must_load = {key: parsed and not self._static for key, parsed in is_parsed.items()}
        new.files = {
            key: facts
            for key, facts in old.files.items()
            if facts.loaded == must_load.get(key) and facts.skimmed != is_parsed[key] and answers.still_hold(facts)
        }
        new.modules = {name: old.modules[name] for name in map(_module_name, python_files) if name in old.modules}
        to_load = [key for key, loads in must_load.items() if loads and key not in new.files]
        to_read = [key for key, loads in must_load.items() if not loads and key not in new.files]
        to_lint = [file for file in python_files if _module_name(file) not in new.modules]
        if not (to_load or to_read or to_lint):
            return new, new.files
        # Started first, because importing Airflow is the longest step.
        loader = self.loader(settings.parse) if to_load else None
        from dagyard.facts.fresh import Work, work_out

        to_skim = {key for key in to_read if not is_parsed[key]}
        fresh = work_out(Work(to_read, to_load, to_lint, to_skim), tree, settings, airflow_major, loader)
        new.files |= {key: facts for key, facts in fresh.files.items() if key not in fresh.uncacheable}
        new.modules.update(zip(map(_module_name, to_lint), fresh.modules, strict=True))
        new.airflow = fresh.airflow or new.airflow
        return new, new.files | fresh.files


def _module_name(file: File) -> str:
    """What a module's own facts are cached under. flake8 treats a package's `__init__.py` differently."""
    return file.digest + "/__init__" * file.key.endswith("/__init__.py")


def _without_guesses(facts: Facts) -> Facts:
    """With no settings, a folder beside the DAGs counts only as far as they import it."""
    modules = {
        key: module
        for key, module in facts.modules.items()
        if key in facts.needed or facts.tree.layout.in_dag_folder(key)
    }
    return replace(facts, modules=modules, visible_resources=[])


def _missing_word(file: File, airflow_major: int) -> str | None:
    """Airflow's safe mode: it parses only a file that holds the words "airflow" and "dag"."""
    content = file.read().lower()
    if b"airflow" not in content:
        return "airflow"
    return None if b"dag" in content or (airflow_major > 2 and b"asset" in content) else "dag"
