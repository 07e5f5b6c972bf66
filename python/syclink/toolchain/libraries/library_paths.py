"""Finds the device libraries that a dry run names."""

import glob
import os

from syclink.toolchain.probe.dry_run import DryRun

# The folders that hold device libraries in various releases, relative to the SYCL runtime's.
_FOLDERS = ("clc", "dpcpp-*/sycl", "dpcpp-*/clc", "clang/*/lib", "dpcpp-*/lib/clang/*/lib")


def _is_library(path: str) -> bool:
    return path.endswith((".bc", ".o")) and not path.startswith(("<", "-"))


def with_real_libraries(run: DryRun, library_folder: str) -> DryRun:
    """Correct the libraries' paths. Under -### the driver prints the first path that it tries."""

    def real(word: str) -> str:
        if not _is_library(word) or not os.path.isabs(word) or os.path.exists(word):
            return word
        folder, name = os.path.split(word)
        root = glob.escape(library_folder)
        # Newer releases give one name to every triple's library, each in a folder of its own.
        tails = map(glob.escape, (f"{os.path.basename(folder)}/{name}", name))
        patterns = (f"{root}/{subfolder}/{tail}" for tail in tails for subfolder in _FOLDERS)
        return next((path for pattern in patterns for path in sorted(glob.glob(pattern))), word)

    return run._replace(commands=[list(map(real, command)) for command in run.commands])


def libraries_of(run: DryRun) -> list[str]:
    """List the device libraries that the driver would link."""
    paths = (word.removeprefix("-input=") for command in run.commands for word in command)
    return list(dict.fromkeys(p for p in paths if _is_library(p) and os.path.isfile(p)))
