"""An owner's generated settings. They follow from its manifest, so an overlay or a rollback keeps them true."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from dagyard.core.generated import TeamSettings, digest_of, generated_key
from dagyard.core.ownership import SHARED
from dagyard.facts.model import Facts
from dagyard.release.manifest import DagFile, Manifest
from dagyard.release.state import BucketState
from dagyard.release.wanted import dag_files_by_owner
from dagyard.repository.generated import LIBRARY_KEY, team_settings
from dagyard.repository.settings import Settings


@dataclass(frozen=True)
class SettingsSource:
    settings: Settings
    environment: str
    replaces_stored: bool
    """False for a rollback, and for a branch that leaves dagyard.yaml alone: theirs may be older, or unreviewed."""

    def content(self, state: BucketState, manifest: Manifest) -> bytes:
        here = team_settings(self.settings, manifest.owner, self.environment)
        content = _encoded(here, manifest.files, manifest.dags)
        is_there = digest_of(content) == state.digest(generated_key(manifest.owner))
        if is_there or (self.replaces_stored and not manifest.overlays):
            return content
        stored = stored_settings(state, manifest.owner) or here
        chosen, other = (here, stored) if self.replaces_stored else (stored, here)
        # With overlays, the DAGs come from several branches, and each may read a value that only its own has.
        values = other.values | chosen.values if manifest.overlays else chosen.values
        return _encoded(replace(chosen, values=values), manifest.files, manifest.dags)


def has_library(state: BucketState) -> bool:
    return LIBRARY_KEY in (state.objects if SHARED in state.unreadable else state.manifest(SHARED).files)


def stored_settings(state: BucketState, owner: str) -> TeamSettings | None:
    """None if they are missing or damaged."""
    if (key := generated_key(owner)) in state.objects:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            stored = msgspec.json.decode(state.content(key), type=TeamSettings)
            return stored if stored.team == owner else None
    return None


def _encoded(settings: TeamSettings, files: Mapping[str, str], dags: Mapping[str, DagFile]) -> bytes:
    return replace(
        settings,
        needs={key: dag.needs for key, dag in dags.items() if dag.shows_digest},
        digests={key: digest for key, digest in files.items() if key.startswith("data/") and not key.endswith(".sql")},
        schedules={dag_id: schedule for dag in dags.values() for dag_id, schedule in dag.schedules.items()},
    ).encode()


def generated_for_checkout(facts: Facts, environment: str) -> dict[str, bytes]:
    """For a bucket that is a plain copy of the checkout. There a parse may read the archives itself."""
    dags = dag_files_by_owner(facts)
    return {
        generated_key(owner): _encoded(team_settings(facts.settings, owner, environment), {}, dags[owner])
        for owner in (SHARED, *facts.settings.teams)
        if facts.tree.generated
    }
