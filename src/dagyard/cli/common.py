"""What several commands take or print."""

import click

from dagyard.cli import completion

environment_argument = click.argument("name", metavar="ENV", shell_complete=completion.environments)


def progress(message: str) -> None:
    click.echo(click.style(f"{message}...", dim=True), err=True)


def warn(message: str) -> None:
    click.echo(f"{click.style('warning:', fg='yellow', bold=True)} {message}", err=True)
