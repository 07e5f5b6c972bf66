"""Makes cache keys from text and from files."""

import hashlib
import os

_WHOLE_FILE_BYTES = 1 << 20


def key_of(*parts: str) -> str:
    """Hash the parts into one key."""
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()


def file_stamp(path: str) -> str:
    """Return text that changes when the file is written, appears or goes, without reading it."""
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def file_digest(path: str) -> str:
    """Hash a tool, so that two installations of one build agree and two builds do not.

    Reading all of a 200 MB compiler would cost more than a small link. Its ends hold its build ID
    and its section table.
    """
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(file.read(_WHOLE_FILE_BYTES))
            file.seek(max(_WHOLE_FILE_BYTES, size - _WHOLE_FILE_BYTES // 4))
            digest.update(file.read())
    except OSError:
        return "missing"
    return f"{size}:{digest.hexdigest()}"
