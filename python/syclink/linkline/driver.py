"""A compiler driver's command line: what it is for, and which flags concern device code."""

from __future__ import annotations

import os

from syclink.linkline import response
from syclink.process import find_program

# An option and its value, an option alone, or a file.
Argument = tuple[str, ...]

# fmt: off
_TAKES_VALUE = frozenset((
    "-o", "--output", "-x", "-I", "-L", "-l", "-B", "-D", "-U", "-u", "-e", "-z", "-T", "-A", "-F",
    "-MF", "-MT", "-MQ", "-MJ", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
    "-iprefix", "-isysroot", "-iwithprefix", "-include-pch", "-target", "--sysroot", "--param",
    "--config", "-rpath", "-specs", "-wrapper", "-dumpbase", "-dumpdir", "-aux-info", "-J",
    "-Xlinker", "--for-linker", "-Xassembler", "-Xpreprocessor", "-Xclang", "-mllvm", "-fp-model",
    "-Xs", "-Xcuda-ptxas", "-Xcuda-fatbinary", "--cuda-path", "--rocm-path",
))
_TAKES_VALUE_PREFIXES = (
    "-Xsycl-target-", "-Xarch_", "-Xopenmp-target", "-Xoffload-", "-Xdevice-post-link",
    "-Xspirv-translator", "-Xspirv-to-ir-wrapper",
)
_NO_LINK = frozenset((
    "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--precompile", "-###", "--version", "--help",
    "-dumpversion", "-dumpfullversion", "-dumpmachine", "-dumpspecs", "-fsycl-link",
    "-fsycl-device-only",
))
_NO_LINK_PREFIXES = ("-print-", "--print-", "--help=", "-fsycl-link=", "-fsyclbin")
_SOURCE_SUFFIXES = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".sycl", ".ii")
_ALL_SOURCE_SUFFIXES = (
    *_SOURCE_SUFFIXES,
    ".i", ".s", ".S", ".f", ".F", ".f90", ".F90", ".f95", ".f03", ".f08", ".for", ".cu",
)

# Only a SYCL compiler knows these, and on the host's link they would start its own device link.
_SYCL_ONLY = (
    "-fsycl", "-fno-sycl", "-Xs", "-sycl-std", "-fintelfpga", "-fpreview-breaking-changes",
    "-flink-huge-device-code", "-fno-link-huge-device-code", "-Wsycl", "-Wno-sycl",
)
# SYCL shares these with OpenMP offload.
_OFFLOAD = (
    "--offload-", "--no-offload-", "--cuda-", "--no-cuda-", "--rocm-", "--ptxas-path", "--hip-",
    "-Xcuda-", "-Xarch_device", "-Xoffload-", "-Xdevice-post-link", "-Xspirv-", "-ftarget-",
    "-fno-target-", "-fgpu-", "-fno-gpu-", "-fcuda-", "-fno-cuda-", "-nogpu", "-nocuda",
    "-foffload-fp32", "-fno-offload-", "-foffload-lto", "-mcode-object-version", "-device-math-lib",
    "-no-device-math-lib", "-mwavefrontsize64", "-mno-wavefrontsize64", "-munsafe-fp-atomics",
)
# With -fsycl these choose other libraries than without.
_VENDOR_LIBRARIES = ("-qmkl", "-qdaal", "-qtbb", "-qipp", "-mkl")
_RUNTIME_CHOICES = (
    *_VENDOR_LIBRARIES, "-fpreview-breaking-changes", "-fsycl-pstl-offload", "-nolibsycl",
    "-static-intel", "-shared-intel", "-no-intel-lib",
)
_HOST_ONLY_PREFIXES = (
    "-W", "-l", "-L", "-I", "-D", "-U", "-B", "-M", "-J", "-T", "-u", "-z", "-x", "-i", "-std=",
    "-Xlinker", "--for-linker", "-Xassembler", "-Xpreprocessor", "-Xarch_host", "-Xopenmp-target",
    "-static", "-shared", "-rpath", "-nostd", "-nodefaultlibs", "-nostartfiles", "-nolibsycl",
    "-no-intel-lib", "-stdlib=", "-rtlib=", "-specs", "-wrapper", "-dump", "--param", "-pedantic",
    "-save-temps", "--coverage", "--ld-path", "-fuse-l", "-fno-use-l", "-flto", "-fno-lto",
    "-ffat-lto", "-fno-fat-lto", "-fopenmp", "-fiopenmp", "-qopenmp", "-fopenacc", "-fprofile",
    "-ftest-coverage", "-fdiagnostics", "-fcolor-", "-fno-color-", "-fmessage-length", "-fmax-err",
    "-fvisibility", "-fstack-", "-fno-stack-", "-fcf-protection", "-ffunction-sections",
    "-fdata-sections", "-fno-plt", "-gsplit-dwarf", "-march=", "-mtune=", "-fsycl-link-huge",
    "-fsycl-max-parallel-link-jobs", "-flink-huge", "-fno-link-huge", "--offload-new-driver",
    "--no-offload-new-driver", "-fsycl-host-compiler", "-fsycl-pstl-offload", "--output",
    *_VENDOR_LIBRARIES,
)
_HOST_ONLY = frozenset((
    "-o", "-e", "-s", "-v", "-w", "-r", "-pg", "-pie", "-no-pie", "-rdynamic", "-pthread", "-pipe",
    "-fPIC", "-fpic", "-fPIE", "-fpie", "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE", "-m64",
    "-fsycl", "-fno-sycl",
))
_INTEL_FLOATING_POINT = ("-ffp-model", "-fp-model", "-fimf-", "-ffp-accuracy")
_GNU_DRIVERS = ("g++", "gcc", "gfortran")
# These decide which linker the driver runs.
_TOOLCHAIN_CHOICES = ("-B", "--target", "-target", "--gcc-", "--sysroot", "--config", "-gcc-name")
# fmt: on


def _takes_value(word: str) -> bool:
    return word in _TAKES_VALUE or word.startswith(_TAKES_VALUE_PREFIXES)


def group(words: list[str]) -> list[Argument]:
    arguments: list[Argument] = []
    remaining = iter(words)
    for word in remaining:
        value = next(remaining, None) if _takes_value(word) else None
        arguments.append((word,) if value is None else (word, value))
    return arguments


def flatten(arguments: list[Argument]) -> list[str]:
    return [word for argument in arguments for word in argument]


def is_option(argument: Argument) -> bool:
    return argument[0].startswith("-") and argument[0] != "-"


def is_output(argument: Argument) -> bool:
    return argument[0].startswith(("-o", "--output"))


def is_host_only(argument: Argument) -> bool:
    """Whether this is a file, or a flag that is known to mean nothing to a device link."""
    flag = argument[0]
    known = flag in _HOST_ONLY or flag.startswith(_HOST_ONLY_PREFIXES) or is_output(argument)
    return known or not is_option(argument)


def chooses_runtime(argument: Argument) -> bool:
    return argument[0].startswith(_RUNTIME_CHOICES)


def chooses_toolchain(argument: Argument) -> bool:
    return argument[0].startswith(_TOOLCHAIN_CHOICES)


class DriverLine:
    """`program` is the driver with any wrappers before it, as in `ccache icpx`."""

    def __init__(self, program: list[str], words: list[str]) -> None:
        self.program = program
        self.arguments = group(words)
        self.flags = [argument[0] for argument in self.arguments if is_option(argument)]

    @classmethod
    def of_command(cls, command: list[str]) -> DriverLine:
        length = 1
        while length < len(command) and _is_program(command[length]):
            length += 1
        return cls(command[:length], response.expand(command[length:]))

    def has(self, *prefixes: str) -> bool:
        return any(flag.startswith(prefixes) for flag in self.flags)

    def value(self, flag: str) -> str | None:
        """The last value of a short option, joined to it or not."""
        found = [a[-1] if len(a) > 1 else a[0][len(flag) :] for a in self.matching(flag)]
        return found[-1] if found else None

    def matching(self, *prefixes: str) -> list[Argument]:
        return [argument for argument in self.arguments if argument[0].startswith(prefixes)]

    @property
    def links(self) -> bool:
        if self.has(*_NO_LINK_PREFIXES) or not _NO_LINK.isdisjoint(self.flags):
            return False
        return bool(self.files) or self.has("-l", "-Wl,", "-Xlinker")

    @property
    def sycl(self) -> bool:
        switches = [flag for flag in self.flags if flag in ("-fsycl", "-fno-sycl")]
        return switches[-1:] == ["-fsycl"]

    @property
    def output(self) -> str:
        named = [
            a[1] if len(a) > 1 else a[0].removeprefix("--output=").removeprefix("-o")
            for a in self.arguments
            if is_output(a)
        ]
        return named[-1] if named else "a.out"

    @property
    def files(self) -> list[str]:
        return [argument[0] for argument in self.arguments if not is_option(argument)]

    def sources(self) -> dict[int, str]:
        """The place of each C or C++ source among the arguments, and its `-x` language if any."""
        found, language = {}, ""
        for index, argument in enumerate(self.arguments):
            if is_language(argument):
                language = argument[-1].removeprefix("-x").removeprefix("none")
            elif not is_option(argument) and (language or argument[0].endswith(_SOURCE_SUFFIXES)):
                found[index] = language
        return found

    def linker_words(self) -> list[str]:
        """Roughly what the linker will get, less what the driver adds of its own."""
        words = []
        for argument in self.arguments:
            first = argument[0]
            if first.startswith("-Wl,"):
                words += first.split(",")[1:]
            elif first in ("-Xlinker", "--for-linker"):
                words += argument[1:]
            elif first.startswith(("-l", "-L", "-T", "--sysroot")) or first == "-static":
                words += argument
            elif not is_option(argument) and not first.endswith(_ALL_SOURCE_SUFFIXES):
                words.append(first)
        folders = filter(None, os.environ.get("LIBRARY_PATH", "").split(":"))
        return words + [f"-L{folder}" for folder in folders]

    def is_for_device_link(self, argument: Argument) -> bool:
        """Whether this flag must leave the host's link and go to the device link alone."""
        flag = argument[0]
        if flag.startswith(_VENDOR_LIBRARIES):
            return self.sycl
        if flag.startswith(_OFFLOAD):
            return not self.has("-fopenmp-targets")
        if flag.startswith(_INTEL_FLOATING_POINT):
            return any(name in os.path.basename(self.program[-1]) for name in _GNU_DRIVERS)
        return flag.startswith(_SYCL_ONLY)


def is_language(argument: Argument) -> bool:
    """`-x c++`, but not Intel's `-xHost` or `-xCORE-AVX2`."""
    return argument[0] in ("-x", "-xc", "-xc++", "-xnone")


def _is_program(word: str) -> bool:
    """Whether a word after the first still belongs to the wrappers and the driver."""
    if word.startswith(("-", "@")) or word.endswith((".o", ".a", ".so")) or ".so." in word:
        return False
    if word.endswith(_ALL_SOURCE_SUFFIXES):
        return False
    return find_program(word) is not None
