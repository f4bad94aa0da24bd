"""The local Airflow's folder, settings and processes."""

import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote

from dagyard.environment.commands import CommandResult
from dagyard.errors import CouldNotFindOut
from dagyard.installed import major, scrubbed_environment
from dagyard.repository.settings import Settings

ADMIN = "admin"
_COMMAND_SECONDS = 900

_LOCAL_SETTINGS = """\
import gc
import os
import sys
from functools import partial

import airflow
from packaging.version import Version

from dagyard.core.mount import redirect_mount

# At the default rate, collecting takes a good part of each Airflow command's start.
gc.set_threshold(100_000)
redirect_mount(os.environ["DAGYARD_BUCKET"])


def mask(logger, method, event):
    masker = getattr(sys.modules.get("airflow.sdk.log"), "mask_logs", None)
    return masker(logger, method, event) if masker else event


# Airflow 3's local executor copies each task's log to the scheduler's, without the task's masking.
if Version(airflow.__version__).release >= (3, 1):
    from airflow._shared import logging

    logging.configure_logging = partial(logging.configure_logging, extra_processors=[mask])
"""

_OPTIONS = {
    "core": {
        "dags_are_paused_at_creation": "true",
        "min_serialized_dag_update_interval": "0",
        "min_serialized_dag_fetch_interval": "0",
    },
    "fab": {"auth_rate_limited": "false"},
}
_OPTIONS_BY_MAJOR = {
    2: {
        "api": {"auth_backends": "airflow.api.auth.backend.basic_auth,airflow.api.auth.backend.session"},
        "scheduler": {"dag_dir_list_interval": "2", "min_file_process_interval": "5", "parsing_cleanup_interval": "5"},
        "webserver": {"workers": "1", "worker_refresh_batch_size": "0"},
    },
    3: {
        "core": {"auth_manager": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"},
        "dag_processor": {
            "refresh_interval": "2",
            "min_file_process_interval": "5",
            "bundle_refresh_check_interval": "1",
        },
    },
}


def local_variables(settings: Settings, folder: Path) -> dict[str, str]:
    """The connections and Variables that dagyard.yaml gives a local Airflow. `{folder}` is a place for its files."""
    connections = {"fs_default": "fs://"} | settings.local_connections
    return settings.parse.as_environment() | {
        f"AIRFLOW_CONN_{name.upper()}": address.replace("{folder}", quote(str(folder), safe=""))
        for name, address in connections.items()
    }


class LocalHome:
    def __init__(self, bucket: Path, version: str, settings: Settings) -> None:
        self.bucket = bucket
        self.version = version
        # A database belongs to one Airflow version, so a change of line starts a new one.
        self.folder = bucket / f"airflow-{version}"
        self._settings = settings

    def prepare(self) -> bool:
        """Makes the folders and keys, and says whether the database is still to be made."""
        (self.folder / "config").mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        (self.bucket / "dags").mkdir(exist_ok=True)
        (self.folder / "config" / "airflow_local_settings.py").write_text(_LOCAL_SETTINGS)
        # Left by a killed run, it would stop Airflow 2's web server if its number were in use again.
        (self.folder / "airflow-webserver.pid").unlink(missing_ok=True)
        return not self._ready.exists()

    @property
    def _ready(self) -> Path:
        return self.folder / "ready"

    def create_database(self) -> None:
        for leftover in self.folder.glob("airflow.db*"):
            leftover.unlink()
        if not self.password_file.exists():
            self.password_file.write_text(secrets.token_urlsafe(18))
        self.run("db", "migrate").require_success()
        # From a file, because any user can read a command line.
        with tempfile.NamedTemporaryFile("w", dir=self.folder) as answers:
            answers.write(f"{self.password}\n{self.password}\n")
            answers.flush()
            user = ["-u", ADMIN, "-f", "Local", "-l", "Admin", "-e", "admin@localhost", "-r", "Admin"]
            self.run("users", "create", *user, answers=Path(answers.name)).require_success()
        self._ready.touch()

    @property
    def password_file(self) -> Path:
        return self.folder / "password"

    @property
    def password(self) -> str:
        return self.password_file.read_text()

    def options(self) -> dict[str, str]:
        groups = (_OPTIONS, _OPTIONS_BY_MAJOR[major(self.version)])
        options = {
            f"{section}-{name}": value
            for group in groups
            for section in group
            for name, value in group[section].items()
        }
        if syntax := self._settings.ignore_syntax:
            options["core-dag_ignore_file_syntax"] = syntax
        return options

    def variables(self) -> dict[str, str]:
        options = {f"AIRFLOW__{name.replace('-', '__').upper()}": value for name, value in self.options().items()}
        folders = {
            "DAGYARD_BUCKET": str(self.bucket),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.bucket / "dags"),
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(self.bucket / "plugins"),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.folder}/airflow.db",
        }
        return local_variables(self._settings, self.bucket) | scrubbed_environment(self.folder) | options | folders

    def run(self, *arguments: str, answers: Path | None = None) -> CommandResult:
        command = " ".join(arguments[:2])
        with tempfile.TemporaryFile() as output, self.running(arguments, output, answers=answers) as process:
            try:
                status = process.wait(_COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                raise CouldNotFindOut(f"`airflow {command}` took over {_COMMAND_SECONDS} s and was stopped.") from None
            output.seek(0)
            return CommandResult(command, status, output.read().decode(errors="replace"))

    @contextmanager
    def running(
        self,
        arguments: tuple[str, ...],
        output: IO[bytes],
        extra: dict[str, str] | None = None,
        answers: Path | None = None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        tether = [sys.executable, "-P", "-m", "dagyard.environment.tether", str(answers or "/dev/null")]
        # Leaving the block closes the tether's input and waits for it.
        with subprocess.Popen(
            [*tether, sys.executable, "-P", "-m", "airflow", *arguments],
            env=self.variables() | (extra or {}),
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process:
            yield process
