import pytest

from dagyard.repository.checkout import Checkout
from tests.support.repo import dag, query, wait

SETTINGS = """\
department: analytics
owners: "@a/architects"
teams:
  data: {}  # the first team
  finance: {}
canaries: [data_a, finance_a]
local_connections:
  data_dwh: "sqlite://{folder}/data.db"
"""


@pytest.fixture
def folder(folder, without_airflow):
    return folder.write({"dagyard.yaml": SETTINGS, ".airflowignore": "^resources/\n/resources/\n"})


def test_a_new_team_has_settings_folders_and_owners(folder):
    options = ("--owner", "@a/risk", "--member", "lead@example.com", "--gate")
    folder.write(dag("finance_a")).run("team", "add", "risk", *options).expect(0, "#analytics_risk_failure")
    team = Checkout.open(folder.root).settings.teams["risk"]
    assert (team.owners, team.members, team.gate) == (["@a/risk"], ["lead@example.com"], True)
    assert "/data/risk/ @a/risk" in folder.text("CODEOWNERS") and "# the first team" in folder.text("dagyard.yaml")
    assert all((folder.root / path).is_dir() for path in ("data/risk/sql_scripts", "resources/risk", "tests/risk"))
    assert not folder.check("--static").of(severity="error")


def test_a_codeowners_file_of_ones_own_is_kept(folder):
    folder.write({"CODEOWNERS": "* @someone\n"}).run("team", "add", "risk").expect(0, "written by hand")
    assert folder.text("CODEOWNERS") == "* @someone\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["shared"], 2, "reserved"),
        (["Admin"], 2, "reserved"),
        (["../risk"], 2, "cannot be a team name"),
        (["risk\n"], 2, "cannot be a team name"),
        (["finance"], 1, "already"),
        (["risk", "--owner", "a/risk"], 2, "@group/team"),
        (["risk", "--member", "a@b.c, d@e.f"], 2, "one to an option"),
    ],
)
def test_a_wrong_team_changes_nothing(folder, arguments, status, words):
    before = folder.files()
    folder.run("team", "add", *arguments).expect(status, words)
    assert folder.files() == before


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (dag("data_science_daily"), "dags/data_science_daily.py, from data"),
        (dag("data/data_science_daily"), "the DAG data_science_daily, from data"),
        (dag("data_a", query("SELECT 1", "'data_science_dwh'")), "the connection data_science_dwh, from data"),
        ({"dags/data_a.py": "import airflow  # DAG\nif\n"}, "which does not load"),
        (dag("finance_a", top="import resources.data_science.x") | {"resources/data_science/x.py": ""}, "finance uses"),
    ],
)
def test_a_name_that_takes_from_another_team_must_be_meant(folder, files, words):
    before = folder.write(files).files()
    folder.run("team", "add", "data_science").expect(1, words, "--take-over")
    assert folder.files() == before
    folder.run("team", "add", "data_science", "--take-over").expect(0, words)


def test_a_longer_name_that_takes_nothing_is_fine(folder):
    folder.write(dag("data_sciences")).run("team", "add", "data_science").expect(0)


def test_a_team_retires_once_nobody_needs_it_and_nothing_is_lost(folder):
    own = dag("data_a", query("SELECT 1", "'data_lake'")) | {"data/data/.env": "x", "resources/data/x.py": "X = 1\n"}
    needy = dag("finance_a", f"{wait('data_a')}\n{query('SELECT 1', repr('data_dwh'))}", top="import resources.data.x")
    before = folder.write(own, needy, {"retired/data/earlier.txt": "kept"}).files()
    folder.run("team", "remove", "data").expect(
        0,
        "DAGs of data\n  data_a\nConnections of data\n  data_dwh\n  data_lake\n",
        "finance_a waits for data_a",
        "dags/finance_a.py uses resources/data/x.py",
        "dags/finance_a.py uses the connection data_dwh",
        "--allow-deletes",
    )
    folder.run("team", "remove", "data", "--yes").expect(1, "--force")
    folder.run("team", "remove", "date").expect(2, "Did you mean 'data'")
    assert folder.files() == before

    folder.write(dag("finance_a")).run("team", "remove", "data", "--yes").expect(0, "retired/data-2/")
    for path in (*own, "dagyard.yaml"):
        assert folder.files()[f"retired/data-2/{path}"] == before[path]
    settings = Checkout.open(folder.root).settings
    assert (list(settings.teams), settings.canaries, settings.local_connections) == (["finance"], ["finance_a"], {})
    report = folder.check("--static")
    assert report.ids == ["finance_a"] and not report.of(severity="error")


def test_retiring_names_no_waiver_of_a_team_with_a_longer_name(folder):
    waivers = "".join(
        f"  - {{rule: lint, path: data/{team}/*.sql, reason: Old}}\n" for team in ("data", "data_science")
    )
    settings = SETTINGS.replace("  finance: {}\n", "  data_science: {}\n") + f"waivers:\n{waivers}"
    folder.write({"dagyard.yaml": settings, "data/data/a.sql": "", "data/data_science/a.sql": ""})
    folder.run("team", "remove", "data").expect(0, "Delete the waivers for 'data/data/*.sql', unless")


def test_a_team_named_like_a_deployed_folder_takes_only_its_own_files(folder):
    files = {"dagyard.yaml": SETTINGS + "folders: {dags: .}\n", "data/data/a.sql": "", "data/finance/a.sql": ""}
    folder.write(files).run("team", "remove", "data", "--yes").expect(0)
    assert [path for path in folder.files() if path.endswith(".sql")] == ["data/finance/a.sql"]


def test_dags_in_the_root_can_go_to_composer_or_a_bucket(folder):
    settings = SETTINGS + "folders: {dags: .}\nenvironments:\n  test: "
    for target in ("composer: projects/p/locations/l/environments/e", "bucket: 'gs://name'"):
        folder.write({"dagyard.yaml": f"{settings}{{{target}}}\n"}).run("codeowners").expect(0)
    folder.write({"dagyard.yaml": settings + "{bucket: out}\n"}).run("codeowners").expect(2, "over the sources")
