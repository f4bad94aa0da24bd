"""`dagyard team remove`: what a team has, who needs it, and moving it out of the way."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count as counting
from pathlib import Path

from dagyard.core.ownership import owner_of
from dagyard.errors import Refused, WrongUsage, suggestion
from dagyard.facts.model import Facts
from dagyard.repository.checkout import STATE_FOLDER, Checkout
from dagyard.repository.settings import Settings
from dagyard.repository.settings_edit import SettingsText
from dagyard.repository.settings_file import SETTINGS_FILE
from dagyard.scaffold.belongings import best_facts, channels_of, connections_by_file, refresh_codeowners, team_folders
from dagyard.scaffold.outcome import Outcome
from dagyard.scaffold.template import Entry, is_within
from dagyard.scaffold.writing import is_taken, write_new
from dagyard.words import listing

_VERBS = {"wait": "waits for", "trigger": "triggers", "marker": "marks"}


@dataclass(frozen=True)
class Holdings:
    team: str
    dags: list[str]
    connections: list[str]
    dependants: list[str]
    paths: list[str]
    """Its folders, and its files outside them."""
    from_source_only: bool


def holdings_of(checkout: Checkout, team: str) -> Holdings:
    settings = checkout.settings
    if team not in settings.teams:
        raise WrongUsage(f"{SETTINGS_FILE} has no team '{team}'. {suggestion(team, settings.teams)}")
    facts = best_facts(checkout)
    dags = [dag.facts.id for dag in facts.dags if dag.file.team == team]
    dags += [
        f"{each.file.stem} (does not load)"
        for each in facts.candidates
        if each.file.team == team and each.facts.failure
    ]
    names = {connection for _, connection in connections_by_file(facts)} | settings.local_connections.keys()
    folders = [
        folder
        for folder in team_folders(settings, team).values()
        # Where the root is the DAG folder, data/ is not team `data`'s.
        if os.path.lexists(checkout.root / folder)
        and not any(is_within(source, [folder]) for source in facts.tree.layout.sources)
    ]
    inside = tuple(f"{folder}/" for folder in folders)
    files = [file.path for file in facts.tree.files.values() if file.team == team and not file.path.startswith(inside)]
    connections = sorted(name for name in names if _is_its_own(name, team, settings))
    dependants = sorted(set(_dependants(facts, team)))
    return Holdings(team, sorted(dags), connections, dependants, sorted(folders + files), facts.static)


def preview(checkout: Checkout, holdings: Holdings) -> Outcome:
    steps = ["Have the dependants changed, or hand what they need to another team, and merge that."]
    steps = steps if holdings.dependants else []
    steps += ["Pause its DAGs in each environment, and let their runs finish."] if holdings.dags else []
    steps.append(f"dagyard team remove {holdings.team} --yes  # moves its files to {_destination(checkout, holdings)}/")
    return Outcome("Nothing was changed.", steps=steps + _afterwards(checkout.settings, holdings))


def retire(checkout: Checkout, holdings: Holdings, *, force: bool) -> Outcome:
    root, team, settings = checkout.root, holdings.team, checkout.settings
    if holdings.dependants and not force:
        raise Refused(f"Others depend on {team}, so nothing was changed. Mend that first, or pass --force.")
    text = SettingsText.of(root)
    destination = _destination(checkout, holdings)
    copy = {f"{destination}/{SETTINGS_FILE}": Entry(text.content)}
    text.remove("teams", team)
    for connection in settings.local_connections.keys() & holdings.connections:
        text.remove("local_connections", connection)
    for canary in settings.canaries:
        if owner_of(canary, settings.teams) == team:
            text.remove("canaries", canary)
    write_new(root, copy)
    for path in holdings.paths:
        (root / destination / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).rename(root / destination / path)
    # Last, so that an interrupted run can be repeated.
    text.save(root)
    outcome = Outcome(
        f"Retired team {team}. Its files and the earlier settings are in {destination}/.", [SETTINGS_FILE]
    )
    refresh_codeowners(checkout, text.settings, outcome)
    if settings.canaries and not text.settings.canaries:
        outcome.steps.append(f"Choose new `canaries` in {SETTINGS_FILE}; the last one was this team's.")
    outcome.steps += _afterwards(settings, holdings)
    return outcome


def _is_its_own(connection: str, team: str, settings: Settings) -> bool:
    return owner_of(connection, settings.teams) == team and connection not in settings.shared_connections


def _dependants(facts: Facts, team: str) -> Iterator[str]:
    files = facts.tree.files
    for dag, _, link in facts.links:
        target = facts.dags_by_id.get(link.dag)
        owner = target.file.team if target else owner_of(link.dag, facts.settings.teams)
        if owner == team and dag.file.team != team:
            yield f"{dag.facts.id} {_VERBS[link.kind]} {link.dag}"
    imported = {key: {target for _, target in lines if target in files} for key, lines in facts.imports.items()}
    for key, needs in (imported | facts.needs).items():
        if files[key].team != team:
            yield from (f"{files[key].path} uses {files[need].path}" for need in needs if files[need].team == team)
    for key, connection in connections_by_file(facts):
        if files[key].team != team and _is_its_own(connection, team, facts.settings):
            yield f"{files[key].path} uses the connection {connection}"
    for each in facts.candidates:
        if each.facts.failure and each.file.team != team:
            yield f"{each.file.path} may be one: it does not load"


def _destination(checkout: Checkout, holdings: Holdings) -> str:
    # In a repository whose root is the DAG folder, retired/ would still be deployed.
    is_flat = Path(checkout.settings.folders.dags) == Path()
    first = f"{STATE_FOLDER}/retired/{holdings.team}" if is_flat else f"retired/{holdings.team}"
    if is_taken(checkout.root, str(parent := Path(first).parent)) and not (checkout.root / parent).is_dir():
        raise Refused(f"The team's files would go to {parent}/, which is not a folder. Move that away.")
    choices = (first if number == 1 else f"{first}-{number}" for number in counting(1))
    return next(path for path in choices if not is_taken(checkout.root, path))


def _afterwards(settings: Settings, holdings: Holdings) -> list[str]:
    team, steps = holdings.team, []
    waived = [
        waiver.path
        for waiver in settings.waivers
        if is_within(waiver.path, holdings.paths) or any(fnmatchcase(path, waiver.path) for path in holdings.paths)
    ]
    steps += [f"Delete the waivers for {listing(waived)}, unless others need them."] if waived else []
    steps += [
        "Run `dagyard check`, commit and merge.",
        "Run `dagyard deploy ENV --allow-deletes` for each environment. Until then, its files stay in the bucket.",
    ]
    if holdings.connections:
        heir = owner_of(f"{team}_", settings.teams.keys() - {team})
        danger = f" Until then, team {heir} may use them." if heir else ""
        steps.append(f"Delete its connections from each environment, and revoke their credentials.{danger}")
    steps.append(f"Delete the Airflow role '{team}', and its people's access in Google Cloud and GitLab.")
    if channels := channels_of(settings, team):
        steps.append(f"Archive {', '.join(channels)} in Slack.")
    return steps
