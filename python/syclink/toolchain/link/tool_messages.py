"""Filters the output of a device link's tools down to the warnings that a user should see."""

import re

from syclink import patterns, process

# These warnings are dropped: Syclink checks the finished images itself, and knows what is supplied.
_UNDEFINED = patterns.deferred(
    r"^.*warning: Undefined function .* This may result in runtime errors\.\n?", re.MULTILINE
)
_WARNING = patterns.deferred(
    r"^(?:.*[ \t\]])?warning\b.*(?:\n[ \t]+\S.*)*", re.MULTILINE | re.IGNORECASE
)
# ocloc prints this as a warning when it only retries with other settings.
_CHATTER = "[RetryManager] Start recompilation"


def warnings_of(result: process.Result, folder: str) -> str:
    """Return the messages of a tool that succeeded, without the names of temporary folders.

    ocloc and opencl-aot print their warnings among their progress, on standard output.
    """
    printed = "".join(f"{w}\n" for w in _WARNING.findall(result.output) if _CHATTER not in w)
    text = _UNDEFINED.sub("", result.messages + printed)
    return re.sub(rf"{re.escape(folder)}/(?:[^/\s]+/)*", "", text)


def missing_spirv_builtins(messages: str) -> list[str]:
    """List the `__spirv_` functions that ocloc or opencl-aot failed to find."""
    lists = re.findall(r"(?:undefined reference to|Symbols not found:)(.*)", messages)
    return re.findall(r"\b(?:_Z\d+)?__spirv_\w+", " ".join(lists))
