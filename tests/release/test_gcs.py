"""The same deploy through Google's client, on fake-gcs-server."""

import itertools
from contextlib import closing

import pytest
import requests

from dagyard.environment import gcs as gcs_module
from tests.release.test_deploy import wanted
from tests.support.loopback import Loopback, forward, google_error
from tests.support.repo import dag


@pytest.fixture
def cloud(teams, gcs):
    teams.configure(environments={"cloud": {"bucket": f"gs://{gcs.name}"}})
    return teams


def is_upload(method, path):
    return method in ("POST", "PUT") and path.startswith("/upload/")


def test_deploy_prune_and_rollback(cloud, gcs):
    others = {"dags/airflow_monitoring.py": b"x", "data/finance/out.csv": b"x", "dags/": b""}
    for key, content in others.items():
        gcs.put(key, content)
    cloud.write({"data/finance/più spazio.sql": "x", "data/finance/job.zip": bytes(20_000_000)}).run(
        "deploy", "cloud"
    ).expect(0)
    first = gcs.contents()
    assert first == wanted(cloud) | others
    cloud.write({"data/finance/più spazio.sql": None, "data/finance/a.sql": "SELECT 2"}).run("deploy", "cloud").expect(
        0
    )
    assert gcs.contents() == wanted(cloud) | others
    cloud.run("rollback", "cloud", "--team", "finance").expect(0)
    assert gcs.contents() == first
    gcs.put("data/finance/a.sql", "hotfix")
    cloud.run("status", "cloud").expect(1, "drift")


def test_unchanged_files_cost_no_request_and_every_page_is_read(cloud, gcs):
    cloud.write({f"data/finance/many/{n}.txt": str(n) for n in range(1050)}).run("deploy", "cloud").expect(0)
    gcs.requests.clear()
    cloud.write({"data/finance/many/7.txt": "new"}).run("deploy", "cloud").expect(0, "Writing 1 change ")
    listings = [path for method, path in gcs.requests if method == "GET" and "/o?" in path]
    assert any("pageToken" in path for path in listings)
    assert len(gcs.requests) - len(listings) <= 10


def test_ten_teams_cost_no_more_requests_than_one_and_an_older_commit_is_still_refused(repo, gcs):
    teams = [f"team{number}" for number in range(10)]
    repo.configure(
        teams={team: {} for team in teams}, environments={"p": {"bucket": f"gs://{gcs.name}", "production": True}}
    )
    repo.commit(
        *({f"data/{team}/a.txt": "1"} for team in teams),
        dag("team0_a", default_args=None, access_control="{'team0': {'can_read', 'can_edit'}}"),
    )
    repo.run("deploy", "p").expect(0)
    skipped = repo.commit({"data/team1/a.txt": "taken back by the next commit"})
    repo.commit({"data/team1/a.txt": "1", "data/team2/a.txt": "2"})
    gcs.requests.clear()
    repo.run("deploy", "p").expect(0, "Writing 1 change ")
    assert len([path for method, path in gcs.requests if method != "GET" or "/o?" not in path]) <= 10
    repo.git("checkout", skipped)
    repo.run("deploy", "p", "--team", "team1").expect(1, "is not an ancestor")


@pytest.mark.parametrize("status", [429, 503])
def test_passing_faults_are_retried(cloud, gcs, status):
    calls = itertools.count()
    gcs.fault = lambda method, path, send: google_error(status) if next(calls) % 4 == 0 else send()
    cloud.run("deploy", "cloud").expect(0)
    assert gcs.contents() == wanted(cloud)


def test_a_write_whose_answer_was_lost_is_not_taken_for_a_conflict(cloud, gcs):
    def lose_answer(method, path, send):
        answer = send()
        return google_error(503) if is_upload(method, path) and answer[0] == 200 else answer

    gcs.fault = lose_answer
    cloud.run("deploy", "cloud").expect(0)
    assert gcs.contents() == wanted(cloud)


def test_an_object_edited_in_mid_deploy_is_not_overwritten(cloud, gcs):
    cloud.run("deploy", "cloud").expect(0)

    def edit_after_the_copy(method, path, send):
        answer = send()
        if "/copyTo/" in path:
            gcs.put("data/finance/a.sql", "hotfix")
        return answer

    gcs.fault = edit_after_the_copy
    cloud.write({"data/finance/a.sql": "SELECT 2"}).run("deploy", "cloud").expect(1, "changed while")
    assert gcs.contents()["data/finance/a.sql"] == b"hotfix"


@pytest.mark.parametrize(
    ("status", "words"), [(403, "roles/storage.objectUser"), (404, "does not exist"), (503, "Run the command again")]
)
def test_a_bucket_that_cannot_be_used_is_exit_3(cloud, gcs, monkeypatch, status, words):
    monkeypatch.setattr(gcs_module, "_RETRY", gcs_module._RETRY.with_timeout(0.5))
    gcs.fault = lambda *_: google_error(status)
    cloud.write(dag("risk_c")).run("deploy", "cloud").expect(3, f"gs://{gcs.name}", words)


def test_missing_credentials_are_exit_3(cloud, monkeypatch, tmp_path):
    monkeypatch.delenv("STORAGE_EMULATOR_HOST")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    cloud.run("plan", "cloud").expect(3, "Could not sign in")


def test_the_proxy_of_the_environment_is_used(cloud, gcs, monkeypatch):
    asked = []

    def relay(method, url, headers, body):
        asked.append(url)
        with requests.Session() as direct:
            direct.trust_env = False
            return forward(url, method, headers, body, direct)

    with closing(Loopback(relay)) as proxy, monkeypatch.context() as patch:
        patch.setenv("http_proxy", proxy.url)
        patch.setenv("no_proxy", "")
        patch.setenv("NO_PROXY", "")
        patch.setenv("STORAGE_EMULATOR_HOST", gcs.direct_url)
        cloud.run("deploy", "cloud").expect(0)
    assert gcs.contents() == wanted(cloud)
    assert sum("/upload/" in url for url in asked) >= len(wanted(cloud))


def test_files_directly_in_a_data_folder_cost_no_request_each(cloud, gcs):
    gcs.put("data/shared/written_by_tasks/out.csv", "x")
    cloud.write({f"data/shared/{n}.txt": str(n) for n in range(30)}).run("deploy", "cloud").expect(0)
    gcs.requests.clear()
    cloud.write({"data/shared/7.txt": "new", "data/shared/8.txt": None}).run("deploy", "cloud").expect(0, "2 changes")
    listings = [path for _, path in gcs.requests if "prefix=data%2Fshared" in path]
    assert len(listings) == 1 and "delimiter" in listings[0]
    assert gcs.contents() == wanted(cloud) | {"data/shared/written_by_tasks/out.csv": b"x"}
