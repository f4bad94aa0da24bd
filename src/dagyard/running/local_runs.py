"""A repository's DAGs, loaded and run one at a time in this process."""

import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from dagyard.environment.local_home import local_variables
from dagyard.facts.gather import Gatherer
from dagyard.facts.model import Facts
from dagyard.repository.checkout import STATE_FOLDER, Checkout
from dagyard.running.choice import find_dag, local_environment, waits_for_others
from dagyard.running.result import RunResult
from dagyard.running.stopping import exit_on_interrupt
from dagyard.running.workspace import Workspace


class LocalRuns:
    def __init__(
        self,
        root: Path,
        progress: Callable[[str], None] = lambda _: None,
        workspace: Workspace | None = None,
        files: Path | None = None,
    ) -> None:
        """`files` is the `{folder}` of `local_connections`. A `workspace` that is given is already active."""
        self._checkout = Checkout.open(root)
        self._progress = progress
        state = self._checkout.root / STATE_FOLDER
        self._files = files or state
        self._owns_process = workspace is None
        self._workspace = workspace or Workspace(state).activate()

    def close(self) -> None:
        self._workspace.close()

    @cached_property
    def facts(self) -> Facts:
        with Gatherer(once=True) as gatherer:
            return gatherer.gather(self._checkout)

    def provide_connections(self) -> None:
        # In a read-only checkout, only a task that uses such a connection fails.
        with suppress(OSError):
            self._files.mkdir(parents=True, exist_ok=True)
        for name, value in local_variables(self._checkout.settings, self._files).items():
            os.environ.setdefault(name, value)

    def load(self, dag_id: str) -> Any:
        """The real DAG object, from a scratch copy of the bucket, with an empty Airflow database behind it."""
        dag, settings = find_dag(self.facts, dag_id), self._checkout.settings
        self._progress(f"Loading {dag.file.path}")
        self._workspace.stage(self.facts, dag, local_environment(settings))
        self._workspace.reset_database()
        self.provide_connections()
        from dagyard.running.execute import load_dag

        return load_dag(self._workspace.bucket, dag.file.key, dag_id)

    def run(self, dag_id: str, when: date | datetime | None, conf: dict[str, Any]) -> RunResult:
        dag = self.load(dag_id)
        from dagyard.running.execute import moment_of, run_dag

        with exit_on_interrupt(self._workspace, self._stop_task) if self._owns_process else nullcontext():
            return run_dag(dag, moment_of(when, dag), conf, waits_for_others(find_dag(self.facts, dag_id)))

    def _stop_task(self) -> None:
        from dagyard.running.execute import kill_current_task

        self._progress("Interrupted. Stopping the run")
        kill_current_task()

    def render(self, dag_id: str, task_id: str, when: date | datetime | None, conf: dict[str, Any]) -> Any:
        dag = self.load(dag_id)
        from dagyard.running.execute import moment_of
        from dagyard.running.render import render_task

        return render_task(dag, task_id, moment_of(when, dag), conf)
