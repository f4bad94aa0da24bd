from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from zoneinfo import ZoneInfo

from dagyard.facts.model import Facts
from dagyard.facts.records import Schedule
from dagyard.facts.schedules import SAMPLE_DAYS, SAMPLE_START
from dagyard.rules.links import about_link
from dagyard.rules.rule import Problem, rule
from dagyard.words import duration

_SAMPLED_RUNS = 400


@rule("warning")
def schedules_never_meet(facts: Facts) -> Iterator[Problem]:
    """A sensor waits for a run that the other DAG's schedule never makes, always or on some days.

    `ExternalTaskSensor` looks for a run with the same logical date, less `execution_delta`, and waits until its
    timeout if there is none. The two crons are compared over a year, in their own time zones.

    Bad:
        ExternalTaskSensor(task_id="wait", external_dag_id="finance_at_2")  # in a DAG that runs at 6
    Good:
        ExternalTaskSensor(task_id="wait", external_dag_id="finance_at_2", execution_delta=timedelta(hours=4))
    """
    triggered = {link.dag for _, _, link in facts.links if link.kind == "trigger"}
    for dag, task, link in facts.links:
        target = facts.dags_by_id.get(link.dag)
        ours, theirs = dag.facts.schedule, target and target.facts.schedule
        looks_for_one_date = link.kind == "wait" and not link.is_checkpoint
        if not looks_for_one_date or link.offset is None or not ours or not theirs or not _is_comparable(ours):
            continue
        start = f"Task '{task.id}' waits for '{link.dag}'"
        if theirs.kind == "none" and link.dag not in triggered:
            yield about_link(
                dag, task, f"{start}, which has no schedule, so the two never meet. Schedule or trigger it."
            )
        elif _is_comparable(theirs) and (missed := _missed_runs(ours, theirs, link.offset)):
            first, always = missed
            how = "never meet" if always else f"do not always meet: the run of {first:%a %d %b %H:%M} finds none"
            cure = _cure(ours, theirs)
            yield about_link(dag, task, f"{start}, but the schedules '{ours.text}' and '{theirs.text}' {how}. {cure}")


def _is_comparable(schedule: Schedule) -> bool:
    return bool(schedule.days) and _zone(schedule.timezone) is not None


@cache
def _zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None


def _cure(ours: Schedule, theirs: Schedule) -> str:
    if len(ours.hours) == len(ours.minutes) == len(theirs.hours) == len(theirs.minutes) == 1:
        gap = (ours.hours[0] - theirs.hours[0]) % 24 * 3600 + (ours.minutes[0] - theirs.minutes[0]) * 60
        if gap and not _missed_runs(ours, theirs, gap % 86400):
            return f"Set execution_delta to {duration(gap % 86400)}."
    return "Set execution_delta or execution_date_fn, or align the schedules."


@cache
def _missed_runs(ours: Schedule, theirs: Schedule, offset: float) -> tuple[datetime, bool] | None:
    """The first sampled run that finds no partner, and whether none does."""
    if abs(offset) > timedelta(days=SAMPLE_DAYS).total_seconds():
        return None
    our_zone, their_zone = _zone(ours.timezone), _zone(theirs.timezone)
    days = [number for number, fires in enumerate(ours.days) if fires == "1"]
    times = list(product(ours.hours, ours.minutes))
    # Every firing day and every time of day is tried once, rather than all their pairs.
    count = min(max(len(days), len(times)), max(_SAMPLED_RUNS, len(times))) if days else 0
    first_day = datetime.combine(SAMPLE_START, datetime.min.time(), our_zone)
    missed, compared = [], 0
    for index in range(count):
        hour, minute = times[index % len(times)]
        run = first_day + timedelta(days=days[index % len(days)], hours=hour, minutes=minute)
        wanted = (run.astimezone(UTC) - timedelta(seconds=offset)).astimezone(their_zone)
        if 0 <= (day := (wanted.date() - SAMPLE_START).days) < SAMPLE_DAYS:
            compared += 1
            if (
                wanted.second
                or theirs.days[day] == "0"
                or wanted.hour not in theirs.hours
                or wanted.minute not in theirs.minutes
            ):
                missed.append(run)
    return (missed[0], len(missed) == compared) if missed else None
