"""A scratch department, and the timing of whole processes in it."""

import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.department import write_department
from dagyard.installed import scrubbed_environment

BIN = Path(sys.executable).parent
Step = Callable[[], object]
Variables = dict[str, str] | None
_edits = itertools.count()


class Trial(NamedTuple):
    work: Step
    before: Step = lambda: None
    """Not timed."""


class Bench:
    def __init__(
        self, scratch: Path, dags: int, runs: int, *, on_library: bool = False, backend: str = "memory"
    ) -> None:
        self.backend = backend
        self.scratch, self.root, self.runs = scratch, scratch / "department", runs
        write_department(self.root, dags, on_library=on_library)
        self.plain_dag, self.bigquery_dag = (next(self.root.glob(f"dags/*_report_{number}.py")) for number in (0, 1))
        self.sql = next(self.root.glob("data/*/sql_scripts/*_report_0/table_0.sql"))
        self.variables = scrubbed_environment(scratch)
        self.run("git", "init", "-b", "main")
        self.commit()

    def commit(self) -> None:
        self.run("git", "add", ".")
        self.run("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "commit", "-m", "Change")

    def run(self, *command: str | Path, status: int = 0, variables: Variables = None) -> str:
        environment = self.variables | (variables or {})
        done = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True)
        if done.returncode != status:
            sys.exit(f"{command} gave status {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def dagyard(self, *arguments: str | Path, status: int = 0, variables: Variables = None) -> Step:
        return lambda: self.run(BIN / "dagyard", *arguments, status=status, variables=variables)

    def median(self, work: Step, before: Step = lambda: None, runs: int | None = None) -> float:
        return self.medians({"": Trial(work, before)}, runs)[""]

    def medians(self, trials: dict[str, Trial], runs: int | None = None) -> dict[str, float]:
        """The trials take turns, so that a machine whose speed drifts favours none of them."""
        seconds: dict[str, list[float]] = {name: [] for name in trials}
        for _ in range(runs or self.runs):
            for name, trial in trials.items():
                trial.before()
                # Or this trial's first write would wait for what the one before left to the disk.
                os.sync()
                started = time.perf_counter()
                trial.work()
                seconds[name].append(time.perf_counter() - started)
        return {name: statistics.median(each) for name, each in seconds.items()}


def edit(path: Path) -> Step:
    return lambda: path.write_text(f"{path.read_text()}{'#' if path.suffix == '.py' else '--'} edit {next(_edits)}\n")


def heading(title: str) -> None:
    print(f"\n| {title} | Dagyard (s) | Peer (s) | Times as fast | Target |\n|---|---|---|---|---|", flush=True)


def row(work: str, seconds: float, peer: float | None = None, target: float | None = None) -> None:
    cells = [work, f"{seconds:.2f}", *([f"{peer:.2f}", f"{peer / seconds:.2f}"] if peer else ["", ""])]
    verdict = f"{target:g}, {'met' if peer / seconds >= target else 'missed'}" if peer and target else ""
    print(f"| {' | '.join([*cells, verdict])} |", flush=True)
