"""A scan that is given an earlier one finds what a fresh scan finds."""

import os
import random
import time

import pytest

from dagyard.repository import scan
from dagyard.repository.checkout import Checkout
from tests.support.repo import Repo

LFS = "version https://git-lfs.github.com/spec/v1\n"
CONTENTS = ["a", "b", "long", LFS, b"\xff", "x" * 300_000, "y" * 300_000, None]
PATHS = ["dags/finance_a.py", "dags/data_science_b.py", "data/finance/a.sql", "data/risk/b.zip", ".airflowignore"]


def seen(tree):
    return tree.refused, {key: (file.path, file.team, file.digest, file.read()) for key, file in tree.files.items()}


@pytest.mark.parametrize("seed", range(3))
def test_after_any_saves_a_rescan_equals_a_fresh_scan(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(scan, "_CLOCK_TICK_NANOSECONDS", 15_000_000)
    rng, repo = random.Random(seed), Repo(tmp_path).write(dict.fromkeys(PATHS, "a"))
    tree, reused = Checkout.open(tmp_path).scan(), 0
    for _ in range(60):
        path, content = rng.choice(PATHS), rng.choice(CONTENTS)
        if rng.random() < 0.15:
            repo.configure(teams={team: {} for team in rng.sample(["finance", "risk", "data", "data_science"], 3)})
        elif content is not None:
            repo.write({path: content})
            # As `cp -p` and rsync leave it.
            os.utime(tmp_path / path, (1, 1))
        else:
            (tmp_path / path).unlink(missing_ok=True)
        time.sleep(rng.choice([0, 0.005]))
        earlier, tree = tree, Checkout.open(tmp_path).scan(tree)
        assert seen(tree) == seen(Checkout.open(tmp_path).scan())
        reused += sum(file is earlier.files.get(key) for key, file in tree.files.items())
    assert reused > 10


def test_a_file_that_was_only_just_saved_is_read_again(tmp_path):
    checkout = Checkout.open(Repo(tmp_path).write({"dags/finance_a.py": "a"}).root)
    earlier = checkout.scan()
    assert checkout.scan(earlier).files["dags/finance_a.py"] is not earlier.files["dags/finance_a.py"]
