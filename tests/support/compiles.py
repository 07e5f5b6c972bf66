"""Runs `syclink compile`, and reads what it did from its log."""

import os
import re
from pathlib import Path

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.objects import bundles

from support import objects as o
from support.commands import ROOT, run
from support.textual_ir import print_module

QUICK = """
template <class Name, class Body> [[clang::sycl_kernel]] void entry(const Body &body) { body(); }
template <class Body> void unnamed(const Body &body) { entry<Body>(body); }
"""
"""Defines kernels without sycl.hpp."""


def ours(*command, env=None, **keywords):
    Path("log").unlink(missing_ok=True)
    environment = {"SYCLINK_LOG": Path("log").absolute()} | (env or {})
    return run("syclink", "compile", "--", *command, env=environment, **keywords)


def in_parallel(*command, tokens=7, env=None, **keywords):
    """Compiles under a jobserver, so that passes overlap however busy the machine is."""
    os.mkfifo("tokens")
    pipe = os.open("tokens", os.O_RDWR)
    try:
        os.write(pipe, b"+" * tokens)
        offer = {"MAKEFLAGS": f"-j --jobserver-auth=fifo:{os.getcwd()}/tokens"}
        result = ours(*command, env=offer | (env or {}), **keywords)
        os.write(pipe, b"+")
        assert len(os.read(pipe, 100)) == tokens + 1, "a token was not returned"
        return result
    finally:
        os.close(pipe)
        os.unlink("tokens")


def compile_log():
    return Path("log").read_text()


def compile_text(name, text, *flags, **keywords):
    """Write `name`.cpp, which may use tests/sources/launch.hpp, and return our compile's object."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(f"{name}.cpp").write_text(f'#include "launch.hpp"\n{text}\n')
    words = ["-fsycl", "-w", "-fPIC", f"-I{ROOT}/tests/sources", *flags]
    ours("icpx", *words, "-c", f"{name}.cpp", "-o", f"{name}.o", **keywords)
    return f"{name}.o"


def outcome(command, *files):
    """Run a command in a clean folder, and return all that it printed and wrote."""
    for name in files:
        Path(name).unlink(missing_ok=True)
    result = command()
    written = [content_of(name) if Path(name).exists() else None for name in files]
    return result.returncode, result.stdout, result.stderr, written


def content_of(name):
    # Recording the kernels' function objects changes the bitcode's bytes, but not its IR.
    file = elf.Elf(view := View.of_bytes(Path(name).read_bytes(), name))
    sections = [s for s in file.sections() if "offload" not in s.name.lower() and s.size]
    modules = (each.code for each in bundles.read_object(view).bundles)
    code = [print_module(m).encode() if m.startswith(b"BC") else m.read() for m in modules]
    if o.release() < (2025, 3):  # these put a random temporary file's name into the symbol table
        sections = [each for each in sections if each.flags & elf.SHF_ALLOC]
        code.append((run("objdump", "-r", name).stdout + run("nm", name).stdout).encode())
    return b"".join((*code, *(file.content(each).read() for each in sections)))


def device_code_of(name):
    """Returns an object's modules as text, in which file-local kernels have their first names."""
    modules = (each.code for each in bundles.read_object(View.of_file(name)).bundles)
    return [re.sub(r"Z19uid\w{16}vE", "", print_module(each)) for each in modules]
