"""Parses a compiler driver's command line, and says what the command does."""

from __future__ import annotations

import os

from syclink.driver import flag_table as table
from syclink.driver.flag_table import has
from syclink.linkline import handover, response
from syclink.process import find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

Argument = tuple[str, ...]
"""An option and its value, an option alone, or a file."""

SYCL = ("-fsycl",)
OLD_DRIVER = ("--no-offload-new-driver",)
_SOURCE_SUFFIXES = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".sycl", ".ii")
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".H")
_OTHER_SOURCE_SUFFIXES = ".i .s .S .f .F .f90 .F90 .f95 .f03 .f08 .for .cu"
_ALL_SOURCE_SUFFIXES = (*_SOURCE_SUFFIXES, *_OTHER_SOURCE_SUFFIXES.split())
GNU_DRIVERS = ("g++", "gcc", "gfortran")
_DRIVER_ENDINGS = tuple("++ cc CC cxx icx icpx dpcpp lang fortran fort ifx".split())
_OTHER_TOOLS = frozenset("ar ranlib strip objcopy objdump nm echo printf true false ls".split())


def group(words: Iterable[str]) -> list[Argument]:
    """Pair each option that takes a separate value with that value."""
    arguments: list[Argument] = []
    remaining = iter(words)
    for word in remaining:
        value = next(remaining, None) if has((word,), table.VALUE | table.QUALIFIED) else None
        arguments.append((word,) if value is None else (word, value))
    return arguments


def flatten(arguments: Iterable[Argument]) -> list[str]:
    return [word for argument in arguments for word in argument]


def is_option(argument: Argument) -> bool:
    return argument[0].startswith("-") and argument[0] != "-"


def is_language(argument: Argument) -> bool:
    """Say whether this sets the language, as `-x c++` does and Intel's `-xHost` does not."""
    return argument[0] in ("-x", "-xc", "-xc++", "-xnone")


class DriverLine:
    """A driver's command. `program` is the driver with any wrappers, as in `ccache icpx`."""

    def __init__(self, program: list[str], words: list[str]) -> None:
        self.program = program
        self.arguments = group(words)
        self.flags = [argument[0] for argument in self.arguments if is_option(argument)]

    @classmethod
    def of_command(cls, command: list[str]) -> DriverLine:
        """Parse a whole command, with its wrappers and response files."""
        length = 1
        while length < len(command) and _is_program(command[length]):
            length += 1
        return cls(command[:length], response.expand(command[length:]))

    def has_flag(self, *prefixes: str) -> bool:
        return any(flag.startswith(prefixes) for flag in self.flags)

    def having(self, properties: int) -> list[Argument]:
        """List the arguments that have any of these `flag_table` properties."""
        return [argument for argument in self.arguments if has(argument, properties)]

    def _last_value(self, flag: str) -> str | None:
        """Return the last value of a short option, joined to it or not."""
        found = [a for a in self.arguments if a[0].startswith(flag)]
        return found[-1][-1].removeprefix(flag) if found else None

    @property
    def links(self) -> bool:
        """Whether the command ends in a link, or in a separate device link."""
        if self.having(table.NO_LINK) or not self._may_be_a_driver:
            return False
        return bool(self.files) or self.has_flag("-l", "-Wl,", "-Xlinker")

    @property
    def is_separate_device_link(self) -> bool:
        return bool(self.having(table.DEVICE_LINK))

    @property
    def is_other_tool(self) -> bool:
        """Whether the program is known never to link device code, as `ar` is."""
        first, last = (_tool_name(self.program[position]) for position in (0, -1))
        return not _OTHER_TOOLS.isdisjoint((first, last)) or (last == "ld" and "-r" in self.flags)

    @property
    def _may_be_a_driver(self) -> bool:
        """Whether the program is a compiler driver, or is unknown and is called like one."""
        is_known = _tool_name(self.program[-1]).endswith(_DRIVER_ENDINGS)
        return not self.is_other_tool and (is_known or bool(self.having(table.OUTPUT)))

    @property
    def sycl(self) -> bool:
        """Whether the command turns SYCL on."""
        switches = [flag for flag in self.flags if flag in ("-fsycl", "-fno-sycl")]
        return switches[-1:] == ["-fsycl"]

    @property
    def offloads_openmp(self) -> bool:
        return self.has_flag("-fopenmp-targets")

    @property
    def names_device_targets(self) -> bool:
        return self.has_flag("-fsycl-targets", "-Xsycl")

    @property
    def wants_phony_rules(self) -> bool:
        return self.has_flag("-MP")

    @property
    def precompiles_header(self) -> bool:
        by_suffix = not self.sources() and any(f.endswith(_HEADER_SUFFIXES) for f in self.files)
        is_header = by_suffix or ("-x", "c++-header") in self.arguments
        is_there = bool(self.files) and all(map(os.path.isfile, self.files))
        return is_header and is_there and {each[0] for each in self.having(table.NO_LINK)} <= {"-c"}

    @property
    def forced_headers(self) -> list[str]:
        """The headers that `-include` names, for the driver or through `-Xclang`."""
        words = [word for word in flatten(self.arguments) if word != "-Xclang"]
        return [words[at + 1] for at, word in enumerate(words[:-1]) if word == "-include"]

    @property
    def dependency_file(self) -> str | None:
        """The dependency file that a compile writes beside its object, if it writes one."""
        if "-c" not in self.flags or not self.has_flag("-MD", "-MMD"):
            return None
        return self._last_value("-MF") or os.path.splitext(self.output)[0] + ".d"

    @property
    def output(self) -> str:
        named = [
            a[1] if len(a) > 1 else a[0].removeprefix("--output=").removeprefix("-o")
            for a in self.having(table.OUTPUT)
        ]
        return named[-1] if named else "a.o" if self.is_separate_device_link else "a.out"

    @property
    def files(self) -> list[str]:
        return [argument[0] for argument in self.arguments if not is_option(argument)]

    def with_program(self, driver: str) -> DriverLine:
        """Return the same command for another driver, or without its wrappers."""
        return DriverLine([driver], flatten(self.arguments))

    def with_output(self, path: str) -> DriverLine:
        """Return the same command with another output."""
        kept = (argument for argument in self.arguments if not has(argument, table.OUTPUT))
        return DriverLine(self.program, [*flatten(kept), "-o", path])

    def compile_named(self, file_name: str) -> DriverLine:
        """Narrow a compile to the source that the driver named a file for."""
        stems = {os.path.splitext(each.output)[0]: each for each in self.single_compiles()}
        # The stem must be whole: a temporary file of `a` may be named `a-b3f21c`.
        fitting = [s for s in stems if len(stems) == 1 or file_name.startswith((f"{s}-", f"{s}."))]
        return stems[max(fitting, key=len)] if fitting else self

    def single_compiles(self) -> list[DriverLine]:
        """Split a command into one with `-o` for each C++ source. Empty unless it only compiles."""
        sources, stops = self.sources(), {argument[0] for argument in self.having(table.NO_LINK)}
        has_output = bool(self.having(table.OUTPUT))
        if stops != {"-c"} or (has_output and len(sources) > 1):
            return []
        lines = []
        for own in sources:
            kept = (a for at, a in enumerate(self.arguments) if at == own or at not in sources)
            stem = os.path.splitext(os.path.basename(self.arguments[own][0]))[0]
            output = [] if has_output else ["-o", f"{stem}.o"]
            lines.append(DriverLine(self.program, [*flatten(kept), *output]))
        return lines

    def sources(self) -> dict[int, str]:
        """Map the index of each C or C++ source among the arguments to its `-x` language."""
        found, language = {}, ""
        for index, argument in enumerate(self.arguments):
            if is_language(argument):
                language = argument[-1].removeprefix("-x").removeprefix("none")
            elif not is_option(argument) and (language or argument[0].endswith(_SOURCE_SUFFIXES)):
                found[index] = language
        return found

    def linker_words(self) -> list[str]:
        """Predict the linker's arguments, except for those that the driver adds by itself."""
        words = []
        for argument in self.arguments:
            first = argument[0]
            if first.startswith("-Wl,"):
                words += first.split(",")[1:]
            elif first in ("-Xlinker", "--for-linker"):
                words += argument[1:]
            elif has(argument, table.LINKER):
                words += argument
            elif not is_option(argument) and not first.endswith(_ALL_SOURCE_SUFFIXES):
                words.append(first)
        folders = filter(None, os.environ.get("LIBRARY_PATH", "").split(":"))
        return words + [f"-L{folder}" for folder in folders]

    @staticmethod
    def linker_named_by(argument: Argument) -> str | None:
        """Return the linker that a flag names by its path, which would bypass our hook."""
        flag, equals, path = argument[0].partition("=")
        return path if flag == "--ld-path" and equals else None

    def is_for_device_link(self, argument: Argument) -> bool:
        """Say whether a flag must be removed from the host link and given to the device link."""
        properties = table.properties_of(argument[0])
        if properties & table.VENDOR:
            return self.sycl
        if properties & table.OFFLOAD:
            return not (self.offloads_openmp or "--hip-link" in self.flags)
        if properties & table.INTEL_ONLY:
            return any(name in os.path.basename(self.program[-1]) for name in GNU_DRIVERS)
        return bool(properties & table.SYCL_ONLY)


def _tool_name(program: str) -> str:
    """Reduce a program's path to its tool name: `/bin/x86_64-linux-gnu-ld.gold` to `ld`."""
    return os.path.basename(program).rstrip("-.0123456789").rpartition("-")[2].partition(".")[0]


def _is_program(word: str) -> bool:
    """Say whether a word after the first still belongs to the wrappers and the driver."""
    if word.startswith(("-", "@")) or word.endswith((".o", ".a", ".so")) or ".so." in word:
        return False
    if word.endswith(_ALL_SOURCE_SUFFIXES):
        return False
    return find_program(word) is not None


def is_bundling(bundler_arguments: list[str]) -> bool:
    """Say whether the driver runs its bundler to write an object, as a compile's last step."""
    return {"-unbundle", "-list", "-check-section"}.isdisjoint(bundler_arguments)


def device_header_listing(line: DriverLine) -> list[str]:
    """Return the command that lists the headers of a compile's device code, as make rules."""
    kept = (
        argument
        for argument in line.arguments
        if not has(argument, table.DEPENDENCIES | table.OUTPUT)
        and not handover.is_hook_flag(argument[0])
    )
    listing = "-MM" if line.has_flag("-MMD") else "-M"
    return [*line.program, *flatten(kept), "-fsycl-device-only", listing, "-w"]
