"""A Cloud Composer environment, through Google's client libraries."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

import google.auth
from google.api_core import exceptions, retry
from google.auth.transport.requests import AuthorizedSession
from google.cloud.orchestration.airflow import service_v1

from dagyard.core.mount import MOUNT
from dagyard.core.redaction import redact
from dagyard.environment.airflow import Airflow, Roles
from dagyard.environment.bucket import Bucket
from dagyard.environment.command_roles import CommandRoles
from dagyard.environment.commands import CommandResult
from dagyard.environment.gcs import GcsBucket
from dagyard.environment.google_errors import explained
from dagyard.environment.rest import AirflowApi, ServedDag
from dagyard.errors import CouldNotFindOut
from dagyard.installed import major

COMMAND_SECONDS = 900
_REQUEST_SECONDS = 60
_PARSE_SECONDS = 600
_TRANSIENT = (exceptions.TooManyRequests, exceptions.ServerError, OSError)
_RETRY = retry.Retry(retry.if_exception_type(*_TRANSIENT), initial=0.5, maximum=15, timeout=90)
_NOT_RUNNING = {
    "HIBERNATED": "is hibernated. Resume it, then run the command again.",
    "UPDATING": "is being updated, and takes no commands meanwhile. Run the command again when that is done.",
}


class Composer:
    def __init__(self, name: str, sync_seconds: float) -> None:
        self.name = name
        self.sync_seconds = sync_seconds
        # Otherwise google-auth looks the project up, which takes a permission that a deployer has no other use for.
        os.environ.setdefault("GOOGLE_CLOUD_PROJECT", name.split("/")[1])
        endpoint = os.environ.get("DAGYARD_COMPOSER_ENDPOINT")
        with self.asking("composer.environments.get"):
            self._credentials, _ = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
            options = {"api_endpoint": endpoint} if endpoint else None
            self.client = service_v1.EnvironmentsClient(
                credentials=self._credentials, transport="rest", client_options=options
            )
        self.session = AuthorizedSession(self._credentials)
        self._described = self._describe()

    def asking(self, permission: str) -> AbstractContextManager[None]:
        return explained(self.name, permission)

    def _describe(self) -> dict[str, Any]:
        """As plain JSON: the client's own records do not know the state HIBERNATED."""

        def get() -> dict[str, Any]:
            answer = self.session.get(f"{self.client.transport.host}/v1/{self.name}", timeout=_REQUEST_SECONDS)
            if not answer.ok:
                raise exceptions.from_http_response(answer)
            return dict(answer.json())

        with self.asking("composer.environments.get"):
            return dict(_RETRY(get)())

    def bucket(self) -> Bucket:
        prefix = self._described.get("config", {}).get("dagGcsPrefix", "")
        name = self._described.get("storageConfig", {}).get("bucket") or prefix.removeprefix("gs://").partition("/")[0]
        if not name:
            raise CouldNotFindOut(f"{self.name} has no bucket yet. Wait until it has been created.")
        return GcsBucket(name, self._credentials)

    @contextmanager
    def connect(self) -> Iterator[Airflow]:
        # Asked again, because waiting for the lock can take long.
        described = self._describe()
        if (state := described.get("state", "unknown")) != "RUNNING":
            meaning = _NOT_RUNNING.get(state, f"is in state {state}. Look at it in the console.")
            raise CouldNotFindOut(f"{self.name} {meaning}")
        yield _ComposerAirflow(self, described["config"])


class _ComposerAirflow:
    runs_dags = True

    def __init__(self, composer: Composer, config: dict[str, Any]) -> None:
        self._composer = composer
        software = config["softwareConfig"]
        image = software["imageVersion"]
        if not (version := re.search(r"airflow-(\d+(\.\d+)*)", image)):
            raise CouldNotFindOut(f"The image '{image}' of {composer.name} names no Airflow version.")
        self.version = version[1]
        self.api = AirflowApi(config["airflowUri"], major(self.version), composer.session, f"{MOUNT}/dags")
        # The REST API shows roles only to an Admin, and a deployer need not be one.
        self.roles: Roles = CommandRoles(self.run)
        self.options = dict(software.get("airflowConfigOverrides", {}))
        self.added_packages: dict[str, str] | None = dict(software.get("pypiPackages", {}))
        self.sync_seconds = composer.sync_seconds
        self.poll_seconds = min(10, max(0.5, composer.sync_seconds / 10))

    def parsing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def parse_first(self, dags: list[ServedDag]) -> None:
        """Here it does not help: the parser would read a file before the upload has reached it."""

    def patience(self, dag_files: int) -> float:
        return self.sync_seconds + _PARSE_SECONDS

    def run(self, *arguments: str) -> CommandResult:
        words = 1 if len(arguments) < 2 or arguments[1].startswith("-") else 2
        command, client = " ".join(arguments[:words]), self._composer.client
        request = {"command": arguments[0], "subcommand": "".join(arguments[1:words]), "parameters": arguments[words:]}
        with self._composer.asking("composer.environments.executeAirflowCommand"):
            # Safe to repeat: every command that Dagyard sends gives the same result when it runs twice.
            started = client.execute_airflow_command(
                {"environment": self._composer.name, **request}, retry=_RETRY, timeout=_REQUEST_SECONDS
            )
            if started.error or not started.execution_id:
                raise CouldNotFindOut(
                    f"Composer did not start `airflow {command}`: {redact(started.error)[:300] or 'no reason given'}"
                )
            execution = {name: getattr(started, name) for name in ("execution_id", "pod", "pod_namespace")}
            execution["environment"] = self._composer.name
            try:
                return self._follow(command, execution)
            except BaseException:
                with suppress(exceptions.GoogleAPIError, OSError):
                    client.stop_airflow_command(execution, timeout=10)
                raise

    def _follow(self, command: str, execution: dict[str, Any]) -> CommandResult:
        lines: dict[int, str] = {}
        deadline, pause = time.monotonic() + COMMAND_SECONDS, self.poll_seconds / 5
        while time.monotonic() < deadline:
            request = execution | {"next_line_number": max(lines, default=0) + 1}
            page = self._composer.client.poll_airflow_command(request, retry=_RETRY, timeout=_REQUEST_SECONDS)
            lines |= {line.line_number: line.content for line in page.output}
            if page.output_end:
                output = [*(lines[number] for number in sorted(lines)), *filter(None, [page.exit_info.error])]
                return CommandResult(
                    command, page.exit_info.exit_code or int(bool(page.exit_info.error)), "\n".join(output)
                )
            if not page.output:
                time.sleep(pause)
        raise CouldNotFindOut(f"`airflow {command}` took over {COMMAND_SECONDS} s on Composer and was stopped.")
