import os

import pytest
from syclink.cache import entries
from syclink.cache.entries import KINDS, UNITS
from syclink.cache.remote.address import FOLDER, Address
from syclink.cache.remote.client import RemoteCache
from syclink.cache.store import Cache


def test_evicts_what_was_used_longest_ago(empty_cache, monkeypatch):
    monkeypatch.setenv("SYCLINK_CACHE_SIZE", "3K")
    store, seen = Cache(), set()
    for age, key in enumerate(("aa", "bb", "cc")):
        store.put(UNITS, key, bytes(1000))
        (path,) = {path for _, _, path in store.files(UNITS)} - seen
        os.utime(path, (0, age))
        seen.add(path)
    store.get(UNITS, "aa")
    store.trim()
    assert [key for key in ("aa", "bb", "cc") if store.has(UNITS, key)] == ["aa", "cc"]


@pytest.mark.parametrize("kind", KINDS)
def test_another_version_finds_no_entry_in_either_cache(empty_cache, tmp_path, monkeypatch, kind):
    local, remote = Cache(), RemoteCache(Address(FOLDER, str(tmp_path / "remote"), writes=True))
    local.put(kind, "aa", b"content")
    remote.store(kind, "aa", b"content")
    remote.finish()

    def found():
        return local.get(kind, "aa"), remote.result(remote.fetch(kind, "aa", "a test"))

    assert found() == (b"content", b"content")
    monkeypatch.setattr(entries, "__version__", "another")
    assert found() == (None, None)
