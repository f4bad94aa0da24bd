"""What counts as proof, when Airflow's answers come in an unlucky order."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from dagyard.core.generated import digest_of, digest_tag
from dagyard.environment.rest import ImportFailure, ServedDag
from dagyard.release.confirm import Confirmation, Expectation
from dagyard.release.manifest import DagFile
from dagyard.release.state import now

KEY, NEW = "dags/finance_a.py", "new source"


def outcome(*moments, evidence="source", parse_first=list):
    """Each moment is what Airflow shows to one poll: whether it has just parsed, its source, and any error."""
    upcoming, api = iter(moments), SimpleNamespace(parsed=now() - timedelta(hours=1))

    def active_dags():
        has_parsed, api.text, api.error = next(upcoming, (False, *moments[-1][1:]))
        api.parsed = now() if has_parsed else api.parsed
        return {"finance_a": ServedDag("finance_a", KEY, api.parsed, True, "", frozenset([digest_tag(api.text)]))}

    api.active_dags = active_dags
    api.source = lambda dag: api.text
    api.import_failures = lambda: {KEY: ImportFailure(KEY, now() + api.error, "ValueError: no")} if api.error else {}
    dag = DagFile(digest_of(NEW.encode()), [KEY], {"finance_a": None})
    expectation = Expectation("finance", KEY, dag, NEW, evidence, now(), now() + timedelta(minutes=5))
    airflow = SimpleNamespace(api=api, sync_seconds=300, poll_seconds=0.001, parse_first=parse_first)
    Confirmation(airflow, SimpleNamespace(content=lambda key: NEW.encode()), print).wait([expectation], set(), 0.5)
    return expectation.outcome


EARLY, LATE = timedelta(seconds=1), timedelta(minutes=6)


@pytest.mark.parametrize(
    ("moments", "expected"),
    [
        pytest.param([(False, "old", None)], "waiting", id="no error is not proof"),
        pytest.param([(True, "old", None)], "waiting", id="a parse of the old file is not proof"),
        pytest.param([(True, NEW, None), (False, NEW, LATE)], "failed", id="the file arrived during a parse"),
        pytest.param([(True, NEW, None), (True, NEW, None)], "loaded", id="parsed since it arrived"),
        pytest.param(
            [(False, "old", EARLY), (True, NEW, None), (True, NEW, None)], "loaded", id="an error that clears"
        ),
        pytest.param([(False, "old", EARLY)], "waiting", id="an early error is no verdict"),
    ],
)
@pytest.mark.parametrize("evidence", ["source", "digest"])
def test_proof(moments, expected, evidence):
    assert outcome(*moments, evidence=evidence) == expected


def test_a_file_that_is_waited_for_is_asked_for_once():
    asked = []
    outcome((False, "old", None), parse_first=asked.extend)
    assert [dag.key for dag in asked] == [KEY]
