"""Probes a compiler driver for what it would do, and caches the answers."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from syclink import log, patterns, process
from syclink.cache import REMOTE_VARIABLE
from syclink.cache.entries import TOOLCHAINS
from syclink.cache.keys import file_stamp, key_of
from syclink.cache.store import Cache
from syclink.driver import flag_table as table
from syclink.driver.discovery import CONFIGURATION_VARIABLES, find_compiler, own_environment
from syclink.driver.line import OLD_DRIVER, SYCL, Argument, flatten
from syclink.driver.search_path import program_prefixes
from syclink.errors import ToolError
from syclink.formats.elf.writer import write_object
from syclink.linkline import response
from syclink.scratch import Scratch, write_file
from syclink.toolchain.probe.dry_run import DryRun, parse_dry_run, uses_new_driver
from syclink.toolchain.probe.layout import Layout, layout_of

# These can change what the driver would run.
_DRIVER_VARIABLES = (
    "PATH",
    "COMPILER_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    *CONFIGURATION_VARIABLES,
    "CCC_",
    "__INTEL_",
    "CUDA_",
    "ROCM_",
    "HIP_",
    "DEVICE_LIB_PATH",
    "MKLROOT",
    "TBBROOT",
    "OCL",
    "OPENCL_",
)
_UNKNOWN_FLAG = patterns.deferred(r"error: (?:unknown argument|unsupported option):? '([^']+)'")


def environment_with(prefixes: tuple[str, ...]) -> list[str]:
    """List, as NAME=VALUE, the environment variables whose names start with one of the prefixes."""
    settings = own_environment().items()
    return sorted(f"{name}={value}" for name, value in settings if name.startswith(prefixes))


def _refused(flags: Sequence[Argument], messages: str) -> list[str]:
    """List the flags that the driver rejects: unknown ones, and those with a g++-only value."""
    unknown = _UNKNOWN_FLAG.findall(messages)
    quoted = set(re.findall(r"error: .* (?:to option|in) '(-[fmgO][^']*)'", messages))
    others = (flag for flag, *_ in flags if quoted & {flag, flag.partition("=")[0] + "="})
    return unknown + [flag for flag in others if "sycl" not in flag]


class Compiler:
    """One installed compiler. It is probed lazily, when a method needs an answer."""

    def __init__(self, path: str, cache: Cache) -> None:
        self.path = path
        self.cache = cache
        # No tool needs the remote cache's credentials, and a scheduler would keep them on disk.
        variables = own_environment().items()
        self.environment = {n: value for n, value in variables if not n.startswith(REMOTE_VARIABLE)}
        self._remembered: dict[str, Any] = {}
        self._dry_runs: dict[tuple[object, ...], tuple[DryRun, str]] = {}

    @classmethod
    def find(cls, cache: Cache, named: str = "", driver: str = "") -> "Compiler":
        """Return the compiler that `--compiler` (`named`) or the command's driver selects."""
        return cls(find_compiler(named, driver), cache)

    def remember(self, question: Sequence[str], find: Callable[[], tuple[Any, list[str]]]) -> Any:
        """Return the cached answer to a question, or else call `find`.

        `find` returns a JSON-serializable answer and the files that it depends on. The answer stays
        cached until one of those files or the driver's environment changes.
        """
        key = key_of(self.path, *question)
        if key not in self._remembered:
            self._remembered[key] = self._recall(key, f"the compiler's {question[0]}", find)
        return self._remembered[key]

    def _recall(self, key: str, what: str, find: Callable[[], tuple[Any, list[str]]]) -> Any:
        key = key_of(key, *environment_with(_DRIVER_VARIABLES))
        if stored := self.cache.get(TOOLCHAINS, key, what):
            answer, stamps = json.loads(stored)
            changed = [path for path, stamp in stamps.items() if file_stamp(path) != stamp]
            if not changed:
                return answer
            log.write("cache", f"stale {TOOLCHAINS}/{key} {what}: {changed[0]} has changed")
        answer, files = find()
        stamps = {path: file_stamp(path) for path in (*self.own_files(), *files)}
        stored = json.dumps([answer, stamps]).encode()
        self.cache.put(TOOLCHAINS, key, stored)
        return json.loads(stored)[0]

    def own_files(self) -> list[str]:
        """List the driver and its configuration files."""
        named = filter(None, map(self.environment.get, CONFIGURATION_VARIABLES))
        return [self.path, f"{os.path.realpath(self.path)}.cfg", *named]

    def dry_run(
        self,
        flags: Sequence[Argument],
        failure: str,
        drop_unknown: bool = False,
        source: bool = False,
    ) -> DryRun:
        """Run the driver with `-###` on an empty object or, with `source`, an empty source.

        With `drop_unknown`, flags that the driver refuses are assumed to be for another compiler
        and dropped. The new offload driver, which hides its steps in one tool, is turned off.
        """
        with Scratch() as folder:
            name, content = ("probe.cpp", b"") if source else ("probe.o", write_object([]))
            empty = write_file(folder, name, content)

            def ask(given: list[Argument]) -> tuple[DryRun, str]:
                if (question := (name, *given)) not in self._dry_runs:
                    command = [self.path, "-###", *flatten(given), empty, "-o", f"{folder}/out"]
                    environment = self.environment | {"TMPDIR": folder}
                    messages = process.capture(command, environment).messages
                    self._dry_runs[question] = parse_dry_run(messages, folder), messages
                return self._dry_runs[question]

            run, messages = ask([*flags])
            dropped = _refused(flags, messages) if drop_unknown else []
            kept = [flag for flag in flags if flag[0] not in dropped]
            if dropped:
                run, messages = ask(kept)
            added = [OLD_DRIVER] if uses_new_driver(run) else []
            if added:
                run, messages = ask([*kept, *added])
        if run.errors or not run.commands:
            raise ToolError(f"{failure}:\n" + "\n".join(run.errors or messages.splitlines()[-10:]))
        return run._replace(dropped=tuple(dropped), added=tuple(added))

    @property
    def _basics(self) -> tuple[str, Layout, bool]:
        return self.identify([SYCL])

    def identify(self, flags: Sequence[Argument]) -> tuple[str, Layout, bool]:
        """Return the compiler's version, its layout, and whether the new offload driver is default.

        `flags` may be those of any SYCL link. They do not affect the answer, but a later dry run
        with the same flags reuses this one.
        """

        def find() -> tuple[tuple[str, Layout, bool], list[str]]:
            run = self.dry_run(flags, f"{self.path} is not a working SYCL compiler")
            if (layout := layout_of(run)) is None:
                raise ToolError(f"{self.path} is not a DPC++ compiler: it has no SYCL device link")
            files = [layout.post_link, layout.runtime, *run.configuration]
            return (run.producer, layout, bool(run.added)), files

        producer, layout, is_new = self.remember(["basics"], find)
        return producer, Layout(*layout), is_new

    @property
    def producer(self) -> str:
        return self._basics[0]

    @property
    def library_folder(self) -> str:
        return self._basics[1].runtime_folder

    @property
    def runtime_abi(self) -> str:
        return self._basics[1].runtime_abi

    @property
    def old_driver_flags(self) -> list[Argument]:
        """The flags that turn the new offload driver off, where it is the default."""
        return [OLD_DRIVER] if self._basics[2] else []

    def tool(self, name: str) -> str:
        """Return the path of one of the compiler's own LLVM tools."""
        return os.path.join(os.path.dirname(self._basics[1].post_link), name)

    def run_tool(self, name: str, arguments: list[str], failure: str) -> process.Result:
        """Run one of the compiler's LLVM tools. `failure` starts the error message if it fails."""
        command = response.fit([self.tool(name)], arguments)
        return process.capture(command, self.environment).check(failure)

    def write_archive(self, path: str, members: Sequence[str], failure: str) -> None:
        """Write a static library whose bytes depend only on its members."""
        self.run_tool("llvm-ar", ["qcsD", path, *members], failure)

    def knows(self, flag: str) -> bool:
        """Say whether the driver takes a flag."""

        def find() -> tuple[bool, list[str]]:
            run = self.dry_run([SYCL, (flag,)], f"{self.path} failed", drop_unknown=True)
            return not run.dropped, []

        return bool(self.remember(["knowledge of a flag", flag], find))

    def search_paths(self, tools: Iterable[str], flags: Sequence[Argument]) -> list[str]:
        """List every path at which the driver, given these flags, may look for one of the tools."""
        words = flatten(flag for flag in flags if table.has(flag, table.TOOLCHAIN))

        def find() -> tuple[list[str], list[str]]:
            return program_prefixes([self.path, *words], self.environment), []

        prefixes = [*self.remember(["search path", *words], find), f"{os.path.dirname(self.path)}/"]
        return [prefix + os.path.basename(tool) for tool in tools for prefix in prefixes]
