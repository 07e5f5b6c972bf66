"""Runs a host pass in two halves, without the host's copies of kernels and through the cache.

SYCL's headers make the host compile every kernel's body, in functions that only a debugger calls.
We empty those between the front end and the optimizer. An edit to device code then usually leaves
the optimizer's input as it was, and the object comes from the cache.
"""

import os
import sys

from syclink import log, patterns, process
from syclink.cache.entries import MODULES
from syclink.cache.keys import file_digest, file_stamp, key_of
from syclink.cache.store import Cache
from syclink.compile import host_flags
from syclink.compile.jobs import capture_pass
from syclink.compile.known_headers import HOST_KERNEL, known_header
from syclink.compile.steps import output_of
from syclink.errors import SyclinkError
from syclink.formats.files import View
from syclink.scratch import write_to
from syclink.toolchain.probe.dry_run import Command

_FEWEST_KERNELS = 8  # with fewer, the steps cost more than they save
_CALLS_A_KERNEL = patterns.deferred(
    r"_ZN4sycl3_V16detail(?:16runKernelWithArgI|19runKernelWithoutArgI"
    r"|10HostKernelI.*E23InstantiateKernelOnHostEv$)"
)
_OF_THE_COMPILER = ("_ZN4sycl", "_ZNK4sycl", "_ZTVN4sycl", "_ZTIN4sycl", "__svml_")


def is_worth_halving(command: Command, integration_header: str) -> bool:
    return (
        integration_header.count("getName()") >= _FEWEST_KERNELS
        and host_flags.can_be_halved(command)
        and known_header(command, HOST_KERNEL) is not None
    )


def run_in_halves(command: Command, folder: str, cache: Cache) -> bool:
    """Write the pass's object and messages, and return True; or leave all to the whole pass.

    The whole pass also reports an error, or a back end's warning, which needs the source's text.
    """
    whole, output = f"{folder}/host.bc", output_of(command)
    front = capture_pass(host_flags.front_half(command, whole))
    if front.status:
        return False
    try:
        lean = _without_kernels(command, whole)
        needed = _undefined(command, whole) if lean else set()
        # The host linker must take the archive members that it would have taken for the kernels.
        # Any other symbol that the object lacks is one that the optimizer made needless.
        is_lean = (
            lean is not None
            and needed <= _undefined(command, lean)
            and _back_half(command, lean, cache)
            and not _kernels_need_any(command, whole, needed - _undefined(command, output))
        )
    except SyclinkError:  # our reader knows only what device code may hold
        is_lean = False
    if is_lean:
        log.write("compile", "the host pass has no code for kernels")
    elif not _back_half(command, whole, cache):
        return False
    sys.stdout.write(front.output)
    sys.stderr.write(front.messages)
    return True


def _tool(command: Command, name: str, *arguments: str) -> str:
    words = [os.path.join(os.path.dirname(command[0]), name), *arguments]
    return process.capture(words).check(f"{name} failed").output


def _calls_a_kernel(name: str) -> bool:
    return bool(_CALLS_A_KERNEL.match(name))


def _without_kernels(command: Command, whole: str) -> str | None:
    """Write the bitcode without all that only kernels need. Return its path, if there is any."""
    from syclink.formats.llvm import edit

    view, emptied, lean = View.of_file(whole), f"{whole}.emptied", f"{whole}.lean"
    content = edit.emptied(view, _calls_a_kernel)
    if content == view.read():
        return None
    write_to(emptied, content)
    _tool(command, "llvm-link", emptied, "-o", lean)  # it drops what is no longer used
    write_to(
        lean, edit.with_source_name(View.of_bytes(View.of_file(lean).read(), lean), command[-1])
    )
    return lean


def _kernels_need_any(command: Command, whole: str, names: set[str]) -> bool:
    """Say whether the host's copies of the kernels reach one of these undefined symbols."""
    from syclink.formats.llvm import edit

    if not names:
        return False
    rooted, kernels = f"{whole}.rooted", f"{whole}.kernels"
    write_to(rooted, edit.rooted_at(View.of_file(whole), _calls_a_kernel))
    _tool(command, "llvm-link", rooted, "-o", kernels)
    return not names.isdisjoint(_undefined(command, kernels))


def _undefined(command: Command, path: str) -> set[str]:
    """Name the symbols that a file needs, other than those of the languages' runtime libraries."""
    import ctypes

    runtime = ctypes.CDLL("libstdc++.so.6")  # a search there also covers libm and libc
    names = _tool(command, "llvm-nm", "--undefined-only", "--just-symbol-name", path).split()
    return {
        name for name in names if not (name.startswith(_OF_THE_COMPILER) or hasattr(runtime, name))
    }


def _back_half(command: Command, bitcode: str, cache: Cache) -> bool:
    """Make the pass's object from bitcode. Return False if the back end has anything to say."""
    words, output = host_flags.back_half(command), output_of(command)
    key = key_of("host object", file_stamp(command[0]), *words, file_digest(bitcode))
    if (stored := cache.get(MODULES, key, f"the host code of {command[-1]}")) is not None:
        log.write("compile", "the host's object comes from the cache")
        write_to(output, stored)
        return True
    result = capture_pass([*words, "-o", output, "-x", "ir", bitcode])
    if result.status or result.output or result.messages:
        return False
    cache.put(MODULES, key, View.of_file(output).read())
    cache.trim()
    return True
