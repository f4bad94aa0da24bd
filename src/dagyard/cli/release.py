"""`dagyard plan`, `deploy`, `status`, `rollback` and `test-alert`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dagyard.cli import completion
from dagyard.cli.common import environment_argument, progress, warn

if TYPE_CHECKING:
    from dagyard.checking.verdict import Verdict
    from dagyard.environment.airflow import Environment
    from dagyard.release.request import DeployRequest, Revision

_overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace files that were changed in the bucket. Copies are kept."
)


def _deploy_options(command: Callable[..., int]) -> Callable[..., int]:
    for option in (
        click.pass_obj,
        click.option("--allow-deletes", is_flag=True, help="Go ahead with an unusually large deletion."),
        _overwrite,
        click.option("--base", metavar="REF", help="Only the changes since REF, as an overlay that expires."),
        click.option("--team", metavar="T", shell_complete=completion.owners, help="Only this team, or `shared`."),
        environment_argument,
    ):
        command = option(command)
    return command


def _checked(
    root: Path, name: str, options: dict[str, Any]
) -> tuple["Verdict", "Environment", "DeployRequest", "Revision"]:
    from dagyard.checking.verdict import check
    from dagyard.environment.opening import environment_settings, open_environment
    from dagyard.facts.gather import Gatherer
    from dagyard.release.request import DeployRequest, revision_of
    from dagyard.reports.check import finding_lines, summary
    from dagyard.repository.checkout import Checkout
    from dagyard.repository.settings_file import require_owner

    checkout, request = Checkout.open(root), DeployRequest(**options)
    if request.team:
        require_owner(checkout.settings, request.team)
    revision = revision_of(checkout, environment_settings(checkout, name), request)
    progress("Checking")
    with Gatherer(once=True) as gatherer:
        verdict = check(checkout, gatherer)
    click.echo("\n".join([*finding_lines(verdict.errors), summary(verdict)]))
    return verdict, open_environment(checkout, name, progress), request, revision


@click.command()
@_deploy_options
def plan(root: Path, name: str, **options: Any) -> int:
    """Show what a deploy would change, and change nothing.

    \b
    Example:
      dagyard plan production --team finance
    """
    from dagyard.release.deploy import preview
    from dagyard.reports.release import plan_report

    verdict, environment, request, revision = _checked(root, name, options)
    outcome = preview(verdict, environment, request, revision)
    click.echo(f"\n{plan_report(outcome, environment)}")
    return outcome.exit_status


@click.command()
@_deploy_options
def deploy(root: Path, name: str, **options: Any) -> int:
    """Check, upload, prove that Airflow loaded it, and sync permissions.

    Owners go out independently: one team's errors hold back only that team.

    \b
    Examples:
      dagyard deploy local
      dagyard deploy test --base origin/main
    """
    from dagyard.release import deploy as deploying
    from dagyard.release.announce import Announcer
    from dagyard.reports.release import deploy_report

    verdict, environment, request, revision = _checked(root, name, options)
    announcer = Announcer(verdict.facts.settings, name, warn)
    with announcer.on_error(request.team):
        outcome = deploying.deploy(verdict, environment, request, revision, progress)
    click.echo(f"\n{deploy_report(outcome, environment)}")
    announcer.after_deploy(outcome)
    return outcome.exit_status


@click.command()
@environment_argument
@click.pass_obj
def status(root: Path, name: str) -> int:
    """Show each owner's release, and any drift or unfinished deploy.

    \b
    Example:
      dagyard status production
    """
    from dagyard.environment.opening import open_environment
    from dagyard.release.status import read_status
    from dagyard.reports.release import status_report
    from dagyard.repository.checkout import Checkout

    checkout = Checkout.open(root)
    environment = open_environment(checkout, name, progress)
    found = read_status(environment, checkout.settings)
    click.echo(status_report(found, environment))
    return found.exit_status


@click.command()
@environment_argument
@click.option("--team", metavar="T", shell_complete=completion.owners, required=True, help="The team, or `shared`.")
@_overwrite
@click.pass_obj
def rollback(root: Path, name: str, team: str, overwrite: bool) -> int:
    """Restore a team's previous release. It holds until the team's files change.

    \b
    Example:
      dagyard rollback production --team finance
    """
    from dagyard.environment.opening import open_environment
    from dagyard.release import deploy as deploying
    from dagyard.release.announce import Announcer
    from dagyard.reports.release import deploy_report
    from dagyard.repository.checkout import Checkout
    from dagyard.repository.settings_file import require_owner

    checkout = Checkout.open(root)
    require_owner(checkout.settings, team)
    environment = open_environment(checkout, name, progress)
    outcome = deploying.rollback(environment, checkout.settings, team, progress, overwrite=overwrite)
    click.echo(deploy_report(outcome, environment))
    Announcer(checkout.settings, name, warn).after_rollback(outcome)
    return outcome.exit_status


@click.command("test-alert")
@environment_argument
@click.option("--team", metavar="T", shell_complete=completion.owners, help="Only this team, or `shared`.")
@click.pass_obj
def test_alert(root: Path, name: str, team: str | None) -> int:
    """Post a test message to each alert channel, with the bot token in SLACK_BOT_TOKEN.

    \b
    Example:
      dagyard test-alert production --team finance
    """
    from dagyard.core.ownership import SHARED
    from dagyard.environment.opening import environment_settings
    from dagyard.release.announce import send_test_alerts
    from dagyard.reports.alerts import alerts_report
    from dagyard.repository.checkout import Checkout
    from dagyard.repository.settings_file import require_owner

    checkout = Checkout.open(root)
    environment_settings(checkout, name)
    owners = [require_owner(checkout.settings, team)] if team else [SHARED, *checkout.settings.teams]
    results = send_test_alerts(checkout.settings, name, owners)
    click.echo(alerts_report(results))
    return int(any(each.problem for each in results))
