"""The audit, the baseline, suppressions, waivers and levels, through the command line."""

import json
import subprocess
import sys

import pytest

from tests.support.repo import TEAMS, Repo, dag, query, wait

BORROWS = query("SELECT 1", "'marketing_dwh'")


def baseline(repo):
    return json.loads((repo.root / "dagyard-baseline.json").read_text())["accepted"]


def test_the_audit_needs_no_settings_runs_nothing_and_writes_nothing(tmp_path):
    repo = Repo(tmp_path / "old").write({"dagyard.yaml": None, ".airflowignore": None})
    top = f"import not_installed\nfrom utils.when import START\nopen('{tmp_path}/ran', 'w')\nnot_installed.go()"
    repo.write(
        dag("daily", top=top, start_date="START"),
        {"utils/when.py": "import pendulum\nSTART = pendulum.now()\n", "jobs/spark.py": "import os\n"},
    )
    before = sorted(repo.root.rglob("*"))
    program = (
        "import sys; from dagyard.cli.main import run; status = run(sys.argv[1:]); "
        "assert 'airflow' not in sys.modules; sys.exit(status)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program, "-C", repo.root, "check", "--static"], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    for text in (
        "start_date moves",
        "Not judged",
        "no dagyard.yaml names the teams",
        "'not_installed'",
        "Read 1 DAG without running",
    ):
        assert text in ran.stdout
    assert sorted(repo.root.rglob("*")) == before and not (tmp_path / "ran").exists()


def test_the_audit_takes_a_bare_folder_of_dags(tmp_path):
    (tmp_path / "daily.py").write_text(*dag("daily", schedule="'61 * * * *'").values())
    ran = subprocess.run(
        [sys.executable, "-m", "dagyard", "-C", tmp_path, "check", "--static"], capture_output=True, text=True
    )
    assert ran.returncode == 1 and "daily.py:5: error [load-error] '61 * * * *'" in ran.stdout


def test_the_audit_gives_up_on_endless_code_and_says_so(tmp_path):
    top = "def grow(n):\n    return [[[grow(n + a + b) for a in range(2000)] for b in range(2000)]]\ngrow(1)"
    ran = Repo(tmp_path).write(dag("finance_a", top=top)).run("check", "--static")
    ran.expect(0, "too long or too odd to follow", "no DAG could be read from 'dags/finance_a.py'")


def test_the_folders_are_settings(repo):
    repo.configure(folders={"dags": "airflow/flows", "data": "sql", "resources": "airflow/common", "plugins": "extras"})
    (source,) = dag(
        "finance_a", query("a.sql", "DWH"), "from common.finance.ids import DWH\nimport house  # noqa: F401"
    ).values()
    repo.write(
        {
            "airflow/flows/finance_a.py": source,
            "airflow/common/finance/ids.py": "DWH = 'risk_dwh'\n",
            "extras/house.py": "",
        }
    )
    repo.write({"sql/finance/a.sql": "SELECT 1", ".airflowignore": "^common/\n/common/\n"})
    assert [(f["path"], f["rule"]) for f in repo.check()["findings"]] == [
        ("airflow/flows/finance_a.py", "foreign-connection")
    ]
    repo.write({"airflow/common/finance/ids.py": "DWH = 'finance_dwh'\n"}).run("deploy", "files").expect(0)
    assert repo.deployed().keys() == {
        "dags/.airflowignore",
        "dags/finance_a.py",
        "dags/common/finance/ids.py",
        "data/finance/a.sql",
    }
    assert (repo.bucket / "plugins/house.py").exists()


def test_a_baseline_accepts_today_survives_moved_lines_and_only_shrinks(repo):
    repo.write(dag("finance_a", BORROWS), dag("finance_b", tags=None)).run("check").expect(1)
    repo.run("check", "--update-baseline").expect(0, "2 accepted by the baseline")

    repo.write(dag("finance_a", f"pass\npass\n{BORROWS}", "# A new comment\n# and another"))
    repo.run("check").expect(0, "0 warnings")

    repo.write(
        dag("finance_a", f"{BORROWS}\n{query('SELECT 2', repr('marketing_dwh'), 'second')}"), dag("finance_c", BORROWS)
    )
    assert len(repo.check().of(severity="error")) == 2
    repo.run("check", "--update-baseline").expect(1)
    assert len(baseline(repo)) == 2

    repo.write(dag("finance_a"), {"dags/finance_c.py": None}).run("check").expect(0, "stale-baseline")
    repo.run("check", "--update-baseline").expect(0, "0 warnings")
    assert [entry["rule"] for entry in baseline(repo)] == ["missing-tags"]
    repo.write(dag("finance_a", BORROWS)).run("check").expect(1)


def test_a_baseline_never_accepts_a_dag_that_does_not_load(repo):
    repo.write(dag("finance_a", top="1 / 0")).run("check", "--update-baseline").expect(1, "load-error")


def test_a_broken_file_or_a_static_run_does_not_empty_the_baseline(repo):
    repo.write(dag("finance_a", BORROWS)).run("check", "--update-baseline").expect(0)
    repo.run("check", "--static", "--update-baseline").expect(1, "Leave out --static")
    repo.write(dag("finance_a", BORROWS, "1 / 0")).run("check", "--update-baseline").expect(1)
    assert len(baseline(repo)) == 1


@pytest.mark.parametrize(("text", "cause"), [("<<<<<<< HEAD", "damaged"), ('{"format": 2}', "newer Dagyard")])
def test_an_unreadable_baseline_stops_the_check(repo, text, cause):
    repo.write(dag("finance_a"), {"dagyard-baseline.json": text}).run("check").expect(2, "dagyard-baseline.json", cause)


def test_a_baseline_of_format_1_opens_even_when_saved_on_windows(repo):
    stored = (
        '{"format": 1, "static": false, "accepted": [\r\n'
        '{"path":"dags/finance_a.py","rule":"foreign-connection","subject":"marketing_dwh"}\r\n]}'
    )
    repo.write(dag("finance_a", BORROWS), {"dagyard-baseline.json": f"\ufeff{stored}"}).run("check").expect(
        0, "1 accepted"
    )


@pytest.mark.parametrize(
    ("comment", "rules"),
    [
        ("# dagyard: ignore[catchup] history must be loaded", set()),
        ("# dagyard: ignore[retries, catchup]: history must be loaded\n# (agreed)", set()),
        ("# dagyard: ignore[catchup]", {"catchup", "bad-suppression"}),
        ("# dagyard: ignore everything", {"catchup", "bad-suppression"}),
        ("# dagyard: ignore[catch-up] history", {"catchup", "bad-suppression"}),
        ("# dagyard: ignore[catchup] on another line\npass", {"catchup"}),
    ],
)
def test_an_inline_suppression_needs_a_rule_and_a_reason(repo, comment, rules):
    assert repo.write(dag("finance_a", top=comment, catchup="True")).check().rules() == rules


def test_a_suppression_works_in_sql(repo):
    sql = "-- dagyard: ignore[empty-data-interval] only a label\nSELECT '{{ data_interval_start }}'"
    assert repo.write(dag("finance_a", query("a.sql")), {"data/finance/a.sql": sql}).check()["findings"] == []


def test_an_ownership_rule_is_waived_only_in_the_settings(repo):
    repo.write(dag("finance_a", f"{BORROWS}  # dagyard: ignore[foreign-connection] we agreed"))
    assert repo.check().rules() == {"foreign-connection", "bad-suppression"}
    repo.configure(
        waivers=[
            {
                "rule": "foreign-connection",
                "path": "dags/finance_*.py",
                "subject": "marketing_dwh",
                "reason": "Until March.",
            }
        ]
    )
    repo.write(
        dag("finance_a", BORROWS), dag("finance_b", query("SELECT 1", "'marketing_crm'")), dag("risk_c", BORROWS)
    )
    assert {f["path"] for f in repo.check()["findings"]} == {"dags/finance_b.py", "dags/risk_c.py"}


def test_levels_are_set_per_rule_and_per_team(repo):
    teams = {team: {} for team in TEAMS} | {
        "finance": {"rules": {"missing-tags": "off"}},
        "risk": {"rules": {"missing-tags": "warning"}},
    }
    repo.configure(teams=teams, rules={"missing-tags": "error"})
    report = repo.write(*(dag(f"{team}_a", tags=None) for team in ("finance", "risk", "marketing"))).check()
    assert {f["owner"]: f["severity"] for f in report.of(rule="missing-tags")} == {
        "risk": "warning",
        "marketing": "error",
    }


def test_flake8_is_configurable(repo):
    repo.write(dag("finance_a"), {"resources/finance/style.py": "import json\nx=1\n"})
    repo.configure(lint={"select": ["E225", "F"], "ignore": ["F401"]})
    assert [f["subject"] for f in repo.check()["findings"]] == ["E225"]


@pytest.mark.parametrize("narrowing", [["dags/finance_up.py"], ["--team", "finance"]])
@pytest.mark.parametrize(
    "change",
    [
        dag("finance_up", "BashOperator(task_id='renamed', bash_command='true')"),
        dag("finance_up", dag_id="'finance_new'"),
    ],
)
def test_a_narrowed_check_still_shows_whom_the_change_breaks(repo, narrowing, change):
    repo.write(dag("finance_up"), dag("marketing_down", wait("finance_up")), dag("risk_broken", top="1 / 0"))
    assert repo.check(*narrowing)["findings"] == []
    report = repo.write(change).check(*narrowing)
    assert report.rules("dags/marketing_down.py") == {"missing-upstream"}
    assert report.of("dags/risk_broken.py") == []


def test_naming_a_module_or_sql_checks_the_dags_that_need_it(repo):
    repo.write(dag("finance_a", query("a.sql", "DWH"), "from resources.shared.ids import DWH"), dag("finance_b"))
    repo.write({"data/finance/a.sql": "SELECT 1", "resources/shared/ids.py": "DWH = 'risk_dwh'\n"})
    for path in ("resources/shared/ids.py", "data/finance", str(repo.root / "data/finance/a.sql")):
        report = repo.check(path)
        assert (report.ids, report.rules()) == (["finance_a"], {"foreign-connection"})
    repo.run("check", "dags/finance_c.py").expect(2, "Did you mean")
    repo.run("check", ".gitignore").expect(2, "nothing to check")


def test_an_empty_dag_folder_is_not_a_pass(repo):
    repo.run("check").expect(3, "nothing was checked")


def test_a_stored_subject_that_holds_a_whole_command_still_matches(repo):
    command = "PGPASSWORD=made-up-Pw9 /opt/load.sh"
    entry = {"path": "dags/finance_a.py", "rule": "missing-template", "subject": command}
    repo.write(dag("finance_a", f"BashOperator(task_id='work', bash_command={command!r})"))
    repo.write({"dagyard-baseline.json": json.dumps({"format": 1, "accepted": [entry]})})
    repo.run("check", "--update-baseline").expect(0, "1 accepted")
    assert "Pw9" not in (repo.root / "dagyard-baseline.json").read_text()
    repo.write({"dagyard-baseline.json": None}).configure(waivers=[entry | {"reason": "For a test."}])
    repo.run("check").expect(0)
