"""Fits the template to what a repository has of its own, and says what cannot be done without changing that."""

import re
from pathlib import Path

from packaging.utils import canonicalize_name

from dagyard.repository.layout import IGNORE_FILE
from dagyard.repository.settings import Folders
from dagyard.scaffold.outcome import Outcome
from dagyard.scaffold.template import LIBRARY, Entry, Files, within, without_library
from dagyard.scaffold.tool_source import TOOL_REQUIREMENTS
from dagyard.scaffold.writing import is_taken
from dagyard.words import listing

# Dagyard's file would silence these.
_OTHER_PLACES = {
    "pytest.ini": {
        **dict.fromkeys((".pytest.ini", "pytest.toml", ".pytest.toml"), ""),
        "pyproject.toml": "[tool.pytest",
        "tox.ini": "[pytest]",
        "setup.cfg": "[tool:pytest]",
    },
    "ruff.toml": {".ruff.toml": "", "pyproject.toml": "[tool.ruff"},
    "README.md": dict.fromkeys(("README", "README.rst", "README.txt", "readme.md"), ""),
}


def missing_files(root: Path, files: Files, folders: Folders, outcome: Outcome) -> Files:
    own = [path for path, entry in files.items() if is_taken(root, path) and not _holds(root / path, entry)]
    left_out = {name for name in _OTHER_PLACES if _other_place(root, name)}
    if clashes := [path for path in own if path.startswith(f"{LIBRARY}/") and path != f"{LIBRARY}/__init__.py"]:
        files = without_library(files)
        outcome.notes.append(
            f"Left out the shared library, because yours differs in {listing(clashes)}. If that is an older "
            "Dagyard's, run `dagyard upgrade`. Otherwise rename them and run init again, or write plain DAGs."
        )
    if (root / (inner := f"{folders.dags}/{IGNORE_FILE}")).exists():
        left_out.add(IGNORE_FILE)
    for name in (".gitignore", IGNORE_FILE):
        place = inner if name in left_out else name
        if (root / place).is_file() and (lines := _lacking(root / place, files[name])):
            outcome.steps.append(f"Add these to {place}, one to a line: {'  '.join(lines)}")
    if ".gitlab-ci.yml" in own and "ci/common.yml" not in _text_of(root / ".gitlab-ci.yml"):
        jobs = ", ".join(path for path in within(files, "ci") if path.endswith(".yml"))
        stages = re.findall(r"(?m)^stages: (.*)", files[".gitlab-ci.yml"].content.decode())[0]
        outcome.steps.append(f"In .gitlab-ci.yml, include {jobs}, and add the stages {stages}.")
    config = "pytest.ini" if "pytest.ini" in own else _other_place(root, "pytest.ini")
    if config and "dagyard.testing" not in _text_of(root / config):
        outcome.steps.append(f"In {config}, add `-p dagyard.testing` to pytest's addopts, and `.` to its pythonpath.")
    if "requirements.txt" in own and (packages := _lacking_packages(root, files["requirements.txt"])):
        tail = "\n".join(["", "# What Dagyard's own requirements.txt has, and this repository's lacks.", *packages, ""])
        files = files | {TOOL_REQUIREMENTS: Entry(files[TOOL_REQUIREMENTS].content + tail.encode())}
    if "requirements.txt" in own and not is_taken(root, TOOL_REQUIREMENTS):
        if pinned_airflow(root):
            outcome.steps.append("Take the version off apache-airflow in requirements.txt. dagyard.yaml chooses it.")
        outcome.steps.append("scripts/pin  # makes constraints/ agree with your requirements.txt")
    if "resources" not in folders.resources:
        outcome.steps.append("Add `resources` to folders.resources in dagyard.yaml, or the library is not deployed.")
    if own:
        outcome.notes.append(f"Kept your own {listing(own, most=12)}.")
    return {path: entry for path, entry in files.items() if path not in left_out and not is_taken(root, path)}


def pinned_airflow(root: Path) -> str | None:
    pin = re.search(r"(?im)^apache.airflow(?:\[.*\])? *[=~]= *(\d+)", _text_of(root / "requirements.txt"))
    return pin[1] if pin else None


def _text_of(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _holds(path: Path, entry: Entry) -> bool:
    return path.is_file() and path.read_bytes().splitlines() == entry.content.splitlines()


def _other_place(root: Path, name: str) -> str | None:
    places = _OTHER_PLACES[name].items()
    return next((path for path, mark in places if (root / path).is_file() and mark in _text_of(root / path)), None)


def _lines(text: str) -> list[str]:
    return [line for each in text.splitlines() if (line := each.partition("#")[0].strip())]


def _lacking(path: Path, entry: Entry) -> list[str]:
    present = set(_lines(_text_of(path)))
    return [line for line in _lines(entry.content.decode()) if line not in present]


def _lacking_packages(root: Path, entry: Entry) -> list[str]:
    def name(line: str) -> str:
        return canonicalize_name(re.split(r"[^\w.-]", line)[0])

    present = set(map(name, _lines(_text_of(root / "requirements.txt"))))
    return [name(line) for line in _lines(entry.content.decode()) if name(line) not in present]
