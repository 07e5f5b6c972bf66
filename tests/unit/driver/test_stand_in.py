import os

from syclink.driver import stand_in


def test_ancestor_that_cannot_be_read_is_no_cache(monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr(os, "readlink", refuse)
    assert stand_in.calling_cache() == ""
