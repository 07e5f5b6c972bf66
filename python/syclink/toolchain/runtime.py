"""The SYCL runtime: what the host link needs of it, and what it can link by itself."""

import os

from syclink.formats.files import View
from syclink.linkline import driver, ld
from syclink.linkline.driver import Argument
from syclink.targets.target import INTEL_GPU, DeviceTarget
from syclink.toolchain.compiler import TEMPORARY, Compiler
from syclink.toolchain.pipeline import IMAGE_DEPENDENCIES

DYNAMIC_LINK_FUNCTION = "urProgramDynamicLinkExp"
UNIFIED_RUNTIME_LOADER = "libur_loader.so.0"

# The families whose images the runtime can link, and whether that takes Unified Runtime's
# dynamic link, as native code does.
_RUNTIME_LINKING = {"spir64": False, "spirv64": False, "spir64_gen": True, INTEL_GPU: True}
_LEFT_TO_THE_DRIVER = ("gcc", "gcc_s", "gcc_eh")


def host_libraries(compiler: Compiler, shared: bool, choices: list[Argument]) -> list[str]:
    """Linker arguments for what `-fsycl` and these flags would have put on the link line."""
    flags = [("-fsycl",), *([("-shared",)] if shared else []), *choices]

    def find() -> tuple[list[str], list[str]]:
        own_folder = compiler.library_folder  # first, as it tells a compiler that is no SYCL one
        command = compiler.dry_run(flags, f"{compiler.path} cannot link").commands[-1]
        options = ld.parse_options(command[1:])
        last_object = max(i for i, o in enumerate(options) if (o.name, o.value) == ("", TEMPORARY))
        libraries = [
            option
            for option in options[last_object + 1 :]
            if option.name != "library-path"
            and option.value not in _LEFT_TO_THE_DRIVER
            and not os.path.basename(option.value).startswith("crt")
        ]
        wanted = [f"lib{o.value}.so" for o in libraries if o.value.startswith(("mkl", "tbb"))]
        folders = [own_folder] + [
            os.path.realpath(option.value)
            for option in options
            if option.name == "library-path"
            and any(os.path.exists(os.path.join(option.value, name)) for name in wanted)
        ]
        words = [word for option in libraries for word in option.words]
        return [*(f"-L{folder}" for folder in dict.fromkeys(folders)), *words], []

    words: list[str] = compiler.remember(["host", *driver.flatten(flags)], find)
    # Vendor libraries call each other without recording it, so they must all be kept.
    state = "--no-as-needed" if choices else "--as-needed"
    return ["--push-state", "-Bdynamic", "--no-whole-archive", state, *words, "--pop-state"]


def has_dynamic_link(compiler: Compiler) -> bool:
    """Loaders with and without the function carry one version number, so look for its name."""
    loader = os.path.join(compiler.library_folder, UNIFIED_RUNTIME_LOADER)
    name = f"\0{DYNAMIC_LINK_FUNCTION}\0".encode()
    return os.path.isfile(loader) and View.of_file(loader).find(name) >= 0


def linking_obstacle(compiler: Compiler, target: DeviceTarget) -> str:
    if target.family not in _RUNTIME_LINKING:
        return f"the SYCL runtime cannot link {target} images"
    if not compiler.knows(IMAGE_DEPENDENCIES):
        return "runtime linking needs icpx 2025.1 or later"
    if _RUNTIME_LINKING[target.family] and not has_dynamic_link(compiler):
        return f"this SYCL runtime lacks {DYNAMIC_LINK_FUNCTION}, which came in 2026.0"
    return ""


def library_names(compiler: Compiler) -> list[str]:
    """What a link by another compiler needs, as `-l` names."""
    options = ld.parse_options(host_libraries(compiler, shared=True, choices=[]))
    names = (option.value for option in options if option.name == "library")
    return list(dict.fromkeys(name for name in names if name not in ("c", "dl")))
