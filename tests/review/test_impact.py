import pytest

from tests.support.library import add_library, team_dag
from tests.support.repo import ECHO, dag, query, wait

TWO_TASKS = f"{query('a.sql', repr('finance_lake'))}\nBashOperator(task_id='after', bash_command='true')"


@pytest.fixture
def branch(repo):
    repo.commit(
        dag("finance_a", query("a.sql")),
        dag("finance_old", f"{ECHO}\nBashOperator(task_id='more', bash_command='true')"),
        dag("marketing_waits", wait("finance_old"), "import resources.shared.ids  # noqa: F401"),
        dag("risk_idle"),
        {"data/finance/a.sql": "SELECT 1", "resources/shared/ids.py": "", "data/finance/job.zip": bytes(300_000)},
    )
    repo.git("checkout", "-b", "change")
    return repo


def impact(repo):
    return repo.run("impact", "--base", "main").expect(0).stdout


def test_a_change_to_nothing_deployed_affects_no_dag(branch):
    branch.commit({"README.md": "x"})
    assert "No DAG is affected" in impact(branch)
    assert branch.git("status", "--porcelain") == ""


def test_sql_and_shared_modules_count_as_changes_to_their_dags(branch):
    text = impact(branch.write({"data/finance/a.sql": "SELECT 2", "resources/shared/ids.py": "X = 1\n"}))
    assert "| `finance_a` | `finance` | changed | `data/finance/a.sql` |" in text
    assert "| `marketing_waits` | `marketing` | changed | `resources/shared/ids.py` |" in text
    assert "2 DAGs affected" in text


def test_what_the_default_branch_did_meanwhile_is_left_out(branch):
    branch.git("checkout", "main")
    branch.commit(dag("risk_newer"))
    branch.git("checkout", "change")
    assert "No DAG is affected" in impact(branch)


def test_schedules_tasks_and_connections_are_compared(branch):
    text = impact(branch.write(dag("finance_a", TWO_TASKS, schedule="'5 7 * * *'")))
    assert "schedule: `0 6 * * * UTC` becomes `5 7 * * * UTC`" in text
    assert "tasks: added `after`" in text
    assert "connections: removed `finance_dwh`; added `finance_lake`" in text


def test_a_rename_shows_who_waits_and_the_risk_of_catching_up(branch):
    tasks = f"{ECHO}\nBashOperator(task_id='more', bash_command='true')"
    branch.write(
        {"dags/finance_old.py": None, "dags/risk_idle.py": None},
        dag("finance_new", tasks, catchup="True"),
        dag("risk_fresh", schedule="None"),
    )
    text = impact(branch)
    assert "| `finance_new` | `finance` | renamed from `finance_old`" in text
    assert "- `finance_old` (renamed): `marketing_waits` (`marketing`)" in text
    assert "`finance_new` catches up from 2026-01-01: up to about" in text
    assert "| `risk_idle` | `risk` | removed |" in text and "| `risk_fresh` | `risk` | added |" in text


def test_a_file_that_does_not_load_is_not_called_removed(branch):
    text = impact(branch.write(dag("finance_a", top="1 / 0")))
    assert "do not load" in text and "`dags/finance_a.py`" in text and "removed" not in text


def test_a_users_text_stays_text(branch):
    name = "@all <b>`x`|y.sql"
    text = impact(branch.write(dag("finance_a", query(name)), {f"data/finance/{name}": ""}))
    assert "`data/finance/@all <b>'x'\\|y.sql`" in text


def test_a_repository_in_a_subfolder_or_new_to_dagyard_works(repo):
    inner = type(repo)(repo.root / "airflow").write(dag("finance_a"), dag("finance_b"))
    repo.commit()
    assert "1 DAG affected" in impact(inner.write(dag("finance_a", tags="['x']")))
    repo.commit({"airflow/dagyard.yaml": None})
    inner.configure()
    assert "2 DAGs affected" in impact(inner)


def test_a_dag_that_is_no_longer_hidden_is_added(branch):
    shown = (branch.root / ".airflowignore").read_text()
    branch.commit({".airflowignore": f"{shown}risk_idle.py\n"})
    branch.git("branch", "--force", "main")
    assert "| `risk_idle` | `risk` | added | `.airflowignore` |" in impact(branch.write({".airflowignore": shown}))


def test_a_new_time_zone_shows_the_schedules_that_it_moves(repo):
    add_library(repo)
    repo.commit(team_dag("finance_a", ECHO), dag("finance_plain"))
    repo.configure(timezone="Europe/Rome")
    text = impact(repo)
    assert "1 DAG affected" in text and "| `finance_a` | `finance` | changed | `dagyard.yaml` |" in text
    assert "schedule: `0 6 * * * UTC` becomes `0 6 * * * Europe/Rome`" in text


def test_an_unchanged_submodule_affects_no_dag(repo, tmp_path_factory):
    inner = type(repo)(tmp_path_factory.mktemp("sql"))
    inner.commit({"a.sql": "SELECT 1"})
    repo.commit(dag("finance_a", query("sql/a.sql")), {"data/finance/keep": ""})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", inner.root, "data/finance/sql")
    repo.commit()
    assert "No DAG is affected" in impact(repo)
    changed = impact(repo.write({"data/finance/sql/a.sql": "SELECT 2"}))
    assert "| `finance_a` | `finance` | changed | `data/finance/sql/a.sql` |" in changed


def test_a_link_changes_with_its_target(branch):
    branch.write({"data/finance/a.sql": None, "sql/a.sql": "SELECT 1"})
    (branch.root / "data/finance/a.sql").symlink_to("../../sql/a.sql")
    branch.commit()
    branch.git("branch", "--force", "main")
    assert "No DAG is affected" in impact(branch)
    assert "| `finance_a` | `finance` | changed |" in impact(branch.write({"sql/a.sql": "SELECT 2"}))


def test_a_new_team_shows_the_dags_that_it_takes_over(repo):
    repo.configure(teams={"data": {}})
    repo.commit(dag("data_science_a"), dag("data_b"))
    repo.configure(teams={"data": {}, "data_science": {}})
    text = impact(repo)
    assert "1 DAG affected" in text and "owner: `data` becomes `data_science`" in text
