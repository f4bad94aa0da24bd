"""Runs the rules and drops what the settings or a comment excuse."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from dagyard.core.redaction import redact_shapes
from dagyard.errors import suggestion
from dagyard.facts.model import Facts
from dagyard.repository.checkout import Checkout
from dagyard.repository.settings import Level, Settings
from dagyard.repository.typed_yaml import Place
from dagyard.rules import RULES
from dagyard.rules.rule import Problem, Rule
from dagyard.rules.suppressions import suppressions_in
from dagyard.rules.templates import migrated_subject


@dataclass(frozen=True, order=True)
class Finding:
    path: str
    line: int
    rule: str
    message: str
    severity: str
    subject: str
    key: str
    owner: str
    upstream: str = ""

    @property
    def is_error(self) -> bool:
        return self.severity == "error"


def validate_rule_settings(checkout: Checkout) -> None:
    if checkout.document is None:
        return
    for place, name, relaxes in _rule_mentions(checkout.settings):
        if name not in RULES:
            raise checkout.document.error(place, f"unknown rule '{name}'. {suggestion(name, RULES)}")
        if relaxes and RULES[name].waivable == "never" and RULES[name].level == "error":
            raise checkout.document.error(place, f"'{name}' is always an error: green must mean loaded. Remove this.")


def _rule_mentions(settings: Settings) -> Iterator[tuple[Place, str, bool]]:
    for name, level in settings.rules.items():
        yield ("rules", name), name, level != "error"
    for team_name, team in settings.teams.items():
        for name, level in team.rules.items():
            yield ("teams", team_name, "rules", name), name, level != "error"
    for index, waiver in enumerate(settings.waivers):
        yield ("waivers", index, "rule"), waiver.rule, True


def level_of(rule: Rule, owner: str, settings: Settings) -> Level:
    team_levels = settings.teams[owner].rules if owner in settings.teams else {}
    return team_levels.get(rule.name) or settings.rules.get(rule.name) or rule.level


def find_problems(facts: Facts) -> list[Finding]:
    settings, tree = facts.settings, facts.tree

    @cache
    def suppressed_in(key: str) -> set[tuple[int, str]]:
        comments = suppressions_in(tree.files[key]) if key in tree.files else []
        return {(comment.covers, name) for comment in comments if comment.has_reason for name in comment.rules}

    findings = set()
    for rule in RULES.values():
        levels = {level_of(rule, owner, settings) for owner in (*settings.teams, "")}
        if not rule.check or levels == {"off"} or (rule.needs_teams and not settings.teams and facts.static):
            continue
        for problem in rule.check(facts):
            finding = _finding(rule, problem, facts)
            suppressed = rule.waivable == "inline" and (finding.line, rule.name) in suppressed_in(finding.key)
            if finding.severity != "off" and not suppressed and not _is_waived(finding, settings):
                findings.add(finding)
    return sorted(findings)


def _finding(rule: Rule, problem: Problem, facts: Facts) -> Finding:
    key, tree = problem.site.key, facts.tree
    owner = tree.owner_of(key)
    return Finding(
        path=problem.path or tree.path_of(key),
        line=problem.site.line,
        rule=rule.name,
        message=redact_shapes(problem.message),
        severity=level_of(rule, owner, facts.settings),
        subject=redact_shapes(problem.subject),
        key=key,
        owner=owner,
        upstream=problem.upstream,
    )


def _is_waived(finding: Finding, settings: Settings) -> bool:
    return any(
        waiver.rule == finding.rule
        and fnmatchcase(finding.path, waiver.path)
        and (waiver.subject is None or migrated_subject(waiver.rule, waiver.subject) == finding.subject)
        for waiver in settings.waivers
    )
