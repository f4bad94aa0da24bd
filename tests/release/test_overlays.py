"""Merge requests and the default branch share one test environment."""

from datetime import timedelta
from unittest import mock

import pytest
from msgspec.structs import replace

from dagyard.release import wanted as wanting
from dagyard.release.apply import Writer
from dagyard.release.state import now
from dagyard.release.verify import files_to_confirm
from tests.release.test_deploy import BROKEN, wanted
from tests.support.repo import dag


@pytest.fixture
def main(deployed):
    deployed.commit()
    return deployed


def propose(repo, branch, *changes, status=0):
    repo.git("checkout", "-B", branch, "main")
    repo.commit(*changes)
    ran = repo.run("deploy", "files", "--base", "main").expect(status)
    repo.git("checkout", "main")
    return ran


def test_two_merge_requests_and_the_default_branch_keep_each_others_dags(main):
    propose(main, "one", dag("finance_one"), {"data/finance/a.sql": "SELECT 'one'"})
    propose(main, "two", dag("finance_two"), {"dags/marketing_b.py": None})
    main.commit(dag("finance_merged"))
    main.run("deploy", "files").expect(0)
    assert {
        "dags/finance_one.py",
        "dags/finance_two.py",
        "dags/finance_merged.py",
        "dags/marketing_b.py",
    } <= main.deployed().keys()
    assert main.deployed()["data/finance/a.sql"] == b"SELECT 'one'"
    main.run("status", "files").expect(0, "overlay of branch one", "overlay of branch two")


def test_a_merge_request_behind_the_default_branch_undoes_nothing(main):
    main.git("checkout", "-b", "old")
    main.commit(dag("finance_one"))
    main.git("checkout", "main")
    main.commit({"data/finance/a.sql": "SELECT 'newer'"}, dag("finance_newer"))
    main.run("deploy", "files").expect(0)
    main.git("checkout", "old")
    main.run("deploy", "files", "--base", "main").expect(0)
    assert main.deployed()["data/finance/a.sql"] == b"SELECT 'newer'" and "dags/finance_newer.py" in main.deployed()


def test_a_new_push_replaces_its_own_overlay(main):
    propose(main, "one", dag("finance_one"), {"data/finance/a.sql": "SELECT 2"})
    propose(main, "one", dag("marketing_other"))
    assert main.deployed().keys() - wanted(main).keys() == {"dags/marketing_other.py"}
    assert main.deployed()["data/finance/a.sql"] == b"SELECT 1"


def test_merging_retires_the_overlay(main):
    propose(main, "one", dag("finance_one"), {"data/finance/a.sql": "SELECT 2"})
    main.git("merge", "one")
    main.commit({"data/finance/a.sql": "SELECT 3"})
    main.run("deploy", "files").expect(0)
    assert main.deployed() == wanted(main)
    assert "overlay" not in main.run("status", "files").expect(0).output


def test_an_overlay_expires_and_what_it_covered_comes_back(main, monkeypatch):
    propose(main, "one", dag("finance_one"), {"data/finance/a.sql": "SELECT 2"})
    monkeypatch.setattr(wanting, "now", lambda: now() + timedelta(days=8))
    propose(main, "two", dag("marketing_two"))
    assert main.deployed().keys() - wanted(main).keys() == {"dags/marketing_two.py"}
    assert main.deployed()["data/finance/a.sql"] == b"SELECT 1"


def test_a_moved_dag_is_not_there_twice(main):
    propose(main, "one", {"dags/marketing_b.py": None}, dag("marketing/marketing_b"))
    assert [key for key in main.deployed() if "marketing_b" in key] == ["dags/marketing/marketing_b.py"]
    propose(main, "one")
    assert main.deployed() == wanted(main)


def test_only_the_merge_requests_own_errors_hold_it_back(main):
    main.commit(dag("risk_broken", **BROKEN))
    propose(main, "one", dag("finance_one"))
    propose(main, "two", dag("marketing_two", **BROKEN), status=1)
    assert main.deployed().keys() - wanted(main).keys() == {"dags/finance_one.py"}


def test_a_shared_change_that_breaks_a_team_is_not_overlaid(main):
    before = main.deployed()
    main.commit(dag("finance_other", top="import resources.shared.ids  # noqa: F401"))
    main.run("deploy", "files").expect(0)
    propose(main, "one", {"resources/shared/ids.py": ""}, status=1)
    assert main.deployed().items() >= before.items()


def test_the_overlay_of_a_team_that_was_never_merged_expires_quietly(main, monkeypatch):
    main.configure(teams={"finance": {}, "marketing": {}})
    main.commit()
    main.git("checkout", "-b", "new-team")
    main.configure()
    main.commit(dag("risk_first"))
    main.run("deploy", "files", "--base", "main").expect(0)
    main.git("checkout", "main")
    monkeypatch.setattr(wanting, "now", lambda: now() + timedelta(days=8))
    main.run("deploy", "files").expect(0)
    assert main.deployed() == wanted(main)


def test_deleting_a_file_that_a_dag_needs_fails_the_overlay(main):
    propose(main, "one", {"data/finance/a.sql": None}, status=1)
    assert main.deployed() == wanted(main)


def test_a_branch_that_changes_nothing_deployed_is_green(main):
    propose(main, "one", {"docs/note.md": "x"}).expect(0, "No Airflow was asked")


def confirmed_by_default_branch(repo):
    """The DAG files that a deploy of the working tree would ask Airflow about."""
    with mock.patch.object(Writer, "apply", autospec=True, side_effect=Writer.apply) as apply:
        repo.run("deploy", "files").expect(0)
    writer, plans = apply.call_args.args
    confirmed = [
        replace(each, release=replace(each.release, confirmed=True)) for each in writer._state.manifests.values()
    ]
    asked = set.union(*files_to_confirm(writer._state, plans))
    for manifest in confirmed:
        writer._state.save(manifest)
    return asked


def test_the_default_branch_answers_for_a_covered_dag_only_when_it_changes_it(main):
    both = {"dags/finance_a.py", "dags/marketing_b.py"}
    assert confirmed_by_default_branch(main) == both
    propose(main, "one", {"resources/shared/ids.py": "SLACK = 'company_slack'  # one\n"}, dag("finance_one"))
    assert confirmed_by_default_branch(main.write(dag("finance_c"))) == {"dags/finance_c.py", "dags/marketing_b.py"}
    assert "dags/finance_a.py" in confirmed_by_default_branch(main.write({"data/finance/a.sql": "SELECT 2"}))
    main.commit()
    main.git("merge", "one")
    assert confirmed_by_default_branch(main) == both | {"dags/finance_c.py", "dags/finance_one.py"}


def test_an_overlay_on_an_empty_environment_brings_what_its_dags_need(teams):
    teams.commit()
    propose(teams, "one", {"data/finance/a.sql": "SELECT 2"})
    assert wanted(teams).keys() - teams.deployed().keys() == {"dags/marketing_b.py"}


def test_an_overlay_needs_a_known_base_and_a_test_environment(main):
    main.run("deploy", "production", "--base", "main").expect(2, "production does not take")
    main.run("deploy", "files", "--base", "origin/nowhere").expect(2, "GIT_DEPTH")


def test_a_lost_file_of_one_overlay_is_named_and_does_not_end_another(main):
    propose(main, "one", dag("finance_one"))
    (main.bucket / "dags/finance_one.py").unlink()
    ran = propose(main, "two", dag("finance_two"))
    main.run("deploy", "files").expect(0)
    assert "dags/finance_two.py" in main.deployed()
    ran.expect(0, "Left out 'dags/finance_one.py'")
    main.run("status", "files").expect(1, "dags/finance_one.py was deleted in the bucket")
