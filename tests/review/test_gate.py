"""Which DAGs the gate asks for. What counts as a run is tested against the Composer stand-in."""

import json

import pytest

from tests.support.repo import dag

USES_HELPER = "import resources.shared.ids  # noqa: F401"


@pytest.fixture
def branch(repo):
    repo.configure(teams={"finance": {"gate": True}, "marketing": {}}, canaries=["marketing_canary"])
    repo.commit(
        dag("finance_a", top=USES_HELPER),
        dag("finance_b"),
        dag("marketing_canary", top=USES_HELPER),
        {"resources/shared/ids.py": ""},
    )
    repo.git("checkout", "-b", "change")
    return repo


def gate(repo, *more):
    return repo.run("gate", "files", "--base", "main", *more)


def required(repo):
    gate(repo, "--bypass", "To see the list").expect(0)
    return [json.loads(path.read_text())["dags"] for path in repo.bucket.glob("dagyard/bypasses/*")]


def test_a_team_without_the_gate_needs_no_run(branch):
    gate(branch.write(dag("marketing_new"))).expect(0, "The gate is open")


def test_a_gated_team_needs_its_changed_dags(branch):
    assert required(branch.write(dag("finance_b", tags="['x']"))) == [["finance_b"]]


def test_a_shared_change_needs_only_the_canaries(branch):
    assert required(branch.write({"resources/shared/ids.py": "X = 1\n"})) == [["marketing_canary"]]


def test_a_bypass_needs_a_reason_and_keeps_the_check(branch):
    gate(branch.write(dag("finance_b", access_control=None)), "--bypass", "Hurry").expect(1, "access-control")
    gate(branch, "--bypass", " ").expect(2, "needs a reason")
    assert not list(branch.bucket.glob("dagyard/bypasses/*"))


def test_a_bare_bucket_cannot_open_the_gate(branch):
    gate(branch.write(dag("finance_b", tags="['x']"))).expect(3, "only a bucket")


def test_a_merge_requests_check_leaves_out_other_teams_old_errors(branch):
    branch.git("checkout", "main")
    branch.commit(dag("marketing_broken", top="1 / 0"))
    branch.git("checkout", "-B", "change")
    branch.write(dag("finance_b", tags="['x']")).run("check", "--base", "main").expect(0)
    branch.write({"resources/shared/ids.py": "X = 1\n"}).run("check", "--base", "main").expect(1, "marketing_broken")


def test_a_changed_value_is_named_although_no_run_can_vouch_for_it(branch):
    branch.write({"resources/shared/core/generated.py": ""}).configure(values={"pod_version": "1"})
    branch.commit()
    branch.git("branch", "--force", "main")
    branch.configure(values={"pod_version": "2"})
    ran = gate(branch).expect(0, "'values.pod_version'", "an overlay does not carry", "untried")
    assert "affects no DAG" not in ran.output
    branch.run("impact", "--base", "main").expect(0, "`values.pod_version`", "No DAG's own files change")


def test_a_dag_that_is_no_longer_hidden_is_named_although_no_run_is_asked_of_it(branch):
    shown = (branch.root / ".airflowignore").read_text()
    branch.configure(teams={"finance": {"gate": True}, "marketing": {}})
    branch.commit({".airflowignore": f"{shown}finance_b.py\n"})
    branch.git("branch", "--force", "main")
    ran = gate(branch.write({".airflowignore": shown})).expect(0, "No run is asked of 'finance_b'", "untried")
    assert "affects no DAG" not in ran.output
