"""`dagyard init`: a new monorepo, or what an existing one lacks."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dagyard.errors import WrongUsage, suggestion
from dagyard.installed import airflow_version, major
from dagyard.repository.codeowners import CODEOWNERS, render_codeowners
from dagyard.repository.git import run_git
from dagyard.repository.settings import Folders
from dagyard.repository.settings_edit import SettingsText, as_yaml
from dagyard.repository.settings_file import SETTINGS_FILE, load_settings
from dagyard.scaffold.belongings import add_warehouse, warehouse_of
from dagyard.scaffold.existing import missing_files, pinned_airflow
from dagyard.scaffold.outcome import Outcome
from dagyard.scaffold.schema import SCHEMA_FILE, schema_text
from dagyard.scaffold.survey import Survey, survey
from dagyard.scaffold.template import CONFIGURATION, EXAMPLES, EXECUTABLE, MACHINERY, Entry, Files, template, within
from dagyard.scaffold.tool_source import TOOL_REQUIREMENTS, tool_source, with_tool_line
from dagyard.scaffold.writing import filled, is_taken, write_new
from dagyard.words import count, listing


@dataclass(frozen=True)
class InitRequest:
    git_url: str | None = None
    department: str | None = None
    airflow: str | None = None
    examples: bool = True


def init(folder: Path, request: InitRequest) -> Outcome:
    root, source = folder.resolve(), template()
    has_settings = is_taken(root, SETTINGS_FILE)
    found = Survey(load_settings(root)[0].folders, [], {}, []) if has_settings else survey(root)
    # The examples alone are what an interrupted run leaves.
    own_dags = [path for path in found.dag_files if source.get(path) != Entry((root / path).read_bytes())]
    is_new = not has_settings and not own_dags
    outcome = Outcome("")
    files = within(source, *MACHINERY, *CONFIGURATION) | _starter(source)
    line, vendored = tool_source(request.git_url)
    files[TOOL_REQUIREMENTS] = Entry(with_tool_line(files[TOOL_REQUIREMENTS].content, line))
    if not is_taken(root, TOOL_REQUIREMENTS):
        files = vendored | files
    elif request.git_url:
        outcome.notes.append("The tool's source is already chosen. `dagyard upgrade --from URL` changes it.")
    if is_new and request.examples:
        files |= within(source, *EXAMPLES)
        files |= _example_settings(files.pop(SETTINGS_FILE), _airflow_line(root, source, request), request.department)
    elif not has_settings:
        found = Survey(Folders(), [], {}, []) if is_new else found
        files[SETTINGS_FILE] = _proposed_settings(root, found, _airflow_line(root, source, request), request.department)
    if found.folders.dags == "." and not is_new:
        files = _for_a_flat_folder(root, files, outcome)
    else:
        files = missing_files(root, files, found.folders, outcome)
        outcome.steps += _next_steps(found, is_new, request.examples) if files else []
    outcome.written = write_new(root, files)
    if is_new and run_git(root, "rev-parse", "--git-dir") is None:
        run_git(root, "init", "--quiet", "--initial-branch", "main")
    if files and (ignored := run_git(root, "check-ignore", "--", *files)):
        outcome.steps.append(f"git ignores {listing(ignored.splitlines())}, which the pipeline needs: `git add -f`.")
    if outcome.steps and root != Path.cwd():
        outcome.steps.insert(0, f"cd {shlex.quote(str(folder))}")
    outcome.headline = (
        f"Made a repository in {folder}." if is_new else f"Added {count(len(files), 'missing file')} to {folder}."
    )
    outcome.notes += [] if is_new else _proposal(found)
    return outcome


def _starter(source: Files) -> Files:
    """The files that differ from those in Dagyard's own root."""
    pages = {path: entry for path, entry in within(source, "docs").items() if path.endswith(".md")}
    titles = {path: entry.content.decode().partition("\n")[0].removeprefix("# ") for path, entry in pages.items()}
    manual = "\n".join(f"- [{title}]({path})" for path, title in titles.items())
    return {
        "README.md": Entry(filled("starter/README.md", manual=manual).encode()),
        "pytest.ini": Entry(filled("starter/pytest.ini").encode()),
        "scripts/test": Entry(filled("starter/test").encode(), EXECUTABLE),
        SCHEMA_FILE: Entry(schema_text().encode()),
    }


def _airflow_line(root: Path, source: Files, request: InitRequest) -> str:
    lines = sorted(Path(path).stem.removeprefix("airflow-") for path in within(source, "constraints"))
    if request.airflow and request.airflow not in lines:
        raise WrongUsage(f"There are no pins for Airflow {request.airflow}. {suggestion('', lines)}")
    wanted = request.airflow or pinned_airflow(root) or airflow_version() or lines[-1]
    return next((line for line in lines if major(line) == major(wanted)), lines[0])


def _example_settings(example: Entry, airflow: str, department: str | None) -> Files:
    text = SettingsText(example.content)
    if airflow != (other := text.settings.airflow):
        text = SettingsText(example.content.replace(f"# or {airflow}".encode(), f"# or {other}".encode()))
        text.replace("airflow", airflow)
    if department is not None:
        text.replace("department", department)
    return {CODEOWNERS: Entry(render_codeowners(text.settings).encode()), SETTINGS_FILE: Entry(text.content)}


def _proposed_settings(root: Path, found: Survey, airflow: str, department: str | None) -> Entry:
    defaults = msgspec.to_builtins(Folders())
    folders = {key: value for key, value in msgspec.to_builtins(found.folders).items() if value != defaults[key]}
    values = {
        "department": as_yaml(root.name if department is None else department),
        "airflow": airflow,
        "folders": f"folders: {as_yaml(folders)}\n" if folders else "",
    }
    text = SettingsText(filled(f"starter/{SETTINGS_FILE}", **values).encode())
    for team in found.teams:
        text.add("teams", team, {})
        add_warehouse(text, warehouse_of(team))
    return Entry(text.content)


def _for_a_flat_folder(root: Path, files: Files, outcome: Outcome) -> Files:
    outcome.notes.append(
        "The DAGs are in the repository's root, so all that is added there would be deployed with them. "
        "The library, the pipeline and the manual were left out."
    )
    outcome.steps += [
        "Audit the DAGs as they are: dagyard check --static",
        f"Move the DAGs into dags/, delete `folders` from {SETTINGS_FILE}, and run `dagyard init .` again.",
    ]
    return {path: entry for path, entry in within(files, SETTINGS_FILE).items() if not is_taken(root, path)}


def _proposal(found: Survey) -> list[str]:
    teams = ", ".join(f"{team} ({count(number, 'file')})" for team, number in found.teams.items())
    notes = [f"Teams proposed from the file names: {teams}."] if teams else []
    if found.unowned:
        notes.append(f"Named after no team: {listing(found.unowned)}. Rename them, or accept them in the baseline.")
    return notes


def _next_steps(found: Survey, is_new: bool, examples: bool) -> list[str]:
    last = f"Set the department, time zone and GitLab groups in {SETTINGS_FILE}, commit, and follow docs/gitlab.md."
    first_dag = ["dagyard team add NAME", "dagyard new NAME_daily", "dagyard run NAME_daily"]
    if is_new:
        start = "scripts/pipeline  # installs, checks, deploys to a local Airflow" if examples else "scripts/setup"
        return [start, "source .venv/bin/activate", *first_dag, last]
    return [
        *([f"Correct the proposed teams in {SETTINGS_FILE}."] if found.teams else []),
        "scripts/setup && source .venv/bin/activate",
        "dagyard check  # then fix the files that do not load",
        "dagyard check --update-baseline  # accepts the other findings; see docs/adopting.md",
        last,
    ]
