"""Reads how much memory and processor time is available, within any control group's limits."""

import math
import os

from syclink.formats.files import read_text

_CONTROL_GROUPS, _OWN_GROUPS = "/sys/fs/cgroup", "/proc/self/cgroup"
# Each row has a controller, its limit file, and the field of memory.stat that counts against it.
_MEMORY_LIMITS = (
    ("", "memory.max", "anon"),
    ("", "memory.high", "anon"),
    ("memory", "memory.limit_in_bytes", "total_rss"),
)


def _read_optional(path: str) -> str:
    try:
        return read_text(path).strip()
    except OSError:
        return ""


def _control_groups(controller: str) -> dict[str, str]:
    """Map our control group, and then each one above it, to its folder.

    `controller` is "" for cgroup v2, which has one tree. In v1 a tree has one or more controllers,
    and its mount point is named after some of them, in any order.
    """
    folders = {}
    for line in _read_optional(_OWN_GROUPS).splitlines():
        _, listed, group = line.split(":", 2)
        controllers = set(listed.split(","))
        if controller not in controllers or not os.path.isdir(_CONTROL_GROUPS):
            continue
        mounts = (name for name in os.listdir(_CONTROL_GROUPS) if controllers & {*name.split(",")})
        tree = min(mounts, default=controller)
        # In a container the tree's root may be our own group, so the longer paths may not exist.
        while group.startswith("/"):
            if os.path.isdir(folder := f"{_CONTROL_GROUPS}/{tree}{group}"):
                folders[group] = folder
            group = "" if group == "/" else group.rpartition("/")[0] or "/"
    return folders


def _field(text: str, name: str) -> int:
    """Return a number from text that has a name and a number on each line, or 0 if it is absent."""
    words = text.split()
    return int(dict(zip(words[::2], words[1::2], strict=False)).get(name, 0))


def available_memory() -> int:
    """Return the bytes of memory that are left."""
    kilobytes = read_text("/proc/meminfo").partition("MemAvailable:")[2].split()[:1]
    amounts = [int(each) << 10 for each in kilobytes]
    # Avoid the total in use: it includes the page cache, which can be reclaimed.
    for controller, name, used in _MEMORY_LIMITS:
        for folder in _control_groups(controller).values():
            if (limit := _read_optional(f"{folder}/{name}")).isdecimal():
                amounts.append(int(limit) - _field(_read_optional(f"{folder}/memory.stat"), used))
    return min(amounts, default=1 << 62)


def processor_quotas() -> list[tuple[float, float]]:
    """List each CPU quota that applies, in cores, with the seconds used under it (0 if unknown)."""
    limits = []
    for folder in _control_groups("").values():
        quota, _, period = _read_optional(f"{folder}/cpu.max").partition(" ")
        microseconds = _field(_read_optional(f"{folder}/cpu.stat"), "usage_usec")
        limits.append((quota, period, microseconds / 1e6))
    accounts = _control_groups("cpuacct")
    for group, folder in _control_groups("cpu").items():
        quota, period = (_read_optional(f"{folder}/cpu.cfs_{n}_us") for n in ("quota", "period"))
        # A separate cpuacct tree may lack this group. Our own group there is the best estimate.
        account = accounts.get(group) or next(iter(accounts.values()), folder)
        limits.append((quota, period, int(_read_optional(f"{account}/cpuacct.usage") or 0) / 1e9))
    return [(int(quota) / int(period), used) for quota, period, used in limits if quota.isdecimal()]


def cores() -> int:
    """Return how many cores we can keep busy."""
    return min([len(os.sched_getaffinity(0)), *(math.ceil(n) for n, _ in processor_quotas())])


def idle_seconds() -> float:
    """Return how long the cores that we may run on have been idle, in total."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = (line.split(None, 5) for line in read_text("/proc/stat").splitlines())
    return sum(int(row[4]) for row in rows if row[0] in ours) / os.sysconf("SC_CLK_TCK")
