"""`dagyard run`."""

import json
from datetime import date, datetime
from pathlib import Path
from typing import Any

import click

from dagyard.cli import completion
from dagyard.cli.common import progress


def _when(_context: click.Context, _option: click.Parameter, text: str | None) -> date | datetime | None:
    from dagyard.running.choice import day_or_time

    try:
        return None if text is None else day_or_time(text)
    except ValueError:
        raise click.BadParameter("write a day such as 2027-04-01, or a time such as 2027-04-01T06:00.") from None


def _conf(_context: click.Context, _option: click.Parameter, text: str) -> dict[str, Any]:
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError):
        raise click.BadParameter("""write a JSON object, such as '{"market": "it"}'.""") from None


@click.command()
@click.argument("dag_id", shell_complete=completion.dag_ids)
@click.option("--date", "when", metavar="D", callback=_when, help="The run's day or time. Default: now.")
@click.option("--conf", metavar="JSON", default="{}", callback=_conf, help="Values for the DAG's parameters.")
@click.option("--dry-run", is_flag=True, help="Log what each task would do, and execute none.")
@click.pass_obj
def run(root: Path, dag_id: str, when: date | datetime | None, conf: dict[str, Any], dry_run: bool) -> int:
    """Run one DAG here, on real Airflow, with its logs on the terminal.

    Connections come from `local_connections` in dagyard.yaml and from AIRFLOW_CONN_* variables.

    \b
    Example:
      dagyard run finance_orders --date 2027-04-01
    """
    from contextlib import closing

    from dagyard.core.conventions import DRY_RUN
    from dagyard.reports.run import run_report
    from dagyard.running.local_runs import LocalRuns
    from dagyard.running.terminal import hide_secrets_in_output

    hide_secrets_in_output()
    with closing(LocalRuns(root, progress)) as runs:
        result = runs.run(dag_id, when or datetime.now().astimezone(), conf | ({DRY_RUN: True} if dry_run else {}))
    click.echo(f"\n{run_report(dag_id, result)}")
    return 0 if result.succeeded else 1
