"""`dagyard doctor` and `dagyard codeowners`."""

from pathlib import Path

import click

from dagyard.cli.common import environment_argument, progress


@click.command()
@environment_argument
@click.pass_obj
def doctor(root: Path, name: str) -> int:
    """Compare the settings with the live environment.

    \b
    Example:
      dagyard doctor production
    """
    from dagyard.environment.opening import open_environment
    from dagyard.facts.gather import Gatherer
    from dagyard.release.doctor import examine, exit_status_of
    from dagyard.reports.doctor import doctor_report
    from dagyard.repository.checkout import Checkout

    checkout = Checkout.open(root)
    environment = open_environment(checkout, name, progress)
    with Gatherer(once=True) as gatherer:
        facts = gatherer.gather(checkout)
    observations = examine(environment, facts)
    click.echo(doctor_report(observations))
    return exit_status_of(observations)


@click.command()
@click.pass_obj
def codeowners(root: Path) -> None:
    """Write CODEOWNERS from the teams in dagyard.yaml."""
    from dagyard.repository.checkout import Checkout
    from dagyard.repository.codeowners import CODEOWNERS, write_codeowners

    checkout = Checkout.open(root)
    write_codeowners(checkout.root, checkout.settings)
    click.echo(f"Wrote {CODEOWNERS}.")
