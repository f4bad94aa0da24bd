"""Names for shell completion. Nothing is loaded or analysed, so an answer comes at once."""

from contextlib import suppress
from pathlib import Path

import msgspec

from dagyard.core.generated import digest_of
from dagyard.core.ownership import owner_of
from dagyard.repository.checkout import STATE_FOLDER, Checkout


class _Dag(msgspec.Struct):
    id: str
    exact_id: bool = True


class _File(msgspec.Struct):
    dags: list[_Dag] = []


class _Cache(msgspec.Struct):
    """The little of the facts' cache that is needed. Decoding skips the rest."""

    files: dict[str, _File]


def dag_ids(checkout: Checkout) -> list[str]:
    """The ids that the last check saw in each file. A file that it saw none in is taken to be named after its DAG."""
    checked: dict[str, _File] = {}
    caches = (checkout.root / STATE_FOLDER / "cache").glob("facts-*")
    with suppress(OSError, ValueError):
        newest = max(caches, key=lambda path: path.stat().st_mtime)
        checked = msgspec.msgpack.decode(newest.read_bytes()[len(digest_of(b"")) :], type=_Cache).files
    folder, ids = checkout.root / checkout.settings.folders.dags, set()
    for path in folder.rglob("*.py"):
        file = checked.get(f"dags/{path.relative_to(folder)}", _File())
        ids |= {dag.id for dag in file.dags if dag.exact_id} or _own_name(path, checkout)
    return sorted(ids)


def _own_name(path: Path, checkout: Checkout) -> set[str]:
    return {path.stem} if owner_of(path.stem, checkout.settings.teams) else set()
