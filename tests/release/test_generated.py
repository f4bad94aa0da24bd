"""The library's settings in the bucket, which no manifest lists."""

import json

import pytest

from dagyard.repository.generated import LIBRARY_KEY
from tests.release.test_deploy import in_bucket
from tests.release.test_overlays import propose
from tests.support.repo import dag

SETTINGS = "dags/resources/shared/generated/finance.json"
SQL = "data/finance/a.sql"


@pytest.fixture
def main(teams):
    teams.configure(values={"project": "old"})
    teams.commit({LIBRARY_KEY.removeprefix("dags/"): ""})
    teams.run("deploy", "files").expect(0)
    return teams


def stored(repo):
    return json.loads(repo.deployed()[SETTINGS])


def test_a_merge_request_behind_the_default_branch_leaves_its_newer_settings(main):
    main.git("checkout", "-b", "behind")
    main.commit({"data/finance/rates.csv": "1"})
    main.git("checkout", "main")
    main.configure(values={"project": "new", "region": "eu"}, timezone="Europe/Rome")
    main.commit()
    main.run("deploy", "files").expect(0)
    main.git("checkout", "behind")
    main.run("deploy", "files", "--base", "main").expect(0)
    assert stored(main)["values"] == {"project": "new", "region": "eu"} and stored(main)["timezone"] == "Europe/Rome"
    assert "data/finance/rates.csv" in stored(main)["digests"]


def test_a_merge_requests_new_value_lasts_as_long_as_its_overlay(main):
    for region in ("mistyped", "eu"):
        main.configure(values={"project": "old", "region": region})
        propose(main, "one", dag("finance_one"))
    main.run("deploy", "files").expect(0)
    assert stored(main)["values"] == {"project": "old", "region": "eu"}
    propose(main, "one")
    main.run("deploy", "files").expect(0)
    assert stored(main)["values"] == {"project": "old"}


def test_a_rollback_does_not_deploy_the_checkouts_settings(main):
    main.commit({SQL: "SELECT 2"})
    main.run("deploy", "production").expect(0)
    before = stored(main)
    main.configure(values={"project": "uncommitted", "region": "eu"}, timezone="Europe/Rome")
    main.run("rollback", "production", "--team", "finance").expect(0)
    assert stored(main) == before


def test_a_rollback_mends_damaged_settings(main):
    main.write({SQL: "SELECT 2"}).run("deploy", "files").expect(0)
    main.write(in_bucket({SETTINGS: "{"})).run("rollback", "files", "--team", "finance").expect(0)
    assert stored(main)["values"] == {"project": "old"}


def test_a_teams_settings_follow_its_files_while_the_shared_manifest_is_damaged(main):
    main.write(in_bucket({"dagyard/manifests/shared.json": "{"}), {"data/finance/rates.csv": "1"})
    main.run("deploy", "files", "--team", "finance").expect(0)
    assert "data/finance/rates.csv" in stored(main)["digests"]


def test_status_names_damaged_settings(main):
    sound = stored(main)
    for content in ("[" * 100_000, json.dumps(sound | {"values": 3}), json.dumps(sound | {"team": "risk"})):
        main.write(in_bucket({SETTINGS: content})).run("status", "files").expect(1, f"{SETTINGS} is missing or damaged")
