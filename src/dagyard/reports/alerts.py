"""What `test-alert` posted."""

from dagyard.release.announce import Posted
from dagyard.reports.table import table


def alerts_report(results: list[Posted]) -> str:
    rows = [[each.channel, each.channel_id or "-", each.problem or "posted"] for each in results]
    return "\n".join(table(["Channel", "Id", "Result"], rows))
