"""The commands that have no peer, and what the shared library costs."""

import shutil
import statistics
from pathlib import Path

from benchmarks.harness import BIN, Bench, edit, heading, row

# A DAG processor has imported Airflow, and imports a file's providers once, before it forks to parse the file.
_PARSE = """
import runpy, sys, time
import airflow.models.dagbag, airflow.providers.common.sql.operators.sql, airflow.providers.common.sql.sensors.sql
sys.path.append(sys.argv[1])
started = time.perf_counter()
runpy.run_path(sys.argv[2])
print(time.perf_counter() - started)
"""


def time_commands(bench: Bench) -> None:
    heading("Other commands")
    bench.dagyard("check")()
    row("`check --static`, no cache", bench.median(bench.dagyard("check", "--static", "--no-cache")))
    row("`map`", bench.median(bench.dagyard("map", "--output", bench.scratch / "map.html")))
    deploy = bench.dagyard("deploy", "folder")
    row("first `deploy` to a folder (one run)", bench.median(deploy, runs=1))
    row("`deploy` to a folder, one SQL file changed", bench.median(deploy, edit(bench.sql)))
    for command in ("plan", "status"):
        row(f"`{command}` on a folder", bench.median(bench.dagyard(command, "folder")))
    bench.commit()
    edit(bench.plain_dag)()
    row("`impact`, one DAG changed", bench.median(bench.dagyard("impact", "--base", "main")))


def time_confirmation(bench: Bench) -> None:
    heading("With the local Airflow, one run each")
    deploy = bench.dagyard("deploy", "local")
    row("`deploy`: make its database, upload, confirm every DAG, sync permissions", bench.median(deploy, runs=1))
    row("`deploy`, one DAG changed", bench.median(deploy, edit(bench.plain_dag), runs=1))
    row("`deploy`, one SQL file changed", bench.median(deploy, edit(bench.sql), runs=1))
    row("`gate`, for that DAG", bench.median(bench.dagyard("gate", "local", "--base", "main", status=1), runs=1))


def time_library(plain: Bench, on_library: Bench) -> None:
    heading("Every DAG on the library")
    check = on_library.dagyard("check")
    row("`check`, no cache", on_library.median(check, lambda: shutil.rmtree(on_library.root / ".dagyard", True)))
    row("`check`, one DAG changed", on_library.median(check, edit(on_library.plain_dag)))
    row("`check`, nothing changed", on_library.median(check))
    without, with_it = _parse_milliseconds(plain), _parse_milliseconds(on_library)
    print(f"\nOne DAG's parse: {without:.0f} ms plain, and {with_it:.0f} ms with the library's import and the digest.")


def _parse_milliseconds(bench: Bench) -> float:
    bench.dagyard("deploy", "folder")()
    dags: Path = bench.root / ".dagyard/folder/dags"
    bench.run(BIN / "python", "-m", "compileall", "-q", dags / "resources")
    command = (BIN / "python", "-P", "-c", _PARSE, dags, dags / bench.plain_dag.name)
    return 1000 * statistics.median(float(bench.run(*command).splitlines()[-1]) for _ in range(bench.runs))
