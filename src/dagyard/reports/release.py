"""Plans, deploys and the state of an environment, for people."""

from collections import Counter

from click import style

from dagyard.core.generated import generated_key
from dagyard.environment.airflow import Environment
from dagyard.release.changes import OwnerPlan
from dagyard.release.confirm import Expectation
from dagyard.release.deploy import Outcome
from dagyard.release.manifest import Manifest
from dagyard.release.status import Status
from dagyard.release.verify import Verification
from dagyard.reports.table import table
from dagyard.words import count, printable

_SIGNS = {"add": "+", "update": "~", "delete": "-"}
_HEADER = ["Owner", "DAGs", "Added", "Updated", "Deleted"]
_MOST_LISTED = 20


def plan_report(outcome: Outcome, environment: Environment) -> str:
    going = [plan for plan in outcome.owners if not plan.refusals]
    lines = [f"{_SIGNS[change.action]} {printable(change.key)}" for plan in going for change in plan.changes]
    rows = [
        [*_numbers(plan), style("refused", fg="red") if plan.refusals else "ready" if plan.changes else "no change"]
        for plan in outcome.owners
    ]
    last = f"Nothing was changed in {environment.name}; this is only the plan."
    return _paragraphs(lines, _remarks(outcome), table([*_HEADER, "Plan"], rows), [last])


def deploy_report(outcome: Outcome, environment: Environment) -> str:
    result = outcome.verification or Verification()
    unproved = [each for each in result.expectations if each.outcome != "loaded"]
    problems = [
        f"{_error(each.owner)} {printable(each.key)} "
        f"{'is unconfirmed' if each.outcome == 'waiting' else 'did not load'}: {printable(each.reason)}"
        for each in (*outcome.failed_before_restore, *unproved)
    ]
    problems += [
        f"{_error(owner)} {printable(wrong)}" for owner, wrongs in result.wrong_permissions.items() for wrong in wrongs
    ]
    problems += (
        [f"{_error(environment.name)} could not find out: {printable(result.unanswered)}"] if result.unanswered else []
    )
    notes = _remarks(outcome)
    if result.others_errors:
        notes.append(f"note: import errors outside this deploy: {_some(result.others_errors)}")
    if weaker := [
        each.key for each in result.expectations if each.outcome == "loaded" and each.evidence == "parse time"
    ]:
        notes.append(
            f"note: weaker evidence, only a parse after the upload, as just a module or SQL changed: {_some(weaker)}"
        )
    rows = [[*_numbers(plan), _result(plan, outcome, unproved)] for plan in outcome.owners]
    return _paragraphs(
        notes, list(dict.fromkeys(problems)), table([*_HEADER, "Result"], rows), [_conclusion(outcome, environment)]
    )


def _numbers(plan: OwnerPlan) -> list[str]:
    if plan.refusals:
        return [plan.owner, *"----"]
    actions = Counter(change.action for change in plan.changes)
    dags = sum(len(dag.grants) or 1 for dag in plan.after.dags.values())
    return [plan.owner, str(dags), *(str(actions[action]) for action in ("add", "update", "delete"))]


def _result(plan: OwnerPlan, outcome: Outcome, unproved: list[Expectation]) -> str:
    if plan.refusals:
        return style("refused", fg="red")
    if any(each.owner == plan.owner for each in outcome.restored):
        return style("failed, previous release restored", fg="red")
    if (result := outcome.verification) is None:
        return "uploaded" if plan.changes else "no change"
    outcomes = {
        each.outcome
        for each in unproved
        if each.owner == plan.owner or not plan.changed_keys.isdisjoint(each.dag.needs)
    }
    if outcomes & {"failed", "absent"} or plan.owner in result.wrong_permissions:
        return style("failed", fg="red")
    if "waiting" in outcomes or result.unanswered:
        return style("unconfirmed", fg="yellow")
    return style("loaded, permissions synced" if plan.after.dags else "in place", fg="green")


def _conclusion(outcome: Outcome, environment: Environment) -> str:
    if outcome.exit_status:
        return style(
            f"{environment.name}: {'not all deployed' if outcome.exit_status == 1 else 'not confirmed'}. See above.",
            fg="red",
        )
    if outcome.verification is None:
        return (
            f"{environment.name}: the files are in {environment.bucket.name}. No Airflow was asked whether they load."
        )
    return style(
        f"{environment.name}: Airflow has loaded {count(len(outcome.verification.expectations), 'DAG file')}.",
        fg="green",
    )


def _remarks(outcome: Outcome) -> list[str]:
    lines = [f"note: of unknown origin, and kept: {_some(outcome.unknown_files)}"] * bool(outcome.unknown_files)
    for plan in (*outcome.owners, *outcome.restored):
        lines += [f"note: {plan.owner}: {printable(note)}" for note in plan.notes]
        lines += [f"{_error(plan.owner)} {printable(reason)}" for reason in plan.refusals[:_MOST_LISTED]]
        lines += [f"{_error(plan.owner)} and {len(plan.refusals) - _MOST_LISTED} more"] * (
            len(plan.refusals) > _MOST_LISTED
        )
    return lines


def status_report(status: Status, environment: Environment) -> str:
    lines = [f"{_error(owner)} {printable(reason)}" for owner, reason in status.state.unreadable.items()]
    lines += [
        f"{_error(owner)} drift: {generated_key(owner)} is missing or damaged. Deploy again to mend it."
        for owner in status.lost_settings
    ]
    for plan in status.owners:
        manifest = plan.before
        for overlay in (each for each in manifest.overlays if each.files):
            lines.append(
                f"note: {plan.owner}: overlay of {printable(overlay.name)}, "
                f"{count(len(overlay.files), 'file')}, until {overlay.expires:%Y-%m-%d}"
            )
        if manifest.unfinished:
            lines.append(
                f"{_error(plan.owner)} unfinished deploy ({printable(manifest.unfinished.work)}), "
                f"{count(len(plan.changes), 'file')} to go. Run it again."
            )
        for change in plan.changes:
            if change.is_foreign or not manifest.unfinished:
                lines.append(
                    f"{_error(plan.owner)} drift: "
                    f"{printable(change.key)} was {'changed' if change.is_foreign else 'deleted'} in the bucket."
                )
    if unknown := status.state.unknown_dag_files():
        lines.append(f"note: of unknown origin: {_some(unknown)}")
    if not status.owners:
        return _paragraphs(lines, [f"Nothing has been deployed to {environment.name}."])
    rows = [[plan.owner, *_release_cells(plan.before), _state(plan)] for plan in status.owners]
    return _paragraphs(lines, table(["Owner", "Release", "Commit", "Deployed (UTC)", "Files", "State"], rows))


def _release_cells(manifest: Manifest) -> list[str]:
    if not (release := manifest.release):
        return ["-", "-", "-", str(len(manifest.files))]
    return [str(release.number), (release.commit or "-")[:8], f"{release.at:%Y-%m-%d %H:%M}", str(len(manifest.files))]


def _state(plan: OwnerPlan) -> str:
    manifest = plan.before
    if manifest.unfinished or plan.changes:
        return style("unfinished" if manifest.unfinished else "drift", fg="red")
    if manifest.hold:
        return style("rolled back", fg="yellow")
    return "confirmed" if manifest.release and manifest.release.confirmed else "uploaded"


def _error(who: str) -> str:
    return f"{style('error:', fg='red')} {who}:"


def _some(keys: list[str]) -> str:
    more = f" and {len(keys) - _MOST_LISTED} more" * (len(keys) > _MOST_LISTED)
    return printable(", ".join(keys[:_MOST_LISTED])) + more


def _paragraphs(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
