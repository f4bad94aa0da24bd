"""`dagyard map`."""

from pathlib import Path

import click

from dagyard.cli import completion
from dagyard.cli.common import warn

_DEFAULT_PAGE = ".dagyard/map.html"


@click.command("map")
@click.option(
    "--output",
    metavar="FILE",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help=f"Where to write; - prints. By default the page goes to {_DEFAULT_PAGE}, and Mermaid is printed.",
)
@click.option("--format", "format_", type=click.Choice(("html", "mermaid")), default="html", help="What to write.")
@click.option(
    "--team",
    metavar="T",
    shell_complete=completion.owners,
    help="Mermaid: only this team's DAGs, and those that they are linked to.",
)
@click.option(
    "--dag",
    metavar="DAG_ID",
    shell_complete=completion.dag_ids,
    help="Mermaid: only this DAG, with all that is upstream or downstream of it.",
)
@click.option("--static", is_flag=True, help="Run none of the DAGs' code. Needs neither Airflow nor dagyard.yaml.")
@click.pass_obj
def map_command(root: Path, output: Path | None, format_: str, team: str | None, dag: str | None, static: bool) -> None:
    """Draw all DAGs, their links, start times and parse cost.

    The page is one file that works offline.

    \b
    Examples:
      dagyard map --output map.html
      dagyard map --format mermaid --team finance
      dagyard -C ~/old-dags map --static --output map.html
    """
    from datetime import UTC, datetime

    from dagyard.facts.gather import Gatherer
    from dagyard.mapping.build import map_of
    from dagyard.mapping.narrowing import narrowed
    from dagyard.reports.map import cautions, summary
    from dagyard.reports.map.mermaid import mermaid, mermaid_cautions
    from dagyard.reports.map.page import page
    from dagyard.repository.atomic import write_atomically
    from dagyard.repository.checkout import Checkout

    if format_ == "html" and (team or dag):
        raise click.UsageError("--team and --dag need --format mermaid. The page has filters of its own.")
    checkout = Checkout.open(root, settings_optional=static)
    with Gatherer(static=static, once=True) as gatherer:
        drawn = narrowed(map_of(gatherer.gather(checkout), datetime.now(UTC)), team, dag)
    text = page(drawn) if format_ == "html" else mermaid(drawn)
    target = output or (root / _DEFAULT_PAGE if format_ == "html" else Path("-"))
    if target == Path("-"):
        click.echo(text, nl=False)
    else:
        write_atomically(target, text.encode())
        click.echo(summary(drawn, target))
    for caution in cautions(drawn) + (mermaid_cautions(drawn, text) if format_ == "mermaid" else []):
        warn(caution)
