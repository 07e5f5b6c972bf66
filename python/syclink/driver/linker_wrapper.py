"""Bypasses the new offload driver's linker wrapper when Syclink links the device code.

Where that driver is the default, it runs the wrapper even without -fsycl, and the wrapper links
device code before it calls the linker. No flag that g++ would also accept can prevent that.
"""

from syclink.cache.store import Cache
from syclink.driver import discovery
from syclink.linkline import response

_NAME = "clang-linker-wrapper"
_LINKER = "--linker-path="
# The wrapper's options that may follow --linker-path. All its others come before it.
_LATER_OPTIONS = ("--compress", "--compression-level", "--wrapper-jobs")


def command_in_place_of(arguments: list[str], cache: Cache) -> list[str]:
    """Return the linker's command, or the real wrapper's if other device code may need it."""
    caller = discovery.calling_driver()
    words = response.expand(arguments)
    index = next((i for i, word in enumerate(words) if word.startswith(_LINKER)), None)
    offloads_more = caller.offloads_openmp or caller.has_flag("--offload-link", "--hip-link")
    is_sycl_driver = discovery.sycl_compiler_behind(caller.program[0])
    if index is None or offloads_more or "-lomptarget" in words or not is_sycl_driver:
        return [discovery.real_program(caller, _NAME, cache), *arguments]
    rest = words[index + 1 :]
    rest = [w for w in rest if w != "--" and w.partition("=")[0] not in _LATER_OPTIONS]
    return response.fit([words[index].removeprefix(_LINKER)], rest)
