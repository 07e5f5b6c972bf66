"""Records what a link does, for the progress line, `--summary` and `--trace`."""

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator

from syclink.linkline.options import LinkOptions

_QUIET_SECONDS = 1.0  # a link that ends sooner prints nothing


class Progress:
    """One link's counts and timings. Several threads may use it."""

    def __init__(self) -> None:
        self.total = self.built = self.reused = self.parsed = 0
        self._start = time.monotonic()
        self._events: list[dict[str, object]] = []
        self._busy_lanes: set[int] = set()
        self._lock = threading.Lock()
        self._shown = False

    @contextlib.contextmanager
    def span(self, name: str, category: str = "link") -> Iterator[None]:
        """Time a `with` block as one event of the trace."""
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
        """Count a finished unit, and show it on a terminal."""
        with self._lock:
            self.built += built
            self.reused += not built
            if time.monotonic() - self._start > _QUIET_SECONDS and sys.stderr.isatty():
                line = f"syclink: [{self.built + self.reused}/{self.total}] {name}"
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                print(f"\r{line[: width - 1]}\x1b[K", end="", file=sys.stderr, flush=True)
                self._shown = True

    def clear(self) -> None:
        """Erase the progress line."""
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._shown = False

    def report(self, output: str, options: LinkOptions) -> None:
        """Print the summary and write the trace, if the options ask for them."""
        if options.summary:
            units = f"{self.total} unit{'' if self.total == 1 else 's'}"
            counts = f"{self.built} built, {self.reused} reused; {self.parsed} modules parsed"
            seconds = time.monotonic() - self._start
            print(f"syclink: {output}: {units}, {counts}; {seconds:.2f} s", file=sys.stderr)
        if options.trace is not None:
            with open(options.trace, "w") as file:
                json.dump({"traceEvents": self._events, "displayTimeUnit": "ms"}, file)
