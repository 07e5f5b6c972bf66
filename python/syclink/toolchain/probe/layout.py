"""Reads from a dry run of a SYCL link where a compiler keeps its tools and its runtime."""

import os
import re
from typing import NamedTuple

from syclink.driver.runtime_names import SYCL_LIBRARY
from syclink.toolchain.probe.dry_run import DryRun, tool_of


class Layout(NamedTuple):
    """The files that identify an installation."""

    post_link: str
    """The path of sycl-post-link, which is in the same folder as the other LLVM tools."""
    runtime: str
    runtime_folder: str
    runtime_abi: str


def layout_of(run: DryRun) -> Layout | None:
    """Read the layout. Return None if the driver has no SYCL device link or no SYCL runtime."""
    tools = [command[0] for command in run.commands if tool_of(command) == "sycl-post-link"]
    host_link = run.commands[-1]
    # Drivers after 2025.3 name the runtime by its path, and need not pass its folder.
    candidates = [word for word in host_link if word.endswith(f"/{SYCL_LIBRARY}")]
    candidates += [f"{word[2:]}/{SYCL_LIBRARY}" for word in host_link if word.startswith("-L")]
    runtime = next(filter(os.path.exists, candidates), None)
    if not tools or not runtime:
        return None
    abi = re.match(r"[^.]+\.so\.\d+", os.path.basename(os.path.realpath(runtime)))
    folder = os.path.realpath(os.path.dirname(runtime))
    return Layout(tools[0], runtime, folder, abi[0] if abi else "")
