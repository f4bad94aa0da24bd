"""Starts the loading process and talks to it. The process can be kept for further checks."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dagyard.core.redaction import redact
from dagyard.errors import CouldNotFindOut
from dagyard.facts.loader.messages import Job, Loaded, Reply, Request
from dagyard.facts.loader.stage import Stage
from dagyard.facts.records import AirflowFacts
from dagyard.installed import scrubbed_environment
from dagyard.interrupts import uninterrupted
from dagyard.repository.settings import Parse
from dagyard.repository.tree import Tree

_STARTUP_SECONDS = 600


class Loader:
    def __init__(self, parse: Parse, *, alone: bool = False) -> None:
        self.parse = parse
        self._scratch = Path(tempfile.mkdtemp(prefix="dagyard-")).resolve()
        self._stage = Stage(self._scratch / "gcs", read_only=True)
        self._log = self._scratch / "loader.log"
        self._preloaded: set[str] = set()
        self._pending = 0
        self._staged: Tree | None = None
        self._next = Request(parse.timeout, alone=alone)
        self._replies: list[Reply] = []
        self._is_busy = False
        try:
            self._start()
        except BaseException:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise

    def _start(self) -> None:
        parse = self.parse
        home = self._scratch / "home"
        home.mkdir()
        self._connection, remote = Pipe()
        with remote, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "dagyard.facts.loader.server", str(remote.fileno()), self._stage.folder],
                env=parse.as_environment() | scrubbed_environment(home) | {"TMPDIR": str(home)},
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[remote.fileno()],
                start_new_session=True,
            )

    def preload(self, names: Iterable[str]) -> None:
        """Has these imported once, before the next workers are forked."""
        self._next.preload += sorted(new := set(names) - self._preloaded)
        self._preloaded |= new
        self._advance()

    def stage(self, tree: Tree) -> None:
        if tree is not self._staged:
            self._stage.mirror(tree)
            self._staged = tree

    def submit(self, tree: Tree, jobs: list[Job]) -> None:
        """Does not wait. Jobs that come while the process is busy go to it together, once it is free."""
        self.stage(tree)
        self._pending += len(jobs)
        self._next.jobs += jobs
        self._advance()

    def collect(self) -> tuple[AirflowFacts, list[Loaded]]:
        """The results of all the jobs since the last call, in their order."""
        while self._is_busy:
            if not self._advance(min(_STARTUP_SECONDS + self._pending * self.parse.timeout, 86400)):
                raise self._broken()
        replies, self._replies, self._pending = self._replies, [], 0
        results = (result for reply in replies for result in reply.results)
        return replies[-1].airflow, [msgspec.json.decode(result, type=Loaded) for result in results]

    def _advance(self, patience: float = 0) -> bool:
        """Takes the reply that is due and sends the next request. False if the process is still at work."""
        try:
            if self._is_busy:
                if not self._connection.poll(patience):
                    return False
                self._replies.append(msgspec.json.decode(self._connection.recv_bytes(), type=Reply))
            self._is_busy = bool(self._next.preload or self._next.jobs)
            if self._is_busy:
                self._connection.send_bytes(msgspec.json.encode(self._next))
                self._next = replace(self._next, preload=[], jobs=[])
        except (EOFError, OSError):
            raise self._broken() from None
        return True

    def can_serve(self, parse: Parse) -> bool:
        is_alive = not self._connection.closed and self._process.poll() is None
        return parse == self.parse and not self._pending and is_alive

    def dismiss(self) -> None:
        """The process deletes the stage and ends, while the caller goes on."""
        self._connection.close()

    def close(self) -> None:
        with uninterrupted():
            if self._pending and self._process.poll() is None:
                self._kill_workers()
            self._process.kill()
            self._connection.close()
            self._process.wait()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _kill_workers(self) -> None:
        import psutil

        # Stopped first, so that it forks no more of them.
        self._process.send_signal(signal.SIGSTOP)
        with suppress(psutil.NoSuchProcess):
            for each in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(ProcessLookupError):
                    os.kill(each.pid, signal.SIGKILL)

    def _broken(self) -> CouldNotFindOut:
        last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        return CouldNotFindOut(
            f"Airflow itself did not start, so no DAG was loaded: {redact(last_words) or 'it gave no reason'}. "
            "Run scripts/setup again."
        )
