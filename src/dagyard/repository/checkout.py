"""A repository's root with its settings: what every command starts from."""

from dataclasses import dataclass
from pathlib import Path

from dagyard.repository.generated import LIBRARY_KEY, generated_for_check
from dagyard.repository.layout import Layout
from dagyard.repository.scan import scan
from dagyard.repository.settings import Settings
from dagyard.repository.settings_file import SETTINGS_FILE, guess_settings, load_settings
from dagyard.repository.tree import Tree
from dagyard.repository.typed_yaml import YamlDocument

STATE_FOLDER = ".dagyard"


@dataclass(frozen=True)
class Checkout:
    root: Path
    settings: Settings
    document: YamlDocument | None
    """None when the settings were guessed for an audit."""

    @classmethod
    def open(cls, root: Path, *, settings_optional: bool = False) -> "Checkout":
        root = root.resolve()
        if settings_optional and not (root / SETTINGS_FILE).exists():
            return cls(root, guess_settings(root), None)
        return cls(root, *load_settings(root))

    def scan(self, earlier: Tree | None = None) -> Tree:
        """Files that have not changed since the `earlier` scan are not read again."""
        tree = self._walk(earlier)
        if LIBRARY_KEY in tree.files:
            tree.generated = generated_for_check(self.settings)
        return tree

    def _walk(self, earlier: Tree | None) -> Tree:
        return scan(self.root, Layout(self.settings), earlier.files if earlier else {})
