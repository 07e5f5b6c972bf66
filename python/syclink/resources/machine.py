"""Reads how much memory and processor time the machine, or our container, has to give."""

import math
import os
from collections.abc import Iterator

from syclink.formats.files import read_text

_CONTROL_GROUPS = "/sys/fs/cgroup"


def _control_group_files(*names: str) -> Iterator[list[list[str]]]:
    """Yield the words of these files, for our control group and each one above it that has them."""
    group = read_text("/proc/self/cgroup").rpartition("0::")[2].strip()
    while group.startswith("/"):
        paths = [f"{_CONTROL_GROUPS}{group}/{name}" for name in names]
        if all(map(os.path.isfile, paths)):
            yield [read_text(path).split() for path in paths]
        group = "" if group == "/" else group.rpartition("/")[0] or "/"


def available_memory() -> int:
    """Return the bytes of memory that are left."""
    kilobytes = read_text("/proc/meminfo").partition("MemAvailable:")[2].split()[:1]
    amounts = [int(each) << 10 for each in kilobytes]
    # Avoid memory.current: it includes the page cache, which can be reclaimed.
    for (limit,), (_, used, *_) in _control_group_files("memory.max", "memory.stat"):
        amounts += [int(limit) - int(used)] if limit.isdecimal() else []
    return min(amounts, default=1 << 62)


def processor_quotas() -> list[tuple[float, float]]:
    """List each limit on our processor time, in cores, with the seconds used under it so far."""
    return [
        (int(quota) / int(period), int(used) / 1e6)
        for (quota, period), (_, used, *_) in _control_group_files("cpu.max", "cpu.stat")
        if quota.isdecimal()
    ]


def cores() -> int:
    """Return how many cores we can keep busy."""
    return min([len(os.sched_getaffinity(0)), *(math.ceil(n) for n, _ in processor_quotas())])


def idle_seconds() -> float:
    """Return how long the cores that we may run on have been idle, in total."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = (line.split(None, 5) for line in read_text("/proc/stat").splitlines())
    return sum(int(row[4]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")
