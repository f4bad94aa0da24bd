"""Which events give an alert: one for each failure, and never a flood."""

# dagyard: library

import logging
import time
from contextlib import suppress
from dataclasses import replace

from resources.shared.alerting import messages
from resources.shared.alerting.delivery import tell_team
from resources.shared.alerting.tally import Tally
from resources.shared.compat import failed_tasks
from resources.shared.core.generated import TeamSettings
from resources.shared.core.slack import Message
from resources.shared.runs import Context, is_dry_run
from resources.shared.settings import settings_of, settings_of_team

MOST_PER_RUN = 5
_TASK_ALERT_SECONDS = 5
_log = logging.getLogger("airflow.task")


def alert_settings(dag_id: str, environment: str | None = None, team_name: str | None = None) -> TeamSettings:
    try:
        settings = settings_of_team(team_name) if team_name else settings_of(dag_id)
    except LookupError:
        settings = settings_of(dag_id)
        _log.error("No team '%s' is deployed, so %s is told.", team_name, settings.team)
    if not environment:
        return settings
    # A name that dagyard.yaml does not know is only a label. It must not silence production.
    alerts_in = {environment: settings.sends_alerts} | settings.alerts_in
    return replace(settings, environment=environment, alerts_in=alerts_in)


def announce(context: Context, kind: str, settings: TeamSettings, *, tasks_alert: bool) -> None:
    """`tasks_alert` says whether some of the DAG's tasks announce their own failure."""
    # A plain DAG's tasks run whatever its `dry_run` says, so their failures are real.
    if is_dry_run(context) and (kind == "success" or hasattr(context.get("dag"), "dry_run_refusal")):
        return
    is_run = "reason" in context
    if not settings.sends_alerts:
        tell_team(settings, kind, (messages.run_outcome if is_run else messages.task_outcome)(context, kind))
    elif not is_run:
        _announce_task(context, kind, settings)
    elif kind != "failure" or not _tasks_said_it_all(context, settings, _TASK_ALERT_SECONDS * tasks_alert):
        tell_team(settings, kind, messages.run_outcome(context, kind))


def warn_team(dag_id: str, message: Message, team_name: str | None = None) -> bool:
    """For a task that is still running, and must not fail because its DAG has no team. False if nothing went out."""
    try:
        settings = alert_settings(dag_id, team_name=team_name)
    except LookupError as error:
        _log.error("ALERT NOT SENT: %s", error)
        return False
    return tell_team(settings, "retry", message)


def announce_late(dag_id: str, run_id: str, *lines: str) -> None:
    """It keeps no tally: Airflow 3 never answers a deadline's callback that writes a Variable."""
    tell_team(alert_settings(dag_id), "failure", messages.late_run(dag_id, run_id, *lines))


def _announce_task(context: Context, kind: str, settings: TeamSettings) -> None:
    tally = _tally(context, settings)
    if (number := tally.add(kind)) > MOST_PER_RUN:
        return
    lines = [f"That makes {number} in this run. Further ones are not posted."] * (number == MOST_PER_RUN)
    if not tell_team(settings, kind, messages.task_outcome(context, kind, *lines)):
        tally.add(f"lost {kind}")


def _tasks_said_it_all(context: Context, settings: TeamSettings, patience: float) -> bool:
    if context["reason"] != "task_failure":
        return False
    failures = 1
    with suppress(Exception):
        failures = len(failed_tasks(context)) or 1
    if failures > MOST_PER_RUN:
        return False
    # Airflow records a task as failed before it runs that task's callback, so the run's can come first.
    tally, deadline = _tally(context, settings), time.monotonic() + patience
    while (counts := tally.counts())["failure"] < failures and time.monotonic() < deadline:
        time.sleep(0.5)
    return failures <= counts["failure"] <= MOST_PER_RUN and not counts["lost failure"]


def _tally(context: Context, settings: TeamSettings) -> Tally:
    # A run that is cleared starts counting afresh.
    cleared = getattr(context.get("dag_run"), "clear_number", 0)
    return Tally(messages.dag_id_of(context), f"{messages.run_id_of(context)} {cleared} {settings.team}")
