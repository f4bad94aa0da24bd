"""`dagyard team add`."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from dagyard.core.conventions import ARCHIVE_FOLDER, SQL_FOLDERS
from dagyard.core.ownership import SHARED, owner_of
from dagyard.errors import Refused, WrongUsage
from dagyard.repository.checkout import Checkout
from dagyard.repository.layout import Layout
from dagyard.repository.settings import Settings, Team
from dagyard.repository.settings_edit import SettingsText
from dagyard.repository.settings_file import SETTINGS_FILE, team_name_problem
from dagyard.scaffold.belongings import (
    add_warehouse,
    best_facts,
    channels_of,
    connections_by_file,
    refresh_codeowners,
    team_folders,
    warehouse_of,
)
from dagyard.scaffold.outcome import Outcome
from dagyard.scaffold.template import Entry
from dagyard.scaffold.writing import is_taken, write_new

_FORMS = {"owners": "@group/team", "members": "name@example.com", "emails": "name@example.com"}


@dataclass(frozen=True)
class TeamRequest:
    name: str
    owners: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    emails: tuple[str, ...] = ()
    gate: bool = False
    take_over: bool = False


def add_team(checkout: Checkout, request: TeamRequest) -> Outcome:
    name, root = request.name, checkout.root
    if problem := team_name_problem(name):
        raise WrongUsage(problem)
    if name in checkout.settings.teams:
        raise Refused(f"{SETTINGS_FILE} already has a team '{name}'. Edit it there.")
    if request.owners and not checkout.settings.owners:
        raise WrongUsage(f"--owner needs the architecture team's group too. Add 'owners' to {SETTINGS_FILE} first.")
    text = SettingsText.of(root)
    text.add("teams", name, _entry(request))
    add_warehouse(text, warehouse_of(name))
    taken = list(dict.fromkeys(_taken_over(checkout, text.settings, name)))
    if taken and not request.take_over:
        lines = "".join(f"\n  {each}" for each in taken)
        raise Refused(f"Team '{name}' would take over:{lines}\nChoose another name, or pass --take-over.")

    outcome = Outcome(f"Added team {name}.", [SETTINGS_FILE])
    folders = team_folders(text.settings, name)
    wanted = [f"{folders['data']}/{each}" for each in (*SQL_FOLDERS, ARCHIVE_FOLDER)] + [folders["tests"]]
    wanted += [folders["resources"]] if "resources" in folders else []
    wanted += [folders["dags"]] if text.settings.per_folder_roles else []
    keep = {f"{folder}/.gitkeep": Entry(b"") for folder in wanted if not is_taken(root, folder)}
    outcome.written += write_new(root, keep)
    text.save(root)
    refresh_codeowners(checkout, text.settings, outcome)
    if taken:
        outcome.notes += [f"Took over {each}." for each in taken]
        outcome.steps.append("Run `dagyard check`, move what it names, and deploy both teams with --overwrite.")
    outcome.steps += _by_hand(text.settings, name)
    return outcome


def _entry(request: TeamRequest) -> dict[str, object]:
    entry: dict[str, object] = {}
    for key, form in _FORMS.items():
        for value in getattr(request, key):
            try:
                msgspec.convert({key: [value]}, Team)
            except msgspec.ValidationError:
                raise WrongUsage(f"--{key[:-1]} cannot be {value!r}. Write it as {form}, one to an option.") from None
            entry[key] = list(getattr(request, key))
    return entry | ({"gate": True} if request.gate else {})


def _taken_over(checkout: Checkout, after: Settings, name: str) -> Iterator[str]:
    before, layout = checkout.settings, Layout(after)
    moved = {key: file for key, file in checkout.scan().files.items() if file.team and layout.owner_of(key) == name}
    yield from (f"{file.path}, from {file.team}" for file in moved.values() if file.team != SHARED)
    # Only the team whose name begins the new one can lose a name to it.
    loser = owner_of(f"{name}_", before.teams)
    if not loser and not moved:
        return
    facts = best_facts(checkout)
    for key, needs in facts.needs.items():
        if (team := facts.tree.files[key].team) and key not in moved:
            yield from (f"{moved[need].path}, which {team} uses" for need in sorted(needs & moved.keys()))
    if not loser:
        return
    ids = (dag.facts.id for dag in facts.dags if dag.file.key not in moved)
    yield from (f"the DAG {each}, from {loser}" for each in ids if owner_of(each, after.teams) == name)
    connections = {connection for _, connection in connections_by_file(facts)} | before.local_connections.keys()
    for connection in sorted(connections - set(before.shared_connections)):
        if owner_of(connection, after.teams) == name:
            yield f"the connection {connection}, from {loser}"
    for each in facts.candidates:
        if each.facts.failure and each.file.team == loser and each.file.key not in moved:
            yield f"perhaps what {each.file.path} uses, which does not load"


def _by_hand(settings: Settings, name: str) -> list[str]:
    team, channels = settings.teams[name], channels_of(settings, name)
    steps = [f"Write its first DAG: dagyard new {name}_daily"]
    if settings.owners and not team.owners:
        steps.append(f"Name its GitLab group under teams.{name}.owners, and run `dagyard codeowners`.")
    elif team.owners:
        steps.append(f"Give {', '.join(team.owners)} the Developer role in the GitLab project.")
    if not team.members:
        steps.append(f"List its people under teams.{name}.members. A deploy gives them the Airflow role '{name}'.")
    steps.append("Give its people access to Composer in Google Cloud; see infrastructure/.")
    steps.append(f"Create its connections, such as {warehouse_of(name)}, in each environment.")
    if channels:
        steps.append(f"Create {', '.join(channels)} in Slack, invite the bot, and try `dagyard test-alert ENV`.")
    return steps
