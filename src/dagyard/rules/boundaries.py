from collections.abc import Iterator

from dagyard.core.ownership import SHARED
from dagyard.facts.model import Facts
from dagyard.facts.records import Mention, Site
from dagyard.repository.tree import File
from dagyard.rules.rule import Problem, place, rule


@rule("error", waivable="settings", needs_teams=True, static_gap="imports by a computed name")
def foreign_module(facts: Facts) -> Iterator[Problem]:
    """A team's code imports another team's module, or shared code imports any team's.

    The other team could not change its own code without breaking somebody. What two teams need belongs in
    `resources/shared/`.

    Bad:
        from resources.marketing.tools import clean  # in a finance DAG
    Good:
        from resources.shared.tools import clean
    """
    tree = facts.tree
    for key, imports in facts.imports.items():
        foreign = {
            line.line: target
            for line, target in imports
            if _is_foreign(facts, tree.files[key], target) and target in tree.files
        }
        for line, target in foreign.items():
            yield _foreign_import(facts, Site(key, line), target)
    for each in facts.sound_files:
        run = {key for key in each.facts.files_read if key.endswith(".py") and key in tree.files}
        explained = {target for key in run for _, target in facts.imports.get(key, ())}
        for target in sorted(run - explained):
            if _is_foreign(facts, each.file, target):
                yield _foreign_import(facts, Site(each.file.key, 1), target)


def _foreign_import(facts: Facts, site: Site, target: str) -> Problem:
    path, owner = facts.tree.path_of(target), facts.tree.owner_of(target)
    return Problem(
        site, f"This imports {path}, which is team {owner}'s. Move what both need to resources/shared/.", path
    )


@rule("error", waivable="settings", needs_teams=True)
def foreign_path(facts: Facts) -> Iterator[Problem]:
    """A DAG names, reads or renders a file in another team's folder.

    That team may change or delete it in any deploy. What two teams need belongs in `data/shared/`.

    Bad:
        template_searchpath=["/home/airflow/gcs/data/marketing"]  # in a finance DAG
    Good:
        template_searchpath=["/home/airflow/gcs/data/finance"]
    """
    reached = [(each.file, each.facts.paths) for each in facts.sound_files]
    for dag in facts.dags:
        rendered = [
            Mention(each.key, True, Site(dag.file.key, each.task.line), each.task.line)
            for each in dag.templates
            if each.key and _is_foreign(facts, dag.file, each.key)
        ]
        reached.append((dag.file, [*rendered, *dag.template_mentions("path")]))
    for file, mentions in reached:
        reported = set()
        # The longest first: a path is also seen in the pieces that it was built from.
        for mention in sorted(mentions, key=lambda mention: -len(mention.text)):
            key = mention.text if mention.text in facts.tree.files else f"{mention.text}/"
            if _is_foreign(facts, file, key) and _is_real(facts, mention):
                owner = facts.tree.owner_of(key)
                site, where = place(facts, file, mention)
                if (site, owner) not in reported:
                    reported.add((site, owner))
                    path = facts.tree.path_of(mention.text)
                    yield Problem(
                        site, f"{path}{where} is team {owner}'s. Keep your own copy, or move it to data/shared/.", path
                    )


def _is_foreign(facts: Facts, file: File, key: str) -> bool:
    return facts.tree.owner_of(key) not in (SHARED, file.owner)


def _is_real(facts: Facts, mention: Mention) -> bool:
    """A bare `data/marketing/x` could be an object in any bucket, so it counts only if the repository has it."""
    return mention.exact or mention.text in facts.tree.files or mention.text in facts.tree.folders
