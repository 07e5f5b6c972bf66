"""Progress on a terminal, the summary line and the Chrome trace."""

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator

_QUIET_SECONDS = 1.0  # a link that ends sooner prints nothing


class Progress:
    def __init__(self) -> None:
        self.total = self.built = self.reused = 0
        self._start = time.monotonic()
        self._events: list[dict[str, object]] = []
        self._busy_lanes: set[int] = set()
        self._lock = threading.Lock()
        self._shown = False

    @contextlib.contextmanager
    def span(self, name: str, category: str = "link") -> Iterator[None]:
        with self._lock:
            lane = min(set(range(len(self._busy_lanes) + 1)) - self._busy_lanes)
            self._busy_lanes.add(lane)
        begun = time.monotonic()
        try:
            yield
        finally:
            times = {"ts": (begun - self._start) * 1e6, "dur": (time.monotonic() - begun) * 1e6}
            with self._lock:
                self._busy_lanes.remove(lane)
                event = {"name": name, "cat": category, "ph": "X", "pid": os.getpid(), "tid": lane}
                self._events.append({**event, **times})

    def count(self, name: str, built: bool) -> None:
        with self._lock:
            self.built += built
            self.reused += not built
            if time.monotonic() - self._start > _QUIET_SECONDS and sys.stderr.isatty():
                line = f"syclink: [{self.built + self.reused}/{self.total}] {name}"
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                print(f"\r{line[: width - 1]}\x1b[K", end="", file=sys.stderr, flush=True)
                self._shown = True

    def clear(self) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._shown = False

    def summary(self, output: str, parsed: int) -> str:
        units = f"{self.total} unit{'' if self.total == 1 else 's'}"
        counts = f"{self.built} built, {self.reused} reused; {parsed} modules parsed"
        return f"syclink: {output}: {units}, {counts}; {time.monotonic() - self._start:.2f} s"

    def write_trace(self, path: str) -> None:
        with open(path, "w") as file:
            json.dump({"traceEvents": self._events, "displayTimeUnit": "ms"}, file)
