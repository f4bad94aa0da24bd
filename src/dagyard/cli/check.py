"""`dagyard check` and `dagyard rules`."""

from contextlib import suppress
from pathlib import Path

import click

from dagyard.cli import completion
from dagyard.errors import DagyardError, WrongUsage, suggestion

_FORMATS = ("text", "json", "gitlab", "junit")


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--team", metavar="T", shell_complete=completion.owners, help="Report only what concerns this team.")
@click.option("--base", metavar="REF", help="Report only what concerns the teams that changed since REF.")
@click.option("--static", is_flag=True, help="Run none of the DAGs' code. Needs neither Airflow nor dagyard.yaml.")
@click.option("--watch", is_flag=True, help="Check again on each save, with Airflow kept imported.")
@click.option("--format", "format_", type=click.Choice(_FORMATS), default="text", help="What to print.")
@click.option(
    "--report",
    "reports",
    type=(click.Choice(_FORMATS), click.Path(dir_okay=False, path_type=Path)),
    multiple=True,
    metavar="FORMAT FILE",
    help="Also write a report to a file.",
)
@click.option(
    "--update-baseline", is_flag=True, help="Accept today's findings or, once there is a baseline, drop the fixed ones."
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
@click.pass_obj
def check(
    root: Path,
    paths: tuple[Path, ...],
    team: str | None,
    base: str | None,
    static: bool,
    watch: bool,
    format_: str,
    reports: tuple[tuple[str, Path], ...],
    update_baseline: bool,
    no_cache: bool,
) -> int:
    """Lint, load with real Airflow, and apply the rules.

    PATHS are relative to the repository. They narrow the report to those files and to whatever they affect.

    \b
    Examples:
      dagyard check
      dagyard check dags/finance_daily_revenue.py
      dagyard -C ~/old-dags check --static
      dagyard check --report gitlab quality.json --report junit check.xml
    """
    from dagyard.checking import verdict as checking
    from dagyard.checking.selection import Selection
    from dagyard.facts.gather import Gatherer
    from dagyard.reports.check import FORMATS
    from dagyard.repository.atomic import write_atomically
    from dagyard.repository.checkout import Checkout

    if watch and (update_baseline or reports):
        raise click.UsageError("--watch writes no files. Leave out --update-baseline and --report.")
    checkout = Checkout.open(root, settings_optional=static)
    selection = Selection.of(checkout, paths, team, base)
    with Gatherer(static=static, use_cache=not no_cache, once=not watch) as gatherer:
        if watch:
            from dagyard.checking import watch as watching

            with suppress(KeyboardInterrupt):
                for outcome in watching.watch(checkout, gatherer, selection):
                    failed = isinstance(outcome, DagyardError)
                    click.echo(
                        f"error: {outcome}" if isinstance(outcome, DagyardError) else FORMATS[format_](outcome),
                        err=failed,
                    )
                    click.echo(click.style("Watching for changes. Ctrl-C stops.\n", dim=True), err=True)
            return 0
        verdict = checking.check(checkout, gatherer, selection, update_baseline=update_baseline)
        checking.require_something_checked(verdict)
        for name, path in reports:
            write_atomically(path, f"{click.unstyle(FORMATS[name](verdict))}\n".encode())
        click.echo(FORMATS[format_](verdict))
    return int(bool(verdict.errors))


@click.command()
@click.argument("name", required=False, shell_complete=completion.rules)
@click.option("--markdown", is_flag=True, help="Print the whole reference.")
def rules(name: str | None, markdown: bool) -> None:
    """List the rules, or explain one.

    \b
    Example:
      dagyard rules foreign-connection
    """
    from dagyard.reports import rules as reference
    from dagyard.rules import RULES

    if name and name not in RULES:
        raise WrongUsage(f"There is no rule '{name}'. {suggestion(name, RULES)}")
    click.echo(
        reference.rule_text(RULES[name]) if name else reference.rule_reference() if markdown else reference.rule_table()
    )
