"""One check, from a checkout to what is reported."""

from dataclasses import dataclass

from dagyard.checking.baseline import BASELINE_FILE, Baseline, Identity, read_baseline, write_baseline
from dagyard.checking.findings import Finding, find_problems, level_of, validate_rule_settings
from dagyard.checking.selection import Scope, Selection
from dagyard.core.ownership import SHARED
from dagyard.errors import CouldNotFindOut, Refused
from dagyard.facts.gather import Gatherer
from dagyard.facts.model import Dag, Facts
from dagyard.repository.checkout import Checkout
from dagyard.rules import RULES
from dagyard.rules.suppressions import STALE_BASELINE
from dagyard.words import listing


@dataclass
class Verdict:
    facts: Facts
    findings: list[Finding]
    dags: list[Dag]
    accepted: int
    """How many findings the baseline took away."""
    not_judged: list[str]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_error]


def check(
    checkout: Checkout, gatherer: Gatherer, selection: Selection | None = None, *, update_baseline: bool = False
) -> Verdict:
    selection = selection or Selection()
    validate_rule_settings(checkout)
    baseline = read_baseline(checkout.root)
    facts = gatherer.gather(checkout)
    found = find_problems(facts)
    if update_baseline:
        baseline = _updated(baseline, found, facts)
        write_baseline(checkout.root, baseline)
    findings, accepted = found, 0
    if baseline:
        findings, unused = baseline.split(found)
        accepted = len(found) - len(findings)
        stale = sorted(_really_fixed(list(unused), baseline, facts))
        findings += _stale_findings(stale, facts)
    scope = Scope(selection, facts)
    return Verdict(
        facts,
        sorted(finding for finding in findings if scope.holds(finding)),
        [dag for dag in facts.dags if dag.file.key in scope.keys],
        accepted,
        _not_judged(facts) if facts.static else [],
    )


def require_something_checked(verdict: Verdict) -> None:
    facts = verdict.facts
    if not facts.candidates and not verdict.errors:
        folder = facts.tree.root / facts.settings.folders.dags
        raise CouldNotFindOut(
            f"There is no Python file in {folder}, so nothing was checked. "
            "Add a DAG, or set folders.dags in dagyard.yaml."
        )


def _updated(baseline: Baseline | None, found: list[Finding], facts: Facts) -> Baseline:
    if baseline is None:
        return Baseline.of(found, static=facts.static)
    if facts.static and not baseline.static:
        raise Refused(
            f"{BASELINE_FILE} was made by a full check, and --static would drop what it cannot see. Leave out --static."
        )
    _, unused = baseline.split(found)
    for identity in _really_fixed(list(unused), baseline, facts):
        baseline.accepted[identity] -= unused[identity]
    return Baseline(+baseline.accepted, baseline.static)


def _really_fixed(unused: list[Identity], baseline: Baseline, facts: Facts) -> list[Identity]:
    """A file that does not load shows few of its findings, so their absence proves nothing."""
    if facts.static and not baseline.static:
        return []
    failed = [each.file for each in facts.candidates if each.facts.failure]
    owners, paths = {file.owner for file in failed}, {file.path for file in failed}
    hidden = {file.path for key, file in facts.tree.files.items() if file.owner in owners and key not in facts.needs}
    return [identity for identity in unused if identity[0] not in paths and identity[0] not in hidden]


def _stale_findings(stale: list[Identity], facts: Facts) -> list[Finding]:
    level = level_of(STALE_BASELINE, SHARED, facts.settings)
    if not stale or level == "off":
        return []
    message = (
        f"The baseline accepts findings that are gone, in {listing(path for path, _, _ in stale)}. "
        "Run `dagyard check --update-baseline`."
    )
    return [Finding(BASELINE_FILE, 1, STALE_BASELINE.name, message, level, "", "", SHARED)]


def _not_judged(facts: Facts) -> list[str]:
    gaps = [
        f"{rule.name}: {rule.static_gap}"
        for rule in RULES.values()
        if rule.static_gap and (facts.settings.teams or not rule.needs_teams)
    ]
    if not facts.settings.teams:
        names = ", ".join(rule.name for rule in RULES.values() if rule.needs_teams)
        gaps.insert(0, f"ownership ({names}): no dagyard.yaml names the teams")
    files = list(facts.sound_files)
    if opaque := [each.file.path for each in files if not each.facts.dags and each.file.key not in facts.needed]:
        gaps.append(f"no DAG could be read from {listing(opaque)}")
    if computed := [dag.file.path for dag in facts.dags if not dag.facts.exact_id]:
        gaps.append(f"DAG ids are computed in {listing(computed)}")
    if unread := sorted({name for each in files for name in each.facts.unread_modules}):
        gaps.append(f"code outside the checked folders was not read: {listing(unread, 8)}")
    return gaps
