import email
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagyard.core.slack import Message, Slack, SlackError, fit
from tests.support.library import team_dag
from tests.support.loopback import as_json
from tests.support.repo import AIRFLOW_MAJOR, ECHO, dag
from tests.support.slack import TOKEN
from tests.support.waiting import free_port

FAILURE, RETRY, SUCCESS = (f"analytics_finance_{kind}" for kind in ("failure", "retry", "success"))
PASSWORD = "made-up-Pa55"
FAILS = f"""
def fail(*_):
    raise RuntimeError('<!channel> cannot reach vertica://etl:' + {PASSWORD[::-1]!r}[::-1] + '@db/x')
"""
TASK = "PythonOperator(task_id='load', python_callable=fail)"
GENERIC = "from resources.shared.alerts import *  # noqa\n" + FAILS


@pytest.fixture
def production(yard, slack):
    return yard.configure(production=True)


def test_one_failure_gives_one_alert_after_its_retries(production, slack):
    production.write(team_dag("finance_a", f"{TASK} >> {ECHO}", FAILS))
    assert production.run("finance_a").failed == ["load"]
    (failure,), retries = slack.texts(FAILURE), slack.texts(RETRY)
    assert ["Try: 1 of 3" in retries[0], "Try: 2 of 3" in retries[1], len(retries)] == [True, True, 2]
    for part in (
        "[live] finance_a: load failed",
        "Try: 3 of 3",
        "RuntimeError: &lt;!channel&gt;",
        "%2B00%3A00",
        "|Log>",
    ):
        assert part in failure
    assert slack.texts(SUCCESS) == []
    assert PASSWORD not in str(slack.messages)


def test_success_belongs_to_the_run_and_only_production_posts(yard, slack):
    skipped = "BashOperator(task_id='last', bash_command='exit 99')"
    yard.write(team_dag("finance_a", f"{ECHO} >> {skipped}"))
    assert yard.run("finance_a").succeeded
    assert slack.messages == []
    yard.configure(production=True, alerts={"channels": "Data {team}-{kind}"}).run("finance_a")
    (message,) = slack.messages
    assert (message["channel"], "the run succeeded" in message["text"]) == ("data_finance-success", True)


def test_many_failing_slices_do_not_bury_the_channel(production, slack):
    body = "PythonOperator.partial(task_id='s', python_callable=fail, retries=0).expand(op_args=[[1]] * 9)"
    production.write(team_dag("finance_a", body, FAILS)).run("finance_a")
    *tasks, summary = slack.texts(FAILURE)
    assert (len(tasks), "Further ones are not posted" in tasks[-1], "the run failed" in summary) == (5, True, True)
    assert all(("/mapped/" if AIRFLOW_MAJOR == 3 else "map_index=") in text for text in tasks)


def test_a_secret_that_airflow_knows_stays_out_of_the_title(production, slack):
    """A mapped task's label is part of the title, as a sensor's tag is."""
    production.connect("finance_api", "http://me:madeUpForTheTitle@127.0.0.1")
    production.write(team_dag("finance_a", ECHO)).load("finance_a")
    from airflow.providers.common.compat.sdk import BaseHook

    from resources.shared.alerts import generic_dag_failure

    label = f"/export/{BaseHook.get_connection('finance_api').password}"
    instance = SimpleNamespace(dag_id="finance_a", task_id="get", map_index=0, rendered_map_index=label)
    generic_dag_failure()({"ti": instance})
    assert "get[/export/***] failed" in slack.texts(FAILURE)[0]


def test_the_callbacks_work_on_a_plain_dag_and_on_single_tasks(production, slack):
    own = "BashOperator(task_id='a', bash_command='true', on_success_callback=generic_dag_success(team_name='risk'))"
    failing = "PythonOperator(task_id='b', python_callable=fail, retries=1, on_retry_callback=generic_task_warning())"
    production.write(
        dag("finance_a", f"{own} >> {failing}", GENERIC, on_failure_callback="generic_dag_failure('prod')")
    )
    production.run("finance_a")
    assert [(each["channel"], each["text"].splitlines()[0]) for each in slack.messages] == [
        ("analytics_risk_success", "[live] finance_a: a succeeded"),
        (RETRY, "[live] finance_a: b failed and will be tried again"),
        (FAILURE, "[prod] finance_a: the run failed"),
    ]


def test_the_run_speaks_up_for_a_task_whose_alert_was_lost(production, slack, logs):
    slack.faults.append(as_json(200, {"ok": False, "error": "not_in_channel"}))
    production.write(team_dag("finance_a", TASK, FAILS, "default_args={'retries': 0}")).run("finance_a")
    assert ["the run failed" in text for text in slack.texts(FAILURE)] == [True]
    logged = logs()
    assert ("ALERT NOT SENT" in logged, "Invite the bot" in logged, TOKEN in logged) == (True, True, False)


@pytest.mark.parametrize(
    ("context", "text"),
    [
        ({"exception": "a string"}, "a string"),
        ({"exception": None, "ti": SimpleNamespace(task_id="t")}, "may have been killed"),
        ({"exception": ValueError("start " + "&" * 100_000 + " end")}, "&amp; end"),
        ({"reason": "timed_out", "run_id": "manual__1+2"}, "manual__1%2B2|Run>"),
    ],
)
def test_an_alert_is_useful_whatever_the_context_lacks(production, slack, context, text):
    built = production.write(team_dag("finance_a", ECHO)).load("finance_a")
    built.on_failure_callback[0](context | {"dag": built})
    assert [text in each for each in slack.texts(FAILURE)] == [True]


def test_a_missed_deadline_is_told_once_and_not_for_a_run_that_has_failed(production, slack):
    production.write(team_dag("finance_a", ECHO)).load("finance_a")
    from resources.shared.alerts import on_missed_deadline

    for state, conf in (("failed", {}), ("running", {"dry_run": True}), ("running", {})):
        on_missed_deadline({"dag_run": {"dag_id": "finance_a", "dag_run_id": "r", "state": state, "conf": conf}})
    assert ["the run is late" in text for text in slack.texts(FAILURE)] == [True]


def test_email_is_a_second_route_that_outlives_slack(yard, slack):
    controller = pytest.importorskip("aiosmtpd.controller")
    received = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            received.append(envelope)
            return "250 OK"

    server = controller.Controller(Mailbox(), "127.0.0.1", free_port())
    server.start()
    options = "disable_tls=true&disable_ssl=true&from_email=airflow@example.com"
    yard.connect("smtp_default", f"smtp://127.0.0.1:{server.port}?{options}")
    slack.missing_channels.add(FAILURE)
    yard.configure(production=True, teams={"finance": {"emails": "finance@example.com"}})
    try:
        yard.write(team_dag("finance_a", TASK, FAILS, "default_args={'retries': 1}")).run("finance_a")
    finally:
        server.stop()
    (envelope,) = received
    mail = email.message_from_bytes(envelope.content)
    body = mail.get_payload(0).get_payload(decode=True).decode()
    assert (envelope.rcpt_tos, mail["Subject"]) == (["finance@example.com"], "[live] finance_a: load failed")
    assert ("&lt;!channel&gt;" in body, PASSWORD in body) == (True, False)


@pytest.fixture
def stand_in(slack_for_the_tool):
    return slack_for_the_tool


def client(stand_in, ids=None):
    from slack_sdk import WebClient

    return Slack(WebClient(TOKEN, stand_in.url), ids or {})


def test_a_rate_limit_is_waited_for_but_not_for_ever(stand_in):
    limited = b'{"ok": false, "error": "ratelimited"}'
    stand_in.faults = [(429, {"Retry-After": "0"}, limited), (429, {"Retry-After": "600"}, limited)]
    started = time.monotonic()
    with pytest.raises(SlackError, match="ratelimited"):
        client(stand_in).post("a", Message("Hello"))
    assert (stand_in.faults, time.monotonic() - started < 60) == ([], True)


def test_an_upload_uses_the_stored_channel_id_or_learns_it(stand_in):
    client(stand_in, {"a": stand_in.id_of("a")}).upload("#a", b"1", "x.png", "X", "Look")
    assert stand_in.messages == []
    client(stand_in).upload("b", b"2", "x.png", "X", "Look")
    assert [(each.channel, each.content) for each in stand_in.uploads] == [("a", b"1"), ("b", b"2")]


@given(st.text("a&<>;\n"), st.text("a&<> "), st.integers(30, 120))
def test_fitted_text_is_short_inert_and_holds_no_piece_of_a_secret(before, after, limit):
    text = fit(f"{before} http://u:ZZZZZZZZ@host {after}", limit)
    assert len(text) <= limit
    assert not set("<>Z") & set(text)
    assert text.count("&") == sum(map(text.count, ("&amp;", "&lt;", "&gt;")))


def test_a_command_tests_every_channel(repo, stand_in, monkeypatch):
    stand_in.missing_channels.add(RETRY)
    repo.run("test-alert", "production", "--team", "finance").expect(1, "invite the bot", stand_in.id_of(FAILURE))
    assert [each["channel"] for each in stand_in.messages] == [SUCCESS, FAILURE]
    repo.run("test-alert", "production", "--team", "risk").expect(0)
    monkeypatch.delenv("SLACK_BOT_TOKEN")
    repo.run("test-alert", "production").expect(2, "SLACK_BOT_TOKEN")


def test_a_failed_deploy_and_a_rollback_tell_only_that_team(repo, stand_in, monkeypatch):
    repo.commit(dag("finance_a"), dag("marketing_b"))
    repo.run("deploy", "production").expect(0)
    repo.commit(dag("finance_a", description="'Other.'"), dag("marketing_b", "undefined_name"))
    repo.run("deploy", "files").expect(1)
    assert stand_in.messages == []
    repo.run("deploy", "production").expect(1)
    repo.run("rollback", "production", "--team", "finance").expect(0)
    assert [(each["channel"], each["text"].splitlines()[0]) for each in stand_in.messages] == [
        ("analytics_marketing_failure", "[production] marketing: the deploy failed"),
        (FAILURE, "[production] finance: the release was rolled back"),
    ]
    monkeypatch.delenv("SLACK_BOT_TOKEN")
    repo.run("deploy", "production").expect(1, "marketing was not told on Slack")


def test_the_run_speaks_up_for_a_task_with_a_callback_of_its_own(production, slack, monkeypatch):
    body = f"{TASK}\nPythonOperator(task_id='own', python_callable=fail, on_failure_callback=print)"
    built = production.write(team_dag("finance_a", body, FAILS, "default_args={'retries': 0}")).load("finance_a")
    from dagyard.running.execute import run_dag
    from resources.shared.alerting import events

    monkeypatch.setattr(events, "_TASK_ALERT_SECONDS", 0)
    # Airflow 3's test run, unlike its DAG processor, gives a DAG's callback no way to ask for the tasks' states.
    if AIRFLOW_MAJOR == 3:
        monkeypatch.setattr(events, "failed_tasks", lambda _: ["load", "own"])
    run_dag(built, None, {})
    assert ["the run failed" in text for text in slack.texts(FAILURE)] == [False, True]


def test_neither_an_unknown_team_nor_a_plain_dags_own_dry_run_loses_a_failure(production, slack):
    production.write(dag("finance_a", ECHO, GENERIC, on_failure_callback="generic_dag_failure(team_name='Finance')"))
    built = production.load("finance_a")
    run = SimpleNamespace(conf={"dry_run": True}, run_id="r")
    built.on_failure_callback({"dag": built, "dag_run": run, "reason": "timed_out"})
    assert len(slack.texts(FAILURE)) == 1


if AIRFLOW_MAJOR == 2:

    @pytest.mark.parametrize("state", ["running", "failed"])
    def test_a_missed_sla_names_the_late_run_and_spares_a_failed_one(production, slack, state):
        import pendulum
        from airflow.dag_processing.processor import DagFileProcessor

        arguments = "schedule='@daily', timezone='UTC', late_after=datetime.timedelta(microseconds=1)"
        built = production.write(team_dag("finance_a", ECHO, "import datetime", arguments)).load("finance_a")
        built.sync_to_db()
        for days, outcome in ((2, "success"), (1, state)):
            start = pendulum.today("UTC").subtract(days=days)
            run = built.create_dagrun(outcome, start, run_type="scheduled", data_interval=(start, start.add(days=1)))
            run.get_task_instances()[0].set_state(outcome)
        DagFileProcessor.manage_slas(built.fileloc, "finance_a")
        assert [run.run_id in text for text in slack.texts(FAILURE)] == [True] * (state == "running")


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://etl:%40ZZ@db/x",
        "mysql://etl:ZZ/ZZ@db/x",
        "mysql://etl:$ZZ@db/x",
        "https://me@example.com:ZZ@host/",
        "UID=etl;PWD=ZZ;",
        "Authorization: Token ZZ",
    ],
)
def test_a_password_of_any_spelling_stays_out_of_a_message(text):
    assert "Z" not in fit(text, 100)
    assert fit("http://host:8080/a@b", 100) == "http://host:8080/a@b"


def test_an_answer_that_is_cut_short_is_an_ordinary_error(stand_in):
    stand_in.faults = [(200, {"Transfer-Encoding": "chunked"}, b"cut\r\n")]
    with pytest.raises(SlackError, match="IncompleteRead"):
        client(stand_in).post("a", Message("Hello"))
