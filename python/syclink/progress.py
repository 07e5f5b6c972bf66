"""Records what a link does, for the progress line, `--summary`, `--explain` and `--trace`."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from syclink import log
from syclink.display import Display
from syclink.errors import some_of
from syclink.formats.short_names import short_names
from syclink.linkline.options import LinkOptions
from syclink.plan.model import Unit

UNIT, HOST_LINK = "unit", "host link"
LOG_SECONDS_VARIABLE = "SYCLINK_TEST_LOG_SECONDS"
"""The environment variable that overrides _LOG_SECONDS, for tests."""

_QUIET_SECONDS = 1.0  # a link that ends sooner prints nothing
_REDRAW_SECONDS = 0.25
_LOG_SECONDS = 15.0
_MOST_UNITS = 10  # in a summary


class _BuiltUnit(NamedTuple):
    unit: Unit
    seconds: float
    reasons: list[str]


class Progress:
    """One link's counts and timings. Several threads may use it."""

    def __init__(self) -> None:
        self.total = self.reused = self.parsed = self._fetched = 0
        self._notes: dict[str, None] = {}
        self._built: list[_BuiltUnit] = []
        self._start, self._date = time.monotonic(), time.time()
        self._events: list[dict[str, object]] = []
        self._running: dict[int, str] = {}
        self._lock = threading.Lock()
        self._display: Display | None = None

    @contextlib.contextmanager
    def span(self, name: str, category: str = "link") -> Iterator[None]:
        """Time a `with` block as one event of the trace, and name it in the progress line."""
        with self._lock:
            lane = min(set(range(len(self._running) + 1)) - self._running.keys())
            self._running[lane] = name
        begun = time.monotonic()
        try:
            yield
        finally:
            times = {"ts": (begun - self._start) * 1e6, "dur": (time.monotonic() - begun) * 1e6}
            with self._lock:
                del self._running[lane]
                self._events.append({"name": name, "cat": category, "ph": "X", "tid": lane} | times)
                if self._display and not self._running:  # messages are printed between spans
                    self._display.erase()

    def count_reused(self, units: int, were_fetched: bool = False) -> None:
        with self._lock:
            self.reused += units
            self._fetched += units if were_fetched else 0

    def note(self, text: str) -> None:
        """Add a line to the summary, once."""
        log.write("note", text)
        self._notes[text] = None

    def count_built(self, unit: Unit, seconds: float, reasons: list[str]) -> None:
        """Count a unit that was built. `reasons` say why the cache did not have it."""
        with self._lock:
            self._built.append(_BuiltUnit(unit, seconds, reasons))

    @contextlib.contextmanager
    def shown(self, output: str) -> Iterator[None]:
        """Show progress during a `with` block, if that lasts long enough."""
        ended = threading.Event()
        thread = threading.Thread(target=self._show_until, args=(ended, output), daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def _show_until(self, ended: threading.Event, output: str) -> None:
        if ended.wait(_QUIET_SECONDS):
            return
        display = self._display = Display()
        log_seconds = float(os.environ.get(LOG_SECONDS_VARIABLE) or _LOG_SECONDS)
        pause = 0.0 if display.is_terminal else log_seconds - _QUIET_SECONDS
        with contextlib.suppress(OSError):  # the terminal may go away
            while not ended.wait(pause):
                with self._lock:
                    oldest = next(iter(self._running.values()), "")
                    # The host linker writes to the same terminal.
                    if not display.is_terminal or oldest not in ("", HOST_LINK):
                        display.show(self._line(oldest, output))
                pause = _REDRAW_SECONDS if display.is_terminal else 2 * log_seconds
        display.erase()

    def _line(self, oldest: str, output: str) -> str:
        count = f"[{len(self._built) + self.reused}/{self.total}] " if self.total else ""
        more = f" and {len(self._running) - 1} more" if len(self._running) > 1 else ""
        doing = f": {oldest}{more}" if oldest else ""
        seconds = time.monotonic() - self._start
        return f"syclink: {count}{os.path.basename(output)}, {seconds:.0f} s{doing}"

    def report(self, output: str, options: LinkOptions) -> None:
        """Print the summary and the explanations, and write the trace, as the options ask."""
        lines = self._summary(output) if options.summary else []
        if options.explain:
            for unit, _, reasons in sorted(self._built, key=lambda each: each.unit.name):
                lines.append(f"syclink: {output}: {unit.name} was not in the cache")
                lines += [f"  {reason}" for reason in reasons]
        sys.stderr.write("".join(f"{line}\n" for line in lines))
        if options.trace is not None:
            from syclink import trace

            trace.add_link(options.trace, output, self._date, self._events)

    def _summary(self, output: str) -> list[str]:
        """Return a line of counts, then a line for each of the slowest units that were built."""
        units = f"{self.total} unit{'' if self.total == 1 else 's'}"
        counts = f"{len(self._built)} built, {self.reused} reused; {self.parsed} modules parsed"
        lines = [f"syclink: {output}: {units}, {counts}; {time.monotonic() - self._start:.2f} s"]
        if self._fetched:
            lines.append(f"  fetched {self._fetched} from the remote cache")
        lines += [f"  {note}" for note in self._notes]
        built = sorted(self._built, key=lambda each: -each.seconds)
        symbols = [name for each in built[:_MOST_UNITS] for name, _ in each.unit.kernels]
        shown = dict(zip(symbols, short_names(symbols), strict=True))
        for unit, seconds, _ in built[:_MOST_UNITS]:
            kernels = some_of(shown[name] for name, _ in unit.kernels)
            lines.append(f"  built {unit.name} in {seconds:.2f} s" + (kernels and f": {kernels}"))
        if rest := built[_MOST_UNITS:]:
            lines.append(f"  and {len(rest)} more, in {sum(each.seconds for each in rest):.2f} s")
        return lines
