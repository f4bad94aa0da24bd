"""`ZipScriptOperator`: runs a third party's job from a zip archive. docs/archives.md describes it."""

# dagyard: library

import json
import re
import shlex
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from airflow.providers.common.compat.sdk import (
    AirflowException,
    AirflowFailException,
    AirflowSkipException,
    BaseHook,
    BaseOperator,
)

from resources.shared.core.archives import ArchiveError, inner_path
from resources.shared.core.conventions import ARCHIVE_FOLDER
from resources.shared.core.redaction import SECRET_NAME
from resources.shared.dry_run import LibraryOperator
from resources.shared.masking import holds_known_secret, named_secrets, without_secrets
from resources.shared.processes import Program, harmless_environment
from resources.shared.runs import Context
from resources.shared.settings import bucket, settings_of
from resources.shared.transcript import Transcript
from resources.shared.unpacking import unpack

_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
_SECRET_LOOKUP = rf"(?i)\{{\{{[^}}]*\b(?:conn|var)\b[^}}]*(?:{SECRET_NAME}|get_uri)"
_JAVA_NOT_FOUND = r"\bjava['\u2019]?: (?:command not found|not found|No such file)"
_COMMAND_NOT_FOUND = 127
_NO_JAVA = (
    "This worker has no `java` where the script looks for it. "
    "Put a Java runtime in the archive, name one with env={'JAVA_HOME': ...}, or run the job in a container."
)


class ScriptFailed(AirflowException):  # type: ignore[misc]
    pass


class ZipScriptOperator(LibraryOperator, BaseOperator):  # type: ignore[misc]
    """Unpacks `archive`, from the team's third_parties_zip/, and runs `script` in the script's own folder.

    `env_conn_ids={"DB": "finance_warehouse"}` gives the script DB_HOST, DB_PASSWORD and the connection's other parts.
    """

    # With no `template_ext`, an argument that ends in .sh or .sql stays an argument.
    template_fields: Sequence[str] = ("args", "env")
    ui_color = "#f0e4cc"

    def __init__(
        self,
        *,
        archive: str,
        script: str,
        args: Sequence[Any] = (),
        env: Mapping[str, Any] | None = None,
        env_conn_ids: Mapping[str, str] | None = None,
        skip_on_exit_code: int | Collection[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if isinstance(args, list | tuple) and any(re.search(_SECRET_LOOKUP, str(each)) for each in args):
            raise ValueError(
                f"Task '{self.task_id}' puts a secret in `args`, where every process on the worker can read it. "
                "Pass it with `env_conn_ids` or `env`."
            )
        if isinstance(args, str) and not args.startswith("{{"):
            raise self._not_a_list()
        if env_conn_ids and not (
            isinstance(env_conn_ids, Mapping) and all(re.fullmatch(_VARIABLE, prefix) for prefix in env_conn_ids)
        ):
            raise ValueError(f"Task '{self.task_id}': write `env_conn_ids` as {{'PREFIX': 'connection id'}}.")
        self.archive = inner_path(archive)
        self.script = inner_path(script)
        self.args = args
        self.env = env or {}
        self.env_conn_ids = env_conn_ids or {}
        self.skip_on_exit_code = skip_on_exit_code
        self._program: Program | None = None
        self._missed_java = False

    def what_it_would_do(self, context: Context) -> str:
        command = shlex.join([self.script, *map(without_secrets, self._arguments())])
        connections = f", with the connections {', '.join(self.env_conn_ids.values())}" if self.env_conn_ids else ""
        return f"Unpack {self.archive} and run {command}{connections}"

    def execute(self, context: Context) -> None:
        variables, secrets = self._variables()
        self.log.info("%s", self.what_it_would_do(context))
        transcript = Transcript(secrets, self._log_output)
        self._missed_java = False
        with tempfile.TemporaryDirectory(prefix="zip-script-") as name:
            scratch = Path(name)
            script = self._unpack(scratch / "job")
            (scratch / "tmp").mkdir()
            environment = harmless_environment() | dict.fromkeys(("HOME", "TMPDIR"), f"{scratch}/tmp") | variables
            if "JAVA_HOME" in variables:
                environment["PATH"] = f"{variables['JAVA_HOME']}/bin:{environment.get('PATH', '')}"
            # bash honours the script's #! line, and runs a script that has none itself.
            command = [shutil.which("bash") or "bash", "-c", 'exec "$0" "$@"', str(script), *self._arguments()]
            self._program = program = Program(command, script.parent, environment, scratch)
            try:
                status = program.run(transcript.receive)
            finally:
                transcript.close()
        if program.was_stopped:
            raise ScriptFailed(f"{self.script} was stopped before it had finished.")
        if self.do_xcom_push:
            context["ti"].xcom_push(key="exit_status", value=status)
        self._judge(status, transcript.tail.strip(), has_java=bool(shutil.which("java", path=environment.get("PATH"))))

    def on_kill(self) -> None:
        if self._program:
            self._program.stop()

    def _arguments(self) -> list[str]:
        if isinstance(self.args, str | Mapping):
            raise self._not_a_list()
        return [str(each) for each in self.args or ()]

    def _not_a_list(self) -> TypeError:
        return TypeError(f"Task '{self.task_id}': `args` must be a list, with one item for each argument.")

    def _unpack(self, folder: Path) -> Path:
        key = f"data/{settings_of(self.dag_id).team}/{ARCHIVE_FOLDER}/{self.archive}"
        if not (bucket() / key).is_file():
            # Worth a retry: a worker may see a new DAG before it sees the new archive.
            raise FileNotFoundError(f"There is no {key}. Check the name and its letter case, and deploy it.")
        try:
            return unpack(bucket() / key, self.script, folder)
        except ArchiveError as error:
            raise AirflowFailException(str(error)) from None

    def _variables(self) -> tuple[dict[str, str], list[str]]:
        """The script's own variables, and the secrets among them."""
        variables = {name: str(value) for name, value in self.env.items()}
        secrets = [*named_secrets(variables), *filter(holds_known_secret, variables.values())]
        for prefix, conn_id in self.env_conn_ids.items():
            connection = BaseHook.get_connection(conn_id)
            parts = {part: getattr(connection, part) for part in ("host", "port", "schema", "login", "password")}
            secrets += named_secrets([parts, connection.extra_dejson])
            parts["extra"] = json.dumps(connection.extra_dejson)
            variables |= {f"{prefix}_{part.upper()}": str(value or "") for part, value in parts.items()}
        return variables, secrets

    def _log_output(self, lines: str) -> None:
        self._missed_java |= "java" in lines and bool(re.search(_JAVA_NOT_FOUND, lines))
        self.log.info("%s", lines)

    def _judge(self, status: int, tail: str, has_java: bool) -> None:
        skipping = self.skip_on_exit_code
        ending = f"ended with status {status}" if status >= 0 else f"was killed by signal {-status}"
        outcome = f"{self.script} in {self.archive} {ending}."
        # Without `set -e`, a script goes on after a missing `java` and may well end with 0.
        if self._missed_java and (status or not has_java):
            outcome += f" {_NO_JAVA}"
        elif status in ([skipping] if isinstance(skipping, int) else skipping or ()):
            raise AirflowSkipException(outcome)
        elif status == 0:
            self.log.info("%s", outcome)
            return
        elif status == _COMMAND_NOT_FOUND:
            outcome += " A command that it calls is not on this worker."
        raise ScriptFailed(outcome + (f" Its last output:\n{without_secrets(tail)}" if tail else ""))
