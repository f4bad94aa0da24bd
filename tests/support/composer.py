"""A stand-in for Composer on loopback: its REST protocol and Google's token exchange, in front of real Airflows."""

import json
import subprocess
import sys
import threading
import time
import uuid
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from dagyard.core.mount import MOUNT
from dagyard.environment.local import start_local_airflow
from dagyard.environment.local_home import LocalHome
from dagyard.installed import airflow_version
from dagyard.repository.atomic import write_atomically
from dagyard.repository.settings import Settings
from tests.support.loopback import Loopback, as_json, forward, google_error
from tests.support.repo import PROJECT

ID_TOKEN, ACCESS_TOKEN = "made-up-id-token", "made-up-access-token"
PROVIDER = "projects/1/locations/global/workloadIdentityPools/gitlab/providers/gitlab"
_LINES_PER_POLL = 3


class FakeEnvironment:
    """A real Airflow that takes its files from a bucket, after `delay(key)` seconds."""

    def __init__(self, stack, folder, bucket, *, runs_dags):
        self.bucket = bucket
        self.name = f"projects/tests/locations/here/environments/{folder.name}"
        self.home = LocalHome(folder, airflow_version(), Settings(department="tests", teams={}))
        self.reset()
        self.airflow = stack.enter_context(start_local_airflow(self.home, lambda _: None))
        self.api = self.airflow.api
        log = stack.enter_context((folder / "processes.log").open("wb"))
        unscheduled = {"AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false"}
        stack.enter_context(self.airflow.scheduling(unscheduled) if runs_dags else self.airflow.following())
        command = [sys.executable, "-P", Path(__file__).with_name("airflow_cli.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
        self._cli, self._cli_lock = (
            stack.enter_context(subprocess.Popen(command, env=self.home.variables(), **pipes)),
            threading.Lock(),
        )
        self.web = stack.enter_context(closing(Loopback(self._answer_for_airflow)))
        stopping = threading.Event()
        (syncing := threading.Thread(target=self._sync, args=(stopping,), daemon=True)).start()
        stack.callback(syncing.join)
        stack.callback(stopping.set)

    def reset(self):
        self.state = "RUNNING"
        self.version = airflow_version()
        self.overrides = {"core-dags_are_paused_at_creation": "True"}
        self.packages = {}
        self.commands = []
        self.delay = lambda key: 0.5
        self.web_fault = lambda path: None
        self.command_fault = lambda words: None

    def run(self, *words):
        with self._cli_lock:
            print(json.dumps(words), file=self._cli.stdin, flush=True)
            status, output = json.loads(self._cli.stdout.readline())
        return status, output.replace(str(self.home.bucket), MOUNT)

    def describe(self):
        software = {
            "imageVersion": f"composer-3-airflow-{self.version}-build.10",
            "airflowConfigOverrides": self.overrides,
            "pypiPackages": self.packages,
        }
        config = {
            "dagGcsPrefix": f"gs://{self.bucket.name}/dags",
            "airflowUri": self.web.url,
            "softwareConfig": software,
        }
        return {"name": self.name, "state": self.state, "config": config}

    def _answer_for_airflow(self, method, path, headers, body):
        if not _is_signed_in(headers):
            return google_error(401)
        status, headers, content = self.web_fault(path) or forward(
            self.api.url + path, method, headers, body, self.api._session
        )
        return status, headers, content.replace(str(self.home.bucket).encode(), MOUNT.encode())

    def _sync(self, stopping):
        synced, seen = {}, {}
        while not stopping.wait(0.3):
            blobs = {blob.name: blob for blob in self.bucket.list_blobs() if blob.name.startswith(("dags/", "data/"))}
            for key in sorted(blobs.keys() | synced.keys()):
                digest = blobs[key].md5_hash if key in blobs else None
                if synced.get(key) == digest or time.monotonic() < seen.setdefault(
                    (key, digest), time.monotonic()
                ) + self.delay(key):
                    continue
                del seen[key, digest]
                if digest:
                    write_atomically(self.home.bucket / key, self.bucket.blob(key).download_as_bytes(checksum=None))
                else:
                    (self.home.bucket / key).unlink()
                synced[key] = digest


class FakeGoogle:
    def __init__(self, gcs):
        self.gcs = gcs
        self.environments = {}
        self.fault = lambda path: None
        self._executions = {}
        self._stack = ExitStack()
        self.url = self._stack.enter_context(closing(Loopback(self._answer))).url

    def close(self):
        self._stack.close()

    def add(self, folder, *, runs_dags=False):
        environment = FakeEnvironment(
            self._stack, folder, self.gcs.client.create_bucket(f"bucket-{folder.name}"), runs_dags=runs_dags
        )
        self.environments[environment.name] = environment
        return environment

    def variables(self):
        """What a GitLab job has, with Google's addresses replaced."""
        return {
            "GOOGLE_ID_TOKEN": ID_TOKEN,
            "GOOGLE_IDENTITY_PROVIDER": PROVIDER,
            "GOOGLE_STS_URL": self.url,
            "DAGYARD_COMPOSER_ENDPOINT": self.url,
            "STORAGE_EMULATOR_HOST": self.gcs.url,
            "NO_GCE_CHECK": "true",
        }

    def sign_in(self, folder):
        variables = self.variables() | {"TMPDIR": str(folder)}
        done = subprocess.run(
            [sys.executable, PROJECT / "ci/google-login"], env=variables, capture_output=True, text=True, check=True
        )
        return self.variables() | {
            "GOOGLE_APPLICATION_CREDENTIALS": done.stdout.strip(),
            "GOOGLE_CLOUD_PROJECT": "tests",
        }

    def _answer(self, method, path, headers, body):
        name, _, verb = urlsplit(path).path.removeprefix("/v1/").partition(":")
        if name == "token":
            form = parse_qs(body.decode())
            is_right = (form["subject_token"], form["audience"]) == ([ID_TOKEN], [f"//iam.googleapis.com/{PROVIDER}"])
            return (
                as_json(200, {"access_token": ACCESS_TOKEN, "expires_in": 3600})
                if is_right
                else as_json(400, {"error": "invalid_grant"})
            )
        if not _is_signed_in(headers) or name not in self.environments:
            return google_error(404 if _is_signed_in(headers) else 401)
        if fault := self.fault(path):
            return fault
        environment = self.environments[name]
        if method == "GET":
            return as_json(200, environment.describe())
        return as_json(200, getattr(self, f"_{verb.removesuffix('AirflowCommand')}")(environment, json.loads(body)))

    def _execute(self, environment, request):
        words = [request["command"], *filter(None, [request.get("subcommand")]), *request.get("parameters", ())]
        environment.commands.append(words)
        if isinstance(fault := environment.command_fault(words), dict):
            return fault
        execution = self._executions[execution_id := uuid.uuid4().hex] = {}

        def work():
            status, output = fault or environment.run(*words)
            execution["result"] = status, ["[2027-01-02] WARNING - noise", "", *output.splitlines(), "[noise]"]

        threading.Thread(target=work, daemon=True).start()
        return {"executionId": execution_id, "pod": "web", "podNamespace": "composer"}

    def _poll(self, environment, request):
        assert (request["pod"], request["podNamespace"]) == ("web", "composer")
        if "result" not in (execution := self._executions[request["executionId"]]):
            return {}
        (status, lines), first = execution["result"], request["nextLineNumber"]
        page = list(enumerate(lines, 1))[first - 1 :][: max(_LINES_PER_POLL, len(lines) // 3)]
        # As in Google's JSON, zero values are left out. Lines need not come in order.
        answer = {
            "output": [{"lineNumber": number} | ({"content": text} if text else {}) for number, text in reversed(page)]
        }
        return answer | (
            {"outputEnd": True, "exitInfo": {"exitCode": status} if status else {}} if page[-1][0] == len(lines) else {}
        )

    def _stop(self, environment, request):
        environment.commands.append(["stop"])
        return {}


def _is_signed_in(headers):
    return {name.lower(): value for name, value in headers.items()}.get("authorization") == f"Bearer {ACCESS_TOKEN}"
