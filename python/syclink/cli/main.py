"""Picks a subcommand, and turns errors into messages and exit statuses."""

from __future__ import annotations

import gc
import os
import sys

from syclink import __version__, log, process
from syclink.driver import stand_in
from syclink.errors import HelpRequest, SyclinkError, UsageError, did_you_mean, report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import Cache

# Commands without a description are private: our hooks and build modules call them.
_COMMANDS = {
    "link": "run a link command, with its device link planned",
    "plan": "print that plan and link nothing",
    "targets": "print the canonical names of device targets",
    "flags": "print compile or link flags for a Makefile",
    "compile": "run a compile command, with its device and host passes side by side",
    "inspect": "show the targets, kernels, exports and imports of files",
    "check": "fail if a binary or a wheel has lost kernels or holds stale copies",
    "report": "show each kernel's spills, registers, local memory and code size",
    "diff": "say whether a shared library's consumers load with a new build, or wheel",
    "prelink": "make a static library that links without Syclink or a SYCL compiler",
    "doctor": "report on the compiler, its backends and the devices",
    "cache": "show or clear the cache",
    "init": "write the Meson subproject",
    "cmake-dir": "print the folder of the CMake package, for -DSyclink_DIR=",
    "cmake-include": "print the file that makes an unchanged CMake project use Syclink",
    "wrapper-dir": "print a folder whose icpx compiles and links through Syclink",
    "hook": "",
    "configure": "",
}


def _usage() -> str:
    rows = [f"  {name:<15}{text}" for name, text in _COMMANDS.items() if text]
    ending = "`syclink COMMAND --help` says more."
    return "\n".join(("usage: syclink COMMAND ...", "", "commands:", *rows, "", ending))


def _dispatch(words: list[str]) -> int:
    """Import the module of the command that `words` name, and run it."""
    opened: list[Cache] = []

    def open_cache() -> Cache:
        from syclink.cache.store import Cache

        if not opened:
            opened.append(Cache())
        return opened[0]

    if not words:
        raise UsageError(f"no command\n{_usage()}")
    if words[0] in ("-h", "--help", "--version"):
        print(f"syclink {__version__}" if words[0] == "--version" else _usage())
        return 0
    if sys.platform != "linux" or os.uname().machine != "x86_64":
        raise SyclinkError("Syclink runs only on Linux for x86-64")
    if words[0] not in _COMMANDS:
        raise UsageError(f"unknown command '{words[0]}'{did_you_mean(words[0], list(_COMMANDS))}")
    process.raise_on_signals()
    # Our tools, such as an MPI wrapper, must find the real compiler too.
    folders = [each for each in os.get_exec_path() if not stand_in.is_wrapper_folder(each)]
    if folders != os.get_exec_path():
        os.environ["PATH"] = ":".join(folders)
    if words[0] in ("compile", "hook"):
        gc.disable()  # These are short, and make many small objects but few reference cycles.
    if log.is_on():
        process.log_command(f"syclink {__version__} in {os.getcwd()}", words)
    command = __import__(f"syclink.cli.{words[0].replace('-', '_')}", fromlist=["run"])
    try:
        status: int = command.run(words[1:], open_cache)
    except HelpRequest as request:
        about = (command.__doc__ or "").strip()
        print(f"usage: syclink {getattr(command, 'USAGE', '')}\n\n{about}\n{request}")
        status = 0
    sys.stdout.flush()
    return status


def main(words: list[str] | None = None) -> int:
    """Run the `syclink` command, and return its exit status."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller has closed it
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="surrogateescape")  # paths are bytes
    try:
        return _dispatch(sys.argv[1:] if words is None else words)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (SyclinkError, OSError) as error:
        return report(error)
    except MemoryError:
        return report(SyclinkError("out of memory"))
    except process.Interrupted as stop:
        process.stop_descendants()  # including those that no thread was waiting for
        return stop.exit_status
