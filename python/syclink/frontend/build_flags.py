"""Works out the flags for a build file, so that it need know nothing of triples or hooks."""

from syclink.linkline import handover, options
from syclink.settings import Settings
from syclink.toolchain.compiler import Compiler
from syclink.toolchain.driver_line import SYCL, flatten


def compile_flags(compiler: Compiler, settings: Settings) -> list[str]:
    """Return the flags that compile SYCL sources, with our hook for the dependency file."""
    return [*flatten(compiler.compile_flags(settings.device)), handover.COMPILE_HOOK_FLAG]


def link_options(compiler: Compiler, settings: Settings) -> list[str]:
    """Return the link options, with the compiler and SDKs, so that the link needs no variables."""
    flags = map(options.driver_flag, [SYCL, *compiler.sdk_flags(settings.device)])
    others = settings.options.without(options.COMPILER).words
    return [*others, options.COMPILER.word(compiler.path), *flags]


def link_flags(compiler: Compiler, settings: Settings) -> list[str]:
    """Return the flags that make any driver link through our hook, with those options."""
    return [handover.LINK_HOOK_FLAG, *map(handover.encode, link_options(compiler, settings))]


def consumer_flags(given: options.LinkOptions) -> list[str]:
    """Return the flags that a static library passes to whatever does its device link.

    They hold no path, so they may be installed.
    """
    kept = (
        w for w in given.words if options.ALLOW.is_in([w]) or options.BACKEND_OPTIONS.is_in([w])
    )
    return list(map(handover.encode, dict.fromkeys((options.REQUIRED.word(), *kept))))
