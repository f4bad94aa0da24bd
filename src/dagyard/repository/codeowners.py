"""GitLab's CODEOWNERS file, made from the teams."""

from pathlib import Path

from dagyard.errors import WrongUsage
from dagyard.repository.atomic import write_atomically
from dagyard.repository.layout import Layout
from dagyard.repository.settings import Settings

CODEOWNERS = "CODEOWNERS"
"""In the root, where GitLab looks first."""
_HEADER = "# Made by `dagyard codeowners` from dagyard.yaml. Edit that file instead."


def read_codeowners(root: Path) -> bytes | None:
    path = root / CODEOWNERS
    return path.read_bytes() if path.is_file() else None


def is_made_by_hand(root: Path) -> bool:
    return _HEADER.encode() not in (read_codeowners(root) or _HEADER.encode())


def write_codeowners(root: Path, settings: Settings) -> None:
    if not settings.owners:
        raise WrongUsage("dagyard.yaml names no 'owners'. Add the architecture team's GitLab group, and each team's.")
    newline = "\r\n" if b"\r\n" in (read_codeowners(root) or b"") else "\n"
    write_atomically(root / CODEOWNERS, render_codeowners(settings).replace("\n", newline).encode())


def render_codeowners(settings: Settings) -> str:
    """One section, in which the last match wins: longer team names follow shorter ones, and folders follow names."""
    layout, architects = Layout(settings), " ".join(settings.owners)
    teams = {
        name: " ".join(settings.teams[name].owners) or architects
        for name in sorted(settings.teams, key=lambda name: (len(name), name))
    }

    def folder(prefix: str) -> str:
        path = layout.path_of(prefix).replace(" ", "\\ ")
        return "/" if path == "." else f"/{path}/"

    dags = folder("dags/")
    lines = [_HEADER, f"* {architects}"]
    lines += [f"{dags}**/{team}_*{inside} {owners}" for team, owners in teams.items() for inside in ("", "/")]
    lines += [
        f"{parent}{team}/ {owners}" for team, owners in teams.items() for parent in (dags, folder("data/"), "/tests/")
    ]
    for package in map(folder, layout.packages):
        lines += [f"{package} {architects}", *(f"{package}{team}/ {owners}" for team, owners in teams.items())]
    return "\n".join(lines) + "\n"
