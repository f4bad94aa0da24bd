"""Optional names and values as people write them, and the mistakes that look like those."""

from types import SimpleNamespace

import pytest

from dagyard.facts.source.sketcher import read_source
from dagyard.facts.source.sources import Sources
from tests.support.repo import dag, query, wait

CALL = 'PythonOperator(task_id="work", python_callable=load)'
HELPERS = {
    "resources/finance/tools.py": "def present():\n    pass\n",
    "resources/finance/starred.py": "from os.path import *  # noqa: F403\n",
    "resources/finance/facade.py": "from resources.finance.starred import *  # noqa: F403\n",
    "resources/finance/filled.py": "import os\nglobals().update(os.environ)\n",
}
OPTIONAL_NAMES = {
    "import_error": "try:\n        from resources.finance.tools import gone\n    except ImportError:\n        return\n"
    "    gone()",
    "swallowed": "try:\n        tools.gone()\n    except Exception:\n        pass",
    "hasattr": 'if hasattr(tools, "gone"):\n        tools.gone()',
    "suppress": "import contextlib\n    with contextlib.suppress(AttributeError):\n        tools.gone()",
    "star": "from resources.finance import facade\n    facade.join()",
    "globals": "from resources.finance import filled\n    print(filled.HOME)",
}
MISSING_NAMES = {
    "other_error": "try:\n        tools.gone()\n    except (KeyError, ValueError):\n        pass",
    "raised_again": "try:\n        tools.gone()\n    except Exception:\n        print('failed')\n        raise",
}
SOUND_JINJA = {
    "set_in_branches": "{% if ds > '2026' %}{% set t = 'a' %}{% else %}{% set t = 'b' %}{% endif %}{{ t }}",
    "param_in": "{% if 'limit' in params %}LIMIT {{ params.limit }}{% endif %}",
    "param_get": "{% if params.get('limit') %}LIMIT {{ params['limit'] }}{% endif %}",
}


@pytest.fixture(scope="module")
def report(module_repo):
    module_repo.write(
        HELPERS,
        dag("finance_ancient", wait("finance_hasattr", more="execution_delta=datetime.timedelta(days=900_000)")),
    )
    for name, body in (OPTIONAL_NAMES | MISSING_NAMES).items():
        top = f"from resources.finance import tools\ndef load():\n    tools.present()\n    {body}"
        module_repo.write(dag(f"finance_{name}", CALL, top))
    module_repo.write(*(dag(f"finance_{name}", query(text)) for name, text in SOUND_JINJA.items()))
    module_repo.write(
        dag("finance_command", 'BashOperator(task_id="work", bash_command="PGPASSWORD=made-up-Pw9 /opt/load.sh")'),
        dag("risk_broken", top="import os", dag_id="os.environ['ID']"),
        dag("marketing_waits", wait("finance_gone")),
    )
    return module_repo.check()


@pytest.mark.parametrize("name", [*OPTIONAL_NAMES, *SOUND_JINJA])
def test_what_is_optional_may_be_absent(report, name):
    assert report.of(f"dags/finance_{name}.py") == []
    assert f"finance_{name}" in report.ids


@pytest.mark.parametrize("name", MISSING_NAMES)
def test_a_handler_that_does_not_save_the_task_hides_no_missing_name(report, name):
    assert report.rules(f"dags/finance_{name}.py") == {"missing-name"}


def test_a_command_that_is_taken_for_a_template_is_not_repeated(report):
    (finding,) = report.of("dags/finance_command.py", rule="missing-template")
    assert "'.../opt/load.sh'" in finding["message"]
    assert "made-up-Pw9" not in str(report)


def test_one_file_that_fails_does_not_vouch_for_every_missing_dag(report):
    assert "load-error" in report.rules("dags/risk_broken.py")
    assert report.rules("dags/marketing_waits.py") == {"missing-upstream"}


def test_a_team_is_told_whom_it_broke_by_deleting_a_file_that_was_lent(repo):
    repo.configure(rules={"foreign-module": "off", "foreign-path": "off"})
    repo.write(
        dag("finance_a"),
        {"resources/finance/kept.py": ""},
        dag("marketing_imports", top="import resources.finance.gone  # noqa: F401"),
        dag(
            "marketing_renders",
            query("gone.sql", "'marketing_x'"),
            template_searchpath="'/home/airflow/gcs/data/finance'",
        ),
        dag("marketing_own_fault", query("gone.sql", "'marketing_x'")),
    )
    assert {(f["path"], f["rule"]) for f in repo.check("--team", "finance").of(severity="error")} == {
        ("dags/marketing_imports.py", "load-error"),
        ("dags/marketing_renders.py", "missing-template"),
    }


def test_a_wait_for_a_run_beyond_the_calendar_does_not_stop_the_check(report):
    assert report.of("dags/finance_ancient.py") == []
    assert "finance_ancient" in report.ids


@pytest.mark.parametrize(("skim", "reached"), [(False, ["finance_x"]), (True, [])])
def test_skimming_finds_the_dags_and_follows_no_task(skim, reached):
    ((key, text),) = dag("finance_a", CALL, 'def load():\n    VerticaHook("finance_x")').items()
    files = SimpleNamespace(read=lambda _: text.encode(), is_file=key.__eq__, is_folder=lambda _: False)
    facts = read_source(key, "finance", Sources(files), 3, skim=skim).facts
    assert [(each.id, [found.text for found in each.connections]) for each in facts.dags] == [("finance_a", reached)]
    assert facts.skimmed == skim


def test_a_file_that_is_no_longer_hidden_is_read_in_full(repo):
    hiding = {".airflowignore": "/resources/\nfinance_a.py\n"}
    repo.write(dag("finance_a", CALL, 'def load():\n    VerticaHook("marketing_x")'), hiding)
    assert repo.check("--static").rules() == {"skipped-dag"}
    assert repo.write({".airflowignore": "/resources/\n"}).check("--static").rules() == {"foreign-connection"}
