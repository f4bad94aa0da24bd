"""Reasons not to deploy one owner, whatever the others do."""

from collections.abc import Iterator
from pathlib import Path

from dagyard.core.ownership import SHARED
from dagyard.environment.airflow import Environment
from dagyard.facts.model import Facts
from dagyard.release.changes import OwnerPlan
from dagyard.release.state import BucketState
from dagyard.repository.git import is_ancestor
from dagyard.words import count, listing

_MANY_DAG_FILES = 5
_LARGE_SHARE = 0.25


def check_errors(errors: int) -> Iterator[str]:
    if errors:
        yield f"The check found {count(errors, 'error')} in its files."


def foreign_files(plan: OwnerPlan) -> Iterator[str]:
    for change in plan.changes:
        if change.is_foreign:
            how = (
                "was changed in the bucket"
                if change.key in plan.before.claimed
                else "is already in the bucket with other content"
            )
            yield f"{change.key} {how}. Bring that into the repository, or pass --overwrite, which keeps a copy."


def large_deletions(plan: OwnerPlan, facts: Facts) -> Iterator[str]:
    # What only an overlay brought goes without ado.
    release = plan.before.release
    deleted = [each.key for each in plan.changes if each.action == "delete" and release and each.key in release.files]
    dag_files = [key for key in deleted if release and key in release.dags]
    cure = "If that is meant, pass --allow-deletes."
    unread = {key: path for path, (key, _) in facts.tree.refused.items() if key.endswith("/")}
    if cut_off := [path for folder, path in unread.items() if any(key.startswith(folder) for key in deleted)]:
        yield f"The check refused {listing(cut_off)}, so its files there would be deleted. {cure}"
    elif plan.before.department != facts.settings.department and plan.before.claimed:
        yield (
            f"The bucket holds department '{plan.before.department}', "
            f"and this checkout is '{facts.settings.department}'. {cure}"
        )
    elif deleted and plan.owner not in (*facts.settings.teams, SHARED):
        yield f"Team {plan.owner} is no longer in dagyard.yaml, so its {len(deleted)} files would be deleted. {cure}"
    elif len(dag_files) > max(_MANY_DAG_FILES, _LARGE_SHARE * len(plan.before.dags)):
        yield f"{len(dag_files)} of {len(plan.before.dags)} DAG files would be deleted: {listing(dag_files)}. {cure}"


def cannot_be_restored(plan: OwnerPlan, state: BucketState) -> Iterator[str]:
    needs = {need for dag in plan.after.dags.values() for need in dag.needs}
    absent = sorted(need for need in needs if need not in plan.after.files and need not in state.objects)
    if lost := [*(change.key for change in plan.lost), *absent]:
        yield f"The earlier {listing(lost)} is no longer in the bucket. Revert the commit and deploy that."


def still_needed(plan: OwnerPlan, state: BucketState) -> Iterator[str]:
    deleted = {change.key for change in plan.changes if change.action == "delete"}
    others = (each for each in state.manifests.values() if each.owner != plan.owner)
    if dependants := [key for each in others for key, dag in each.dags.items() if not deleted.isdisjoint(dag.needs)]:
        yield f"{listing(dependants)} would lose a file that they need. Roll those teams back first."
    if deleted and plan.owner == SHARED:
        yield from (f"Whether {team} needs a deleted file is unknown. {why}" for team, why in state.unreadable.items())


def out_of_order(root: Path, deployed: str | None, commit: str) -> Iterator[str]:
    if not deployed or deployed == commit:
        return
    is_newer = is_ancestor(root, deployed, commit)
    if is_newer is None:
        yield (
            f"This clone lacks the history to show that {commit[:8]} follows the deployed {deployed[:8]}. "
            'Run `git fetch --unshallow`, or set GIT_DEPTH: "0"; if a newer pipeline has deployed, do nothing.'
        )
    elif not is_newer:
        cure = "Deploy a newer commit, or use `dagyard rollback`."
        yield f"The deployed commit {deployed[:8]} is not an ancestor of {commit[:8]}. {cure}"


def not_promoted(plan: OwnerPlan, earlier: Environment, state: BucketState) -> Iterator[str]:
    """An owner's files go on only once the earlier environment has loaded exactly them."""
    there, files = state.manifest(plan.owner), plan.after.files
    # A newer pipeline may already have moved that environment on.
    releases = [*filter(None, [there.release]), *there.history]
    if files and not any(each.files == files and (each.confirmed or not earlier.connect) for each in releases):
        yield f"These files have not loaded in {earlier.name}. Deploy them there first."
