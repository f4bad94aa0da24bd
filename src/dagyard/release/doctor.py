"""Compares the repository's settings with a live environment."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from dagyard.checking.policy import is_current
from dagyard.core.ownership import CREDENTIAL_FREE_CONNECTIONS
from dagyard.environment.airflow import Airflow, Environment
from dagyard.errors import CouldNotFindOut, Refused, WrongUsage
from dagyard.facts.model import Facts
from dagyard.installed import major, require_airflow
from dagyard.release.roles import role_changes
from dagyard.repository.airflowignore import default_syntax
from dagyard.repository.checkout import Checkout
from dagyard.words import count, listing

Level = Literal["ok", "warning", "error", "unknown"]
Remarks = Iterator[tuple[Level, str]]


@dataclass(frozen=True)
class Observation:
    topic: str
    level: Level
    text: str


def examine(environment: Environment, facts: Facts) -> list[Observation]:
    if not environment.connect:
        raise CouldNotFindOut(
            f"{environment.name} is only a bucket, so there is no Airflow to compare with. Use `dagyard status`."
        )
    topics: dict[str, Callable[[Airflow, Facts], Remarks]] = {
        "airflow": _version,
        "packages": _packages,
        "roles": _roles,
        "connections": _connections,
        "pools": _pools,
        "settings": _options,
    }
    observations = []
    with environment.connect() as airflow:
        for topic, look in topics.items():
            try:
                observations += [Observation(topic, *remark) for remark in look(airflow, facts)]
            except CouldNotFindOut as error:
                observations.append(Observation(topic, "unknown", str(error)))
    return observations


def exit_status_of(observations: list[Observation]) -> int:
    levels = {each.level for each in observations}
    return Refused.exit_status if "error" in levels else CouldNotFindOut.exit_status if "unknown" in levels else 0


def _version(airflow: Airflow, _: Facts) -> Remarks:
    if airflow.version == (installed := require_airflow()):
        yield "ok", airflow.version
    else:
        level: Level = "warning" if major(airflow.version) == major(installed) else "error"
        yield (
            level,
            f"It runs {airflow.version}, but DAGs are checked with {installed}. Set 'airflow:' in dagyard.yaml.",
        )
    yield "ok", f"Auth manager: {airflow.options.get('core-auth_manager', 'the default').rpartition('.')[2]}"


def _requirements(facts: Facts) -> Iterator[Requirement]:
    path = facts.tree.root / "requirements.txt"
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else (), 1):
        # Comments, pip's options such as `--hash`, and the backslash that leads to them.
        if text := re.sub(r"(^|\s)(#|-|\\$).*", "", line).strip():
            try:
                yield Requirement(text)
            except InvalidRequirement:
                raise WrongUsage(
                    f"requirements.txt:{number}: this is not a requirement. Write name==version, in UTF-8."
                ) from None


def _packages(airflow: Airflow, facts: Facts) -> Remarks:
    rows = airflow.api.pages(f"{airflow.api.root}/providers", "providers")
    present = {canonicalize_name(row["package_name"]): str(row["version"]) for row in rows}
    added = {canonicalize_name(name): pin for name, pin in (airflow.added_packages or {}).items()}
    present = {name: pin.rpartition("==")[2] for name, pin in added.items() if "==" in pin} | present
    policy = added.get(canonicalize_name("dagyard-policy"))
    if policy and not is_current(Checkout.open(facts.tree.root), policy.removeprefix("==")):
        yield "warning", "The policy there was built from other settings. Build and install it again."
    matching = 0
    for requirement in _requirements(facts):
        name = canonicalize_name(requirement.name)
        if name in present and requirement.specifier.contains(present[name], prereleases=True):
            matching += 1
        elif name in present:
            yield (
                "error",
                f"{name} is {present[name]} there, but requirements.txt says {requirement.specifier}. Make them agree.",
            )
        elif name.startswith("apache-airflow-providers-"):
            yield (
                "error",
                f"{name} is not installed there. Add it to the environment, or drop it from requirements.txt.",
            )
        elif name != "apache-airflow" and airflow.added_packages is not None:
            yield "warning", f"The version of {name} cannot be seen. Pin it in the environment's PyPI packages."
    yield "ok", f"{count(matching, 'package')} as in requirements.txt"


def _roles(airflow: Airflow, facts: Facts) -> Remarks:
    current, teams = airflow.roles.read(), facts.settings.teams
    changes = role_changes(airflow.api.major, current, facts.settings, teams)
    for team in teams:
        if wide := sorted(
            action
            for action, resource in current.get(team, ())
            if resource == "DAGs" and action in ("can_edit", "can_delete")
        ):
            yield "error", f"The role {team} has {listing(wide)} on every team's DAGs. Take that away."
        if team not in current:
            yield "warning", f"The role {team} does not exist. The team's next deploy makes it."
        elif team in changes:
            differing = sorted(f"{action} on {resource}" for action, resource in changes[team] ^ current[team])
            yield "error", f"The role {team} differs in {listing(differing)}. A deploy mends that."
    yield "ok", f"{count(len(teams) - len(changes), 'role')} as in dagyard.yaml"


def _connections(airflow: Airflow, facts: Facts) -> Remarks:
    present = {row["connection_id"] for row in airflow.api.pages(f"{airflow.api.root}/connections", "connections")}
    used = {
        name: dag.facts.id
        for dag in facts.dags
        for name in dag.connection_ids
        if name not in CREDENTIAL_FREE_CONNECTIONS
    }
    for name in sorted(used.keys() - present):
        if airflow.options.get("secrets-backend"):
            yield (
                "warning",
                f"'{name}', which {used[name]} uses, is not in Airflow's database, "
                "and a secrets backend cannot be listed.",
            )
        else:
            yield "error", f"'{name}', which {used[name]} uses, does not exist there. Create it."
    yield "ok", f"{count(len(used.keys() & present), 'connection')} found"


def _pools(airflow: Airflow, facts: Facts) -> Remarks:
    present = {row["name"] for row in airflow.api.pages(f"{airflow.api.root}/pools", "pools")}
    used = {task.pool: dag.facts.id for dag in facts.dags for task in dag.facts.tasks}
    for name in sorted(used.keys() - present):
        yield "error", f"'{name}', which {used[name]} uses, does not exist there, so its tasks never start. Create it."
    yield "ok", f"{count(len(used.keys() & present), 'pool')} found"


def _options(airflow: Airflow, facts: Facts) -> Remarks:
    options = {name: value.lower() for name, value in airflow.options.items()}
    syntax = options.get("core-dag_ignore_file_syntax", default_syntax(airflow.api.major))
    if syntax == facts.ignore_syntax:
        yield "ok", f".airflowignore is read as {syntax}"
    else:
        yield (
            "error",
            f".airflowignore is read as {syntax} there, but checked as {facts.ignore_syntax}. "
            f"Set ignore_syntax: {syntax}.",
        )
    if airflow.added_packages is None:
        return
    if (options.get("webserver-rbac_autoregister_per_folder_roles") == "true") != facts.settings.per_folder_roles:
        yield (
            "error",
            "per_folder_roles in dagyard.yaml differs from webserver-rbac_autoregister_per_folder_roles. "
            "Make them agree.",
        )
    if options.get("webserver-rbac_user_registration_role", "op") in ("op", "admin", "user"):
        yield (
            "warning",
            "New users can edit every DAG, as Op by default. "
            "Set webserver-rbac_user_registration_role to Public or UserNoDags.",
        )
    if options.get("core-dags_are_paused_at_creation") != "true":
        yield "warning", "New DAGs may start by themselves. Set core-dags_are_paused_at_creation to True."
