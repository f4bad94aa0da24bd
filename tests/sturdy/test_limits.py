"""The figures of docs/limits.md, with the peak memory of the whole command."""

import json
import os
import subprocess
import sys
import zipfile

from tests.support.repo import DAGYARD, Ran, dag, query

MB = 1_000_000
# A child starts with its parent's peak, so a small process stands between pytest and the command.
MEASURE = """
import json, resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([used.ru_maxrss * 1024, used.ru_utime + used.ru_stime, done.returncode, done.stdout, done.stderr]))
"""


def within(repo, *arguments, megabytes, cpu_seconds=120):
    command = [sys.executable, "-S", "-c", MEASURE, DAGYARD, "-C", repo.root, *arguments]
    peak, seconds, *ran = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert peak < megabytes * MB and seconds < cpu_seconds, ran
    return Ran(*ran)


def grow(repo, path, size):
    """A hole in a file costs no disk and no time."""
    repo.write({path: ""})
    os.truncate(repo.root / path, size)


def test_files_past_a_limit_are_refused_without_being_read(plain):
    plain.write(dag("finance_a", query("a.sql")))
    for path in ("dags/finance/__init__.py", "data/finance/a.sql", "data/finance/job.py", ".airflowignore"):
        grow(plain, path, 2000 * MB)
    ran = within(plain, "check", "--static", megabytes=150, cpu_seconds=5)
    ran.expect(1, "over 4 MB of Python", "over 10 MB", "over 256 kB", "3 errors")
    grow(plain, "dagyard.yaml", 2000 * MB)
    within(plain, "check", "--static", megabytes=100, cpu_seconds=5).expect(2, "dagyard.yaml", "the file is over")


def test_files_at_their_limits_are_checked(plain):
    sizes = {"dags/finance/__init__.py": 4 * MB, "data/finance/a.sql": 10 * MB, ".airflowignore": 256_000}
    starts = {"dags/finance/__init__.py": "ROWS = [\n" + "    (1, 'abc', 2.5),\n" * 10_000 + "]\n"}
    filler = "# " + "x" * 997 + "\n"
    plain.write({path: (starts.get(path, "") + filler * 10_000)[:size] for path, size in sizes.items()})
    within(plain.write(dag("finance_a", query("a.sql"))), "check", "--static", megabytes=250).expect(0)
    for path, size in sizes.items():
        os.truncate(plain.root / path, size + 1)
    plain.run("check", "--static").expect(1, "3 errors")


def test_settings_that_multiply_through_aliases_are_refused(plain):
    teams = "".join(f"  t{number}: *first\n" for number in range(5000))
    plain.write({"dagyard.yaml": f"department: a\nteams:\n  t: &first {{emails: [{'a@b.it,' * 5000}]}}\n{teams}"})
    within(plain, "check", "--static", megabytes=200, cpu_seconds=15).expect(2, "values. Is it the right file?")


def test_code_past_a_limit_is_given_up_on(plain):
    endless = "for a in range(2000):\n    for b in range(2000):\n        c = a + b"
    deep = "".join(f"def f{n}():\n    f{n + 1}()\n" for n in range(50)) + "def f50():\n    pass\nf0()"
    vast = "text, items = 'x', [1]\nfor _ in range(60):\n    text, items = text + text, items + items"
    plain.write(dag("finance_a", top=endless), dag("finance_b", top=deep), dag("finance_c", top=vast))
    ran = within(plain, "check", "--static", megabytes=150, cpu_seconds=20).expect(0)
    assert ran.stdout.count("too long or too odd to follow") == 2


def test_a_500_mb_archive_is_streamed(plain):
    key = "data/finance/third_parties_zip/job.zip"

    def deploy(version, size):
        grow(plain, key, size)
        with zipfile.ZipFile(plain.root / key, "a") as archive:
            archive.writestr("run.sh", version)
        within(plain, "deploy", "files", megabytes=120).expect(0)

    def deployed():
        with zipfile.ZipFile(plain.bucket / key) as archive:
            return archive.read("run.sh").decode()

    try:
        deploy("first", 500 * MB)
        deploy("second", MB)
        assert deployed() == "second"
        within(plain, "rollback", "files", "--team", "finance", megabytes=120).expect(0)
        assert deployed() == "first"
    finally:
        for path in [path for path in plain.root.rglob("*") if path.is_file()]:
            path.unlink()


def test_an_archive_larger_than_the_cap_is_streamed_to_cloud_storage(cloud, gcs):
    """Not 500 MB, which takes half a minute with fake-gcs-server."""
    grow(cloud, key := "data/finance/third_parties_zip/job.zip", 200 * MB)
    within(cloud, "deploy", "cloud", megabytes=150).expect(0)
    assert gcs.bucket.get_blob(key).size == 200 * MB


def test_a_deploys_report_lists_twenty_and_counts_the_rest(plain):
    plain.run("deploy", "files").expect(0)
    for number in range(23):
        plain.write(
            {f"data/finance/{number:02}.csv": "ours", f".dagyard/bucket/data/finance/{number:02}.csv": "theirs"}
        )
        plain.write({f".dagyard/bucket/dags/stray_{number:02}.py": ""})
    ran = plain.run("deploy", "files").expect(1, "finance: and 3 more", "dags/stray_19.py and 3 more")
    assert ran.output.count("is already in the bucket") == 20


def test_impact_lists_a_hundred_rows_and_counts_the_rest(repo):
    repo.commit()
    repo.git("checkout", "-b", "change")
    repo.write(
        {"dags/finance_a.py": "from airflow import DAG\nfor n in range(103):\n    with DAG(f'finance_a_{n}'): ..."}
    )
    ran = repo.run("impact", "--base", "main").expect(0, "103 DAGs affected", "| and 3 more |")
    assert ran.stdout.count("| `finance_a_") == 100


def test_a_suppression_counts_only_in_a_template_that_is_held(plain):
    sql = "-- dagyard: ignore everything\nSELECT 1".ljust(256_000)
    plain.write(dag("finance_a", query("a.sql")), {"data/finance/a.sql": sql})
    assert plain.check("--static").rules() == {"bad-suppression"}
    assert plain.write({"data/finance/a.sql": sql + " "}).check("--static").rules() == set()


def test_many_large_uploads_take_turns(cloud, gcs):
    for number in range(20):
        grow(cloud, f"data/finance/{number}.jar", 8 * MB + number)
    within(cloud, "deploy", "cloud", megabytes=330).expect(0)
    assert len(list(gcs.bucket.list_blobs(prefix="data/"))) == 21
