"""A cache's folder that several users share."""

import contextlib
import os
import tempfile

import pytest
from syclink.cache.entries import UNITS
from syclink.cache.store import Cache
from syclink.errors import SyclinkError

GROUP, FIRST, SECOND = 61000, 61001, 61002
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")


@pytest.fixture
def folder(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as path:  # pytest's folders are private
        os.chown(path, FIRST, GROUP)
        monkeypatch.setenv("SYCLINK_CACHE_DIR", path)
        yield path


@contextlib.contextmanager
def link_by(user):
    groups, group, mask = os.getgroups(), os.getegid(), os.umask(0o077)
    os.setgroups([GROUP])
    os.setegid(user)
    os.seteuid(user)
    try:
        cache = Cache()
        with cache:
            yield cache
    finally:
        os.seteuid(0)
        os.setegid(group)
        os.setgroups(groups)
        os.umask(mask)


@pytest.mark.parametrize("mode", [0o770, 0o2770, 0o1777])
def test_each_user_reads_stores_counts_and_clears(folder, mode, capsys):
    os.chmod(folder, mode)
    for user, key in ((FIRST, "aa1"), (SECOND, "aa2")):
        with link_by(user) as cache:
            cache.get_or_make(UNITS, key, key.encode)
            cache.count(hits=1, misses=0)
            cache.trim()
    with link_by(SECOND) as cache:
        assert [cache.get(UNITS, key) for key in ("aa1", "aa2")] == [b"aa1", b"aa2"]
        assert cache.totals()["hits"] == 2
        cache.clear()
    assert Cache().files(UNITS) == []
    assert capsys.readouterr().err == ""


def test_user_who_may_not_write_is_told(folder, capsys):
    os.chmod(folder, 0o755)
    with link_by(FIRST) as cache:
        cache.put(UNITS, "aa1", b"")
    with link_by(SECOND) as cache:
        cache.put(UNITS, "aa2", b"")
        cache.put(UNITS, "aa3", b"")
        with pytest.raises(SyclinkError, match="remain"):
            cache.clear()
    assert capsys.readouterr().err.count("cannot be written: Permission denied") == 1
