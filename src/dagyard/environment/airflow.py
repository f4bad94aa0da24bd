"""What a deploy needs from the Airflow behind a bucket."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from dagyard.environment.bucket import Bucket
from dagyard.environment.commands import CommandResult
from dagyard.environment.rest import AirflowApi, ServedDag
from dagyard.repository.settings import EnvironmentSettings

Permission = tuple[str, str]
"""An action and a resource."""


class Roles(Protocol):
    def read(self) -> dict[str, set[Permission]]: ...

    def change(self, current: dict[str, set[Permission]], wanted: dict[str, set[Permission]]) -> None:
        """Gives each role in `wanted`, made if need be, exactly those permissions."""


class Airflow(Protocol):
    api: AirflowApi
    roles: Roles
    version: str
    sync_seconds: float
    """How long an upload may take to reach the parser."""
    poll_seconds: float
    runs_dags: bool
    options: dict[str, str]
    """The configuration that differs from Airflow's defaults, as `section-key`."""
    added_packages: dict[str, str] | None
    """What was installed on top of Composer's image, with version specifiers; None when this is not Composer."""

    def run(self, *arguments: str) -> CommandResult: ...

    def parsing(self) -> AbstractContextManager[None]:
        """While this is open, Airflow reads the bucket."""

    def parse_first(self, dags: list[ServedDag]) -> None:
        """Asks for these DAGs' files to be parsed ahead of the rest, where that helps."""

    def patience(self, dag_files: int) -> float:
        """How many seconds to wait for that many files to be parsed."""


@dataclass(frozen=True)
class Environment:
    name: str
    settings: EnvironmentSettings
    bucket: Bucket
    connect: Callable[[], AbstractContextManager[Airflow]] | None
    """None for a bare bucket."""
    earlier_stage: Callable[[], "Environment"] | None = None
    cache: Path | None = None
