"""Objects and the oracle's answers, made once and kept on disk for all runs and workers."""

import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "sources"
STORE = SOURCES.parents[2] / ".dev/objects/features"
# Syclink derives the prefix from the object's name, unless it is given one.
FIXED_PREFIX = ("-Xclang", "-fsycl-unique-prefix=uid0123456789abcdef")
THROUGH_SYCLINK = ("syclink", "compile", "--", "icpx")


@functools.cache
def compiler_prefix():
    return Path(shutil.which("icpx")).parents[1]


def stored(name, key, make):
    """The stored file of this name and key. `make` writes it, if nobody has, to a given path."""
    digest = hashlib.sha256(repr((name, key, str(compiler_prefix()))).encode()).hexdigest()
    path = STORE / digest[:16] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_suffix(f".partial{path.suffix}")
            make(partial)
            partial.chmod(0o444)
            partial.rename(path)
    return path


def output_of(*command):
    result = subprocess.run(command, cwd=SOURCES, capture_output=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{shlex.join(map(os.fspath, command))}\n{result.stderr.decode()}")
    return result.stdout


@functools.cache
def with_flags_alone():
    return "icpx", *shlex.split(output_of("syclink", "flags", "--compile").decode())


def route_of(source):
    """The start of the command. Flags alone bring in a hook, which changes only private names."""
    uses_hook = source.family.has_private_names and source.half == "caller"
    return with_flags_alone() if uses_hook else THROUGH_SYCLINK


@functools.cache
def effect_of_syclink(route, flag_set, has_private_names):
    """A digest that changes when Syclink does something else to such an object.

    It is that of a tiny object, so an edit to Syclink's link leaves all stored objects in use.
    """
    macros = ["-DPRIVATE_NAMES"] if has_private_names else []
    # Debug information names the driver's temporary files, which differ in each compile.
    flags = ["-fsycl", *flags_of(flag_set), "-g0", *FIXED_PREFIX, *macros]
    with tempfile.TemporaryDirectory() as folder:
        output_of(*route, *flags, "-c", "canary.cpp", "-o", f"{folder}/canary.o")
        return hashlib.sha256(Path(folder, "canary.o").read_bytes()).hexdigest()


def flags_of(flag_set):
    targets = f"-fsycl-targets={','.join(flag_set.targets)}"
    return [targets, *flag_set.compile_only, *flag_set.link_too]


def compile_command(source, with_syclink=True):
    """It runs in SOURCES, and lacks -o."""
    start = route_of(source) if with_syclink else ["icpx"]
    flags = [*flags_of(source.flag_set), *source.family.compile_only, *source.family.link_too]
    return [*start, "-fsycl", *flags, "-w", "-fPIC", "-c", f"{source.name}.cpp"]


def object_of(source, with_syclink=True):
    command = compile_command(source, with_syclink)
    files = f"{source.name}.cpp", f"{source.family.stem}.hpp", "checks.hpp"
    files += tuple(word for word in command if word.endswith((".hxx", ".hpp")))
    key = command.copy()
    if with_syclink:
        has_private_names = source.family.has_private_names
        key.append(effect_of_syclink(route_of(source), source.flag_set, has_private_names))
    return compiled(f"{source.name}.o", command, key, files)


def main_object():
    """It has no device code."""
    command = ["icpx", f"-isystem{compiler_prefix()}/include", "-w", "-fPIC", "-c", "main.cpp"]
    return compiled("main.o", command, command, ("main.cpp", "checks.hpp"))


def compiled(name, command, key, files):
    texts = [(SOURCES / file).read_text() for file in files]
    return stored(name, (key, texts), lambda path: output_of(*command, "-o", path))
