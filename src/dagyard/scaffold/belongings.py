"""What belongs to a team: its folders, connections, channels and lines in CODEOWNERS."""

from collections.abc import Iterator

from dagyard.core.ownership import SHARED
from dagyard.facts.gather import Gatherer
from dagyard.facts.model import Facts
from dagyard.installed import airflow_version
from dagyard.repository.checkout import Checkout
from dagyard.repository.codeowners import CODEOWNERS, is_made_by_hand, write_codeowners
from dagyard.repository.generated import ALERT_KINDS
from dagyard.repository.layout import Layout
from dagyard.repository.settings import Settings
from dagyard.repository.settings_edit import SettingsText
from dagyard.repository.settings_file import SETTINGS_FILE
from dagyard.scaffold.outcome import Outcome


def warehouse_of(team: str) -> str:
    return f"{team}_warehouse"


def add_warehouse(text: SettingsText, connection: str) -> bool:
    """A SQLite stand-in for local runs and tests, unless the connection already has an address."""
    if is_missing := connection not in text.settings.local_connections:
        text.add("local_connections", connection, f"sqlite://{{folder}}/{connection.removesuffix('_warehouse')}.db")
    return is_missing


def team_folders(settings: Settings, team: str) -> dict[str, str]:
    layout = Layout(settings)
    packages = {prefix.split("/")[1]: prefix for prefix in layout.packages}
    keys = packages | {"dags": "dags/", "data": "data/"}
    return {name: layout.path_of(f"{prefix}{team}") for name, prefix in keys.items()} | {"tests": f"tests/{team}"}


def best_facts(checkout: Checkout) -> Facts:
    """From loaded DAGs if Airflow is there, and otherwise from their source."""
    with Gatherer(static=not airflow_version()) as gatherer:
        return gatherer.gather(checkout)


def connections_by_file(facts: Facts) -> Iterator[tuple[str, str]]:
    """A file's key with each connection that it reaches, or with the fixed beginning of a computed one."""
    yield from ((each.file.key, mention.text) for each in facts.sound_files for mention in each.facts.connections)
    yield from ((dag.file.key, mention.text) for dag in facts.dags for mention in dag.connection_mentions)


def refresh_codeowners(checkout: Checkout, settings: Settings, outcome: Outcome) -> None:
    if not settings.owners:
        outcome.notes.append(f"{CODEOWNERS} was not written, because {SETTINGS_FILE} names no 'owners'.")
    elif is_made_by_hand(checkout.root):
        outcome.steps.append(f"{CODEOWNERS} was written by hand, and is kept. `dagyard codeowners` replaces it.")
    else:
        write_codeowners(checkout.root, settings)
        outcome.written.append(CODEOWNERS)


def channels_of(settings: Settings, team: str) -> list[str]:
    """Those that are the team's alone."""
    own, others = (
        [settings.alerts.channel(settings.department, owner, kind) for kind in ALERT_KINDS] for owner in (team, SHARED)
    )
    return [f"#{channel}" for channel in dict.fromkeys(own) if channel not in others]
