"""The examples, deployed to a local production and run by the real scheduler. The tests share that one Airflow."""

import re
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace
from urllib.parse import quote

import pytest
import yaml

from dagyard.environment import runs
from tests.support.archives import zipped
from tests.support.java import jar_of
from tests.support.library import add_library, team_dag
from tests.support.local import airflow_of, as_member_of, processes_in
from tests.support.repo import PROJECT, Repo
from tests.support.slack import FakeSlack
from tests.support.waiting import eventually

pytestmark = pytest.mark.server

CHAIN = ("finance_orders", "finance_daily_revenue", "marketing_campaign_cost", "marketing_morning_report")
PASSWORD = "made-up-Pa55"
PRINTS = 'System.out.println("exported by Java");'
LONG_AGO = datetime.now(UTC).replace(microsecond=0) - timedelta(days=3)
ONE_DAY = f"datetime.datetime{LONG_AGO.timetuple()[:3]}"
# The newest runs of the whole chain are of the same day only once its last DAG was due.
AFTERNOON_ZONE = f"Etc/GMT{(datetime.now(UTC).hour - 14 + 12) % 24 - 12:+d}"

FAILS = team_dag(
    "finance_fails",
    "PythonOperator(task_id='load', python_callable=fail, retries=0)",
    f"def fail():\n    raise RuntimeError('no vertica://etl:' + {PASSWORD[::-1]!r}[::-1] + '@db')",
    "",
)
LEGS = team_dag(
    "finance_legs",
    """
    for name in ('late', 'early'):
        with leg(name, File(f'{name}.csv'), poke_interval=600, timeout=900):
            SqlOperator(task_id='load', conn_id='finance_warehouse', sql=f'CREATE TABLE {name} (a)')
    """,
    "from resources.shared.legs import File, leg\nfrom resources.shared.sql import SqlOperator",
    "max_active_tasks=1",
)


def never_ends(name, limit):
    """A DAG with one scheduled run."""
    return team_dag(
        name,
        "EmptyOperator(task_id='start') >> FileSensor(task_id='never', filepath='/no', **WAITS)",
        "import datetime\nfrom airflow.providers.standard.operators.empty import EmptyOperator\n"
        "from airflow.providers.standard.sensors.filesystem import FileSensor\n"
        "WAITS = dict(mode='reschedule', poke_interval=3600, timeout=7200)",
        f"schedule='0 0 * * *', catchup=True, start_date={ONE_DAY}, end_date={ONE_DAY}, {limit}",
    )


def copy_examples(repo, slack, folder):
    for name in ("data", "resources/marketing"):
        shutil.copytree(PROJECT / name, repo.root / name)
    add_library(repo)
    for path in (path for path in (PROJECT / "dags").rglob("*.py") if path.stem in CHAIN):
        repo.write({path.relative_to(PROJECT): path.read_text().replace("Europe/Rome", AFTERNOON_ZONE)})
    conventions = "resources/shared/core/conventions.py"
    repo.write({conventions: (PROJECT / conventions).read_text().replace('"poke_interval": 300', '"poke_interval": 8')})
    job = zipped({"run.sh": 'java -jar ledger.jar "$@"', "ledger.jar": jar_of(folder, PRINTS)})
    repo.write(never_ends("finance_stalls", "dagrun_timeout=datetime.timedelta(seconds=5)"))
    repo.write(never_ends("finance_late", "late_after=datetime.timedelta(seconds=1)"))
    repo.write(FAILS, LEGS, {"data/finance/third_parties_zip/ledger_export.zip": job})
    settings = yaml.safe_load((PROJECT / "dagyard.yaml").read_text())
    settings["local_connections"]["slack_api_default"] = slack.connection
    repo.configure(
        teams={"finance": {}, "marketing": {}},
        timezone=AFTERNOON_ZONE,
        local_connections=settings["local_connections"],
        environments={"local": {"local": ".dagyard/bucket", "alerts": True}},
    )
    return repo.write({"data/finance/early.csv": "1"})


@pytest.fixture(scope="module")
def live(tmp_path_factory, warm_airflow, with_database):
    if not shutil.which("javac"):
        pytest.skip("needs a Java development kit")
    folder = tmp_path_factory.mktemp("examples")
    with closing(FakeSlack()) as slack:
        repo = copy_examples(Repo(folder / "the examples"), slack, folder)
        with_database(repo.bucket)
        deployed = repo.run("deploy", "local")
        left_running = processes_in(repo.root)
        quick = {f"AIRFLOW__{part}__MIN_FILE_PROCESS_INTERVAL": "60" for part in ("SCHEDULER", "DAG_PROCESSOR")}
        with airflow_of(repo) as airflow, airflow.scheduling(quick):
            # Now, because Airflow 2 looks at an SLA only at the file's next parse.
            runs.set_paused(airflow.api, "finance_late", False)
            yield SimpleNamespace(**locals(), api=airflow.api)


def trigger(live, dag_id, run_id, moment, **conf):
    body = {"dag_run_id": run_id, "logical_date": moment.isoformat(), "conf": conf}
    live.api.request("POST", f"{live.api.root}/dags/{dag_id}/dagRuns", json=body)
    runs.set_paused(live.api, dag_id, False)


def states(live, dag_id, run_id="~"):
    path = f"{live.api.root}/dags/{dag_id}/dagRuns/{run_id}/taskInstances"
    return {row["task_id"]: row["state"] for row in live.api.pages(path, "task_instances")}


def log_of(live, dag_id, task_id):
    return "".join(
        path.read_text() for path in live.airflow.home.folder.glob(f"logs/dag_id={dag_id}/*/task_id={task_id}/*.log")
    )


def told(live, kind, dag_id):
    channel = f"analytics_{dag_id.partition('_')[0]}_{kind}"
    return [text for text in live.slack.texts(channel) if f" {dag_id}: " in text]


def rows(live, sql):
    with closing(sqlite3.connect(live.repo.bucket / "finance.db")) as warehouse:
        return warehouse.execute(sql).fetchall()


def test_the_deploy_is_proved_by_the_content_digest_and_leaves_no_process(live):
    live.deployed.expect(0, "list-import-errors", "sync-perm --include-dags", "Airflow has loaded 8 DAG files")
    assert live.left_running == []
    shown = {dag.id for dag in live.api.active_dags().values() if any(tag.startswith("content:") for tag in dag.tags)}
    assert set(live.api.active_dags()) - shown == {"marketing_campaign_cost"}


def test_each_team_gets_its_own_dags(live):
    finance, marketing = as_member_of(live.airflow, "finance"), as_member_of(live.airflow, "marketing")
    assert (finance("finance_orders"), finance("marketing_campaign_cost")) == ({"read", "edit"}, {"read"})
    assert (marketing("finance_orders"), marketing("marketing_campaign_cost")) == (set(), {"read", "edit"})
    assert finance.session.get(f"{live.api.url}{live.api.root}/connections").status_code == 403


def test_three_levels_of_two_teams_complete_and_the_nightly_flow_reaches_slack(live):
    runs.set_paused(live.api, "finance_daily_revenue", False)
    eventually(lambda: "up_for_reschedule" in states(live, "finance_daily_revenue").values())
    for dag_id in ("finance_orders", "marketing_campaign_cost"):
        runs.set_paused(live.api, dag_id, False)
    eventually(
        lambda: told(live, "success", "finance_daily_revenue") or live.slack.texts("analytics_finance_retry"), 400
    )
    runs.set_paused(live.api, "marketing_morning_report", False)
    eventually(lambda: told(live, "success", "marketing_morning_report") or told(live, "failure", CHAIN[-1]), 200)

    assert {state for dag_id in CHAIN for state in states(live, dag_id).values()} == {"success"}
    assert rows(live, "SELECT market, cents FROM daily_revenue ORDER BY 1") == [("fr", 8000), ("it", 15500)]
    assert "exported by Java" in log_of(live, "finance_daily_revenue", "export")
    assert [(each.channel, each.content[:4]) for each in live.slack.uploads] == [("finance_revenue", b"\x89PNG")]
    assert [len(told(live, "success", dag_id)) for dag_id in CHAIN] == [1, 1, 0, 1]
    (run,) = runs.runs_since(live.api, "marketing_morning_report", LONG_AGO)
    instance = f"marketing_morning_report/dagRuns/{quote(run.id)}/taskInstances/wait_for_finance_daily_revenue_average"
    assert "finance_daily_revenue" in str(live.api.request("GET", f"{live.api.root}/dags/{instance}/links"))


def test_a_dry_run_changes_no_table_and_a_late_source_delays_only_its_own_leg(live):
    trigger(live, "finance_legs", "dry", LONG_AGO, dry_run=True)
    eventually(lambda: runs.state_of(live.api, "finance_legs", "dry") in ("success", "failed"), 200)
    assert set(states(live, "finance_legs", "dry").values()) == {"success"}
    assert "CREATE TABLE late" in log_of(live, "finance_legs", "late.load")
    made = "SELECT name FROM sqlite_master WHERE name IN ('early', 'late')"
    assert rows(live, made) == []

    trigger(live, "finance_legs", "real", datetime.now(UTC))
    wanted = {"early.wait": "success", "early.load": "success", "late.wait": "up_for_reschedule", "late.load": None}
    eventually(lambda: states(live, "finance_legs", "real") == wanted, 200)
    assert (rows(live, made), told(live, "success", "finance_legs")) == ([("early",)], [])


def test_a_failure_a_late_run_and_a_timeout_give_one_alert_each(live):
    trigger(live, "finance_fails", "by+hand", LONG_AGO)
    eventually(lambda: runs.state_of(live.api, "finance_fails", "by+hand") == "failed")
    runs.set_paused(live.api, "finance_stalls", False)
    for dag_id, happened in (("finance_stalls", "timed out"), ("finance_late", "is late")):
        (text,) = eventually(partial(told, live, "failure", dag_id), 200)
        (run,) = runs.runs_since(live.api, dag_id, LONG_AGO)
        assert text.startswith(f"*[local] {dag_id}: the run {happened}*\nRun: {run.id}\n")

    (alert,) = told(live, "failure", "finance_fails")
    log = log_of(live, "finance_fails", "load")
    assert ("vertica://etl:***@db" in alert, "vertica://etl:***@db" in log) == (True, True)
    assert PASSWORD not in alert + log + (live.airflow.home.folder / "scheduler.log").read_text()
    link = re.search(r"<(http[^|]+)\|Log>", alert)[1].replace("&amp;", "&")
    assert link.startswith(f"{live.api.url}/dags/finance_fails/") and "by%2Bhand" in link
    assert live.api._session.get(link, allow_redirects=False).status_code == 200
