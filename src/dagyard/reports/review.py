"""The merge-request summary and the gate's verdict."""

from click import style

from dagyard.reports.check import finding_lines
from dagyard.review.gate import GateResult
from dagyard.review.impact import DagImpact, Impact
from dagyard.words import count, printable

_MOST_ROWS = 100
_MOST_NAMES = 8


def impact_markdown(impact: Impact) -> str:
    head = ["## Impact"]
    if impact.settings:
        head.append(f"**These settings change, for every DAG that uses them:** {_names(impact.settings, 100)}")
    if not impact.dags and not impact.unloadable:
        return "\n\n".join([*head, "No DAG's own files change." if impact.settings else "No DAG is affected."])
    owners = sorted({each.owner for each in impact.dags})
    parts = [*head, f"{count(len(impact.dags), 'DAG')} affected. Owners: {_names(owners, 100) or 'none'}."]
    if impact.unloadable:
        parts.append(f"**These files do not load, so their DAGs are left out:** {_names(impact.unloadable, 100)}")
    # Additions, removals and renames first: a shared change can list hundreds of the rest.
    ordered = sorted(impact.dags, key=lambda each: (each.kind == "changed", not each.differences))
    rows = [
        f"| {_code(each.id)} | {_code(each.owner)} | {_kind(each)} | {_names(each.causes, 3)} |" for each in ordered
    ]
    sections = {
        "": ["| DAG | Owner | Change | Because of |", "|---|---|---|---|", *_capped(rows, "| and {} more | | | |")]
        if rows
        else [],
        "### Catch-up risk": _capped([_catch_up(each) for each in ordered if each.catches_up_from]),
        "### Schedules, tasks and connections": _capped([line for each in ordered for line in _differences(each)]),
        "### Who waits for or triggers them": _capped([_dependants(each) for each in ordered if each.dependants]),
    }
    parts += [part for title, lines in sections.items() if lines for part in (title, "\n".join(lines)) if part]
    return "\n\n".join(parts)


def _kind(impact: DagImpact) -> str:
    return f"renamed from {_code(impact.former_id)}; its history stays behind" if impact.former_id else impact.kind


def _catch_up(impact: DagImpact) -> str:
    runs = f"up to about {count(impact.catch_up_runs, 'run')}" if impact.catch_up_runs else "every missed run"
    return f"- {_code(impact.id)} catches up from {impact.catches_up_from}: {runs} once it is unpaused."


def _differences(impact: DagImpact) -> list[str]:
    lines = []
    for each in impact.differences:
        changes = [
            f"{verb} {_names(names)}" for verb, names in (("removed", each.removed), ("added", each.added)) if names
        ]
        if each.aspect in ("owner", "schedule"):
            changes = [f"{_names(each.removed)} becomes {_names(each.added)}"]
        lines.append(f"- {_code(impact.id)}, {each.aspect}: {'; '.join(changes)}")
    return lines


def _dependants(impact: DagImpact) -> str:
    names = ", ".join(f"{_code(dag.facts.id)} ({_code(dag.file.owner)})" for dag in impact.dependants)
    return f"- {_code(impact.former_id or impact.id)} ({impact.kind}): {names}"


def _capped(lines: list[str], rest: str = "- and {} more") -> list[str]:
    return lines if len(lines) <= _MOST_ROWS else [*lines[:_MOST_ROWS], rest.format(len(lines) - _MOST_ROWS)]


def _names(names: list[str], most: int = _MOST_NAMES) -> str:
    return ", ".join(map(_code, names[:most])) + f" and {len(names) - most} more" * (len(names) > most)


def _code(text: str) -> str:
    """Inside a code span nothing is a mention, a link or HTML; only a backtick or a table's bar could end it."""
    return "`" + printable(text).replace("`", "'").replace("|", "\\|") + "`"


def gate_report(result: GateResult, environment: str, base: str) -> str:
    lines = [*finding_lines(result.errors), *(f"note: {printable(note)}" for note in result.untried)]
    for each in result.evidence:
        dag_id = each.dag.facts.id
        if each.run:
            skipped = f"; skipped: {', '.join(each.skipped)}" * bool(each.skipped)
            lines.append(f"{style('passed', fg='green')}  {dag_id}: run '{printable(each.run.id)}'{skipped}")
        else:
            cure = f"Run it at {result.pages[dag_id]}, or pass --trigger."
            if not each.is_loaded:
                cure = f"Run `dagyard deploy {environment} --base {base}`; if {base} has moved on, rebase first."
            lines.append(f"{style('missing', fg='red')} {dag_id}: {printable(each.reason)}. {cure}")
    return "\n".join([*lines, _conclusion(result, environment)])


def _conclusion(result: GateResult, environment: str) -> str:
    dags = count(len(result.required), "DAG")
    if result.errors:
        return style("The gate is shut: the changed DAGs have errors.", fg="red")
    if result.bypass_record:
        return style(f"The gate was bypassed for {dags}. That is recorded in {result.bypass_record}.", fg="yellow")
    if result.timed_out:
        return style("The runs did not finish in time. Run the gate again when they have.", fg="red")
    if result.exit_status:
        return style(f"The gate is shut: not every DAG has succeeded in {environment} with this content.", fg="red")
    if result.untried:
        tried = f"{dags} succeeded in {environment}" if result.required else "it asks for no run"
        return style(f"The gate is open: {tried}. What the notes name is untried.", fg="yellow")
    if not result.required:
        return "The gate is open: the change affects no DAG of a team that has it switched on, and no canary."
    return style(f"The gate is open: {dags} succeeded in {environment} with this content.", fg="green")
