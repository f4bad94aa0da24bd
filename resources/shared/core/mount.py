"""Composer's view of its bucket, and a way to get that view on another machine."""

import builtins
import io
import os
import pkgutil
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

MOUNT = "/home/airflow/gcs"

_TAKE_ONE_PATH = (
    *("open", "stat", "lstat", "access", "listdir", "scandir", "readlink", "chdir"),
    *("mkdir", "rmdir", "remove", "unlink", "truncate", "chmod", "utime", "listxattr", "getxattr", "setxattr"),
)
_TAKE_TWO_PATHS = ("rename", "replace")
_PATH_KEYWORDS = {"file", "path", "src", "dst"}

Observer = Callable[[str, str], None]
"""Told the name of a file-system function and the path that it is about to use."""


def unmounted(path: str, folder: str) -> str:
    return folder + path.removeprefix(MOUNT) if f"{path}/".startswith(f"{MOUNT}/") else path


def redirect_mount(folder: str, observe: Observer | None = None) -> None:
    """Makes Python's file functions and imports in this process find `folder` at Composer's mount point."""

    def located(given: Any, function: Callable[..., Any]) -> Any:
        if not isinstance(given, str | os.PathLike):
            return given
        path = unmounted(text := os.fsdecode(given), folder)
        if observe:
            observe(function.__name__, path)
        return given if path == text else path

    def redirected(function: Callable[..., Any], paths: int = 1) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            for name in kwargs.keys() & _PATH_KEYWORDS:
                kwargs[name] = located(kwargs[name], function)
            return function(*[located(each, function) for each in args[:paths]], *args[paths:], **kwargs)

        return call

    def mounted_importer(entry: str) -> Any:
        if (path := unmounted(entry, folder)) == entry:
            raise ImportError
        return pkgutil.get_importer(path)

    sys.path_hooks.insert(0, mounted_importer)
    builtins.open = io.open = redirected(io.open)
    # Only Linux has the functions for extended attributes.
    for name in vars(os).keys() & {*_TAKE_ONE_PATH, *_TAKE_TWO_PATHS}:
        original = getattr(os, name)
        setattr(os, name, replacement := redirected(original, 2 if name in _TAKE_TWO_PATHS else 1))
        # shutil looks functions up in these sets to learn what the platform can do.
        for supporters in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in supporters:
                supporters.add(replacement)
