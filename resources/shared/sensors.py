"""A sensor that waits for sources in a database, and tells the team which ones are late."""

# dagyard: library

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from airflow.providers.common.sql.sensors.sql import SqlSensor

from resources.shared.core.conventions import SENSOR_DEFAULTS
from resources.shared.dry_run import LibraryOperator
from resources.shared.runs import Context
from resources.shared.waiting import KeepsDeadline, Wait
from resources.shared.warehouse import Warehouse

_NOT_READY = {"", "0", "0.0", "f", "false", "none"}


class SqlSensorWithNotifications(KeepsDeadline, LibraryOperator, SqlSensor):  # type: ignore[misc]
    """Each row of `sql_for_notifications` names a missing source, and no row means ready.

    If `sql` is given, its first cell decides instead: NULL, 0, "0", false, empty text and no row mean "not yet".
    """

    template_fields: Sequence[str] = (*SqlSensor.template_fields, "sql_for_notifications", "tag")

    def __init__(
        self,
        *,
        conn_id: str,
        sql_for_notifications: str,
        notifications_every_n_seconds: float = 2 * 3600,
        team_name: str | None = None,
        tag: str | None = None,
        sql: str | None = None,
        mode: str = SENSOR_DEFAULTS["mode"],
        poke_interval: Any = SENSOR_DEFAULTS["poke_interval"],
        timeout: Any = SENSOR_DEFAULTS["timeout"],
        **kwargs: Any,
    ) -> None:
        if not notifications_every_n_seconds > 0:
            raise ValueError("notifications_every_n_seconds must be above 0.")
        kwargs.setdefault("success", lambda cell: str(cell).strip().lower() not in _NOT_READY and bool(cell))
        # A trigger could neither remind nor import this library.
        kwargs["deferrable"] = False
        super().__init__(conn_id=conn_id, sql=sql, mode=mode, poke_interval=poke_interval, timeout=timeout, **kwargs)
        self.sql_for_notifications = sql_for_notifications
        self.notifications_every_n_seconds = notifications_every_n_seconds
        self.team_name = team_name
        self.tag = tag
        self._missing: list[str] = []

    def is_ready(self, context: Context, wait: Wait) -> bool:
        if self.sql and SqlSensor.poke(self, context):
            return True
        rows = self._get_hook().get_records(self.sql_for_notifications, self.parameters)
        self._missing = [" ".join("NULL" if cell is None else str(cell) for cell in row) for row in rows]
        if not self.sql and not rows:
            return True
        self.log.info(self.waits_for())
        # Counted from the start, so that a late poke delays a reminder but does not drop it.
        due = int(wait.seconds // self.notifications_every_n_seconds)
        if due > wait.reminders and self._remind(context, wait):
            wait.reminders = due
            wait.save()
        return False

    def waits_for(self) -> str:
        from resources.shared.alerting.messages import some

        return f"Still missing ({len(self._missing)}): {some(self._missing) or 'none is listed, but sql says to wait'}"

    def what_it_would_do(self, context: Context) -> str:
        return f"Wait on {self.conn_id} for:\n{self.sql or self.sql_for_notifications}"

    def _get_hook(self) -> Any:
        """All that a sensor asks of its hook, with each query tagged."""
        return SimpleNamespace(get_records=Warehouse(self, self.conn_id, hook_params=self.hook_params).rows)

    def _remind(self, context: Context, wait: Wait) -> bool:
        from resources.shared.alerting.events import warn_team
        from resources.shared.alerting.messages import about_task

        hours, minutes = divmod(int(wait.seconds // 60), 60)
        happened = f"has waited {hours} h {minutes} min" + (f" for {self.tag}" if self.tag else "")
        return warn_team(self.dag_id, about_task(context, happened, self.waits_for()), self.team_name)
