"""Describes the SYCL runtime: the libraries it adds to the host link, and what it can link."""

import os
from collections.abc import Sequence

from syclink.driver import flag_table, runtime_names
from syclink.driver.line import SYCL, Argument, flatten
from syclink.formats.files import View
from syclink.linkline import ld
from syclink.targets.target import INTEL_GPU, DeviceTarget
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import TEMPORARY

IMAGE_DEPENDENCIES = "-fsycl-allow-device-image-dependencies"
DYNAMIC_LINK_FUNCTION = "urProgramDynamicLinkExp"
UNIFIED_RUNTIME_LOADER = "libur_loader.so.0"

# The families whose images the runtime can link. True marks native code, for which it needs Unified
# Runtime's dynamic link.
_RUNTIME_LINKING = {"spir64": False, "spirv64": False, "spir64_gen": True, INTEL_GPU: True}


class Runtime:
    """The SYCL runtime that comes with one compiler."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler

    def include_folders(self) -> list[str]:
        """List the folders of the runtime's headers, which -fsycl puts on the include path."""

        def find() -> tuple[list[str], list[str]]:
            failure = f"{self._compiler.path} cannot compile SYCL"
            run = self._compiler.dry_run([SYCL, ("-c",)], failure, source=True)
            words = (word for command in run.commands for word in command if os.path.isabs(word))
            found = [word for word in words if os.path.isfile(f"{word}/sycl/sycl.hpp")]
            return list(dict.fromkeys(map(os.path.realpath, found))), []

        folders: list[str] = self._compiler.remember(["include folders"], find)
        return folders

    def host_libraries(self, shared: bool, given: Sequence[Argument]) -> list[str]:
        """Return the linker arguments that `-fsycl` and these flags would have put on the line."""
        choices = [flag for flag in given if flag_table.has(flag, flag_table.RUNTIME)]
        plain = [SYCL, *([("-shared",)] if shared else [])]
        flags = [*plain, *choices]

        def find() -> tuple[list[str], list[str]]:
            self._compiler.identify(plain)  # fails with a clear error if it lacks SYCL
            run = self._compiler.dry_run(flags, f"{self._compiler.path} cannot link")
            return runtime_words(run.commands[-1], self._compiler.library_folder), []

        words: list[str] = self._compiler.remember(["runtime libraries", *flatten(flags)], find)
        # Vendor libraries call each other without DT_NEEDED entries, so all must be kept.
        state = "--no-as-needed" if choices else "--as-needed"
        return ["--push-state", "-Bdynamic", "--no-whole-archive", state, *words, "--pop-state"]

    def library_names(self) -> list[str]:
        """List the `-l` names that a link by another compiler needs."""
        options = ld.parse_options(self.host_libraries(shared=True, given=()))
        names = (option.value for option in options if option.name == "library")
        return list(dict.fromkeys(name for name in names if name not in ("c", "dl")))

    def has_dynamic_link(self) -> bool:
        """Say whether Unified Runtime can link native code. Its version does not show that."""
        loader = os.path.join(self._compiler.library_folder, UNIFIED_RUNTIME_LOADER)
        name = f"\0{DYNAMIC_LINK_FUNCTION}\0".encode()
        return os.path.isfile(loader) and View.of_file(loader).find(name) >= 0

    def linking_obstacle(self, target: DeviceTarget) -> str:
        """Say why the SYCL runtime cannot link this target's images, or return "" if it can."""
        if target.family not in _RUNTIME_LINKING:
            return f"the SYCL runtime cannot link {target} images"
        if not self._compiler.knows(IMAGE_DEPENDENCIES):
            return "runtime linking needs icpx 2025.1 or later"
        if _RUNTIME_LINKING[target.family] and not self.has_dynamic_link():
            return f"this SYCL runtime lacks {DYNAMIC_LINK_FUNCTION}, which came in 2026.0"
        return ""


def runtime_words(host_link: list[str], own_folder: str) -> list[str]:
    """Pick the runtime libraries, and their folders, from a dry run's command for the linker."""
    options = ld.parse_options(list(map(_as_l_option, host_link[1:])))
    last_object = max(i for i, o in enumerate(options) if not o.name and TEMPORARY in o.value)
    libraries = [
        option
        for index, option in enumerate(options)
        if (index > last_object or (option.name == "library" and option.value.startswith("sycl")))
        and option.name != "library-path"
        and option.value not in runtime_names.GCC_SUPPORT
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
    return [*(f"-L{folder}" for folder in dict.fromkeys(folders)), *words]


def _as_l_option(word: str) -> str:
    """Rewrite the SYCL runtime's path as the `-l` option that build systems and links expect."""
    name = os.path.basename(word)
    is_runtime = os.path.isabs(word) and name.startswith(runtime_names.SYCL_STEM)
    return f"-l{name[3:-3]}" if is_runtime and name.endswith(".so") else word
