"""`dagyard dev`."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from dagyard.cli.common import progress


@click.command()
@click.option("--port", default=8080, show_default=True, type=click.IntRange(0, 65535), help="On 127.0.0.1.")
@click.option(
    "--kubeconfig",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The cluster for pods. Without it, none is started.",
)
@click.pass_obj
def dev(root: Path, port: int, kubeconfig: Path | None) -> int:
    """Start a local Airflow with its UI, a login for each team, and the checkout live.

    \b
    Example:
      dagyard dev --port 8081
    """
    from dagyard.developing.session import dev_session
    from dagyard.reports.dev import saved_report, welcome

    with dev_session(root, port, kubeconfig, progress) as session, suppress(KeyboardInterrupt):
        click.echo(welcome(session.airflow, shows_password=sys.stdout.isatty()))
        for verdict in session.follow():
            click.echo(saved_report(verdict))
    click.echo("Stopped.")
    return 0
