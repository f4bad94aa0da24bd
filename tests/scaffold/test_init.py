import base64
import csv
import hashlib
import os
import re
import zipfile

import pytest

from dagyard.repository.checkout import Checkout
from dagyard.scaffold import template
from dagyard.scaffold.survey import survey
from tests.scaffold.conftest import Folder
from tests.support.repo import PROJECT, dag, query

URL = "https://gitlab.example.invalid/platform/dagyard.git@v1"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("made"))
    folder.run("init", ".").expect(0, "Made a repository", "scripts/pipeline")
    return folder


def test_a_new_repository_has_the_template_and_nothing_of_the_tools_own(made):
    files = made.files()
    for path in ("dags/finance_orders.py", "resources/shared/core/ownership.py", "ci/common.yml", "CODEOWNERS"):
        assert files[path] == (PROJECT / path).read_bytes()
    assert {path.split("/")[1] for path in files if path.startswith("tests/")} == {"finance", "marketing"}
    tops = {path.split("/")[0] for path in files}
    assert {"policy", "infrastructure", ".gitlab-ci.yml", ".pre-commit-config.yaml"} <= tops
    assert not tops & {"src", "benchmarks", ".ci", "pyproject.toml", "CHANGELOG.md"}
    assert not [path for path in files if "__pycache__" in path]
    programs = {path for path in files if os.access(made.root / path, os.X_OK)}
    assert programs == {path for path, content in files.items() if content.startswith(b"#!")} >= {"scripts/pipeline"}
    assert made.git("symbolic-ref", "--short", "HEAD") == "main"


def test_no_link_in_its_manual_is_dead(made):
    pages = {page: re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()) for page in made.root.rglob("*.md")}
    assert [(page.name, link) for page in pages for link in pages[page] if not (page.parent / link).exists()] == []


def test_the_vendored_wheel_is_whole(made):
    (line,) = [line for line in made.text("requirements-dagyard.txt").splitlines() if re.match(r"[^#]*dagyard", line)]
    with zipfile.ZipFile(made.root / line) as wheel:
        (record,) = [name for name in wheel.namelist() if name.endswith("/RECORD")]
        rows = list(csv.reader(wheel.read(record).decode().splitlines()))
        assert [row[0] for row in rows] == wheel.namelist()
        for name, digest, _ in rows[:-1]:
            assert base64.urlsafe_b64decode(f"{digest[7:]}=") == hashlib.sha256(wheel.read(name)).digest()
        assert {"dagyard/core/ownership.py", "dagyard/scaffold/template.zip"} <= set(wheel.namelist())


def test_a_second_run_changes_nothing(made):
    before = made.files()
    made.run("init", ".").expect(0, "Added 0 missing files")
    assert made.files() == before


def test_what_git_ignores_stays_out_of_the_template(folder):
    folder.write(
        {".gitignore": "*.tfstate\n", "infrastructure/.gitignore": "/own/\n", "src/tool.py": ""},
        dict.fromkeys(["infrastructure/main.tf", "infrastructure/a.tfstate", "infrastructure/own/b.tf"], ""),
    )
    kept = set(template._kept_by_git(folder.root, folder.root, []))
    assert kept == {".gitignore", "infrastructure/.gitignore", "infrastructure/main.tf"}


def test_an_interrupted_run_is_finished_with_the_chosen_options(folder, made):
    folder.write({"README.md": "Ours", "dags/finance_orders.py": made.text("dags/finance_orders.py")})
    folder.run("init", ".", "--from", URL, "--department", "R&D: città", "--airflow", "2.11.1").expect(0)
    settings = Checkout.open(folder.root).settings
    assert (settings.department, settings.airflow, *settings.teams) == ("R&D: città", "2.11.1", "finance", "marketing")
    assert f"\ndagyard @ git+{URL}\n" in folder.text("requirements-dagyard.txt")
    assert folder.text("README.md") == "Ours" and not (folder.root / "vendor").exists()


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--from", "dagyard", "git URL"),
        ("--from", "", "git URL"),
        ("--from", f"{URL}\nother-package", "git URL"),
        ("--from", "https://me:made-up@gitlab.example.invalid/a.git", "would be committed"),
        ("--airflow", "2.9.3", "2.11.1, 3.3.1"),
        ("--department", "", "department"),
    ],
)
def test_a_wrong_option_writes_nothing(folder, option, value, words):
    assert "made-up" not in folder.run("init", ".", option, value).expect(2, words).output
    assert not folder.files()


def test_an_existing_repository_gets_only_what_it_lacks(folder):
    folder.write(
        *map(dag, ("finance_a", "finance_b", "human_resources_pay", "cleanup")),
        {
            "requirements.txt": b"\xef\xbb\xbfApache_Airflow[google]==2.10.5\r\npillow\r\n",
            "pyproject.toml": "[tool.ruff]\n[tool.pytest.ini_options]\n",
            ".gitignore": "*.whl\n",
            ".gitlab-ci.yml": "build: {script: make}\n",
            "dags/.airflowignore": "old/\n",
            "CODEOWNERS": "* @someone\n",
            "scripts": "a file",
        },
    )
    folder.commit()
    before = folder.files()
    folder.run("init", ".").expect(
        0,
        "finance (2 files), human_resources (1 file)",
        "Named after no team: 'dags/cleanup.py'",
        "Add these to dags/.airflowignore, one to a line: ^resources/",
        "In .gitlab-ci.yml, include ci/common.yml",
        "In pyproject.toml, add `-p dagyard.testing`",
        "git ignores 'vendor/dagyard-",
        "Take the version off apache-airflow",
        "--update-baseline",
    )
    added = folder.files().keys() - before.keys()
    assert before.items() <= folder.files().items() and "resources/shared/dags.py" in added
    left_out = ("dags/", "data/", "tests/", "examples/", "resources/marketing", "pytest.ini", "ruff.toml", ".airflow")
    assert not [path for path in added if path.startswith(left_out)]
    packages = folder.text("requirements-dagyard.txt").split()
    assert "apache-airflow-providers-slack" in packages and not {"pillow", "apache-airflow"} & set(packages)
    settings = Checkout.open(folder.root).settings
    assert (settings.airflow, *settings.teams) == ("2.11.1", "finance", "human_resources")


def test_half_a_library_is_not_added_to_another(folder):
    folder.write(dag("finance_a"), {"resources/shared/alerts.py": "OURS = 1\n"})
    folder.run("init", ".").expect(0, "Left out the shared library", "resources/shared/alerts.py")
    assert not (folder.root / "resources/shared/dags.py").exists()


def test_dags_in_the_root_get_settings_only(folder):
    folder.write({"finance_a.py": dag("finance_a")["dags/finance_a.py"]})
    folder.run("init", ".").expect(0, "Move the DAGs into dags/")
    assert folder.files().keys() == {"finance_a.py", "dagyard.yaml"}
    assert folder.check("--static").ids == ["finance_a"]


def test_a_virtual_environment_or_a_clone_of_the_tool_is_no_dag_repository(folder):
    source = dag("finance_a")["dags/finance_a.py"]
    folder.write(
        dict.fromkeys(["env/pyvenv.cfg", "env/lib/a/b.py", "tool/.git/HEAD", "tool/dags/finance_a.py"], source)
    )
    assert not survey(folder.root).dag_files


def test_teams_are_proposed_from_names_folders_and_connections(folder):
    bare = {"access_control": None, "tags": None}
    groups = [
        *(dag(name, **bare) for name in ("customer_care_a", "customer_care_b", "data/data_a", "test_x", "admin_y")),
        *(dag(name, query("SELECT 1", "'sales_dwh'"), **bare) for name in ("sales_daily_a", "sales_daily_b")),
        dag("data_science/data_science_a", **bare),
        dag("risk_daily_report", "notify()", top="from slack_tools import notify", **bare),
        {"dags/slack_tools.py": "# For any Airflow DAG.\ndef notify(): pass\n"},
    ]
    found = survey(folder.write({f"airflow/{path}": text for each in groups for path, text in each.items()}).root)
    assert found.teams == {"customer_care": 2, "data": 1, "data_science": 1, "risk": 1, "sales": 2}
    assert (found.folders.dags, len(found.unowned)) == ("airflow/dags", 2)


def test_an_upgrade_replaces_only_what_git_can_bring_back(folder):
    folder.run("upgrade").expect(2, "dagyard init")
    folder.run("init", ".", "--no-examples").expect(0)
    current = folder.files()
    (wheel,) = [path for path in current if path.startswith("vendor/")]
    old = "vendor/dagyard-0.0.1-py3-none-any.whl"
    requirements = folder.text("requirements-dagyard.txt").replace(wheel, old)
    own = {"resources/shared/ours.py": b"OURS = 1\n", "requirements.txt": b"apache-airflow\n"}
    folder.write({wheel: None, old: "", "requirements-dagyard.txt": requirements, "ci/common.yml": "old"}, own)
    folder.run("upgrade").expect(1, "Commit the repository")
    folder.commit()
    folder.write({"ci/common.yml": "unsaved"}).run("upgrade").expect(1, "ci/common.yml")
    folder.commit()
    folder.run("upgrade").expect(0, "Upgraded 3 files")
    assert folder.files() == current | own
    folder.commit()
    folder.run("upgrade", "--from", "git@gitlab.example.invalid:platform/dagyard.git@v2").expect(0)
    assert "git+ssh://git@gitlab.example.invalid/platform/dagyard.git@v2" in folder.text("requirements-dagyard.txt")
    folder.run("upgrade").expect(2, "--from")


def test_an_upgrade_keeps_a_library_that_was_never_dagyards(folder):
    own = {"resources/shared/alerts.py": b"OURS = 1\n"}
    folder.write(dag("finance_a"), own).run("init", ".").expect(0, "Left out the shared library")
    before = folder.files()
    folder.commit({"resources/shared/core/words.py": "old"})
    folder.run("upgrade").expect(0, "Upgraded 1 file", "'resources/shared/alerts.py'")
    assert folder.files() == before
