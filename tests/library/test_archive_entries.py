import os
import struct
import tempfile
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resources.shared.core import archives
from resources.shared.core.archives import ArchiveError
from resources.shared.transcript import Transcript
from resources.shared.unpacking import for_unix, unpack
from tests.support.archives import Link, zipped

RUN = {"run.sh": "true"}


def unpacked(folder, content, script="run.sh"):
    (folder / "job.zip").write_bytes(content)
    return unpack(folder / "job.zip", script, folder / "job").parent


def with_field(content, offset, form, value):
    """Changes the last entry's record in the archive's index."""
    changed = bytearray(content)
    struct.pack_into(form, changed, content.rindex(b"PK\x01\x02") + offset, value)
    return bytes(changed)


REFUSED = {
    "parent": (zipped(RUN | {"a/../../x": ""}), "leaves the folder"),
    "parent on Windows": (zipped(RUN | {"..\\x": ""}), "leaves the folder"),
    "absolute": (zipped(RUN | {"/x": ""}), "leaves the folder"),
    "drive": (zipped(RUN | {"C:\\x": ""}), "leaves the folder"),
    "link up": (zipped(RUN | {"a/l": Link("../../x")}), "link 'a/l' leaves"),
    "absolute link": (zipped(RUN | {"l": Link("/x")}), "link 'l' leaves"),
    "through a link": (zipped(RUN | {"l": Link("."), "l/x": ""}), "both a folder and a file"),
    "twice": (zipped(RUN | {"a/b": "", "a\\b": ""}), "'a/b' twice"),
    "long name": (zipped(RUN | {"é" * 200: ""}), "too long"),
    "large": (with_field(zipped(RUN), 24, "<I", 3 * 1024**3), "the limit is 2,147,483,648"),
    "encrypted": (with_field(zipped(RUN), 8, "<H", 1), "without a password"),
    "Deflate64": (with_field(zipped(RUN), 10, "<H", 9), "with Deflate"),
    "bzip2": (zipped(RUN, zipfile.ZIP_BZIP2), "with Deflate"),
    "pointer": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "empty file": (b"", "no zip archive"),
    "cut short": (zipped(RUN)[:-30], "damaged"),
    "one level down": (zipped({"job/Run.sh": ""}), "Did you mean 'job/Run.sh'"),
    "no script": (zipped({}), "no .sh file"),
    "UTF-16": (zipped({"run.sh": "true".encode("utf-16")}), "Save it as UTF-8"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_archive_and_the_cause_and_writes_nothing(tmp_path, case):
    content, cause = REFUSED[case]
    with pytest.raises(ArchiveError, match=f"^job.zip: .*{cause}"):
        unpacked(tmp_path, content)
    assert os.listdir(tmp_path) == ["job.zip"]


def test_an_entry_that_understates_its_size_gets_no_more_room(tmp_path):
    with pytest.raises(ArchiveError, match="damaged"):
        unpacked(tmp_path, with_field(zipped(RUN | {"bomb": bytes(5_000_000)}), 24, "<I", 100))
    assert (tmp_path / "job/bomb").stat().st_size <= 100


@pytest.mark.parametrize("names", [["a", "b", "c"], ["a/b/c"]])
def test_entries_are_counted_with_the_folders_that_they_imply(tmp_path, monkeypatch, names):
    monkeypatch.setattr(archives, "MAX_ENTRIES", 3)
    with pytest.raises(ArchiveError, match="more than 3 files"):
        unpacked(tmp_path, zipped(RUN | dict.fromkeys(names, "")))
    monkeypatch.setattr(archives, "MAX_ENTRIES", 4)
    assert (unpacked(tmp_path, zipped(RUN | dict.fromkeys(names, ""))) / names[-1]).exists()


@pytest.mark.parametrize(("entries", "hole", "cause"), [(200_000, 0, "more than 50,000"), (1, 300_000_000, "index")])
def test_a_vast_index_is_refused_in_little_memory(tmp_path, entries, hole, cause):
    """The end record says that there is one entry. Some tools count only up to 65,535, and then start again."""
    content = zipped(RUN)
    start, end = content.index(b"PK\x01\x02"), content.index(b"PK\x05\x06")
    with open(tmp_path / "job.zip", "wb") as file:
        file.write(content[:start] + content[start:end] * entries)
        size = file.seek(hole, os.SEEK_CUR) - start
        file.write(content[end : end + 12] + struct.pack("<I", size) + content[end + 16 :])
    tracemalloc.start()
    try:
        with pytest.raises(ArchiveError, match=f"^job.zip: .*{cause}"):
            unpack(tmp_path / "job.zip", "run.sh", tmp_path / "job")
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


def test_only_scripts_are_changed(tmp_path):
    kept = {"a.jar": b"#!/bin/sh\r\nPK\0\r\n", "setup.sh": b"#!/bin/sh\r\n\0", "données.csv": b"\xef\xbb\xbfa\r\n"}
    scripts = {"start": "\ufeffa\r\n", "B.SH": "a\r\r\n", "tool": "\ufeff#!a\r\n"}
    folder = unpacked(tmp_path, zipped(kept | scripts), ".\\start")
    fixed = {"start": b"a\n", "B.SH": b"a\n", "tool": b"#!a\n"}
    assert {each.name: each.read_bytes() for each in folder.iterdir()} == kept | fixed


PATHS = st.lists(st.sampled_from(["a", "b", "..", ".", ""]), min_size=1, max_size=3).map("/".join)


@given(st.dictionaries(PATHS.filter(bool), st.just("text") | PATHS.map(Link), max_size=3))
def test_whatever_is_unpacked_stays_inside(entries):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        with suppress(ArchiveError):
            unpacked(folder, zipped(RUN | entries))
        assert set(os.listdir(folder)) <= {"job.zip", "job"}
        assert all(Path(os.path.realpath(each)).is_relative_to(folder / "job") for each in folder.glob("job/**/*"))


@given(st.integers(0, len(zipped(RUN)) - 1), st.integers(0, 255))
def test_a_damaged_archive_is_refused_or_still_right(position, byte):
    content = bytearray(zipped(RUN))
    content[position] = byte
    with tempfile.TemporaryDirectory() as name, suppress(ArchiveError):
        script = unpacked(Path(name), content) / "run.sh"
        assert script.is_symlink() or script.read_text() == "true"


@given(st.lists(st.text("ab \t#", max_size=5)))
def test_a_script_from_windows_equals_one_from_linux(lines):
    assert for_unix("\r\n".join(lines).encode("utf-8-sig")) == "\n".join(lines).encode()


@given(st.integers(1, 9), st.integers(32_740, 32_800) | st.just(0))
def test_a_secret_is_hidden_however_the_output_is_cut(size, padding):
    written = []
    transcript = Transcript(["sécret/word"], written.append)
    transcript.receive(b"." * padding)
    output = "sécret/word s%C3%A9cret%2Fword sécret/word".encode()
    for start in range(0, len(output), size):
        transcript.receive(output[start : start + size])
    transcript.close()
    assert "".join(written) == "." * padding + "*** *** ***"
