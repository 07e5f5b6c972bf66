import pytest
from syclink.cache.environment import remote_address
from syclink.errors import UsageError


@pytest.mark.parametrize(
    "url",
    [
        "relative/secret",
        "ftp://user:secret@host/",
        "user:secret@host/path",
        "http://user:secret/more@host/",
        "http://user:123/secret@host/",
        "http://user:123#secret@host/",
        "http://user:123?secret@host/",
        "http://user:secret@host:port/",
        "http://user:secret@[host/",
        "http://user:secret@/path",
        "http://host/path|bearer-token=secret",
        "http://host/a secret",
        "s3://key:secret@bucket/",
        "s3:///secret",
        "file://secret/path",
    ],
)
def test_mistake_is_refused_and_not_repeated(url, monkeypatch):
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE", url)
    with pytest.raises(UsageError, match="SYCLINK_REMOTE_CACHE") as raised:
        remote_address()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("name", "value"), [("WRITE", "secret"), ("TOKEN", "a\nsecret")])
def test_mistake_in_another_variable(name, value, monkeypatch):
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE", "http://host")
    monkeypatch.setenv(f"SYCLINK_REMOTE_CACHE_{name}", value)
    with pytest.raises(UsageError, match=name) as raised:
        remote_address()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("https://user:se%2Fcret@host:8443/a/?secret", "https://host:8443/a"),
        ("file:///a%20b/", "/a b"),
        ("s3://bucket/", "s3://bucket"),
    ],
)
def test_what_may_be_shown(url, location, monkeypatch):
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE", url)
    address = remote_address()
    assert (address.location, address.writes) == (location, False)
    assert "cret" not in repr(address)
