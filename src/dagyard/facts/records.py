"""The records that rules and releases work from.

Files are named by bucket key. `None` means "could not be worked out", and a duration of 0 means "not set".
"""

from datetime import date
from typing import Literal

from msgspec import Struct

DEFAULT_POOL = "default_pool"


class Record(Struct, omit_defaults=True, gc=False):
    pass


class Site(Struct, frozen=True, order=True, array_like=True):
    key: str
    line: int


class Mention(Struct, frozen=True, order=True, array_like=True):
    """Something that a DAG reaches. When it is not `exact`, `text` is only its fixed beginning."""

    text: str
    exact: bool
    site: Site
    anchor: int
    """The line of the DAG's own file that leads there."""
    origin: str = ""


class Remark(Struct, frozen=True, order=True, array_like=True):
    """Something found on a line of one file."""

    line: int
    kind: str
    text: str


class Include(Struct, frozen=True, array_like=True):
    line: int
    choices: tuple[str, ...]
    optional: bool = False


class TemplateFacts(Record):
    error: Remark | None = None
    names: list[Remark] = []
    """What the template needs (variable, optional variable, param, filter) and reaches (connection, path...)."""
    assigned: list[str] = []
    includes: list[Include] = []


class TemplateUse(Record):
    field: str
    file: str = ""
    inline: TemplateFacts | None = None


class Schedule(Struct, frozen=True):
    kind: Literal["none", "cron", "preset", "delta", "invalid", "other"]
    text: str = ""
    timezone: str | None = None
    minutes: tuple[int, ...] = ()
    hours: tuple[int, ...] = ()
    days: str = ""
    """A `1` for each day of the sample year on which a cron fires, else `0`."""
    empty_interval: bool = False
    """Whether a run's data interval is empty or absent on Airflow 3."""


class Link(Record):
    """A task's wait for, or trigger of, another DAG."""

    kind: Literal["wait", "trigger", "marker"]
    dag: str
    exact: bool = True
    tasks: list[str] = []
    group: str = ""
    part_unknown: bool = False
    """The DAG is known, but not which of its tasks."""
    offset: float | None = 0
    """How many seconds before this run's logical date the awaited run's lies."""
    blocks: bool = True
    is_checkpoint: bool = False


class Sensor(Record):
    unset: list[str] = []
    holds_slot: bool | None = None
    poke_interval: float | None = None
    timeout: float | None = None


class ArchiveUse(Struct, frozen=True, array_like=True):
    archive: str
    script: str
    """Empty when it is computed."""


class AssetName(Struct, frozen=True, order=True, array_like=True):
    """Either part may be empty: a reference gives only one."""

    name: str
    uri: str


class TaskFacts(Record):
    id: str
    line: int
    operator: str
    upstream: list[str] = []
    has_owner: bool | None = True
    retries: int | None = None
    has_timeout: bool | None = True
    has_failure_callback: bool | None = False
    own_start_date: bool = False
    pool: str = DEFAULT_POOL
    sla: float | None = 0
    does_work: bool = True
    sensor: Sensor | None = None
    link: Link | None = None
    templates: list[TemplateUse] = []
    params: list[str] | None = None
    extends_context: bool = False
    pod_lacks_limits: bool = False
    archives: list[ArchiveUse] = []


class DagFacts(Record):
    id: str
    line: int
    exact_id: bool = True
    tasks: list[TaskFacts] = []
    groups: list[str] = []
    connections: list[Mention] = []
    schedule: Schedule | None = None
    outlets: list[AssetName] = []
    awaited_assets: list[AssetName] = []
    owners: list[str] = []
    """Those that its tasks name."""
    description: str = ""
    has_description: bool | None = None
    tags: list[str] | None = None
    has_start_date: bool | None = None
    starts_on: date | None = None
    catchup: bool | None = None
    starts_unpaused: bool = False
    dagrun_timeout: float | None = None
    deadline: float | None = 0
    has_failure_callback: bool | None = None
    uses_context: bool = True
    lost_default_args: list[str] = []
    access: dict[str, dict[str, list[str]]] | None = None
    """Role to resource to actions; empty when there is no `access_control`."""
    searchpath: list[str] | None = None
    template_syntax: str = "{}"
    macros: list[str] | None = None
    """The names that the DAG adds for its templates; None when undefined names do not fail or cannot be known."""
    filters: list[str] | None = None
    interval_uses: list[Mention] = []
    dated: str = ""
    """For a cron schedule, the end of a run's interval that is its logical date: `start` or `end`."""
    shows_digest: bool = False
    """Whether a tag shows its content digest, as with `team_dag`."""


class Failure(Record):
    message: str
    line: int = 1
    transient: bool = False
    """Caused by time or by a crash, so it is never cached."""


class FileFacts(Record):
    """One Python file in the DAG folder."""

    loaded: bool = False
    """False when the facts come from reading the source alone."""
    skimmed: bool = False
    """True when its tasks' code was not followed, as is enough for a file that Airflow does not parse."""
    failure: Failure | None = None
    dags: list[DagFacts] = []
    connections: list[Mention] = []
    """Reached by the file, but by no DAG in particular."""
    paths: list[Mention] = []
    parse_reads: list[Mention] = []
    moving_start_dates: list[Mention] = []
    large_xcoms: list[Mention] = []
    missing_names: list[Mention] = []
    unread_modules: list[str] = []
    parse_seconds: float = 0
    inputs: dict[str, str] = {}
    """Each question that was put to the repository, with its answer."""

    @property
    def files_read(self) -> set[str]:
        return {question.removeprefix("path:") for question in self.inputs if question.startswith("path:")}


class ModuleFacts(Record):
    """Any Python file, from its own text alone."""

    imports: list[Remark] = []
    literals: list[Remark] = []
    lint: list[Remark] = []
    database_uses: list[Remark] = []


class AirflowFacts(Record):
    version: str
    context_names: list[str]
    filters: list[str]
