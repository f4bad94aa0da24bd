"""The findings that a repository had when it adopted Dagyard. The file can shrink, but the tool never adds to it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from dagyard.checking.findings import Finding
from dagyard.errors import WrongUsage
from dagyard.repository.atomic import write_atomically
from dagyard.rules import RULES
from dagyard.rules.templates import migrated_subject

BASELINE_FILE = "dagyard-baseline.json"
_FORMAT = 1

Identity = tuple[str, str, str]
"""Path, rule and subject. No line number, so an entry survives edits around it."""


class _Entry(msgspec.Struct, omit_defaults=True):
    path: str
    rule: str
    subject: str = ""
    count: Annotated[int, msgspec.Meta(gt=0)] = 1


class _Document(msgspec.Struct):
    format: int
    static: bool = False
    accepted: list[_Entry] = []


@dataclass
class Baseline:
    accepted: Counter[Identity]
    static: bool
    """Whether it was made by `--static`, which finds less."""

    @classmethod
    def of(cls, findings: list[Finding], *, static: bool) -> "Baseline":
        return cls(Counter(identity_of(finding) for finding in findings if _can_accept(finding)), static)

    def split(self, findings: list[Finding]) -> tuple[list[Finding], Counter[Identity]]:
        """The findings that are new, and the entries that nothing matched."""
        unused, new = self.accepted.copy(), []
        for finding in findings:
            if unused[identity_of(finding)] > 0 and _can_accept(finding):
                unused[identity_of(finding)] -= 1
            else:
                new.append(finding)
        return new, +unused


def identity_of(finding: Finding) -> Identity:
    return finding.path, finding.rule, finding.subject


def _can_accept(finding: Finding) -> bool:
    return RULES[finding.rule].waivable != "never"


def read_baseline(root: Path) -> Baseline | None:
    path = root / BASELINE_FILE
    if not path.exists():
        return None
    try:
        document = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Document)
    except UnicodeError:
        raise WrongUsage(f"{BASELINE_FILE} is not UTF-8. Save it as UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise WrongUsage(f"{BASELINE_FILE} is damaged: {error}. Restore it from git, or finish its merge.") from None
    if document.format != _FORMAT:
        raise WrongUsage(f"{BASELINE_FILE} has format {document.format}, from a newer Dagyard. Upgrade this one.")
    accepted: Counter[Identity] = Counter()
    for entry in document.accepted:
        accepted[entry.path, entry.rule, migrated_subject(entry.rule, entry.subject)] += entry.count
    return Baseline(accepted, document.static)


def write_baseline(root: Path, baseline: Baseline) -> None:
    # One entry a line keeps diffs and merges small.
    lines = [
        msgspec.json.encode(_Entry(*identity, count)).decode() for identity, count in sorted(baseline.accepted.items())
    ]
    body = ",\n".join(f"  {line}" for line in lines)
    static = "true" if baseline.static else "false"
    write_atomically(
        root / BASELINE_FILE, f'{{"format": {_FORMAT}, "static": {static}, "accepted": [\n{body}\n]}}\n'.encode()
    )
