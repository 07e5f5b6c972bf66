"""Takes the new offload driver's linker wrapper out of a link whose device code is ours.

Where that driver is the default, it runs the wrapper even without -fsycl, and the wrapper links
device code before it calls the linker. No flag can prevent it in link flags that g++ may get too.
"""

from __future__ import annotations

from syclink.driver import discovery
from syclink.linkline import response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syclink.cache.store import Cache

_NAME = "clang-linker-wrapper"
_LINKER = "--linker-path="
# The wrapper's other options come before that one.
_LATER_OPTIONS = ("--compress", "--compression-level", "--wrapper-jobs")


def command_in_place_of(arguments: list[str], cache: Cache) -> list[str]:
    """Return the linker's command, or the real wrapper's if other device code may need it."""
    caller = discovery.calling_driver()
    words = response.expand(arguments)
    place = next((i for i, word in enumerate(words) if word.startswith(_LINKER)), None)
    offloads_more = caller.offloads_openmp or caller.has_flag("--offload-link", "--hip-link")
    is_sycl_driver = discovery.sycl_compiler_behind(caller.program[0])
    if place is None or offloads_more or "-lomptarget" in words or not is_sycl_driver:
        return [discovery.real_program(caller, _NAME, cache), *arguments]
    rest = words[place + 1 :]
    rest = [w for w in rest if w != "--" and w.partition("=")[0] not in _LATER_OPTIONS]
    return response.fit([words[place].removeprefix(_LINKER)], rest)
