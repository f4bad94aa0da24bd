"""A cached answer equals a cold one, and an edit loads only what it affects."""

import random
import shutil

import pytest

from tests.support.repo import Repo, dag, query, wait

CONNECTIONS = ["finance_dwh", "marketing_dwh"]
READS_CONFIG = "import json\nDWH = json.load(open('/home/airflow/gcs/data/finance/config.json'))['dwh']"
LISTS_FOLDER = """
import glob
for path in sorted(glob.glob('/home/airflow/gcs/data/finance/steps/*.sql')):
    SQLExecuteQueryOperator(task_id=path[-5], conn_id=f'finance_{path[-5]}', sql='steps/' + path[-5:])
"""
DAG_BODIES = [
    (query("load.sql"), ""),
    (query("SELECT 1", "DWH"), "from resources.finance.ids import DWH"),
    (query("SELECT 1", "DWH"), READS_CONFIG),
    (
        query("SELECT 1", "DWH"),
        "try:\n    from resources.finance.extra import DWH\nexcept ImportError:\n    DWH = 'finance_x'",
    ),
    (
        query("SELECT 1", "DWH"),
        "import os\nDWH = 'risk_x' if os.path.exists('/home/airflow/gcs/data/finance/flag') else 'finance_x'",
    ),
    (
        "PythonOperator(task_id='work', python_callable=load)",
        "def load():\n    from resources.finance.ids import DWH\n    VerticaHook(DWH)",
    ),
    (
        query("SELECT 1", "DWH"),
        "import runpy\n"
        "DWH = runpy.run_path(__file__.partition('/dags/')[0] + '/dags/resources/finance/extra.py')['DWH']",
    ),
    (
        query("SELECT 1", "DWH"),
        "import sys\nsys.path.append('/home/airflow/gcs/dags/resources/finance')\nfrom extra import DWH",
    ),
    (LISTS_FOLDER, ""),
    (wait("finance_a"), ""),
]
CONSTANTS = [f"DWH = {name!r}\n" for name in CONNECTIONS]
SQL = ["SELECT 1", "{{ ds }", "{{ conn.risk_x }}", "{% include 'steps/a.sql' %}"]
VERSIONS = {
    **{
        f"dags/{name}.py": [text for each in DAG_BODIES for text in dag(name, *each).values()]
        for name in ("finance_a", "finance_b", "finance/finance_c")
    },
    "resources/finance/ids.py": [*CONSTANTS, "from resources.finance.extra import DWH  # noqa: F401\n", "DWH = (\n"],
    "resources/finance/ids/__init__.py": CONSTANTS,
    "resources/finance/__init__.py": ["", "raise ValueError\n"],
    "resources/finance/extra.py": CONSTANTS,
    "data/finance/config.json": [*(f'{{"dwh": "{name}"}}' for name in CONNECTIONS), "{"],
    "data/finance/flag": [""],
    "data/finance/load.sql": SQL,
    "data/finance/steps/a.sql": SQL,
    "data/finance/steps/b.sql": SQL,
    ".airflowignore": ["^resources/\n/resources/\n", "^resources/\n/resources/\nfinance_b.py\n"],
}


def change_something(repo, rng):
    path = rng.choice(sorted(VERSIONS))
    present = (repo.root / path).exists()
    kin = [other for other in VERSIONS if other != path and other[-3:] == path[-3:] and other[:4] == path[:4]]
    if present and kin and rng.random() < 0.2:
        repo.write({rng.choice(kin): (repo.root / path).read_bytes(), path: None})
    else:
        repo.write({path: None if present and rng.random() < 0.35 else rng.choice(VERSIONS[path])})


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_cached_answer_equals_a_cold_one(repo, seed):
    rng = random.Random(seed)
    repo.write({path: rng.choice(versions) for path, versions in VERSIONS.items() if "__init__" not in path})
    repo.write(*(dag(f"finance_fixed_{n}", *each) for n, each in enumerate(DAG_BODIES)))
    answers, reused = [], 0
    for _ in range(20):
        change_something(repo, rng)
        cached, cold = repo.check(), repo.check("--no-cache")
        assert cached == cold
        answers.append(str(cold))
        reused += cold.files_loaded - cached.files_loaded
    assert len(set(answers)) > 5 and reused > 50


@pytest.fixture
def checked(repo):
    repo.write(
        dag("finance_a", query("load.sql", "DWH"), "from resources.finance.ids import DWH"),
        dag("finance_b"),
        dag("marketing_c", query("SELECT 1", "SLACK"), "from resources.shared.ids import SLACK"),
        {
            "data/finance/load.sql": "SELECT 1",
            "resources/finance/ids.py": "from resources.shared.ids import SLACK as DWH  # noqa: F401\n",
            "resources/shared/ids.py": "SLACK = 'company_slack'\n",
        },
    )
    assert repo.check().files_loaded == 3
    return repo


def test_an_edit_loads_only_the_files_that_it_affects(checked):
    assert checked.check().files_loaded == 0
    assert checked.write(dag("finance_b", tags="['new']")).check().files_loaded == 1
    report = checked.write({"resources/shared/ids.py": "SLACK = 'risk_slack'\n"}).check()
    assert report.files_loaded == 2
    assert {f["path"] for f in report["findings"]} == {"dags/finance_a.py", "dags/marketing_c.py"}


def test_a_sql_edit_needs_no_airflow(checked):
    report = checked.write({"data/finance/load.sql": "{{ nope }}"}).check()
    assert (report.files_loaded, report.rules()) == (0, {"undefined-template-name"})


def test_a_change_of_teams_is_judged_without_loading(checked):
    checked.configure(shared_connections=[])
    report = checked.check()
    assert (report.files_loaded, report.rules()) == (0, {"foreign-connection"})


def test_the_cache_serves_a_clone_in_another_place(checked, tmp_path):
    clone = Repo(tmp_path / "elsewhere")
    shutil.copytree(checked.root, clone.root, dirs_exist_ok=True, copy_function=shutil.copy)
    assert clone.check().files_loaded == 0


def test_a_damaged_cache_is_ignored(checked):
    (cache,) = (checked.root / ".dagyard/cache").glob("facts-*")
    cache.write_bytes(cache.read_bytes().replace(b"company_slack", b"company_slick"))
    report = checked.check()
    assert (report.files_loaded, report["findings"]) == (3, [])


def test_a_file_that_reads_outside_the_repository_is_loaded_every_time(repo, tmp_path):
    outside = tmp_path / "name"
    outside.write_text("finance_dwh")
    repo.write(dag("finance_a", query("SELECT 1", f"open('{outside}').read()")))
    assert repo.check()["findings"] == []
    outside.write_text("risk_dwh")
    assert repo.check().rules() == {"foreign-connection"}


def test_adding_a_helper_function_passes_and_removing_a_used_one_fails(checked):
    ids = "SLACK = 'company_slack'\n"
    checked.write(
        {"resources/shared/ids.py": f"{ids}def new():\n    pass\n"},
        dag("finance_b", top="from resources.shared.ids import new\nnew()"),
    )
    assert checked.check()["findings"] == []
    assert checked.write({"resources/shared/ids.py": ids}).check().rules("dags/finance_b.py") == {"load-error"}


def test_a_duplicate_is_found_when_only_one_file_changed(checked):
    report = checked.write(dag("finance/finance_b")).check("dags/finance/finance_b.py")
    assert (report.files_loaded, report.rules()) == (1, {"duplicate-id"})


def test_files_that_load_in_several_batches_each_get_their_own_facts(repo, monkeypatch):
    monkeypatch.setattr("dagyard.facts.fresh._FILES_PER_BATCH", 2)
    repo.write(*(dag(f"finance_n{n}", query("SELECT 1", f"'finance_{n}'")) for n in range(15)))
    found = {each["path"]: each["connections"] for each in repo.check()["dags"]}
    assert found == {f"dags/finance_n{n}.py": [f"finance_{n}"] for n in range(15)}
