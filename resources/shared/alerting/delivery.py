"""Sends a message to a team. A route that fails is logged as an error, and stops neither the other nor the task."""

# dagyard: library

import html
import logging
from dataclasses import replace

from resources.shared.core.generated import TeamSettings
from resources.shared.core.slack import Message
from resources.shared.masking import without_secrets
from resources.shared.slack import open_slack

_log = logging.getLogger("airflow.task")


def tell_team(settings: TeamSettings, kind: str, message: Message) -> bool:
    """`kind` is `success`, `retry` or `failure`. False if the message should have gone out, and did not."""
    message = replace(
        message,
        title=f"[{settings.environment}] {without_secrets(message.title)}",
        lines=[without_secrets(line) for line in message.lines],
        detail=without_secrets(message.detail),
    )
    if not settings.sends_alerts:
        _log.info("This environment sends no alerts. For #%s: %s", settings.channels[kind], message.title)
        return True
    routes = {f"the Slack connection '{settings.slack_connection}'": _post}
    if kind == "failure" and settings.emails:
        routes[f"the email connection '{settings.email_connection}'"] = _mail
    arrived = False
    for route, send in routes.items():
        try:
            send(settings, kind, message)
            arrived = True
        except Exception as error:
            _log.error("ALERT NOT SENT through %s: %s (%s)", route, without_secrets(str(error)), message.title)
    return arrived


def _post(settings: TeamSettings, kind: str, message: Message) -> None:
    open_slack(settings).post(settings.channels[kind], message)


def _mail(settings: TeamSettings, kind: str, message: Message) -> None:
    from airflow.providers.smtp.hooks.smtp import SmtpHook

    with SmtpHook(smtp_conn_id=settings.email_connection) as smtp:
        smtp.send_email_smtp(
            to=settings.emails,
            subject=" ".join(message.title.split()),
            html_content=f"<pre>{html.escape(message.as_text()[:100_000])}</pre>",
        )
