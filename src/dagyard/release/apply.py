"""Carries out plans in an order that can be cut short at any point and run again."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from dagyard.core.generated import digest_of, generated_key
from dagyard.core.ownership import SHARED
from dagyard.environment.bucket import ABSENT, in_parallel
from dagyard.release.changes import Change, OwnerPlan, with_lost_set_aside
from dagyard.release.generated import SettingsSource, has_library
from dagyard.release.lock import DeployLock
from dagyard.release.manifest import KEPT, OVERWRITTEN, Manifest, Unfinished
from dagyard.release.state import BucketState, now
from dagyard.repository.tree import Tree, folders_of


class Writer:
    def __init__(self, state: BucketState, lock: DeployLock, source: SettingsSource, tree: Tree | None = None) -> None:
        self._source = source
        self._state = state
        self._lock = lock
        self._files = {file.digest: file for file in tree.files.values()} if tree else {}
        self._copies = f"{OVERWRITTEN}{now():%Y%m%dT%H%M%S.%fZ}/"

    def can_finish(self, plan: OwnerPlan) -> bool:
        return not with_lost_set_aside(plan, self._state, self._files).lost

    def save(self, manifests: list[Manifest]) -> None:
        self._each(self._state.save, manifests)

    def apply(self, plans: list[OwnerPlan]) -> None:
        changes = [change for plan in plans for change in plan.changes]
        self._announce(plans, {change.key: change.digest for change in changes})
        self._keep_copies(changes)
        deletions = {change.key for change in changes if change.action == "delete"}
        uploads = [change for change in changes if change.action != "delete"]
        in_the_way = _in_the_way(deletions, {change.key for change in uploads})
        dag_files = {key for plan in plans for manifest in (plan.before, plan.after) for key in manifest.dags}
        self._each(self._remove, sorted(in_the_way))
        self._each(self._upload, [change for change in uploads if change.key not in dag_files])
        self._each(self._write_settings, self._owners_with_settings(plans))
        self._each(self._upload, [change for change in uploads if change.key in dag_files])
        self._each(self._remove, sorted((deletions - in_the_way) & dag_files))
        self._each(self._remove, sorted(deletions - in_the_way - dag_files))
        finished = [plan.owner for plan in plans if not plan.left_unfinished]
        self.save([replace(self._state.manifest(owner), unfinished=None) for owner in finished])
        for plan in plans:
            plan.notes += [
                f"Kept the bucket's {each.key} as {self._copies}{each.key}." for each in plan.changes if each.is_foreign
            ]
        self._drop_unneeded_copies()

    def _each(self, work: Callable[..., None], items: list[Change] | list[Manifest] | list[str]) -> None:
        def guarded(item: object) -> None:
            self._lock.require_held()
            work(item)

        in_parallel(guarded, items, self._state.bucket.parallel_requests)

    def _announce(self, plans: list[OwnerPlan], planned: dict[str, str | None]) -> None:
        """Saves the new manifests first, so that whatever arrives is known to be its owner's."""
        manifests = dict(self._state.manifests)
        manifests |= {plan.owner: replace(plan.after, unfinished=self._unfinished(plan)) for plan in plans}
        self._gather_commits(manifests)
        self.save([self._with_proofs_ended(manifest, planned) for manifest in manifests.values()])

    def _unfinished(self, plan: OwnerPlan) -> Unfinished | None:
        if not plan.changes and not plan.left_unfinished:
            return None
        changes = [each for each in (*plan.changes, *plan.lost) if each.action != "add"]
        earlier = {each.key: [str(self._state.digest(each.key))] for each in changes if not each.is_foreign}
        # A file that was changed by hand stays listed, so that a rerun still knows to deal with it.
        earlier |= {each.key: [] for each in changes if each.is_foreign and each.action == "delete"}
        return Unfinished(plan.left_unfinished or plan.work, earlier)

    def _gather_commits(self, manifests: dict[str, Manifest]) -> None:
        """A manifest whose only news is the commit stays as it is, and `shared`'s records that commit."""
        if not (shared := manifests.get(SHARED)):
            return
        unchanged_at = dict(shared.unchanged_at)
        for owner, after in manifests.items():
            before = self._state.manifests.get(owner)
            if owner != SHARED and before and after.commit and after.commit != before.commit:
                unchanged_at.pop(owner, None)
                if replace(after, commit=before.commit) == before:
                    manifests[owner], unchanged_at[owner] = before, after.commit
        manifests[SHARED] = replace(shared, unchanged_at=unchanged_at)

    def _with_proofs_ended(self, manifest: Manifest, planned: dict[str, str | None]) -> Manifest:
        proofs = {}
        for key, known in manifest.proofs.items():
            dag = manifest.dags.get(key)
            content = dag and self._state.content_of(dag, planned)
            if dag or manifest.overlays:
                proofs[key] = [
                    replace(proof, until=now()) if not proof.until and proof.content != content else proof
                    for proof in known
                ]
        return replace(manifest, proofs=proofs)

    def _keep_copies(self, changes: list[Change]) -> None:
        state, needed = self._state, self._needed_digests()
        sources = {}
        for change in changes:
            if change.is_foreign:
                sources[self._copies + change.key] = change.key
            if (digest := state.digest(change.key)) and digest in needed and KEPT + digest not in state.objects:
                sources[KEPT + digest] = change.key

        def keep(copy: str) -> None:
            state.objects[copy] = state.bucket.copy(sources[copy], state.generation(sources[copy]), copy, ABSENT)

        self._each(keep, list(sources))

    def _needed_digests(self) -> set[str]:
        manifests = self._state.manifests.values()
        return {
            digest for each in manifests for layer in (*each.layers, *each.history) for digest in layer.files.values()
        }

    def _upload(self, change: Change) -> None:
        state, digest = self._state, str(change.digest)
        if file := self._files.get(digest):
            content = Path(file.location) if file.held is None else file.held
            stored = state.bucket.write(change.key, content, digest, state.generation(change.key))
        else:
            stored = state.bucket.copy(
                KEPT + digest, state.generation(KEPT + digest), change.key, state.generation(change.key)
            )
        state.objects[change.key] = stored

    def _owners_with_settings(self, plans: list[OwnerPlan]) -> list[str]:
        """A team that has only plain DAGs needs its settings too: its name may be the longer prefix of another's."""
        owners = {plan.owner for plan in plans}
        lacking = {owner for owner in self._state.manifests if generated_key(owner) not in self._state.objects}
        return sorted(owners | lacking)

    def _write_settings(self, owner: str) -> None:
        state, key, manifest = self._state, generated_key(owner), self._state.manifest(owner)
        if has_library(state) and manifest.files:
            content = self._source.content(state, manifest)
            if state.digest(key) != (digest := digest_of(content)):
                state.objects[key] = state.bucket.write(key, content, digest, state.generation(key))
        elif key in state.objects and SHARED not in state.unreadable:
            self._remove(key)

    def _remove(self, key: str) -> None:
        self._state.bucket.delete(key, self._state.generation(key))
        del self._state.objects[key]

    def _drop_unneeded_copies(self) -> None:
        if not self._state.unreadable:
            needed = self._needed_digests()
            self._each(
                self._remove,
                [key for key in self._state.objects if key.startswith(KEPT) and key.removeprefix(KEPT) not in needed],
            )


def _in_the_way(deletions: set[str], uploads: set[str]) -> set[str]:
    """A file and a folder of one name break Composer's sync, so there the deletion goes first."""
    folders = {folder for key in uploads for folder in folders_of(key)} if deletions else set()
    return {key for key in deletions if key in folders or not uploads.isdisjoint(folders_of(key))}
