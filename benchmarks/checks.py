"""`check` beside flake8 with `airflow dags list-import-errors`."""

import resource
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import BIN, Bench, Step, Trial, edit, heading, row
from dagyard.installed import major, require_airflow


def time_checks(bench: Bench) -> None:
    check, clone = bench.dagyard("check"), bench.scratch / "clone"
    check()
    # The largest of all descendants so far, and the peer has not run yet.
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    in_clone, in_ci = bench.dagyard("-C", clone, "check"), "changed, in a fresh clone with the cache restored"
    with _watching(bench) as watch:
        targets = {
            "no cache": (Trial(check, lambda: shutil.rmtree(bench.root / ".dagyard")), 1.25),
            f"one DAG {in_ci}": (Trial(in_clone, _as_in_ci(bench, clone, bench.plain_dag)), 3),
            f"one BigQuery DAG {in_ci}": (Trial(in_clone, _as_in_ci(bench, clone, bench.bigquery_dag)), 2),
            "one SQL file changed": (Trial(check, edit(bench.sql)), 10),
            "nothing changed": (Trial(check), 10),
            "`--watch`, from save to verdict": (watch, 20),
        }
        seconds = bench.medians(
            {work: trial for work, (trial, _) in targets.items()}
            | {
                "peer": Trial(_peer(bench)),
                "help": Trial(bench.dagyard("--help")),
                "import": Trial(lambda: bench.run(BIN / "python", "-c", "import airflow")),
            }
        )
    heading("Check")
    for work, (_, target) in targets.items():
        row(work, seconds[work], seconds["peer"], target)
    row("`dagyard --help`, beside importing Airflow", seconds["help"], seconds["import"], 10)
    print(f"\nThe largest process of a check with no cache: {largest} MB.")


def _peer(bench: Bench) -> Step:
    variables = {"AIRFLOW__CORE__DAGS_FOLDER": str(bench.root / "dags"), "PYTHONPATH": str(bench.root)}
    bench.run(BIN / "airflow", "db", "migrate", variables=variables)

    def flake8_then_airflow() -> None:
        bench.run(BIN / "flake8", "--select", "E999,F401,F821", "dags", "resources")
        options = ["--local"] * (major(require_airflow()) > 2)
        bench.run(BIN / "airflow", "dags", "list-import-errors", *options, variables=variables)

    return flake8_then_airflow


def _as_in_ci(bench: Bench, clone: Path, changed: Path) -> Step:
    def prepare() -> None:
        shutil.rmtree(clone, ignore_errors=True)
        bench.run("git", "clone", ".", clone)
        shutil.copytree(bench.root / ".dagyard/cache", clone / ".dagyard/cache")
        edit(clone / changed.relative_to(bench.root))()

    return prepare


@contextmanager
def _watching(bench: Bench) -> Iterator[Trial]:
    """In a clone of its own, where the other trials' edits do not wake it."""
    clone = bench.scratch / "watched"
    _as_in_ci(bench, clone, bench.plain_dag)()
    save = edit(clone / bench.plain_dag.relative_to(bench.root))
    command = [str(BIN / "dagyard"), "check", "--watch", "--format", "json"]
    with subprocess.Popen(
        command, cwd=clone, env=bench.variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as watcher:
        assert watcher.stdout
        try:
            watcher.stdout.readline()
            # The providers are imported after the first verdict.
            time.sleep(3)
            save()
            watcher.stdout.readline()
            yield Trial(watcher.stdout.readline, save)
        finally:
            watcher.send_signal(signal.SIGINT)
