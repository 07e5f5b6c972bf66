"""Formats the comparison of two builds as text, for `syclink diff`."""

from collections.abc import Iterator
from typing import Any

from syclink.audit.comparison import ADDED, INHERITED, NARROWED, REMOVED, UNCHANGED, UNKNOWN
from syclink.formats.short_names import short_name
from syclink.linkline.options import RUNTIME

_REASONS = {
    INHERITED: "its guard comes from an even earlier build",
    NARROWED: "now exported only for other targets",
    UNCHANGED: "its guard is off, hidden, in another symbol version or for another library",
    UNKNOWN: "without a guard on both sides, a change cannot be detected",
}


def as_text(comparison: dict[str, Any]) -> str:
    old, new = comparison["old"], comparison["new"]
    rows = [(each["change"], _function(each)) for each in comparison["functions"]]
    for each in comparison["removed_host_symbols"]:
        version = f", version {each['version']}" if each["version"] else ""
        name = short_name(each["symbol"])
        rows.append((REMOVED, f"{name}, in host code{version}: its consumers stop"))
    if old["soname"] != new["soname"]:
        rows.insert(0, ("soname", f"{old['soname'] or 'none'} -> {new['soname'] or 'none'}"))
    rows += [("fix", fix) for fix in _fixes(comparison)]
    return _with_verdict(comparison, rows)


def wheels_as_text(comparison: dict[str, Any]) -> str:
    rows = [(REMOVED, f"{name}: its consumers stop") for name in comparison["removed_libraries"]]
    changed = (text for text in map(as_text, comparison["libraries"]) if "\n" in text)
    return "\n\n".join((_with_verdict(comparison, rows), *changed))


def _with_verdict(comparison: dict[str, Any], rows: list[tuple[str, str]]) -> str:
    old, new = comparison["old"], comparison["new"]
    verdict = f"compatible: every consumer of {old['file']} loads with {new['file']}"
    if not comparison["compatible"]:
        verdict = f"incompatible: some consumers of {old['file']} would stop with {new['file']}"
    return "\n".join((verdict, *(f"  {label:<10} {text}" for label, text in rows)))


def _function(each: dict[str, Any]) -> str:
    text = short_name(each["symbol"])
    text += f", for {', '.join(each['targets'])}" if each["targets"] else ""
    text += ", in runtime linking" if each["linking"] == RUNTIME else ""
    text += f" ({_REASONS[each['change']]})" if each["change"] in _REASONS else ""
    if each["change"] == ADDED:
        return text
    return f"{text}: its consumers {'keep their old copies' if each['loads'] else 'stop'}"


def _fixes(comparison: dict[str, Any]) -> Iterator[str]:
    old, new = comparison["old"], comparison["new"]
    if old["soname"] and old["soname"] != new["soname"]:
        yield f"keep {old['soname']} installed beside it, or relink the consumers"
        return
    broken = [each for each in comparison["functions"] if not each["loads"]]
    if any(each["change"] != REMOVED for each in broken):
        yield f"if old copies are still right to run, link with --compatible-with {old['file']}"
    if comparison["removed_host_symbols"] or any(each["change"] == REMOVED for each in broken):
        yield "restore what was removed, or give the library a new soname (SOVERSION)"
