"""A real Airflow on SQLite and loopback, which lives only as long as the command that needs it."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

import requests
from filelock import FileLock

from dagyard.environment.airflow import Permission, Roles
from dagyard.environment.command_roles import revoking_commands
from dagyard.environment.commands import CommandResult
from dagyard.environment.local_home import ADMIN, LocalHome
from dagyard.environment.rest import AirflowApi, ServedDag
from dagyard.environment.rest_roles import RestRoles
from dagyard.errors import CouldNotFindOut, Refused
from dagyard.installed import major

_START_SECONDS = 300
_TOKEN_SECONDS = "86400"
_MOST_HURRIED = 200
_LIST_SELDOM = {"AIRFLOW__SCHEDULER__DAG_DIR_LIST_INTERVAL": "10", "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "10"}
"""Listing thousands of files every other second would leave no time to parse them. Only the second listing makes
Airflow 3 put new files first."""


class LocalAirflow:
    sync_seconds = 0.0
    poll_seconds = 0.5
    runs_dags = False
    added_packages: dict[str, str] | None = None

    def __init__(self, home: LocalHome, api: AirflowApi) -> None:
        self.home = home
        self.version = home.version
        self.options = home.options()
        self.api = api
        self.roles: Roles = _LocalRoles(self)

    def run(self, *arguments: str) -> CommandResult:
        return self.home.run(*arguments)

    def parsing(self) -> AbstractContextManager[None]:
        """The parser starts after the upload, so whatever it reports is about the new content."""
        return self.following(_LIST_SELDOM)

    @contextmanager
    def following(self, options: dict[str, str] | None = None) -> Iterator[None]:
        """While this is open, Airflow reads the bucket and notices changes in it."""
        # On SQLite, Airflow 2 parses only inside its scheduler; without a job schedule that starts no run.
        command = ("scheduler", "--skip-serve-logs") if self.api.major == 2 else ("dag-processor",)
        extra = {"AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false"} | (options or {})
        with (self.home.folder / "parser.log").open("wb") as log, self.home.running(command, log, extra):
            yield

    @contextmanager
    def scheduling(self, options: dict[str, str] | None = None) -> Iterator[None]:
        """While this is open, Airflow reads the bucket and runs the DAGs that are not paused."""
        extra = _address(self.api.url) | {"AIRFLOW__CORE__PARALLELISM": "2"} | (options or {})
        with ExitStack() as stack:
            if self.api.major > 2:
                stack.enter_context(self.following(options))
            log = stack.enter_context((self.home.folder / "scheduler.log").open("wb"))
            stack.enter_context(self.home.running(("scheduler", "--skip-serve-logs"), log, extra))
            yield

    def parse_first(self, dags: list[ServedDag]) -> None:
        """A parser that has just started takes the files in any order."""
        for dag in dags if len(dags) <= _MOST_HURRIED else ():
            self.api.request("PUT", f"{self.api.root}/parseDagFile/{dag.file_token}", absent=(201, 404, 409))

    def patience(self, dag_files: int) -> float:
        return 90 + 4 * dag_files


class _LocalRoles(RestRoles):
    def __init__(self, airflow: LocalAirflow) -> None:
        super().__init__(airflow.api)
        self._airflow = airflow

    def change(self, current: dict[str, set[Permission]], wanted: dict[str, set[Permission]]) -> None:
        super().change(current, wanted)
        # Airflow 2's API only ever adds.
        if self._airflow.api.major == 2:
            for arguments in revoking_commands(current, wanted):
                self._airflow.run(*arguments).require_success()


@contextmanager
def start_local_airflow(home: LocalHome, progress: Callable[[str], None], port: int = 0) -> Iterator[LocalAirflow]:
    """Port 0 stands for any free one."""
    home.bucket.mkdir(parents=True, exist_ok=True)
    with FileLock(home.bucket / f".{home.folder.name}.lock"), ExitStack() as stack:
        if home.prepare():
            progress(f"Making the local Airflow {home.version}'s database (first time only)")
            home.create_database()
        progress(f"Starting the local Airflow {home.version}")
        port, airflow_major = free_port(port), major(home.version)
        url = f"http://127.0.0.1:{port}"
        command = ("webserver", "--hostname") if airflow_major == 2 else ("api-server", "--host")
        log = stack.enter_context((home.folder / "server.log").open("wb"))
        extra = _address(url) | {"AIRFLOW__API_AUTH__JWT_EXPIRATION_TIME": _TOKEN_SECONDS}
        server = stack.enter_context(home.running((*command, "127.0.0.1", "--port", str(port)), log, extra))
        session = stack.enter_context(requests.Session())
        # A proxy from the environment must not see loopback traffic, or the password.
        session.trust_env = False
        _wait_until_it_answers(session, url, server, home)
        api = AirflowApi(url, airflow_major, session, str(home.bucket / "dags"))
        sign_in(session, api, ADMIN, home.password)
        yield LocalAirflow(home, api)


def _address(url: str) -> dict[str, str]:
    return {"AIRFLOW__API__BASE_URL": url, "AIRFLOW__WEBSERVER__BASE_URL": url}


def sign_in(session: requests.Session, api: AirflowApi, user: str, password: str) -> None:
    if api.major == 2:
        session.auth = (user, password)
    else:
        token = api.request("POST", "/auth/token", json={"username": user, "password": password})["access_token"]
        session.headers["Authorization"] = f"Bearer {token}"


def free_port(wanted: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError as error:
            raise Refused(f"Port {wanted} cannot be used: {error.strerror}. Name another with --port.") from None
        return int(probe.getsockname()[1])


def _wait_until_it_answers(
    session: requests.Session, url: str, server: subprocess.Popen[bytes], home: LocalHome
) -> None:
    path = "/health" if major(home.version) == 2 else "/api/v2/version"
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.RequestException):
            if session.get(url + path, timeout=10).ok:
                return
        time.sleep(0.1)
    raise CouldNotFindOut(
        f"The local Airflow did not start. See {home.folder / 'server.log'}, or delete that folder to start afresh."
    )
