"""Finds the SYCL compiler, the driver that called a hook, and the tool that a hook replaces."""

from __future__ import annotations

import os

from syclink import log, process
from syclink.driver import flag_table as table
from syclink.driver import stand_in
from syclink.driver.line import GNU_DRIVERS, DriverLine, flatten
from syclink.errors import ToolError
from syclink.formats.files import View, read_text
from syclink.linkline import handover, response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import Cache

# These drivers run clang as a child process, and that clang calls the hook.
USUAL_DRIVER = "icpx"
_INTEL_DRIVERS = (USUAL_DRIVER, "icx", "icx-cc", "dpcpp")
_MAX_ANCESTORS = 6
CONFIGURATION_VARIABLES = ("ICPXCFG", "ICXCFG")


def sycl_compiler_behind(program: str) -> str | None:
    """Return the C++ driver of the toolchain that a program is part of, if that compiles SYCL."""
    if stand_in.is_stand_in(program):
        return find_compiler()
    path = process.find_program(program) or program
    return _cpp_driver_beside(path) or _cpp_driver_beside(os.path.realpath(path))


def _cpp_driver_beside(path: str) -> str | None:
    """Find the C++ driver in a driver's folder, preferring the same version, as in `dpclang-7`."""
    folder, name = os.path.split(path)
    stem = name.rstrip("-.0123456789")
    if not folder:
        return None
    if stem in _INTEL_DRIVERS:
        wanted = USUAL_DRIVER
    elif stem.startswith("dpclang"):
        wanted = "dpclang++"
    elif stem.startswith("clang") and process.find_program("sycl-post-link", [folder]):
        wanted = "clang++"
    else:
        return None
    versioned = process.find_program(wanted + name.removeprefix(stem), [folder])
    found = versioned or process.find_program(wanted, [folder])
    return None if found and stand_in.is_stand_in(found) else found


def find_compiler(named: str = "", driver: str = "") -> str:
    """Return the SYCL compiler's path, trying `named`, SYCLINK_COMPILER, `driver` and PATH."""
    chosen = named or os.environ.get("SYCLINK_COMPILER", "").strip()
    if chosen and stand_in.is_stand_in(chosen):
        chosen = ""
    if chosen:
        path = process.find_program(os.path.expanduser(chosen))
        if path is None:
            origin = "--compiler" if named else "SYCLINK_COMPILER"
            raise ToolError(f"{origin} names '{chosen}', which is not a program")
    else:
        path = sycl_compiler_behind(driver) if driver else None
        path = path or stand_in.find_other(USUAL_DRIVER) or stand_in.find_other("dpclang++")
    if not path:
        raise ToolError("no SYCL compiler: put icpx on PATH, or set SYCLINK_COMPILER")
    return os.path.abspath(path)


def with_real_compiler(command: list[str], named: str = "") -> list[str]:
    """Put the compiler itself where a command has what stands in for it, from a build's CXX."""
    if command[1:3] == ["compile", "--"] and os.path.basename(command[0]) == "syclink":
        command = command[3:] or command
    for index, word in enumerate(command):
        if word.startswith(("-", "@")) or word.endswith(".o"):
            break
        if stand_in.is_stand_in(word):
            return [*command[:index], find_compiler(named), *command[index + 1 :]]
    return command


def has_compiler(named: str, driver: str) -> bool:
    """Say whether `find_compiler` would find one."""
    try:
        return bool(find_compiler(named, driver))
    except ToolError:
        return False


def is_script(program: str) -> bool:
    path = process.find_program(program)
    return path is not None and View.of_file(path).startswith(b"#!")


def is_mpi_wrapper(program: str) -> bool:
    return os.path.basename(program).startswith(("mpi", "mpc"))


def unwrapped_driver(line: DriverLine) -> str | None:
    """Return the driver's real path, or None if a wrapper may change its command first."""
    found = process.find_program(line.program[0]) if len(line.program) == 1 else None
    if found is None or is_script(found):
        return None
    path = os.path.realpath(found)
    name = os.path.basename(path)
    is_gnu = name.rstrip("-.0123456789").rpartition("-")[2] in GNU_DRIVERS
    return path if is_gnu or name in _INTEL_DRIVERS else None


def _command_of(pid: int) -> tuple[str, list[str]] | None:
    try:
        words = read_text(f"/proc/{pid}/cmdline").split("\0")[1:-1]
        return os.readlink(f"/proc/{pid}/exe"), response.expand(words)
    except OSError:
        return None


def calling_driver() -> DriverLine:
    """Read the calling driver's command from /proc, since a hook is not passed its flags."""
    found = None
    for pid in process.ancestors(_MAX_ANCESTORS):
        command = _command_of(pid)
        if found:
            if command and os.path.basename(command[0]) in _INTEL_DRIVERS:
                found = command
            break
        if command and any(map(handover.is_hook_flag, command[1])):
            found = command
    if found is None:
        raise ToolError("the hook must be called by a compiler driver; see `syclink flags --help`")
    log.write("hook", f"the driver's command read from /proc: {found[0]}")
    return DriverLine([found[0]], found[1])


def own_environment() -> dict[str, str]:
    """Return the environment without the hook in COMPILER_PATH, which g++ sets and icpx obeys."""
    environment = dict(os.environ)
    folders = environment.pop("COMPILER_PATH", "").split(":")
    if "COLLECT_GCC" not in environment:
        kept = [folder for folder in folders if folder and not handover.is_hook_flag(f"-B{folder}")]
        environment |= {"COMPILER_PATH": ":".join(kept)} if kept else {}
    return environment


def real_program(line: DriverLine, name: str, cache: Cache) -> str:
    """Ask a driver which program it would run as `name` without our hook."""
    # Imported here because most links that import this module need no cache.
    from syclink.cache import entries, keys
    from syclink.driver.search_path import program_prefixes

    flags = [w for w in flatten(line.having(table.TOOLCHAIN)) if not handover.is_hook_flag(w)]
    environment = own_environment()
    paths = [environment.get(variable, "") for variable in ("PATH", "COMPILER_PATH")]
    files = [environment.get(variable, "") for variable in CONFIGURATION_VARIABLES]
    stamps = map(keys.file_stamp, (line.program[0], f"{line.program[0]}.cfg", *files))
    key = keys.key_of("program", name, *line.program, *flags, *paths, *files, *stamps)

    def state_of(candidates: list[str]) -> str:
        return keys.key_of(*map(keys.file_stamp, candidates))

    if stored := cache.get(entries.TOOLCHAINS, key, f"the driver's {name}"):
        state, *candidates = os.fsdecode(stored).split("\0")
        if state == state_of(candidates):
            return candidates[0]
        log.write("cache", f"stale {entries.TOOLCHAINS}/{key}: a {name} has come, gone or changed")
    wait = process.start([*line.program, *flags, f"-print-prog-name={name}"], environment)
    prefixes = program_prefixes([*line.program, *flags], environment)
    program = wait().check(f"{line.program[0]} could not say where {name} is").output.strip()
    path = process.find_program(program)
    if path is None:
        raise ToolError(f"{line.program[0]} finds no {name}")
    if os.path.isabs(path):
        candidates = [path, *(prefix + name for prefix in prefixes)]
        answer = "\0".join((state_of(candidates), *candidates))
        cache.put(entries.TOOLCHAINS, key, os.fsencode(answer))
    return path
