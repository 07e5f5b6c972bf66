"""Hands out the cores that nothing else is using, for builds that have no jobserver."""

import fcntl
import os
import time

from syclink.resources import machine

_WINDOW_SECONDS = 0.05
_LONGEST_WINDOW_SECONDS = 0.5
_ROUNDING = 0.35  # the kernel counts idle time in hundredths of a second
_MEMORY_PER_CORE = 2 << 30


class IdleCores:
    """Works like a jobserver with a token for each core that has just been idle."""

    def __init__(self) -> None:
        self._held = self._spare = 0
        self._claims: list[int] = []
        self._started = time.monotonic()
        self._idle, self._quotas = machine.idle_seconds(), machine.processor_quotas()

    def hold(self, count: int) -> bool:
        """Release or try to acquire cores until we hold `count`. Say whether that succeeded."""
        self._held = min(self._held, count)
        seconds = time.monotonic() - self._started
        if seconds >= _WINDOW_SECONDS:
            self.close()
            if self._held < count:
                self._spare = self._next_window(seconds)
        while self._held < count and self._spare:
            self._spare -= 1
            self._held += self._claim(self._spare)
        return self._held == count

    def close(self) -> None:
        """Unlock the claimed cores. A lock is needed only until the core shows as busy."""
        self._spare = 0
        while self._claims:
            fcntl.flock(self._claims[-1], fcntl.LOCK_UN)  # a forked child has the descriptor too
            os.close(self._claims.pop())

    def _next_window(self, seconds: float) -> int:
        """Start another window, and return how many cores were idle in the one that has ended."""
        idle_before, quotas_before = self._idle, self._quotas
        self._started, self._idle = time.monotonic(), machine.idle_seconds()
        # Control groups are slow to read, and most machines set no quota.
        self._quotas = machine.processor_quotas() if quotas_before else []
        counts = [(self._idle - idle_before) / seconds]
        for (quota, before), (_, now) in zip(quotas_before, self._quotas, strict=False):
            counts.append(quota - (now - before) / seconds)
        idle = int(min(counts) + _ROUNDING) if seconds < _LONGEST_WINDOW_SECONDS else 0
        return max(0, min(idle, machine.available_memory() // _MEMORY_PER_CORE)) if idle else 0

    def _claim(self, number: int) -> bool:
        """Lock a core's sysfs folder, so that two compiles do not both take the same idle core."""
        try:
            self._claims.append(os.open(f"/sys/devices/system/cpu/cpu{number}", os.O_RDONLY))
            fcntl.flock(self._claims[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True
