import hashlib
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from syclink.cache import entries
from syclink.cache.keys import file_digest, file_stamp, key_of


def test_key_is_the_sha256_of_its_parts():
    """Guards' names hold such a key, so it may never change."""
    assert key_of("a", "bc") == hashlib.sha256(b"a\0bc").hexdigest()


def test_key_sees_order_boundaries_and_empty_parts():
    parts = [("ab",), ("a", "b"), ("b", "a"), ("a", "b", ""), ("a b",), ("a\udcff",)]
    assert len({key_of(*each) for each in parts}) == len(parts)


def test_file_digest_is_of_all_the_content():
    content = bytes(1 << 19) + b"end"
    Path("file").write_bytes(content)
    assert file_digest("file") == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("describe", [file_digest, file_stamp])
def test_missing_file_is_not_an_empty_one(describe):
    assert describe("file") == "missing"
    Path("file").touch()
    assert describe("file") != "missing"


@pytest.mark.parametrize("field", ["st_ino", "st_size", "st_mtime_ns", "st_ctime_ns"])
def test_stamp_needs_only_one_sign_of_a_change(monkeypatch, field):
    """Some file systems have coarse times, or reuse inode numbers."""
    status = SimpleNamespace(st_ino=1, st_size=1, st_mtime_ns=1, st_ctime_ns=1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda _: status)
        before = file_stamp("file")
        setattr(status, field, 2)
        after = file_stamp("file")
    assert after != before


def test_entry_is_read_only_whole_and_under_its_own_key():
    stored = entries.checksum("key", b"content") + b"content"
    assert entries.verified("key", stored) == b"content"
    assert entries.verified("other", stored) is None
    for damaged in (b"", stored[:-1], stored + b"\0", stored[:-1] + b"T", stored[1:]):
        assert entries.verified("key", damaged) is None
