"""Adds a link's events to a Chrome trace, which may hold the other links of a build."""

import contextlib
import fcntl
import json
import os
import stat
from typing import Any, NamedTuple

Event = dict[str, Any]


class _Link(NamedTuple):
    started: float
    """The start time in microseconds since 1970. The events' times are relative to it."""
    events: list[Event]


def add_link(path: str, output: str, started: float, events: list[Event]) -> None:
    """Write a link into a trace, in place of any earlier link of the same output."""
    with open(path, "ab") as file:
        links = {}
        is_file = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        if is_file:
            with contextlib.suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            links = _read(path)
        links[os.path.abspath(output)] = _Link(round(started * 1e6), events)
        content = json.dumps(_document(links)).encode()
        if is_file:
            file.truncate(0)
        file.write(content)


def _read(path: str) -> dict[str, _Link]:
    """Return the links of a trace, by output, or nothing if Syclink did not write the file."""
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        rows = document["otherData"]["links"]
        origin = min(row["started"] for row in rows)
        links = {row["pid"]: _Link(row["started"], []) for row in rows}
        for event in document["traceEvents"]:
            if event["ph"] == "X":
                link = links[event["pid"]]
                link.events.append(event | {"ts": event["ts"] - (link.started - origin)})
        return {row["output"]: links[row["pid"]] for row in rows}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _document(links: dict[str, _Link]) -> dict[str, object]:
    """Put the links on one timeline, each as a process that is named after its output."""
    ordered = sorted(links.items(), key=lambda pair: pair[1].started)
    origin = ordered[0][1].started
    events, rows = [], []
    for pid, (output, link) in enumerate(ordered, 1):
        rows.append({"pid": pid, "output": output, "started": link.started})
        events += [e | {"pid": pid, "ts": e["ts"] + (link.started - origin)} for e in link.events]
        if len(links) > 1:
            name = {"name": "process_name", "cat": "__metadata", "args": {"name": output}}
            events.append({**name, "ph": "M", "pid": pid, "tid": 0, "ts": 0, "dur": 0})
    return {"traceEvents": events, "displayTimeUnit": "ms", "otherData": {"links": rows}}
