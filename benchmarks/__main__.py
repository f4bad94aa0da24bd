"""Prints Markdown tables of medians. Every figure is a whole process, except those for `--watch` and for a parse."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import checks, commands, deploys
from benchmarks.harness import Bench
from dagyard.installed import require_airflow

_PARTS = ("check", "deploy", "latency", "bucket", "commands", "library", "confirm")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--dags", type=int, default=600)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", choices=_PARTS, nargs="+", default=_PARTS)
    parser.add_argument("--no-sync-peers", action="store_true", help="leave out gcloud and rclone")
    parser.add_argument("--backend", choices=("memory", "filesystem"), default="memory", help="fake-gcs-server's")
    options = parser.parse_args()
    print(f"{options.dags} DAGs, Airflow {require_airflow()}, {os.cpu_count()} cores, median of {options.runs}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.dags, options.runs, backend=options.backend)
        with_peers = not options.no_sync_peers
        parts = {
            "check": lambda: checks.time_checks(bench),
            "deploy": lambda: deploys.time_deploys(bench, 0, with_peers=with_peers),
            "latency": lambda: deploys.time_deploys(bench, 0.05, with_peers=with_peers),
            "bucket": lambda: deploys.count_requests(bench),
            "commands": lambda: commands.time_commands(bench),
            "library": lambda: commands.time_library(
                bench, Bench(Path(scratch, "library"), options.dags, options.runs, on_library=True)
            ),
            "confirm": lambda: commands.time_confirmation(bench),
        }
        for name in (name for name in _PARTS if name in options.only):
            parts[name]()


main()
