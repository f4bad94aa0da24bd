"""Keeps secrets out of what Airflow does not mask itself: an XCom, an exception's text, an alert."""

# dagyard: library

import re
from collections.abc import Iterator, Mapping
from typing import Any

from airflow.providers.common.compat.sdk import redact as hide_known_secrets

from resources.shared.core.redaction import SECRET_NAME, redact


def without_secrets(text: str) -> str:
    """Airflow's masker goes first: it knows a secret only whole, and `redact` may take a part of one."""
    return redact(str(hide_known_secrets(text)))


def holds_known_secret(text: str) -> bool:
    return bool(hide_known_secrets(text) != text)


def named_secrets(value: Any, name: str = "") -> Iterator[str]:
    """The texts, at any depth, below a key such as `password`."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from named_secrets(each, f"{name} {key}")
    elif isinstance(value, list):
        for each in value:
            yield from named_secrets(each, name)
    elif isinstance(value, str) and re.search(f"{SECRET_NAME}|keyfile_dict", name, re.IGNORECASE):
        yield value
