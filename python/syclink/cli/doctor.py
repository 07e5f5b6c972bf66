"""`syclink doctor`: reports on the compiler, its backends and the devices."""

import argparse
import json

from syclink import __version__
from syclink.cache.store import OpenCache
from syclink.toolchain.compiler import Compiler

_JSON_VERSION = 1
_ANSWERS = {True: "yes", False: "no", None: "unknown, the query failed"}


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = argparse.ArgumentParser(
        prog="syclink doctor", description="Reports on the compiler, its backends and the devices."
    )
    parser.add_argument("--compiler", default="", metavar="PATH", help="the SYCL compiler")
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments = parser.parse_args(words)
    compiler = Compiler.find(open_cache(), arguments.compiler)
    tested, backends, devices = compiler.is_tested, compiler.backends(), compiler.devices()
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

    print(f"syclink   {__version__}, cache in {open_cache().folder}")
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
        if backend.adapter_problem:
            print(f"  {'':<14} builds, but cannot run here: {backend.adapter_problem}")
            print(f"  {'':<14} to get it, {backend.adapter_fix}")
    print("\ndevices" if devices else "\ndevices   none found; linking needs none")
    why = f" ({obstacle})" if (obstacle := compiler.dynamic_link_obstacle()) else ""
    for device in devices:
        print(f"  {device.id:<14} {device.name}")
        print(f"  {'':<14} links native code dynamically: {_ANSWERS[device.dynamic_link]}{why}")
    return 0
