"""The SYCL compiler, and what its driver says that it would do."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from syclink import __version__, cache, process
from syclink.errors import ToolError
from syclink.formats.elf_writer import write_object
from syclink.linkline import driver, response
from syclink.linkline.driver import Argument
from syclink.scratch import Scratch, write_file
from syclink.toolchain.discovery import INTEL_DRIVERS, own_environment

TESTED_RELEASES = ((2024, 2), (2025, 1), (2025, 2), (2025, 3))

# These can change what the driver would run.
_DRIVER_VARIABLES = (
    "PATH",
    "COMPILER_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "ICPXCFG",
    "ICXCFG",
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
_WHOLE_FILE_BYTES = 1 << 20
TEMPORARY = "<temporary>"
PROBE_OBJECT = "probe.o"


class DryRun(NamedTuple):
    """The output of `-###`, with every temporary name made the same."""

    producer: str
    commands: list[list[str]]
    configuration: list[str]
    dropped: list[str]
    """Flags that this driver does not know."""


def environment_with(prefixes: tuple[str, ...]) -> list[str]:
    settings = own_environment().items()
    return sorted(f"{name}={value}" for name, value in settings if name.startswith(prefixes))


def fingerprint(path: str) -> str:
    """Tells builds of a tool apart, but not two installations of one, as a CI cache needs.

    Reading all of a 200 MB compiler would cost more than a small link. Its ends hold its build ID
    and its section table.
    """
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest = hashlib.sha256(file.read(_WHOLE_FILE_BYTES))
            file.seek(max(_WHOLE_FILE_BYTES, size - _WHOLE_FILE_BYTES // 4))
            digest.update(file.read())
    except OSError:
        return "missing"
    return f"{size}:{digest.hexdigest()}"


def _refused(flags: Sequence[Argument], messages: str) -> list[str]:
    """The flags that the driver does not know, or knows with other values than g++ does."""
    unknown = _UNKNOWN_FLAG.findall(messages)
    quoted = set(re.findall(r"error: .* (?:to option|in) '(-[fmgO][^']*)'", messages))
    others = (flag for flag, *_ in flags if quoted & {flag, flag.partition("=")[0] + "="})
    return unknown + [flag for flag in others if "sycl" not in flag]


def sycl_compiler_behind(program: str) -> str | None:
    """The C++ driver of the toolchain that a program belongs to, if that is a SYCL toolchain."""
    folder, name = os.path.split(shutil.which(program) or program)
    if name in INTEL_DRIVERS:
        return shutil.which("icpx", path=folder)
    if name.startswith("clang") and shutil.which("sycl-post-link", path=folder):
        return shutil.which("clang++", path=folder)
    return None


def find_compiler(named: str = "", driver_program: str = "") -> str:
    chosen = named or os.environ.get("SYCLINK_COMPILER", "").strip()
    if chosen:
        path = shutil.which(os.path.expanduser(chosen))
        if path is None:
            origin = "--compiler" if named else "SYCLINK_COMPILER"
            raise ToolError(f"{origin} names '{chosen}', which is not a program")
    else:
        path = (driver_program and sycl_compiler_behind(driver_program)) or shutil.which("icpx")
    if not path:
        raise ToolError("no SYCL compiler: put icpx on PATH, or set SYCLINK_COMPILER")
    return os.path.abspath(path)


def has_compiler(named: str, driver_program: str) -> bool:
    try:
        return bool(find_compiler(named, driver_program))
    except ToolError:
        return False


class Compiler:
    def __init__(self, path: str, store: cache.Cache) -> None:
        self.path = path
        self.store = store
        self.environment = own_environment()
        self._remembered: dict[str, Any] = {}

    def remember(self, question: Sequence[str], find: Callable[[], tuple[Any, list[str]]]) -> Any:
        """An answer, kept until the environment changes or a file that it depends on does."""
        key = cache.key_of(__version__, self.path, *question)
        if key not in self._remembered:
            self._remembered[key] = self._recall(key, find)
        return self._remembered[key]

    def _recall(self, key: str, find: Callable[[], tuple[Any, list[str]]]) -> Any:
        key = cache.key_of(key, *environment_with(_DRIVER_VARIABLES))
        if stored := self.store.get(cache.TOOLCHAINS, key):
            answer, stamps = json.loads(stored)
            if all(cache.file_stamp(path) == stamp for path, stamp in stamps.items()):
                return answer
        answer, files = find()
        stamps = {path: cache.file_stamp(path) for path in (*self.own_files(), *files)}
        stored = json.dumps([answer, stamps]).encode()
        self.store.put(cache.TOOLCHAINS, key, stored)
        return json.loads(stored)[0]

    def own_files(self) -> list[str]:
        named = filter(None, map(self.environment.get, ("ICPXCFG", "ICXCFG")))
        return [self.path, f"{os.path.realpath(self.path)}.cfg", *named]

    def dry_run(
        self, flags: Sequence[Argument], failure: str, forgiving: bool = False, source: bool = False
    ) -> DryRun:
        """On an empty object or source. If `forgiving`, flags that are another compiler's go."""
        with Scratch() as folder:
            name, content = ("probe.cpp", b"") if source else (PROBE_OBJECT, write_object([]))
            probe = write_file(folder, name, content)

            def ask(dropped: list[str]) -> process.Result:
                words = driver.flatten([flag for flag in flags if flag[0] not in dropped])
                command = [self.path, "-###", *words, probe, "-o", f"{folder}/out"]
                return process.capture(command, self.environment | {"TMPDIR": folder})

            result = ask([])
            dropped = _refused(flags, result.messages) if forgiving else []
            result = ask(dropped) if dropped else result
        lines = result.messages.splitlines()
        errors = [line for line in lines if "error: " in line and not line.startswith(" ")]
        commands = [response.split(line) for line in lines if line.startswith(' "')]
        if errors or not commands:
            raise ToolError(f"{failure}:\n" + "\n".join(errors or lines[-10:]))
        temporary = re.compile(f"{re.escape(folder)}[^,]*")
        return DryRun(
            producer=next((line for line in lines if re.search("Compiler |version ", line)), ""),
            commands=[[temporary.sub(TEMPORARY, word) for word in words] for words in commands],
            configuration=re.findall(r"^Configuration file: (.*)", result.messages, re.MULTILINE),
            dropped=dropped,
        )

    @property
    def _basics(self) -> dict[str, str]:
        def find() -> tuple[dict[str, str], list[str]]:
            run = self.dry_run([("-fsycl",)], f"{self.path} is not a working SYCL compiler")
            tools = [c[0] for c in run.commands if os.path.basename(c[0]) == "sycl-post-link"]
            folders = [word[2:] for word in run.commands[-1] if word.startswith("-L")]
            runtimes = filter(os.path.exists, (f"{folder}/libsycl.so" for folder in folders))
            runtime = next(runtimes, None)
            if not tools or not runtime:
                raise ToolError(f"{self.path} is not a DPC++ compiler: it has no SYCL device link")
            abi = re.match(r"libsycl\.so\.\d+", os.path.basename(os.path.realpath(runtime)))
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
        """One of the compiler's own LLVM tools. No other release is sure to read its bitcode."""
        return os.path.join(self._basics["tools"], name)

    def run_tool(self, name: str, arguments: list[str], failure: str) -> process.Result:
        command = response.fit([self.tool(name)], arguments)
        return process.capture(command, self.environment).check(failure)

    def knows(self, flag: str) -> bool:
        def find() -> tuple[bool, list[str]]:
            run = self.dry_run([("-fsycl",), (flag,)], f"{self.path} failed", forgiving=True)
            return not run.dropped, []

        return bool(self.remember(["knows", flag], find))
