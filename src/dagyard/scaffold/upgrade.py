"""`dagyard upgrade`: brings a repository's copy of the tool, the library and the pipeline to this version."""

from pathlib import Path

from dagyard.errors import Refused, WrongUsage
from dagyard.repository.git import changed_paths, current_commit, ignored_paths
from dagyard.scaffold.outcome import Outcome
from dagyard.scaffold.schema import SCHEMA_FILE, schema_text
from dagyard.scaffold.template import (
    LIBRARY,
    LIBRARY_MARK,
    MACHINERY,
    Entry,
    Files,
    entry_at,
    template,
    within,
    without_library,
)
from dagyard.scaffold.tool_source import TOOL_LINE, TOOL_REQUIREMENTS, tool_source, with_tool_line
from dagyard.scaffold.writing import write
from dagyard.words import count, listing


def upgrade(root: Path, git_url: str | None) -> Outcome:
    requirements = (root / TOOL_REQUIREMENTS).read_bytes() if (root / TOOL_REQUIREMENTS).is_file() else b""
    if not (present := TOOL_LINE.search(requirements)) or present[0].startswith(b"-e"):
        raise WrongUsage(f"{root / TOOL_REQUIREMENTS} names no wheel or git URL of the tool. Run `dagyard init .`.")
    if present[0].startswith(b"dagyard @") and not git_url:
        raise WrongUsage("This repository installs the tool from git. Name the new version with --from URL@TAG.")
    line, vendored = tool_source(git_url)
    source = template()
    # A part that was deleted, or never taken, stays out.
    wanted = within(source, *(place for place in MACHINERY if (root / place).exists())) | vendored
    wanted[SCHEMA_FILE] = Entry(schema_text().encode())
    wanted[TOOL_REQUIREMENTS] = Entry(with_tool_line(requirements, line))
    old_wheels = {f"vendor/{path.name}" for path in root.glob("vendor/dagyard-*.whl")} - wanted.keys()
    there = {path: entry_at(root / path) for path in wanted if (root / path).exists()}
    notes = []
    if own := _own_modules(there, wanted):
        wanted = without_library(wanted)
        notes.append(
            f"Left out the shared library, because {listing(own)} would be lost. A module of Dagyard's has the line "
            f"`{LIBRARY_MARK.decode()}`. Rename yours to get the library."
        )
    changes = {path: entry for path, entry in wanted.items() if there.get(path) != entry}
    if not changes and not old_wheels:
        return Outcome("The repository already has this version.", notes=notes)
    _require_in_git(root, (changes.keys() & there.keys()) | old_wheels)
    for path, entry in changes.items():
        write(root / path, entry)
    for path in old_wheels:
        (root / path).unlink()
    steps = [
        "git diff  # restore what you had changed in these files yourself",
        "scripts/pin && scripts/pipeline && scripts/test",
    ]
    return Outcome(f"Upgraded {count(len(changes), 'file')}.", list(changes), notes, steps)


def _own_modules(there: Files, wanted: Files) -> list[str]:
    """Those that only share their name with a module of the library."""
    return [
        path
        for path, entry in within(there, LIBRARY).items()
        if LIBRARY_MARK in wanted[path].content and LIBRARY_MARK not in entry.content and "/core/" not in path
    ]


def _require_in_git(root: Path, paths: set[str]) -> None:
    if not current_commit(root):
        raise Refused("An upgrade replaces files, and only git could bring them back. Commit the repository first.")
    unsaved = changed_paths(root, "HEAD") | ignored_paths(root, {path.partition("/")[0] for path in paths})
    if at_risk := sorted(path for path in paths if unsaved & {path, *map(str, Path(path).parents)}):
        raise Refused(f"An upgrade would replace {listing(at_risk)}, which git does not hold as they are. Commit them.")
