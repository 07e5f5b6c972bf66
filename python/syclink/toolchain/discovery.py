"""Finds the driver that called a hook, and the tool that it would have run in the hook's place."""

from __future__ import annotations

import os

from syclink import cache, process
from syclink.errors import ToolError
from syclink.linkline import driver, handover, response

# These start a clang behind the scenes, and it is that clang which calls the hook.
INTEL_DRIVERS = ("icpx", "icx", "icx-cc", "dpcpp")
_MOST_GENERATIONS = 6


def _command_of(pid: int) -> tuple[str, list[str]] | None:
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")[1:-1]
        return os.readlink(f"/proc/{pid}/exe"), response.expand(words)
    except OSError:
        return None


def calling_driver() -> driver.DriverLine:
    """`ld` sees none of the driver's flags, but the driver is still running, above us."""
    pid, found = os.getppid(), None
    for _ in range(_MOST_GENERATIONS):
        command = _command_of(pid)
        if found:
            if command and os.path.basename(command[0]) in INTEL_DRIVERS:
                found = command
            break
        if command and any(map(handover.is_hook_flag, command[1])):
            found = command
        pid = process.parent_of(pid) or 1
    if found is None:
        raise ToolError("the hook must be called by a compiler driver; see `syclink flags --help`")
    return driver.DriverLine([found[0]], found[1])


def own_environment() -> dict[str, str]:
    """Without the hook's folder, which g++ exports and icpx would then honour."""
    environment = dict(os.environ)
    folders = environment.pop("COMPILER_PATH", "").split(":")
    if "COLLECT_GCC" not in environment:
        kept = [folder for folder in folders if folder and not handover.is_hook_flag(f"-B{folder}")]
        environment |= {"COMPILER_PATH": ":".join(kept)} if kept else {}
    return environment


def real_program(line: driver.DriverLine, name: str, store: cache.Cache) -> str:
    """The program that the driver runs as `name` when we are not in the way."""
    choices = [a for a in line.arguments if driver.chooses_toolchain(a)]
    flags = [word for word in driver.flatten(choices) if not handover.is_hook_flag(word)]
    environment = own_environment()
    settings = [environment.get(key, "") for key in ("PATH", "COMPILER_PATH", "ICPXCFG", "ICXCFG")]
    stamps = map(cache.file_stamp, (line.program[0], f"{line.program[0]}.cfg", *settings[2:]))
    key = cache.key_of(name, *line.program, *flags, *settings, *stamps)
    remembered = os.fsdecode(store.get(cache.TOOLCHAINS, key) or b"")
    if os.access(remembered, os.X_OK):
        return remembered
    answer = process.capture([*line.program, *flags, f"-print-prog-name={name}"], environment)
    program = answer.check(f"{line.program[0]} could not say where {name} is").output.strip()
    path = process.find_program(program)
    if path is None:
        raise ToolError(f"{line.program[0]} finds no {name}")
    if os.path.isabs(path):
        store.put(cache.TOOLCHAINS, key, os.fsencode(path))
    return path
