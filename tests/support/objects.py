"""Test objects, compiled once by the real compiler and shared by all tests and workers."""

import fcntl
import functools
import hashlib
import os
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

from support.commands import ROOT, run

SOURCES = ROOT / "tests/sources"
STORE = ROOT / ".dev/objects"

JIT, CPU, NVIDIA, AMD = "spir64", "spir64_x86_64", "nvidia_gpu_sm_80", "amd_gpu_gfx90a"
EVERY = f"{JIT},{CPU},{NVIDIA},{AMD}"


def prefix_of(version=None):
    if version is None:
        return Path(shutil.which("icpx")).parents[1]
    return Path(os.environ["SYCLINK_DEV_DIR"]) / f"icpx-{version}"


def environment_of(version):
    """For a release other than the one under test."""
    prefix = prefix_of(version)
    return {
        "PATH": f"{prefix}/gnu:{prefix}/bin:{os.environ['PATH']}",
        "ICPXCFG": f"{prefix}/bin/x86_64-conda-linux-gnu-icpx.cfg",
        "OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors",
    }


@functools.cache
def release():
    return tuple(map(int, re.search(r" (\d+)\.(\d+)\.", run("icpx", "--version").stdout).groups()))


def llvm_tool(name):
    return prefix_of() / "bin/compiler" / name


def sdk_flags():
    rocm = Path(os.environ["ROCM_PATH"]) / "lib/amdgcn/bitcode"
    return [f"--cuda-path={os.environ['CUDA_PATH']}", f"--rocm-device-lib-path={rocm}"]


def flags_for(targets, *flags):
    """Syclink's compile flags, less its hook, for targets that the compiler has no alias for."""
    words = run("syclink", "flags", "--compile", "--device-targets", targets, "--", *flags).stdout
    return [word for word in shlex.split(words) if not word.startswith("-B")]


def built_once(name, source, flags, version=None):
    """The stored file `name` that icpx makes of a source with these flags."""
    texts = [(SOURCES / file).read_text() for file in (source, "launch.hpp", "device_global.hpp")]
    key = hashlib.sha256(repr((flags, texts, str(prefix_of(version)))).encode()).hexdigest()
    path = STORE / key[:16] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_suffix(f".partial{path.suffix}")
            environment = environment_of(version) if version else None
            run("icpx", "-w", source, *flags, "-o", partial, env=environment, cwd=SOURCES)
            partial.chmod(0o444)
            partial.rename(path)
    return path


def compiled(source, targets=JIT, *flags, version=None, pic=True, **macros):
    """An object of a source, which is plain C++ if there are no targets.

    launch.hpp's kernels do without sycl.hpp. SYCL_HEADERS=1 brings it in, at seconds for each
    target, for a test that depends on what the headers put into an object.
    """
    if version:  # launcher() serves only the release under test
        macros["SYCL_HEADERS"] = 1
    words = ["-c", *(["-fPIC"] if pic else []), *flags]
    words += ["-fsycl", f"-fsycl-targets={targets}", *sdk_flags()] if targets else []
    words += [f"-D{name}={value}" for name, value in sorted(macros.items())]
    name = macros.get("KERNEL") or macros.get("NAME") or Path(source).stem
    return built_once(f"{name}.o", source, words, version)


def from_text(name, text, targets=JIT, *flags, **macros):
    """An object `name`.o of a few lines of source, which may use launch.hpp and SIDE()."""
    side = "#ifdef __SYCL_DEVICE_ONLY__\n#define SIDE(d, h) d\n#else\n#define SIDE(d, h) h\n#endif"
    header = '#include "launch.hpp"' if targets else ""
    text = f"{header}\n{side}\n{textwrap.dedent(text)}\n"
    source = STORE / "texts" / hashlib.sha256(text.encode()).hexdigest()[:16] / f"{name}.cpp"
    if not source.exists():
        source.parent.mkdir(parents=True, exist_ok=True)
        partial = source.with_suffix(f".{os.getpid()}")
        partial.write_text(text)
        partial.rename(source)
    return compiled(source, targets, "-I.", *flags, **macros)


def returning(expression, prelude="", targets=JIT, *flags, entry="first", kernel="K", **macros):
    """`entry`() returns an expression of x, which is 14, from a kernel."""
    body = f"on_device<class {kernel}>(14, [](int x) -> int {{ return {expression}; }})"
    text = f'{prelude}\nclass {kernel};\nextern "C" int {entry}() {{ return {body}; }}'
    return from_text(kernel, text, targets, *flags, **macros)


@functools.cache
def launcher():
    """The library that starts the kernels that were compiled without sycl.hpp."""
    prefix = prefix_of()
    headers = [f"-isystem{prefix}/include", f"-isystem{prefix}/include/sycl"]
    flags = ["-O0", "-fPIC", "-shared", *headers, "-lsycl", f"-Wl,-rpath,{prefix}/lib"]
    return built_once("launcher.so", "launcher.cpp", flags)


def main():
    return compiled("main.cpp", None)


def first(targets=JIT, *flags, **more):
    """first() returns 11 from kernel A."""
    macros = {"ENTRY": "first", "KERNEL": "A", "VALUE": 11} | more
    return compiled("constant.cpp", targets, *flags, **macros)


def second(targets=JIT, *flags, **more):
    """second() returns 22 from kernel B."""
    return first(targets, *flags, **{"ENTRY": "second", "KERNEL": "B", "VALUE": 22} | more)


def caller(callee="scale", targets=JIT, *flags, **more):
    """first() returns callee(14) from kernel Call."""
    macros = {"ENTRY": "first", "KERNEL": "Call", "CALLEE": callee} | more
    return compiled("caller.cpp", targets, *flags, **macros)


def real_caller():
    """caller() as sycl.hpp makes it. That takes seconds, so tests of every target share one."""
    return caller(targets=EVERY, SYCL_HEADERS=1)


def device_only_caller(callee="scale"):
    return caller(callee, f"{JIT},{CPU}", DEVICE_ONLY=1)


def second_caller(callee="scale"):
    return caller(callee, JIT, ENTRY="second", KERNEL="CallAgain")


def function(name="scale", body="3*x", targets=JIT, *flags, **more):
    return compiled("function.cpp", targets, *flags, NAME=name, BODY=body, **more)


def library(*flags, targets=CPU, **changes):
    macros = {"FACTOR": 3, "HOST_BIAS": 0, "KERNEL_VALUE": 22} | changes
    return compiled("library.cpp", targets, *flags, **macros)


def needs(least):
    if release() < least:
        pytest.skip("this release of the compiler lacks the feature")


def needs_ocloc():
    assert shutil.which("ocloc"), "./dev can install ocloc only where apt has a Debian source"
    needs((2025, 1))  # Debian's ocloc aborts on what 2024.2 adds to every kernel
