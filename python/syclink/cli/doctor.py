"""syclink doctor"""

import argparse
import json

from syclink import __version__, cache
from syclink.plan.conflicts import release_of
from syclink.toolchain import health, runtime
from syclink.toolchain.compiler import TESTED_RELEASES, Compiler, find_compiler

_JSON_VERSION = 1
_ANSWERS = {True: "yes", False: "no", None: "unknown, the query failed"}


def run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="syclink doctor", description="Reports on the compiler, its backends and the devices."
    )
    parser.add_argument("--compiler", default="", metavar="PATH", help="the SYCL compiler")
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments = parser.parse_args(words)
    compiler = Compiler(find_compiler(arguments.compiler), cache.Cache())
    line, release = release_of(compiler.producer)
    tested = line == "icpx" and release in TESTED_RELEASES
    backends, devices = health.backends(compiler), health.devices(compiler)
    if arguments.json:
        document = {
            "version": _JSON_VERSION,
            "compiler": {"path": compiler.path, "version": compiler.producer, "tested": tested},
            "runtime": {"folder": compiler.library_folder, "abi": compiler.runtime_abi},
            "backends": [backend._asdict() for backend in backends],
            "devices": [device._asdict() for device in devices],
        }
        print(json.dumps(document, indent=2))
        return 0

    print(f"syclink   {__version__}, cache in {compiler.store.folder}")
    print(f"compiler  {compiler.path}")
    print(f"version   {compiler.producer}" + ("" if tested else ": untested with this Syclink"))
    print(f"runtime   {compiler.runtime_abi} in {compiler.library_folder}\n\nbackends")
    for backend in backends:
        linking = "copy" if backend.runtime_linking_obstacle else "copy or runtime"
        state = f"found; shared libraries by {linking}"
        print(
            f"  {backend.targets:<14} {state if backend.found else f'missing: {backend.problem}'}"
        )
        if backend.fix:
            print(f"  {'':<14} to get it, {backend.fix}")
    print("\ndevices" if devices else "\ndevices   none found; linking needs none")
    why = "" if runtime.has_dynamic_link(compiler) else f" (no {runtime.DYNAMIC_LINK_FUNCTION})"
    for device in devices:
        print(f"  {device.id:<14} {device.name}")
        print(f"  {'':<14} links native code dynamically: {_ANSWERS[device.dynamic_link]}{why}")
    return 0
