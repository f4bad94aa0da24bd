"""What is deployed, and where the bucket has drifted from it."""

from dataclasses import dataclass

from dagyard.environment.airflow import Environment
from dagyard.environment.bucket import in_parallel
from dagyard.errors import CouldNotFindOut, Refused
from dagyard.release.changes import OwnerPlan, plan_owner
from dagyard.release.generated import has_library, stored_settings
from dagyard.release.state import BucketState
from dagyard.repository.settings import Settings


@dataclass
class Status:
    state: BucketState
    owners: list[OwnerPlan]
    """For each owner, what it would take to make the bucket match its manifest."""
    lost_settings: list[str]
    """The owners whose generated settings are missing or damaged, so that the library cannot work."""

    @property
    def exit_status(self) -> int:
        if self.lost_settings or any(plan.changes or plan.before.unfinished for plan in self.owners):
            return Refused.exit_status
        return CouldNotFindOut.exit_status if self.state.unreadable else 0


def read_status(environment: Environment, settings: Settings) -> Status:
    state = BucketState.read(environment, settings.department)
    owners = [plan_owner(state, manifest, "status") for manifest in state.manifests.values()]
    expected = [plan.owner for plan in owners if plan.before.files] if has_library(state) else []
    stored = in_parallel(lambda owner: stored_settings(state, owner), expected, state.bucket.parallel_requests)
    return Status(state, owners, [owner for owner, found in zip(expected, stored, strict=True) if not found])
