"""The loading process: imports Airflow and the providers once, then forks workers that load DAG files."""

import gc
import os
import pkgutil
import shutil
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec

from dagyard.facts.loader.messages import Reply, Request
from dagyard.facts.loader.pool import run_jobs
from dagyard.facts.loader.sandbox import Sandbox


def main(descriptor: str, stage: str) -> None:
    # Collecting while thousands of modules are imported is slow, and after a fork it copies their pages.
    gc.disable()
    os.environ.update(
        AIRFLOW__CORE__DAGS_FOLDER=f"{stage}/dags",
        AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT="0",
        AIRFLOW__LOGGING__LOGGING_LEVEL="CRITICAL",
    )
    from dagyard.facts.loader.compat import describe_airflow
    from dagyard.facts.loader.worker import Worker

    # No module of the repository may be imported before the fork.
    sys.path[:] = [folder for folder in sys.path if not folder.startswith(stage)]
    airflow = describe_airflow()
    sandbox = Sandbox(stage)
    worker = Worker(sandbox)
    tool = Connection(int(descriptor))
    with suppress(EOFError, ConnectionError):
        while True:
            request = msgspec.json.decode(tool.recv_bytes(), type=Request)
            for name in request.preload:
                # The file that needs it will meet the same error and report it.
                with suppress(Exception, SystemExit), sandbox.offline():
                    pkgutil.resolve_name(name)
            gc.freeze()
            results = run_jobs(request, worker, tool)
            tool.send_bytes(msgspec.json.encode(Reply(airflow, [msgspec.Raw(result) for result in results])))
    # The tool tidies up too, unless it was killed.
    shutil.rmtree(os.path.dirname(stage), ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
