import pytest

from dagyard.scaffold import belongings, init, tool_source, upgrade
from dagyard.scaffold.template import template
from tests.support.repo import Repo


class Folder(Repo):
    """A `Repo` that starts empty."""

    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def text(self, path):
        return (self.root / path).read_text()

    def files(self):
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {str(path): (self.root / path).read_bytes() for path in paths if path.parts[0] not in _STATE}


_STATE = (".git", ".dagyard")


@pytest.fixture(scope="package", autouse=True)
def packed_once():
    """Packing is most of an init's time, and gives the same bytes each time."""
    files, wheel = template(), tool_source._own_wheel()
    with pytest.MonkeyPatch.context() as patch:
        for module in (init, upgrade):
            patch.setattr(module, "template", lambda: dict(files))
        patch.setattr(tool_source, "_own_wheel", lambda: wheel)
        yield


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "città dags")


@pytest.fixture
def without_airflow(monkeypatch):
    monkeypatch.setattr(belongings, "airflow_version", lambda: None)
