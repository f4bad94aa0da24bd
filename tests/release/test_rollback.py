import shutil

from tests.release.test_deploy import in_bucket, wanted
from tests.support.repo import dag

ARCHIVE = "data/finance/third_parties_zip/job.zip"


def test_rollback_restores_sql_and_archives_and_holds_until_the_team_changes(teams):
    teams.write({ARCHIVE: b"old" * 200_000}).run("deploy", "files").expect(0)
    first = teams.deployed()
    teams.write({ARCHIVE: b"new" * 200_000, "data/finance/a.sql": "SELECT 2"}, dag("finance_new")).run(
        "deploy", "files"
    ).expect(0)
    teams.run("rollback", "files", "--team", "finance").expect(0)
    assert teams.deployed() == first
    teams.run("status", "files").expect(0, "rolled back")

    teams.write(dag("marketing_c")).run("deploy", "files").expect(0, "finance: This content was rolled back")
    assert (
        teams.deployed().keys() - first.keys() == {"dags/marketing_c.py"}
        and teams.deployed()[ARCHIVE] == first[ARCHIVE]
    )

    teams.write({"data/finance/a.sql": "SELECT 3"}).run("deploy", "files").expect(0)
    assert teams.deployed() == wanted(teams)


def test_a_hold_is_lifted_only_by_name(deployed):
    deployed.write({"data/finance/a.sql": "SELECT 2"}).run("deploy", "files").expect(0)
    deployed.run("rollback", "files", "--team", "finance").expect(0)
    deployed.run("deploy", "files", "--overwrite").expect(0)
    assert deployed.deployed()["data/finance/a.sql"] == b"SELECT 1"
    deployed.run("deploy", "files", "--team", "finance", "--overwrite").expect(0)
    assert deployed.deployed()["data/finance/a.sql"] == b"SELECT 2"


def test_each_rollback_goes_one_further_and_old_copies_are_dropped(deployed):
    for number in range(2, 8):
        deployed.write({"data/finance/a.sql": f"SELECT {number}"}).run("deploy", "files").expect(0)
    assert len(list(deployed.bucket.glob("dagyard/kept/*"))) == 3
    for number in (6, 5, 4):
        deployed.run("rollback", "files", "--team", "finance").expect(0)
        deployed.run("deploy", "files").expect(0)
        assert deployed.deployed()["data/finance/a.sql"] == f"SELECT {number}".encode()
    deployed.run("rollback", "files", "--team", "finance").expect(1, "no earlier release")


def test_rollback_refuses_rather_than_lose_or_half_restore(deployed):
    deployed.write({"resources/shared/ids.py": None, "data/finance/a.sql": "SELECT 2"}, dag("finance_a")).run(
        "deploy", "files"
    ).expect(0)
    deployed.run("rollback", "files", "--team", "finance").expect(
        1, "dags/resources/shared/ids.py", "no longer in the bucket"
    )
    deployed.run("rollback", "files", "--team", "shared").expect(0)
    deployed.write(in_bucket({"data/finance/a.sql": "hotfix"})).run("rollback", "files", "--team", "finance").expect(
        1, "--overwrite"
    )
    assert deployed.deployed()["data/finance/a.sql"] == b"hotfix"


def test_a_dag_does_not_go_out_onto_shared_code_that_was_rolled_back(deployed):
    deployed.write({"resources/shared/new.py": "X = 1\n"}).run("deploy", "files").expect(0)
    deployed.run("rollback", "files", "--team", "shared").expect(0)
    deployed.write(dag("risk_c", top="from resources.shared.new import X\nX")).run("deploy", "files").expect(
        1, "Its DAGs need"
    )
    assert "dags/risk_c.py" not in deployed.deployed()


def test_shared_code_is_not_rolled_back_from_under_a_dag(deployed):
    deployed.write({"resources/shared/new.py": "X = 1\n"}, dag("risk_c", top="from resources.shared.new import X\nX"))
    deployed.run("deploy", "files").expect(0)
    deployed.run("rollback", "files", "--team", "shared").expect(1, "dags/risk_c.py")
    assert deployed.deployed() == wanted(deployed)


def test_a_held_release_that_cannot_be_made_whole_is_not_green(deployed):
    deployed.write({"data/finance/a.sql": "SELECT 2"}).run("deploy", "files").expect(0)
    deployed.run("rollback", "files", "--team", "finance").expect(0)
    (deployed.bucket / "data/finance/a.sql").unlink()
    shutil.rmtree(deployed.bucket / "dagyard/kept")
    for command in ("plan", "deploy"):
        deployed.run(command, "files").expect(1, "'data/finance/a.sql' is no longer in the bucket")


def test_shared_keeps_a_file_that_a_team_with_a_damaged_manifest_may_need(deployed):
    deployed.write({"resources/shared/more.py": "X = 1\n"}).run("deploy", "files").expect(0)
    (deployed.bucket / "dagyard/manifests/finance.json").write_text("{")
    deployed.run("rollback", "files", "--team", "shared").expect(1, "Whether finance needs a deleted file is unknown")
    assert "dags/resources/shared/more.py" in deployed.deployed()
