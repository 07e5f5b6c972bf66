"""Logs each command run and each cache decision, for bug reports, if SYCLINK_LOG is set."""

import os
import time


def is_on() -> bool:
    return bool(os.environ.get("SYCLINK_LOG"))


def write(topic: str, message: str) -> None:
    """Append one line to the log, in a single write so that parallel links can share the file."""
    if is_on():
        now = time.time()
        clock = time.strftime(f"%Y-%m-%d %H:%M:%S.{int(now % 1 * 1000):03}", time.localtime(now))
        line = f"{clock} [{os.getpid()}] {topic}: {message}".replace("\n", "\\n")
        with open(os.path.expanduser(os.environ["SYCLINK_LOG"]), "ab", buffering=0) as file:
            file.write(os.fsencode(line + "\n"))
