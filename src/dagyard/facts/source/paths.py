"""Finds the bucket's files and folders in a text, whether Python built it or a template holds it."""

import posixpath
import re

from dagyard.core.mount import MOUNT

_MOUNTED_PATH = re.compile(rf"{MOUNT}/([^\s'\"`;:,|&<>()]+)|^(?:\.{{1,2}}/)*(data/[^\s'\"]+)$")


def mounted_paths(text: str) -> list[tuple[str, bool]]:
    """The bucket keys that a text names, each with whether it was given under the mount point."""
    if "data/" not in text and MOUNT not in text:
        return []
    return [(posixpath.normpath(mounted or bare), bool(mounted)) for mounted, bare in _MOUNTED_PATH.findall(text)]
