"""Deploys, the gate and doctor on the Composer stand-in. The tests share one environment and build on its state."""

import itertools
import json
import re
from datetime import UTC, datetime

import pytest

from dagyard.environment import composer, runs
from tests.support.loopback import google_error
from tests.support.repo import AIRFLOW_MAJOR, PROJECT, dag, query
from tests.support.waiting import eventually

pytestmark = pytest.mark.server

SYNC_SECONDS = 3
HELPER = "resources/shared/flags.py"
USES_HELPER = "import resources.shared.flags  # noqa: F401"
BREAKS_THERE = "from airflow.models import Variable\nVariable.get('never_set')\n"
SCRIPT = 'BashOperator(task_id="work", bash_command="work.sh")'


@pytest.fixture(scope="module")
def environment(google, with_database, tmp_path_factory):
    return google.add(with_database(tmp_path_factory.mktemp("composer") / "one"), runs_dags=True)


def configure(repo, environment, sync_seconds=SYNC_SECONDS, **changes):
    target = {"composer": environment.name, "sync_seconds": sync_seconds, "confirm_timeout": 150}
    teams = {"finance": {"gate": True}, "marketing": {}}
    repo.configure(teams=teams, environments={"test": target, "production": target | {"production": True}}, **changes)


@pytest.fixture(scope="module")
def first_deploy(module_repo, google, environment, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in google.sign_in(tmp_path_factory.mktemp("login")).items():
            patch.setenv(name, value)
        configure(module_repo, environment)
        module_repo.commit(
            dag("finance_a", SCRIPT), dag("marketing_b", top=USES_HELPER), {HELPER: "", "data/finance/work.sh": "true"}
        )
        yield module_repo.run("deploy", "production"), list(environment.commands)


@pytest.fixture
def live(module_repo, first_deploy, google, environment):
    """On the default branch, with no fault injected."""
    environment.reset()
    google.fault = lambda path: None
    module_repo.git("checkout", "--force", "main")
    module_repo.git("clean", "--force", "-d")
    return module_repo


def in_bucket(environment, key):
    return environment.bucket.blob(key).download_as_text()


def test_a_first_deploy_makes_the_roles_in_a_handful_of_commands(first_deploy, environment):
    ran, commands = first_deploy
    ran.expect(0, "Airflow has loaded 2 DAG files")
    assert "made-up" not in ran.output
    assert [" ".join(words[:2]) for words in commands] == [
        *("roles list", "roles create", *["roles add-perms"] * 5),
        *("dags list-import-errors", "sync-perm --include-dags", "roles list"),
    ]
    assert ("can_edit", "DAG:finance_a") in environment.airflow.roles.read()["finance"]


@pytest.mark.parametrize(
    ("state", "words"), [("HIBERNATED", "Resume it"), ("UPDATING", "being updated"), ("ERROR", "state ERROR")]
)
def test_an_environment_that_is_not_running_gets_nothing(live, environment, state, words):
    environment.state = state
    live.write({"data/finance/work.sh": "new"}).run("deploy", "test").expect(3, words)
    assert in_bucket(environment, "data/finance/work.sh") == "true"
    live.run("status", "test").expect(0)


def test_another_major_version_is_refused(live, environment):
    environment.version = {2: "3.3.1", 3: "2.11.1"}[AIRFLOW_MAJOR]
    live.write({"data/finance/work.sh": "new"}).run("deploy", "test").expect(1, f"runs Airflow {environment.version}")
    assert in_bucket(environment, "data/finance/work.sh") == "true"


@pytest.mark.parametrize(
    ("status", "path", "words"),
    [
        (403, "", "composer.environments.get"),
        (403, ":execute", "executeAirflowCommand"),
        (429, ":execute", "quota"),
        (503, ":poll", "did not answer"),
    ],
)
def test_a_refusal_by_google_is_exit_3(live, google, monkeypatch, status, path, words):
    monkeypatch.setattr(composer, "_RETRY", composer._RETRY.with_timeout(1))
    google.fault = lambda asked: google_error(status) if path in asked else None
    live.run("deploy", "test").expect(3, words)


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"error": "no pod is free"}, "no pod is free"), ((0, ""), "printed no list"), ((1, "Denied"), "status 1")],
)
def test_a_command_that_fails_quietly_is_exit_3(live, environment, fault, words):
    environment.command_fault = lambda _: fault
    live.run("deploy", "test").expect(3, words)


def test_a_command_that_takes_too_long_is_stopped(live, environment, monkeypatch):
    monkeypatch.setattr(composer, "COMMAND_SECONDS", 0)
    live.run("deploy", "test").expect(3, "was stopped")
    assert environment.commands[-1] == ["stop"]


def test_an_error_that_clears_itself_causes_no_rollback(live, google, environment):
    calls, errors = itertools.count(), []
    google.fault = lambda _: google_error(429) if next(calls) % 7 == 3 else None
    # The helper arrives only once Airflow has reported that the DAG lacks it.
    environment.delay = lambda key: (
        0 if "late" not in key or errors or errors.extend(environment.api.import_failures()) else 999
    )
    configure(live, environment, sync_seconds=25)
    live.commit(
        dag("marketing_c", top="import resources.marketing.late  # noqa: F401"), {"resources/marketing/late.py": ""}
    )
    ran = live.run("deploy", "production")
    configure(live, environment)
    live.commit()
    ran.expect(0)
    assert errors == ["dags/marketing_c.py"] and len(environment.commands) == 4


def test_an_environment_that_cannot_be_asked_causes_no_rollback_but_the_rerun_does(
    live, environment, slack_for_the_tool
):
    good = in_bucket(environment, "dags/finance_a.py")
    environment.web_fault = lambda _: google_error(403)
    live.commit(
        dag("finance_a", SCRIPT, BREAKS_THERE), {"dags/marketing_c.py": None, "resources/marketing/late.py": None}
    )
    live.run("deploy", "production", "--team", "finance").expect(3, "refused this account (403)")
    assert "never_set" in in_bucket(environment, "dags/finance_a.py")

    environment.reset()
    live.run("deploy", "production").expect(1, "dags/finance_a.py did not load", "previous release restored")
    told = slack_for_the_tool.texts("analytics_finance_failure")[-1]
    assert "the previous release is restored" in told and "never_set" in told
    assert in_bucket(environment, "dags/finance_a.py") == good
    assert (
        environment.api.active_dags().keys() == {"finance_a", "marketing_b"} and not environment.api.import_failures()
    )
    live.run("plan", "production").expect(1, "failed to load here and was rolled back")
    live.commit(dag("finance_a", SCRIPT))


def test_a_shared_change_that_breaks_a_dag_there_is_taken_back(live, environment):
    """Only the helper changes, and the deploy still waits for the DAGs that import it."""
    live.commit({HELPER: BREAKS_THERE})
    live.run("deploy", "production", "--team", "shared").expect(
        1, "dags/marketing_b.py did not load", "previous release restored"
    )
    assert in_bucket(environment, f"dags/{HELPER}") == ""
    live.commit({HELPER: ""})


def finished_run(environment, run_id, conf=None):
    path = f"{environment.api.root}/dags/finance_a/dagRuns"
    body = {"dag_run_id": run_id, "conf": conf or {}, "logical_date": datetime.now(UTC).isoformat()}
    environment.api.request("POST", path, json=body)
    runs.set_paused(environment.api, "finance_a", False)
    eventually(lambda: runs.state_of(environment.api, "finance_a", run_id) in ("success", "failed"))
    runs.set_paused(environment.api, "finance_a", True)
    return f"{path}/{run_id}"


def test_the_gate_opens_only_for_a_real_run_of_this_content(live, environment, tmp_path):
    def gate(*more):
        return live.run("gate", "test", "--base", "main", *more)

    outcome = tmp_path / "exit-status"
    script = f"exit $(cat {outcome})"
    outcome.write_text("0")
    finished_run(environment, "older_content")
    live.git("checkout", "-B", "change")
    live.commit(
        {"data/finance/work.sh": script},
        dag("finance_a", SCRIPT, default_args="{'retries': 0}"),
        dag("marketing_b", tags="['ungated']"),
    )
    gate().expect(1, "finance_a: this content is not confirmed", "dagyard deploy test --base main")
    live.run("deploy", "test", "--base", "main").expect(0)
    assert "marketing_b" not in gate().expect(1, "has not run since", f"{environment.web.url}/dags/finance_a").output

    finished_run(environment, "dry", {"dry_run": True})
    gate().expect(1, "'dry' was a dry run")
    outcome.write_text("99")
    finished_run(environment, "skips")
    gate().expect(1, "'skips' skipped every task")
    outcome.write_text("1")
    environment.api.request("PATCH", finished_run(environment, "marked"), json={"state": "success"})
    gate().expect(1, "'marked' was marked successful")

    outcome.write_text("0")
    gate("--trigger").expect(0, "The gate is open")
    assert environment.api.active_dags()["finance_a"].is_paused

    live.git("checkout", "main")
    live.commit({"docs/note.md": "Unrelated."})
    live.git("rebase", "main", "change")
    gate().expect(0)
    live.commit({"data/finance/work.sh": f"{script} # edited"})
    gate().expect(1, "not confirmed")
    gate("--bypass", "The night's load is down").expect(0, "bypassed")
    (record,) = environment.bucket.list_blobs(prefix="dagyard/bypasses/")
    assert (
        json.loads(record.download_as_bytes()).items()
        >= {"reason": "The night's load is down", "dags": ["finance_a"]}.items()
    )


def test_removing_a_dag_in_mid_run_warns_first(live, environment):
    live.commit(dag("marketing_slow", 'BashOperator(task_id="work", bash_command="true", pool="full")'))
    environment.api.request("POST", f"{environment.api.root}/pools", json={"name": "full", "slots": 0})
    live.run("deploy", "test", "--team", "marketing").expect(0)
    runs.trigger(environment.api, "marketing_slow", "stuck")
    runs.set_paused(environment.api, "marketing_slow", False)
    eventually(lambda: runs.dags_running(environment.api))
    live.commit({"dags/marketing_slow.py": None})
    live.run("deploy", "test", "--team", "marketing").expect(0, "Removing 'marketing_slow' in mid-run")


def test_doctor_names_each_difference(live, environment):
    environment.overrides |= {"webserver-rbac_user_registration_role": "Public"}
    live.write({"requirements.txt": (requirements := (PROJECT / "requirements.txt").read_text())})
    environment.packages = dict(re.findall(r"^(?!apache)([\w-]+)(==\S+)", requirements, re.MULTILINE))
    healthy = live.run("doctor", "test").expect(0, "2 roles as in dagyard.yaml", "13 packages as in", "Auth manager")
    assert "warning" not in healthy.stdout

    environment.overrides = {"core-dag_ignore_file_syntax": {2: "glob", 3: "regexp"}[AIRFLOW_MAJOR]}
    assert environment.run("roles", "del-perms", "finance", "-a", "can_read", "-r", "Task Logs")[0] == 0
    live.write(dag("finance_d", query("SELECT 1", more="pool='absent'")))
    live.write(
        {
            "requirements.txt": "\ufeffapache-airflow-providers-http==1.0.0 \\\r\n    --hash=sha256:0a\r\n"
            "apache-airflow-providers-oracle\r\npolars  # new\r\n"
        }
    )
    live.run("doctor", "test").expect(
        1,
        *(
            "requirements.txt says ==1.0.0",
            "providers-oracle is not installed",
            "polars cannot be seen",
            "can_read on Task Logs",
        ),
        *(
            "'finance_dwh', which finance_d uses",
            "'absent', which finance_d uses",
            "Set ignore_syntax",
            "as Op by default",
            "start by themselves",
        ),
    )


@pytest.mark.one_line
def test_members_get_their_teams_role_and_lose_only_what_a_deploy_gave(live, environment):
    def deploy(finance, marketing):
        target = {"composer": environment.name, "sync_seconds": SYNC_SECONDS}
        teams = {"finance": {"members": finance}, "marketing": {"members": marketing}}
        live.configure(teams=teams, environments={"test": target})
        environment.commands.clear()
        ran = live.run("deploy", "test", "--overwrite", "--allow-deletes").expect(0)
        rows = json.loads(environment.run("users", "list", "-o", "json")[1].splitlines()[-1])
        return ran, {row["email"]: sorted(row["roles"]) for row in rows if row["username"] != "admin"}

    by_hand = ["-u", "c", "-e", "c@example.com", "-f", "c", "-l", "c", "-r", "finance", "--use-random-password"]
    assert environment.run("users", "create", *by_hand)[0] == 0
    ran, users = deploy(["A@example.com", "group:all@example.com"], ["user:a@example.com"])
    assert users == {"a@example.com": ["finance", "marketing"], "c@example.com": ["finance"]}
    assert "'group:all@example.com' got none" in ran.output
    assert deploy([], ["a@example.com"])[1] == {"a@example.com": ["marketing"], "c@example.com": ["finance"]}
    assert [words[1] for words in environment.commands if words[0] == "users"] == ["list", "remove-role", "list"]
