"""Computes the flags for a build file, which then needs no knowledge of triples or hooks."""

from syclink.driver.line import SYCL, flatten
from syclink.frontend import source_options
from syclink.linkline import handover, options
from syclink.settings import Settings
from syclink.toolchain import commands
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler


def compile_flags(compiler: Compiler, settings: Settings, records_options: bool) -> list[str]:
    """Return the flags that compile SYCL sources through the compile hook."""
    recorded = settings.options.backend_options if records_options else ()
    flags = flatten(commands.compile_flags(compiler, settings.device, recorded))
    return [*flags, handover.COMPILE_HOOK_FLAG]


def compile_macro(compiler: Compiler, settings: Settings, is_own: bool) -> str:
    """Return the macro that `syclink compile` turns into such flags, for a target or one source."""
    targets = settings.device.targets
    sdk = map(options.driver_flag, spelling.sdk_flags(targets, settings.device.common))
    words = [source_options.OWN.word()] * is_own + [options.COMPILER.word(compiler.path), *sdk]
    words += [options.DEVICE_TARGETS.word(",".join(map(str, targets)))] * bool(targets)
    words += [source_options.INHERITS.word()] * (options.INHERIT in settings.options.build_targets)
    backend = map(options.BACKEND_OPTIONS.word, settings.options.backend_options)
    return source_options.macro_flag([*words, *backend])


def link_options(compiler: Compiler, settings: Settings) -> options.LinkOptions:
    """Return the link options with the compiler's and SDKs' paths, so no variables are needed."""
    sdk = spelling.sdk_flags(settings.device.targets, settings.device.common)
    paths = options.COMPILER.word(compiler.path), *map(options.driver_flag, [SYCL, *sdk])
    return settings.options.without(options.COMPILER).plus(*paths)


def link_flags(compiler: Compiler, settings: Settings) -> list[str]:
    """Return the flags that make any driver link through our hook, with those options."""
    return [handover.LINK_HOOK_FLAG, *map(handover.encode, link_options(compiler, settings).words)]


def consumer_flags(given: options.LinkOptions) -> list[str]:
    """Return the flags that a static library passes on to the links that use it.

    They hold no path, so they can be written to installed files.
    """
    kept = (word for word in given.words if options.ALLOW.is_in([word]))
    return list(map(handover.encode, dict.fromkeys((options.REQUIRED.word(), *kept))))
