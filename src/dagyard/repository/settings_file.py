"""Loads `dagyard.yaml` and refuses settings that cannot work."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

from dagyard.core.ownership import SHARED
from dagyard.errors import WrongUsage, suggestion
from dagyard.repository.settings import Folders, Settings
from dagyard.repository.typed_yaml import Place, YamlDocument

SETTINGS_FILE = "dagyard.yaml"

# A team's name becomes an Airflow role, a folder under dags/ and a prefix that `airflow_monitoring` must not match.
RESERVED_TEAMS = {SHARED, "airflow", "resources", "admin", "op", "user", "viewer", "public", "usernodags"}
TEAM_NAME = re.compile(r"(?=.{1,64}$)[a-z][a-z0-9]*(_[a-z0-9]+)*")
_BUCKET = re.compile(r"gs://[a-z0-9][a-z0-9._-]*/?")

Problem = tuple[Place, str]


def load_settings(root: Path) -> tuple[Settings, YamlDocument]:
    path = root / SETTINGS_FILE
    if not path.is_file():
        raise WrongUsage(
            f"There is no {SETTINGS_FILE} in {root}. Run from the repository's root, or name it with -C DIR. "
            "`dagyard check --static` works without settings."
        )
    document = YamlDocument(path)
    return _sound(document.read(Settings), document), document


def parse_settings(content: bytes) -> Settings:
    document = YamlDocument(Path(SETTINGS_FILE))
    return _sound(document.read(Settings, content), document)


def team_name_problem(name: str) -> str | None:
    if name.lower() in RESERVED_TEAMS:
        return f"'{name}' is reserved by Airflow or Dagyard. Give the team another name."
    if not TEAM_NAME.fullmatch(name):
        return (
            f"{name!r} cannot be a team name. Start with a letter, and use up to 64 of a-z, 0-9 and single underscores."
        )
    return None


def _sound(settings: Settings, document: YamlDocument) -> Settings:
    for problems in (_team_problems, _environment_problems, _folder_problems, _value_problems, _library_problems):
        for place, message in problems(settings):
            raise document.error(place, message)
    return settings


def guess_settings(root: Path) -> Settings:
    """Settings for auditing a folder that has none: no teams, and the layouts that Airflow users favour."""
    if not (root / "dags").is_dir():
        return Settings(department=root.name, teams={}, folders=Folders(dags=".", resources=[]))
    packages = [
        folder.name
        for folder in sorted(root.iterdir())
        if folder.name.isidentifier()
        and folder.name not in {"dags", "data", "plugins", "tests", "venv"}
        and any(folder.glob("*.py"))
    ]
    folders = Folders(resources=sorted({"resources", *packages}), plugins="plugins")
    return Settings(department=root.name, teams={}, folders=folders)


def require_owner(settings: Settings, name: str) -> str:
    owners = [*settings.teams, SHARED]
    if name not in owners:
        raise WrongUsage(f"{SETTINGS_FILE} has no team '{name}' under 'teams'. {suggestion(name, owners)}")
    return name


def _team_problems(settings: Settings) -> Iterator[Problem]:
    for team in settings.teams:
        if settings.teams[team].owners and not settings.owners:
            yield (
                ("teams", team, "owners"),
                "CODEOWNERS also needs the architecture team. Add 'owners' at the top level.",
            )
        if problem := team_name_problem(team):
            yield ("teams", team), problem


def _environment_problems(settings: Settings) -> Iterator[Problem]:
    for name, environment in settings.environments.items():
        place = ("environments", name)
        targets = [target for target in (environment.composer, environment.local, environment.bucket) if target]
        if environment.after and environment.after not in (others := settings.environments.keys() - {name}):
            yield (
                (*place, "after"),
                f"there is no other environment '{environment.after}'. {suggestion(environment.after, others)}",
            )
        if len(targets) != 1:
            yield place, f"environment '{name}' needs exactly one of 'composer', 'local' and 'bucket'."
        elif "://" in targets[0] and not _BUCKET.fullmatch(environment.bucket or ""):
            yield place, f"'{targets[0]}' is neither a folder nor a bucket. Write a bucket as gs://name, with no path."
        elif not environment.composer and "://" not in targets[0] and _is_among_sources(targets[0], settings.folders):
            yield place, f"environment '{name}' would be written over the sources. Use .dagyard/{name}."


def _is_among_sources(target: str, folders: Folders) -> bool:
    path, sources = PurePosixPath(target), (folders.dags, folders.data, *folders.resources)
    return path == PurePosixPath() or (not target.startswith(".dagyard/") and any(map(path.is_relative_to, sources)))


def _folder_problems(settings: Settings) -> Iterator[Problem]:
    folders = settings.folders
    named = [("dags", folders.dags), ("data", folders.data), ("plugins", folders.plugins or "plugins")]
    for key, folder in [*named, *(("resources", folder) for folder in folders.resources)]:
        path = PurePosixPath(folder)
        if path.is_absolute() or ".." in path.parts:
            yield ("folders", key), f"'{folder}' is outside the repository. Give a path below its root."
        if key == "resources" and not path.name.isidentifier():
            yield ("folders", key), f"DAGs could not import '{folder}'. Its last part must be a Python name."


def _value_problems(settings: Settings) -> Iterator[Problem]:
    try:
        re.compile(settings.practices.file_name)
    except re.error as error:
        yield ("practices", "file_name"), f"'file_name' is not a regular expression: {error}. Correct it."
    for key, codes in (("select", settings.lint.select), ("ignore", settings.lint.ignore)):
        for index, code in enumerate(codes):
            if not re.fullmatch(r"[A-Z]{1,3}[0-9]{0,3}", code):
                yield ("lint", key, index), f"'{code}' is not a flake8 code. Write a list such as [E999, F401]."
    for name in settings.parse.environment:
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or name.startswith("AIRFLOW_"):
            yield ("parse", "environment", name), f"'{name}' cannot be set here. Name a variable of your own."


def _library_problems(settings: Settings) -> Iterator[Problem]:
    try:
        ZoneInfo(settings.timezone)
    except (LookupError, ValueError, OSError):
        yield ("timezone",), f"'{settings.timezone}' is not a time zone. Write one such as Europe/Rome or UTC."
    try:
        settings.alerts.channel(settings.department, SHARED, "failure")
    except (LookupError, ValueError, AttributeError, TypeError):
        yield ("alerts", "channels"), "the pattern may hold only {department}, {team} and {kind}. Correct it."
    for name, environment in settings.environments.items():
        for key in sorted(environment.values.keys() - settings.values.keys()):
            yield (
                ("environments", name, "values", key),
                f"'{key}' is not under the top-level 'values'. Add it there, for checks and local runs.",
            )
