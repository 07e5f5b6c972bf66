"""The flags that a build file needs, so that it need know nothing of triples or hooks."""

from syclink.linkline import driver, handover
from syclink.linkline.options import Options
from syclink.run.plain import device_arguments
from syclink.run.settings import Settings
from syclink.toolchain import spelling
from syclink.toolchain.compiler import Compiler


def compile_flags(compiler: Compiler, settings: Settings) -> list[str]:
    return [*driver.flatten(device_arguments(compiler, settings)), handover.COMPILE_HOOK_FLAG]


def link_options(compiler: Compiler, settings: Settings, options: Options) -> list[str]:
    """They name the compiler and the SDKs, so that the link needs no environment variables."""
    sdk = spelling.sdk_flags(settings.device.targets, settings.driver_flags)
    words = [word for word in options.words if not word.startswith("--compiler=")]
    return [*words, f"--compiler={compiler.path}", *map(handover.driver_flag, [("-fsycl",), *sdk])]


def link_flags(compiler: Compiler, settings: Settings, options: Options) -> list[str]:
    """For any driver."""
    words = link_options(compiler, settings, options)
    return [handover.LINK_HOOK_FLAG, *map(handover.encode, words)]


def consumer_flags(options: list[str]) -> list[str]:
    """A static library's device link is its consumer's. These hold no path, so they install."""
    kept = (word for word in options if word.startswith(("--allow=", "--backend-options=")))
    return list(map(handover.encode, dict.fromkeys((handover.REQUIRED, *kept))))
