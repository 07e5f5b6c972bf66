"""Reads and checks the variables that name the remote cache.

No message here repeats a value, since a mistyped URL may have its password anywhere.
"""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from syclink.cache import REMOTE_VARIABLE
from syclink.errors import UsageError

HTTP, S3, FOLDER = "http", "s3", "folder"
_WRITE_VARIABLE, _TOKEN_VARIABLE = f"{REMOTE_VARIABLE}_WRITE", f"{REMOTE_VARIABLE}_TOKEN"
_KINDS = {"http": HTTP, "https": HTTP, "s3": S3, "file": FOLDER}
_FORMS = "give http://HOST/PATH, https://HOST/PATH, s3://BUCKET/PREFIX or a folder's absolute path"


@dataclass(frozen=True)
class Address:
    """The remote cache's location and credentials, and whether writing is on."""

    kind: str
    location: str
    """The folder, or the URL without credentials or query. It is the only field safe to print."""
    writes: bool
    query: str = field(default="", repr=False)
    login: bytes = field(default=b"", repr=False)
    """The credentials for HTTP basic authentication, as USER:PASSWORD."""
    token: str = field(default="", repr=False)


def read_address() -> Address:
    """Return the address that the environment gives. Raises UsageError for a mistake in it."""
    text, writes = os.environ[REMOTE_VARIABLE].strip(), _writes()
    if text.startswith(("/", "~")):
        return Address(FOLDER, os.path.abspath(os.path.expanduser(text)), writes)
    try:
        url = urlsplit(text)
        kind, _ = _KINDS[url.scheme], url.port
    except (ValueError, KeyError):
        raise _mistake(f"is not a supported URL; {_FORMS}") from None
    if kind == FOLDER:
        if url.netloc not in ("", "localhost") or not url.path.startswith("/") or "%00" in text:
            raise _mistake("names no absolute path; write file:///PATH")
        return Address(FOLDER, os.path.abspath(unquote(url.path)), writes)
    if "@" in url.path + url.query or re.search(r"[^!-~]|[#|]", text):
        raise _mistake("has a character that must be percent-encoded, such as a password's / or #")
    if not url.hostname:
        raise _mistake(f"names no {'bucket' if kind == S3 else 'host'}; {_FORMS}")
    login, _, host = url.netloc.rpartition("@")
    location = f"{url.scheme}://{host}{url.path.rstrip('/')}"
    if kind == S3:
        if login or url.query or url.port:
            raise _mistake("takes only s3://BUCKET/PREFIX; the rest comes from AWS_* variables")
        return Address(S3, location, writes)
    token = os.environ.get(_TOKEN_VARIABLE, "").strip()
    if re.search(r"[^!-~]", token):
        raise UsageError(f"{_TOKEN_VARIABLE} has a character that is not valid in a token")
    if token and login:
        raise _mistake(f"has a user name, and {_TOKEN_VARIABLE} is set too; keep one")
    login += ":" if login and ":" not in login else ""
    decoded = unquote(login, "latin-1").encode("latin-1")
    return Address(HTTP, location, writes, url.query, decoded, token)


def _mistake(problem: str) -> UsageError:
    return UsageError(f"{REMOTE_VARIABLE} {problem}")


def _writes() -> bool:
    value = os.environ.get(_WRITE_VARIABLE, "").strip().lower()
    if value in ("1", "yes", "on", "true"):
        return True
    if value in ("", "0", "no", "off", "false"):
        return False
    raise UsageError(f"{_WRITE_VARIABLE} is neither 1 nor 0")
