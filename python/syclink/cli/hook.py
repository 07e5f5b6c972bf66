"""`syclink hook TOOL ARGS...`: runs in place of a driver's tool, for the scripts in hooks/."""

from syclink.cache.store import OpenCache
from syclink.errors import UsageError


def run(words: list[str], open_cache: OpenCache) -> int:
    if not words:
        raise UsageError("`syclink hook` is for compiler drivers to call")
    if words[0].startswith("ld"):
        from syclink.frontend import link_hook

        return 1 if link_hook.run(words[0], words[1:], open_cache()) else 0
    if words[0].endswith("linker-wrapper"):
        from syclink import process
        from syclink.driver import linker_wrapper

        command = linker_wrapper.command_in_place_of(words[1:], open_cache())
        return 1 if process.call(command) else 0
    from syclink.compile import command as compiles
    from syclink.compile import hook
    from syclink.frontend.sycl_compile import backend_by_units

    if words[0] == compiles.CCACHE_HOOK:
        return compiles.run_for_ccache(words[1:], open_cache(), backend_by_units)
    return 1 if hook.run(words[0], words[1:], open_cache(), backend_by_units) else 0
