"""Reads how much memory and processor time the machine, or our container, has to give."""

import math
import os
from collections.abc import Iterator

from syclink.formats.files import read_text

_CONTROL_GROUPS, _OWN_GROUPS = "/sys/fs/cgroup", "/proc/self/cgroup"
# Each row has a controller, the file of a limit, and the figure that counts against that.
_MEMORY_LIMITS = (
    ("", "memory.max", "anon"),
    ("", "memory.high", "anon"),
    ("memory", "memory.limit_in_bytes", "total_rss"),
)


def _control_group_files(controller: str, *names: str) -> Iterator[list[str]]:
    """Yield the text of these files, for our control group and each one above it that has them.

    `controller` is "" for version 2 of control groups. Version 1 has a tree for each controller.
    """
    for line in read_text(_OWN_GROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        while controller in controllers.split(",") and group.startswith("/"):
            # In a container, the tree's root may be our own group, whatever its name is.
            paths = [f"{_CONTROL_GROUPS}/{controller}{group}/{name}" for name in names]
            if all(map(os.path.isfile, paths)):
                yield [read_text(path).strip() for path in paths]
            group = "" if group == "/" else group.rpartition("/")[0] or "/"


def _field(text: str, name: str) -> int:
    """Return a figure from a file that has a name and a figure on each line."""
    words = text.split()
    return int(dict(zip(words[::2], words[1::2], strict=False)).get(name, 0))


def available_memory() -> int:
    """Return the bytes of memory that are left."""
    kilobytes = read_text("/proc/meminfo").partition("MemAvailable:")[2].split()[:1]
    amounts = [int(each) << 10 for each in kilobytes]
    # Avoid the total in use: it includes the page cache, which can be reclaimed.
    for controller, name, used in _MEMORY_LIMITS:
        for limit, figures in _control_group_files(controller, name, "memory.stat"):
            amounts += [int(limit) - _field(figures, used)] if limit.isdecimal() else []
    return min(amounts, default=1 << 62)


def processor_quotas() -> list[tuple[float, float]]:
    """List each limit on our processor time, in cores, with the seconds used under it so far."""
    limits = [
        (limit.split()[0], limit.split()[1], _field(figures, "usage_usec") / 1e6)
        for limit, figures in _control_group_files("", "cpu.max", "cpu.stat")
    ]
    older = _control_group_files("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us", "cpuacct.usage")
    limits += [(quota, period, int(used) / 1e9) for quota, period, used in older]
    return [(int(quota) / int(period), used) for quota, period, used in limits if quota.isdecimal()]


def cores() -> int:
    """Return how many cores we can keep busy."""
    return min([len(os.sched_getaffinity(0)), *(math.ceil(n) for n, _ in processor_quotas())])


def idle_seconds() -> float:
    """Return how long the cores that we may run on have been idle, in total."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = (line.split(None, 5) for line in read_text("/proc/stat").splitlines())
    return sum(int(row[4]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")
