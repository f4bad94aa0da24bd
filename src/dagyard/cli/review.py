"""`dagyard gate` and `dagyard impact`."""

from pathlib import Path
from typing import Any

import click

from dagyard.cli.common import environment_argument, progress

_base = click.option("--base", metavar="REF", required=True, help="The branch that the change will be merged into.")


@click.command()
@environment_argument
@_base
@click.option("--trigger", is_flag=True, help="Start the missing runs and wait for them.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=3600,
    metavar="SECONDS",
    help="How long to wait. One hour by default.",
)
@click.option("--bypass", metavar="REASON", help="For a hotfix: ask for no runs, and record that in the bucket.")
@click.pass_obj
def gate(root: Path, /, name: str, base: str, **options: Any) -> int:
    """Pass if the changed DAGs have succeeded in ENV with this content.

    \b
    Example:
      dagyard gate test --base origin/main --trigger
    """
    from dagyard.environment.opening import environment_settings, open_environment
    from dagyard.reports.review import gate_report
    from dagyard.repository.checkout import Checkout
    from dagyard.review import gate as gating
    from dagyard.review.comparison import compare

    if options["bypass"] is not None and not options["bypass"].strip():
        raise click.UsageError("--bypass needs a reason.")
    checkout = Checkout.open(root)
    environment_settings(checkout, name)
    request = gating.GateRequest(**options)
    result = gating.gate(compare(checkout, base), lambda: open_environment(checkout, name, progress), request, progress)
    click.echo(gate_report(result, name, base))
    return result.exit_status


@click.command()
@_base
@click.pass_obj
def impact(root: Path, base: str) -> None:
    """Print what the change touches, in Markdown.

    \b
    Example:
      dagyard impact --base origin/main
    """
    from datetime import date

    from dagyard.reports.review import impact_markdown
    from dagyard.repository.checkout import Checkout
    from dagyard.review.comparison import compare
    from dagyard.review.impact import impact_of

    click.echo(impact_markdown(impact_of(compare(Checkout.open(root), base), date.today())))
