"""`dagyard new`: a DAG with its SQL and a test."""

import json
import re
import subprocess
import sys
import zlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from croniter import croniter

from dagyard.core.conventions import dag_defaults
from dagyard.core.mount import MOUNT
from dagyard.core.ownership import owner_of
from dagyard.errors import Refused, WrongUsage, suggestion
from dagyard.facts.gather import Gatherer
from dagyard.repository.checkout import Checkout
from dagyard.repository.layout import Layout
from dagyard.repository.settings import Settings
from dagyard.repository.settings_edit import SettingsText
from dagyard.repository.settings_file import SETTINGS_FILE
from dagyard.repository.tree import Tree
from dagyard.scaffold.belongings import add_warehouse, team_folders, warehouse_of
from dagyard.scaffold.choices import DEFAULT, PLAIN
from dagyard.scaffold.outcome import Outcome
from dagyard.scaffold.template import LIBRARY, LIBRARY_MARK, Entry
from dagyard.scaffold.writing import filled, write_new

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,99}")
_SQL = {
    DEFAULT: {"sql_scripts/load.sql": "sql/load.sql"},
    "sensor": {"sql_scripts/load.sql": "sql/load.sql", "sql_sensors/missing_sources.sql": "sensor/missing.sql"},
    "reload": {"sql_scripts/reload.sql": "reload/reload.sql"},
    "report": {"sql_scripts/report.sql": "report/report.sql"},
    PLAIN: {"sql_scripts/load.sql": "sql/load.sql"},
}
"""For each pattern, its files under data/<team>/ with their templates."""


@dataclass(frozen=True)
class DagRequest:
    dag_id: str
    pattern: str | None = None
    schedule: str | None = None
    connection: str | None = None
    description: str | None = None


def new_dag(checkout: Checkout, request: DagRequest) -> Outcome:
    settings, dag_id, tree = checkout.settings, request.dag_id, checkout.scan()
    team = _team_of(dag_id, settings)
    _require_unused(checkout, tree, dag_id)
    outcome = Outcome("")
    pattern = _pattern(request.pattern, tree, outcome)
    values = _values(request, pattern, team, settings)
    folders = team_folders(settings, team)
    in_folder = settings.per_folder_roles or (checkout.root / folders["dags"]).is_dir()
    dag_path = Layout(settings).path_of(f"dags/{team}/{dag_id}.py" if in_folder else f"dags/{dag_id}.py")
    test_path = f"{folders['tests']}/test_{values['table']}.py"
    sources = {dag_path: f"{pattern}/dag.py", test_path: f"{DEFAULT if pattern == PLAIN else pattern}/test.py"}
    sources |= {f"{folders['data']}/{path.replace('/', f'/{dag_id}/')}": name for path, name in _SQL[pattern].items()}
    files = {path: _entry(checkout.root, path, filled(f"patterns/{name}", **values)) for path, name in sources.items()}
    text = SettingsText.of(checkout.root)
    is_new_connection = add_warehouse(text, values["connection"])

    outcome.written = write_new(checkout.root, files)
    if is_new_connection:
        text.save(checkout.root)
        outcome.written.append(SETTINGS_FILE)
        outcome.notes.append(f"'{values['connection']}' had no local address, so here it is a SQLite file.")
    outcome.headline = f"Made {dag_id} for team {team}, on the pattern '{pattern}'."
    conf = """ --conf '{"start": "2027-04-01", "end": "2027-06-01"}'""" if pattern == "reload" else ""
    outcome.steps = [
        f"dagyard run {dag_id}{conf}",
        "Replace the made-up rows in its SQL with your own query.",
        f"dagyard check {dag_path} && pytest {test_path}",
    ]
    return outcome


def _team_of(dag_id: str, settings: Settings) -> str:
    if not _NAME.fullmatch(dag_id) or not re.fullmatch(settings.practices.file_name, dag_id):
        raise WrongUsage(
            f"{dag_id!r} cannot name a DAG here. Write up to 100 characters that fit {settings.practices.file_name}, "
            "with no folder and no .py."
        )
    team = owner_of(dag_id, settings.teams)
    if not team or dag_id == f"{team}_":
        hint = suggestion(dag_id.partition("_")[0], settings.teams)
        raise WrongUsage(f"'{dag_id}' must be a team's name, `_`, and more. {hint} `dagyard team add` adds a team.")
    return team


def _require_unused(checkout: Checkout, tree: Tree, dag_id: str) -> None:
    files = [file for key, file in tree.files.items() if key.endswith(".py") and tree.layout.in_dag_folder(key)]
    holder = next((file for file in files if file.stem.lower() == dag_id.lower()), None)
    if not holder and any(dag_id.startswith(file.stem) or dag_id.encode() in file.read() for file in files):
        with Gatherer(static=True) as gatherer:
            dag = gatherer.gather(checkout).dags_by_id.get(dag_id)
        holder = dag.file if dag else None
    if holder:
        raise Refused(f"{holder.path} already has the name '{dag_id}'. Choose another.")


def _pattern(chosen: str | None, tree: Tree, outcome: Outcome) -> str:
    factory = tree.files.get(f"dags/{LIBRARY}/dags.py")
    if chosen == PLAIN or (factory and LIBRARY_MARK in factory.read()):
        return chosen or DEFAULT
    lack = f"This repository lacks Dagyard's shared library, which `dagyard init .` adds to {LIBRARY}/."
    if chosen:
        raise Refused(f"{lack} The pattern '{chosen}' needs it; '{PLAIN}' does not.")
    outcome.notes.append(lack)
    return PLAIN


def _values(request: DagRequest, pattern: str, team: str, settings: Settings) -> dict[str, str]:
    dag_id, connection = request.dag_id, request.connection or warehouse_of(team)
    if not _NAME.fullmatch(connection) or not settings.ownership().may_use(team, connection):
        raise WrongUsage(f"Team {team} may not use the connection {connection!r}. Name one that starts with '{team}_'.")
    if request.schedule is not None and pattern == "reload":
        raise WrongUsage("A reload is triggered by hand. Leave out --schedule.")
    # Taken from the name, so that new DAGs do not all start together.
    hour, minute = divmod(zlib.crc32(dag_id.encode()) % 180, 60)
    schedule = " ".join((request.schedule or f"{minute} {hour + (8 if pattern == 'report' else 4)} * * *").split())
    if schedule.count(" ") != 4 or not croniter.is_valid(schedule, strict=True):
        raise WrongUsage(f"{schedule!r} is not a cron schedule. Write five fields, such as '17 5 * * *'.")
    return {
        "dag_id": dag_id,
        "team": team,
        "table": dag_id.replace("-", "_"),
        "connection": connection,
        "schedule": schedule,
        "description": _literal(request.description or dag_defaults(team, dag_id, MOUNT)["description"]),
        "timezone": settings.timezone,
        "year": str(date.today().year),
        "mount": MOUNT,
        "day": "{{ ds }}" if pattern == PLAIN else "{{ run_date() }}",
    }


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


def _entry(root: Path, path: str, text: str) -> Entry:
    if not path.endswith(".py"):
        return Entry(text.encode())
    # How a line wraps depends on the names' lengths and on the repository's own settings.
    command = [sys.executable, "-P", "-m", "ruff", "format", "--no-cache", "--stdin-filename", path]
    done = subprocess.run(command, cwd=root, input=text.encode(), capture_output=True)
    if done.returncode:
        raise WrongUsage(f"ruff could not format {path}: {done.stderr.decode(errors='replace').strip()}")
    return Entry(done.stdout)
