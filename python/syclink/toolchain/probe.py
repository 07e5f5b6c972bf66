"""Asks a compiler's driver what it would do, and remembers the answers in the cache."""

import json
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from syclink import __version__, log, process
from syclink.cache.keys import file_stamp, key_of
from syclink.cache.store import TOOLCHAINS, Cache
from syclink.errors import ToolError
from syclink.formats.elf_writer import write_object
from syclink.linkline import response
from syclink.scratch import Scratch, write_file
from syclink.toolchain.discovery import CONFIGURATION_VARIABLES, own_environment
from syclink.toolchain.driver_line import SYCL, Argument, flatten
from syclink.toolchain.dry_run import DryRun, parse_dry_run
from syclink.toolchain.runtime_names import SYCL_LIBRARY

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
_UNKNOWN_FLAG = re.compile(r"error: (?:unknown argument|unsupported option):? '([^']+)'")
_ANSWERS = "3"  # changes with the form of any stored answer, or with the files that it depends on
PROBE_OBJECT = "probe.o"


def environment_with(prefixes: tuple[str, ...]) -> list[str]:
    """List as NAME=VALUE the environment's variables whose names have one of these starts."""
    settings = own_environment().items()
    return sorted(f"{name}={value}" for name, value in settings if name.startswith(prefixes))


def _refused(flags: Sequence[Argument], messages: str) -> list[str]:
    """List the flags that the driver does not know, or knows with other values than g++ does."""
    unknown = _UNKNOWN_FLAG.findall(messages)
    quoted = set(re.findall(r"error: .* (?:to option|in) '(-[fmgO][^']*)'", messages))
    others = (flag for flag, *_ in flags if quoted & {flag, flag.partition("=")[0] + "="})
    return unknown + [flag for flag in others if "sycl" not in flag]


class Probe:
    """One installed compiler. Nothing is run until a question is put."""

    def __init__(self, path: str, cache: Cache) -> None:
        self.path = path
        self.cache = cache
        self.environment = own_environment()
        self._remembered: dict[str, Any] = {}

    def remember(self, question: Sequence[str], find: Callable[[], tuple[Any, list[str]]]) -> Any:
        """Return the cached answer to a question, or else call `find`.

        `find` returns the answer, as JSON's types, and the files that it depends on. The answer is
        kept until one of those files or the driver's environment changes.
        """
        key = key_of(__version__, _ANSWERS, self.path, *question)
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
        self, flags: Sequence[Argument], failure: str, forgiving: bool = False, source: bool = False
    ) -> DryRun:
        """Run the driver with `-###` on an empty object or, with `source`, an empty source.

        If `forgiving`, flags that the driver refuses are dropped, as meant for another compiler.
        """
        with Scratch() as folder:
            name, content = ("probe.cpp", b"") if source else (PROBE_OBJECT, write_object([]))
            probe = write_file(folder, name, content)

            def ask(dropped: list[str]) -> process.Result:
                words = flatten([flag for flag in flags if flag[0] not in dropped])
                command = [self.path, "-###", *words, probe, "-o", f"{folder}/out"]
                return process.capture(command, self.environment | {"TMPDIR": folder})

            result = ask([])
            dropped = _refused(flags, result.messages) if forgiving else []
            result = ask(dropped) if dropped else result
        run = parse_dry_run(result.messages, folder)
        if run.errors or not run.commands:
            said = run.errors or result.messages.splitlines()[-10:]
            raise ToolError(f"{failure}:\n" + "\n".join(said))
        return run._replace(dropped=tuple(dropped))

    @property
    def _basics(self) -> dict[str, str]:
        def find() -> tuple[dict[str, str], list[str]]:
            run = self.dry_run([SYCL], f"{self.path} is not a working SYCL compiler")
            tools = [c[0] for c in run.commands if os.path.basename(c[0]) == "sycl-post-link"]
            folders = [word[2:] for word in run.commands[-1] if word.startswith("-L")]
            runtimes = filter(os.path.exists, (f"{folder}/{SYCL_LIBRARY}" for folder in folders))
            runtime = next(runtimes, None)
            if not tools or not runtime:
                raise ToolError(f"{self.path} is not a DPC++ compiler: it has no SYCL device link")
            abi = re.match(r"[^.]+\.so\.\d+", os.path.basename(os.path.realpath(runtime)))
            basics = {
                "producer": run.producer,
                "tools": os.path.dirname(tools[0]),
                "libraries": os.path.realpath(os.path.dirname(runtime)),
                "runtime_abi": abi[0] if abi else "",
            }
            return basics, [tools[0], runtime]

        basics: dict[str, str] = self.remember(["basics"], find)
        return basics

    @property
    def producer(self) -> str:
        return self._basics["producer"]

    @property
    def library_folder(self) -> str:
        return self._basics["libraries"]

    @property
    def runtime_abi(self) -> str:
        return self._basics["runtime_abi"]

    def tool(self, name: str) -> str:
        """Return the path of one of the compiler's own LLVM tools."""
        return os.path.join(self._basics["tools"], name)

    def run_tool(self, name: str, arguments: list[str], failure: str) -> process.Result:
        """Run one of the compiler's own LLVM tools. `failure` opens the message if it fails."""
        command = response.fit([self.tool(name)], arguments)
        return process.capture(command, self.environment).check(failure)

    def knows(self, flag: str) -> bool:
        """Say whether the driver takes a flag."""

        def find() -> tuple[bool, list[str]]:
            run = self.dry_run([SYCL, (flag,)], f"{self.path} failed", forgiving=True)
            return not run.dropped, []

        return bool(self.remember(["knowledge of a flag", flag], find))
