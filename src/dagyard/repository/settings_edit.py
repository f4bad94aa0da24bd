"""Changes `dagyard.yaml` in place. Only the characters of the entry move, so comments and layout stay as they are."""

import codecs
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import yaml

from dagyard.errors import Refused, WrongUsage
from dagyard.repository.atomic import write_atomically
from dagyard.repository.settings import Settings
from dagyard.repository.settings_file import SETTINGS_FILE, parse_settings

_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass
class _Span:
    """Where a value stands. A node's own marks would lead to an alias's anchor, and past the comments that follow."""

    start: int
    end: int
    text: str | None = None
    is_flow: bool = False
    is_mapping: bool = False
    children: list["_Span"] = field(default_factory=list)

    @property
    def entries(self) -> list[tuple["_Span", "_Span"]]:
        """Keys with their values. A list's item is both."""
        if self.is_mapping:
            return list(zip(self.children[::2], self.children[1::2], strict=True))
        return [(each, each) for each in self.children]

    def get(self, key: str) -> "_Span | None":
        return next((value for name, value in self.entries if name.text == key), None)


def as_yaml(value: object) -> str:
    """On one line, and quoted where it must be."""
    style = '"' if isinstance(value, str) and not re.fullmatch(r"\w[\w.]*", value) else None
    return yaml.safe_dump([value], default_flow_style=True, default_style=style, width=10**9, allow_unicode=True)[1:-2]


class SettingsText:
    """Each change is read back, and refused unless it means exactly what was asked for."""

    def __init__(self, content: bytes) -> None:
        self.settings = parse_settings(content)
        self._encoding = _UTF_16.get(content[:2], "utf-8")
        self._text = content.decode(self._encoding)
        self._newline = next(iter(re.findall(r"\r\n|\r|\n", self._text)), "\n")

    @classmethod
    def of(cls, root: Path) -> "SettingsText":
        return cls((root / SETTINGS_FILE).read_bytes())

    @property
    def content(self) -> bytes:
        return self._text.encode(self._encoding)

    def save(self, root: Path) -> None:
        write_atomically(root / SETTINGS_FILE, self.content)

    def replace(self, key: str, value: str) -> None:
        """For a top-level key that is there, with a single value."""
        span = self._outline().get(key)
        assert span
        self._change(span.start, span.end, as_yaml(value), {key: value}, f"set '{key}'")

    def add(self, section: str, key: str, value: Any) -> None:
        top = self._outline()
        span = top.get(section)
        if span is None:
            change = self._appended(top, section, {key: value}, nested=True)
        elif span.is_mapping and (span.children or top.is_flow):
            change = self._appended(span, key, value)
        elif top.is_flow:
            change = span.start, span.end, f" {as_yaml({key: value})}"
        else:
            # Blank, `null` or `{}`. The entry goes below, and a comment on the line stays there.
            start, end = len(self._text[: span.start].rstrip(" ")), self._line_end(span.end)
            line = f"{self._indent(top)}{self._step(top)}{as_yaml(key)}: {as_yaml(value)}"
            change = start, end, f"{self._text[span.end : end]}{self._newline}{line}"
        expected = {section: getattr(self.settings, section) | {key: value}}
        self._change(*change, expected, f"add `{key}: {as_yaml(value)}` under '{section}'")

    def remove(self, section: str, key: str) -> None:
        """Removes a mapping's entry, or a list's item."""
        span, present = self._outline().get(section) or _Span(0, 0), getattr(self.settings, section)
        entries = span.entries or [(span, span)]
        index = next((index for index, (name, _) in enumerate(entries) if name.text == key), 0)
        start, end = entries[index][0].start, entries[index][1].end
        if span.is_flow and index + 1 < len(entries):
            end += len(re.findall(r"^\s*,[ \t]*|$", self._text[end:])[0])
        elif span.is_flow and index:
            start = entries[index - 1][1].end
        elif span.children and not span.is_flow:
            start, end = self._line_start(start), self._line_end(end) + len(self._newline)
        rest: Any = dict(present) if isinstance(present, dict) else list(present)
        rest.pop(key if isinstance(rest, dict) else rest.index(key))
        self._change(start, end, "", {section: rest}, f"remove '{key}' from '{section}'")

    def _appended(self, mapping: _Span, key: str, value: Any, *, nested: bool = False) -> tuple[int, int, str]:
        if not mapping.is_flow:
            lines = [f"{as_yaml(key)}: {as_yaml(value)}"]
            if nested:
                step = self._step(mapping)
                lines = [f"{key}:", *(f"{step}{as_yaml(name)}: {as_yaml(each)}" for name, each in value.items())]
            end = self._line_end(mapping.end)
            return end, end, "".join(f"{self._newline}{self._indent(mapping)}{line}" for line in lines)
        # A file that is JSON stays JSON.
        write = json.dumps if re.match(r'\ufeff?\s*\{\s*"', self._text) else as_yaml
        entry = f"{write(key)}: {write(value)}"
        if not mapping.children:
            return mapping.end - 1, mapping.end - 1, entry
        last_key, last_value = mapping.entries[-1]
        before = self._text[self._line_start(last_key.start) : last_key.start]
        gap = " " if before.strip() else self._newline + before
        return last_value.end, last_value.end, f",{gap}{entry}"

    def _change(self, start: int, end: int, new: str, expected: dict[str, Any], what: str) -> None:
        text = self._text[:start] + new + self._text[end:]
        try:
            wanted = msgspec.convert(msgspec.to_builtins(self.settings) | msgspec.to_builtins(expected), Settings)
        except msgspec.ValidationError as error:
            raise WrongUsage(f"Cannot {what}: {error}. docs/settings.md says what it takes.") from None
        try:
            settings = parse_settings(text.encode(self._encoding))
        except WrongUsage:
            settings = None
        if settings != wanted:
            raise Refused(f"{SETTINGS_FILE} is written in a way (anchors, perhaps) that needs a person to {what}.")
        self._text, self.settings = text, wanted

    def _outline(self) -> _Span:
        open_spans = [_Span(0, 0)]
        for event in yaml.parse(self._text, yaml.SafeLoader):
            assert event.start_mark and event.end_mark
            start, end = event.start_mark.index, event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                span = open_spans.pop()
                span.end = end if span.is_flow else span.children[-1].end
            elif isinstance(event, yaml.NodeEvent):
                span = _Span(start, start + len(self._text[start:end].rstrip()), getattr(event, "value", None))
                open_spans[-1].children.append(span)
                if isinstance(event, yaml.CollectionStartEvent):
                    span.is_flow, span.is_mapping = bool(event.flow_style), isinstance(event, yaml.MappingStartEvent)
                    open_spans.append(span)
        return open_spans[0].children[0]

    def _indent(self, mapping: _Span) -> str:
        start = mapping.children[0].start
        return " " * len(self._text[self._line_start(start) : start])

    def _step(self, top: _Span) -> str:
        """By how much this file indents."""
        blocks = (value for _, value in top.entries if value.is_mapping and not value.is_flow)
        return next((self._indent(block).removeprefix(self._indent(top)) for block in blocks), "  ")

    def _line_start(self, index: int) -> int:
        return max(self._text.rfind(mark, 0, index) for mark in "\r\n\ufeff") + 1

    def _line_end(self, index: int) -> int:
        return index + len(re.findall(r"^[^\r\n]*", self._text[index:])[0])
