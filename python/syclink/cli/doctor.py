"""Reports on the compiler, its backends and the devices."""

from syclink import __version__
from syclink.cache.entries import MODULES
from syclink.cache.environment import remote_address
from syclink.cache.keys import key_of
from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.toolchain import health
from syclink.toolchain.libraries.runtime import DYNAMIC_LINK_FUNCTION, Runtime
from syclink.toolchain.probe import releases
from syclink.toolchain.probe.compiler import Compiler

_ANSWERS = {True: "yes", False: "no", None: "unknown, the query failed"}


def _test_remote_cache() -> dict[str, object] | None:
    """Read an entry of the remote cache, if one is set. If writing is on, write that first."""
    if (address := remote_address()) is None:
        return None
    from syclink.cache.remote.client import RemoteCache

    remote, key, content = RemoteCache(address), key_of("doctor"), b"written by syclink doctor\n"
    remote.store(MODULES, key, content)
    remote.finish()
    found = remote.result(remote.fetch(MODULES, key, "the doctor's entry"))
    lost = "does not return what was written" if address.writes and found != content else ""
    return {"url": address.location, "write": address.writes, "problem": remote.problem or lost}


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = arguments.parser("doctor", __doc__, prints_json=True)
    parser.add_argument("--compiler", default="", metavar="PATH", help="the SYCL compiler")
    chosen = parser.parse_args(words)
    remote = _test_remote_cache()
    compiler = Compiler.find(open_cache(), chosen.compiler)
    tested = releases.is_tested(compiler.producer)
    backends, devices = health.backends(compiler), health.devices(compiler)
    if chosen.format:
        document = {
            "compiler": {"path": compiler.path, "version": compiler.producer, "tested": tested},
            "runtime": {"folder": compiler.library_folder, "abi": compiler.runtime_abi},
            "backends": [backend._asdict() for backend in backends],
            "devices": [device._asdict() for device in devices],
            "remote_cache": remote,
        }
        arguments.print_json(document)
        return 0

    print(f"syclink   {__version__}, cache in {open_cache().folder}")
    if remote:
        works = "can be read and written" if remote["write"] else "can be read; writing is off"
        print(f"remote    {remote['url']} {remote['problem'] or works}")
    print(f"compiler  {compiler.path}")
    print(f"version   {compiler.producer}" + ("" if tested else ": untested with this Syclink"))
    print(f"runtime   {compiler.runtime_abi} in {compiler.library_folder}\n\nbackends")
    for backend in backends:
        linking = "copy" if backend.runtime_linking_obstacle else "copy or runtime"
        state = f"found; shared libraries by {linking}"
        state = state if backend.found else f"missing: {backend.problem}"
        print(f"  {backend.targets:<14} {state}")
        if backend.fix:
            print(f"  {'':<14} to get it, {backend.fix}")
        if backend.adapter_problem:
            print(f"  {'':<14} builds, but cannot run here: {backend.adapter_problem}")
            print(f"  {'':<14} to get it, {backend.adapter_fix}")
    print("\ndevices" if devices else "\ndevices   none found; linking needs none")
    why = "" if Runtime(compiler).has_dynamic_link() else f" (no {DYNAMIC_LINK_FUNCTION})"
    for device in devices:
        print(f"  {device.id:<14} {device.name}")
        print(f"  {'':<14} links native code dynamically: {_ANSWERS[device.dynamic_link]}{why}")
    return 0
