"""How a scaffold fills in and writes its files."""

import os
from pathlib import Path
from string import Template

from dagyard.errors import Refused
from dagyard.repository.atomic import write_atomically
from dagyard.scaffold.template import EXECUTABLE, Entry, Files


def filled(name: str, /, **values: str) -> str:
    """One of this package's `.tmpl` files, with its `$names` replaced."""
    return Template((Path(__file__).parent / f"{name}.tmpl").read_text("utf-8")).substitute(values)


def is_taken(root: Path, path: str) -> bool:
    """Whether something is there, or a file stands where one of its folders would."""
    folders = (root / folder for folder in Path(path).parents)
    return os.path.lexists(root / path) or any(os.path.lexists(each) and not each.is_dir() for each in folders)


def write_new(root: Path, files: Files) -> list[str]:
    """Writes nothing if any of the files is there."""
    for path in files:
        if is_taken(root, path):
            raise Refused(f"{path} is already there, or a file is in its way. Nothing was written. Move it away.")
    for path, entry in files.items():
        write(root / path, entry)
    return list(files)


def write(path: Path, entry: Entry) -> None:
    write_atomically(path, entry.content)
    if entry.mode == EXECUTABLE:
        # Whoever the umask lets read it may run it.
        path.chmod((mode := path.stat().st_mode) | (mode & 0o444) >> 2)
