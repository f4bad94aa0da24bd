"""Tells a DAG in another Airflow environment, through Pub/Sub, that a day's work is ready."""

# dagyard: library

import json
import re
from datetime import date, timedelta
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, Variable
from airflow.providers.google.cloud.hooks.pubsub import PubSubException, PubSubHook
from airflow.providers.google.cloud.operators.pubsub import PubSubPublishMessageOperator
from airflow.providers.google.cloud.sensors.pubsub import PubSubPullSensor
from google.api_core.exceptions import DeadlineExceeded

from resources.shared.compat import read_variable
from resources.shared.core.conventions import SENSOR_DEFAULTS
from resources.shared.dry_run import LibraryOperator
from resources.shared.runs import Context, run_date
from resources.shared.settings import settings_of
from resources.shared.waiting import KeepsDeadline, Wait

_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_MOST_BYTES = 10_000
_BATCH = 100
_PULLS_IN_A_POKE = 10
_PULL_SECONDS = 10
_KEPT_FOR = timedelta(weeks=53)


class HandOverOperator(LibraryOperator, PubSubPublishMessageOperator):  # type: ignore[misc]
    """Publishes that `name` is ready for the run's date. `details` reach the waiting task's XCom."""

    template_fields = (*PubSubPublishMessageOperator.template_fields, "day", "details")

    def __init__(
        self,
        *,
        name: str,
        topic: str,
        day: str | date | None = None,
        details: dict[str, Any] | None = None,
        project_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(topic=topic, messages=[], project_id=project_id, **kwargs)
        self.name = _checked(name)
        self.day = day
        self.details = details or {}

    def execute(self, context: Context) -> None:
        self.project_id: str = _project(self)
        self.messages = [self._message(context)]
        super().execute(context)

    def what_it_would_do(self, context: Context) -> str:
        day = self._message(context)["attributes"]["day"]
        return f"Publish '{self.name}' for {day} to projects/{_project(self)}/topics/{self.topic}."

    def _message(self, context: Context) -> dict[str, Any]:
        data = json.dumps(self.details, default=str).encode()
        if len(data) > _MOST_BYTES:
            raise AirflowFailException(f"details is over {_MOST_BYTES} bytes. Hand over the data's address instead.")
        day = _day(self.day, context).isoformat()
        sender = f"{settings_of(self.dag_id).environment}/{self.dag_id}/{context['run_id']}"
        return {"data": data, "attributes": {"hand_over": self.name, "day": day, "sender": sender}}


class HandOverSensor(LibraryOperator, KeepsDeadline, PubSubPullSensor):  # type: ignore[misc]
    """Waits until `name` has been handed over for the run's date, less `days_before`.

    Pub/Sub delivers in any order and forgets what is acknowledged. So each hand-over that arrives, for whichever name
    and day, is first kept in an Airflow Variable, where its own run, or a rerun, finds it.
    """

    template_fields = (*PubSubPullSensor.template_fields, "day")

    def __init__(
        self,
        *,
        name: str,
        subscription: str,
        day: str | date | None = None,
        days_before: int = 0,
        project_id: str | None = None,
        mode: str = SENSOR_DEFAULTS["mode"],
        poke_interval: float = 120,
        timeout: float | timedelta = SENSOR_DEFAULTS["timeout"],
        **kwargs: Any,
    ) -> None:
        if kwargs.pop("deferrable", False):
            raise ValueError("The provider's trigger takes any day's message. Drop deferrable: no slot is held anyway.")
        waiting = {"mode": mode, "poke_interval": poke_interval, "timeout": timeout, "deferrable": False}
        super().__init__(subscription=subscription, project_id=project_id, return_immediately=False, **waiting | kwargs)
        self.name = _checked(name)
        self.day = day
        self.days_before = days_before

    def is_ready(self, context: Context, wait: Wait) -> bool:
        self.log.info("%s", self.what_it_would_do(context))
        hook = PubSubHook(gcp_conn_id=self.gcp_conn_id, impersonation_chain=self.impersonation_chain)
        source = {"project_id": _project(self), "subscription": self.subscription}
        for _ in range(_PULLS_IN_A_POKE):
            pulled = _pull(hook, source)
            if kept := [each for each in pulled if self._keep(each.message)]:
                hook.acknowledge(messages=kept, **source)
            self._return_value = self._record(self.name, self._wanted_day(context))
            if self._return_value or not pulled:
                break
        return bool(self._return_value)

    def what_it_would_do(self, context: Context) -> str:
        return f"{self.waits_for()} The day is {self._wanted_day(context)}."

    def waits_for(self) -> str:
        return f"It waits for '{self.name}' on projects/{_project(self)}/subscriptions/{self.subscription}."

    def _wanted_day(self, context: Context) -> date:
        return _day(self.day, context) - timedelta(self.days_before)

    def _keep(self, message: Any) -> bool:
        given = dict(message.attributes)
        try:
            name, day = _checked(given["hand_over"]), date.fromisoformat(given["day"])
            details, expired = json.loads(message.data[:_MOST_BYTES] or "{}"), day - _KEPT_FOR
        except (KeyError, ValueError, OverflowError):
            self.log.warning("Message %s is not a hand-over, so it stays in the subscription.", message.message_id)
            return False
        published = message.publish_time.timestamp()
        earlier = self._record(name, day)
        if not earlier or earlier["published"] < published:
            record = {"day": day.isoformat(), "sender": given.get("sender"), "published": published, "details": details}
            Variable.set(self._key(name, day), record, serialize_json=True)
        if self._record(name, expired):
            Variable.delete(self._key(name, expired))
        return True

    def _record(self, name: str, day: date) -> Any:
        return read_variable(self._key(name, day))

    def _key(self, name: str, day: date) -> str:
        return f"hand_over.{_project(self)}.{self.subscription}.{name}.{day}"


def _pull(hook: Any, source: dict[str, str]) -> list[Any]:
    try:
        return list(hook.pull(max_messages=_BATCH, timeout=_PULL_SECONDS, **source))
    except PubSubException as error:
        # Pub/Sub may keep a pull open for as long as it has nothing to give.
        if isinstance(error.__context__, DeadlineExceeded):
            return []
        raise


def _project(task: Any) -> str:
    return task.project_id or settings_of(task.dag_id).value("project")


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a hand-over. Use up to 100 letters, digits, hyphens and underscores.")
    return name


def _day(given: str | date | None, context: Context) -> date:
    try:
        return run_date(context) if given is None else date.fromisoformat(str(given))
    except ValueError:
        raise AirflowFailException(f"day must be a date such as 2027-04-01, not {given!r}.") from None
