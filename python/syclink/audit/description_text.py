"""Formats files' descriptions as text for `syclink inspect`: a summary, then the names."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from syclink.audit import provenance
from syclink.audit.description import OTHER_INTEL_GPU, SYMBOL_LISTS
from syclink.audit.names import aligned, counted, path_end
from syclink.formats.short_names import cut, shortened, templates_of
from syclink.formats.source_names import wrapped_kernel
from syclink.targets.target import CPU, INTEL_GPU, SPIR64_GEN

_MAX_LISTED, _MAX_TEMPLATES, _MAX_FILES = 100, 8, 3
_LINKERS = {
    provenance.SYCLINK: "linked by Syclink",
    provenance.MIXED: "linked partly by Syclink",
    provenance.OTHER: "linked by another tool, or unmarked",
}
_HEADINGS = {"copies": "guarded copies", "uncallable": "exports that no consumer can use"}
_LAUNCHES = {
    "runs": "machine code runs on",
    "compiles": "kernels are compiled at start-up on",
    "throws": "a launch can throw on",
}
_File = dict[str, Any]


class Layout(NamedTuple):
    """The options that control which names are listed, and how."""

    width: int
    matches: Callable[[str, str], bool]
    is_filtered: bool
    in_full: bool
    """Whether to list every name unshortened, including those of range-rounding wrappers."""


class _Listing(NamedTuple):
    group: str
    heading: str
    names: list[str]


def as_text(files: Sequence[_File], named: Sequence[str], layout: Layout) -> str:
    """Describe files. One without device code is shown only if it is among those `named`."""
    shown = [file for file in files if file["targets"] or file["file"] in named]
    listings = [list(_listings(file, layout)) for file in shown]
    total = sum(len(each.names) for found in listings for each in found)
    is_brief = total > _MAX_LISTED and not (layout.in_full or layout.is_filtered)
    blocks = [_wrapped(_totals(files), layout.width)] if len(shown) != 1 or len(files) > 1 else []
    if is_brief and len(shown) > _MAX_FILES:
        blocks.append(_file_table(shown, layout.width) + _processors(shown, layout.width))
        kernels = (each for found in listings for each in found if each.group == "kernels")
        if every := sorted({name for each in kernels for name in each.names}):
            blocks.append(_lines(_Listing("kernels", "kernels", every), layout, is_brief))
    else:
        for file, found in zip(shown, listings, strict=True):
            if found or not layout.is_filtered or file["file"] in named:
                names = (line for each in found for line in _lines(each, layout, is_brief))
                blocks.append([*_summary(file, layout.width), *names])
    if is_brief:
        advice = "--filter TEXT lists the names that contain TEXT, and --all lists every name."
        blocks.append(_wrapped(advice, layout.width))
    elif layout.is_filtered and not total:
        blocks.append(["No name matches the filter."])
    return "\n\n".join(map("\n".join, blocks))


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, width, initial_indent=indent, subsequent_indent="  ", break_on_hyphens=False
    )


def _totals(files: Sequence[_File]) -> str:
    kernels = {kernel["symbol"] for file in files for kernel in file["kernels"]}
    targets = dict.fromkeys(target for file in files for target in file["targets"])
    holders = sum(bool(file["targets"]) for file in files)
    text = f"{counted(len(files), 'file')}, {holders:,} with device code"
    details = f": {counted(len(kernels), 'kernel')}, for {', '.join(targets)}"
    return text + details if holders else text


def _summary(file: _File, width: int) -> list[str]:
    facts = [file["kind"]] + ([] if file["targets"] else ["no device code"])
    facts += [_LINKERS[file["linked_by"]]] if file["linked_by"] else []
    facts += ["with a device interface"] if file["device_interface"] else []
    lines = [f"{file['file']}: {', '.join(facts)}"]
    if len(lines[0]) > width:
        lines = [f"{path_end(file['file'], width - 1)}:", *_wrapped(", ".join(facts), width, "  ")]
    if not file["targets"]:
        return lines
    counts = [counted(len(file[group]), group[:-1]) for group in SYMBOL_LISTS[:3]]
    if wrappers := sum(wrapped_kernel(each["symbol"]) != each["name"] for each in file["kernels"]):
        counts[0] += f" ({counted(wrappers, 'wrapper')} among them)"
    lines += _wrapped(", ".join(counts), width, "  ")
    lines += [cut(f"  {line}".rstrip(), width) for line in aligned(_target_rows(file), left=[0])]
    return lines + _processors([file], width) + _launches(file, width)


def _launches(file: _File, width: int) -> list[str]:
    """Say what devices do with a file that has images for Intel GPUs, which is hard to foresee."""
    if not any(each["target"].startswith((INTEL_GPU, str(SPIR64_GEN))) for each in file["images"]):
        return []
    spelt = {str(OTHER_INTEL_GPU): "other Intel GPUs", str(CPU): "the CPU device"}
    lines = []
    for start, heading in _LAUNCHES.items():
        if found := [spelt.get(n, n) for n, each in file["launches"].items() if each == start]:
            lines += [f"  {line}" for line in _wrapped(f"{heading} {', '.join(found)}", width - 2)]
    return lines


def _processors(files: Sequence[_File], width: int) -> list[str]:
    sets = {image["instruction_set"] for file in files for image in file["images"]} - {None}
    text = f"spir64_x86_64 needs a processor with {' and '.join(sorted(sets))}"
    gpus = {gpu for file in files for image in file["images"] for gpu in image["gpus"]}
    gen = f"spir64_gen is built for {', '.join(sorted(gpus))}"
    return _wrapped(gen if gpus else "", width, "  ") + _wrapped(text if sets else "", width, "  ")


def _file_table(files: Sequence[_File], width: int) -> list[str]:
    """Format one line for each file, starting with the file that has the most kernels."""
    files = sorted(files, key=lambda file: -len(file["kernels"]))
    rows = [["kernels", "bytes", "linked by"]]
    for file in files:
        size = sum(each["bytes"] for each in (*file["images"], *file["modules"]))
        rows.append([f"{len(file['kernels']):,}", f"{size:,}", file["linked_by"] or "-"])
    lines = [f"  {line}  " for line in aligned(rows, left=[2])]
    paths = ["file", *(file["file"] for file in files)]
    return [
        line + path_end(path, width - len(line)) for line, path in zip(lines, paths, strict=True)
    ]


def _target_rows(file: _File) -> list[list[str]]:
    """Tabulate each target's kernels and code. Modules are code that is not yet linked."""
    groups = [group for group in ("images", "modules") if file[group]]
    rows = [["target", "kernels", *(word for group in groups for word in (group, "bytes"))]]
    for target in file["targets"]:
        numbers = [sum(target in kernel["targets"] for kernel in file["kernels"])]
        for group in groups:
            sizes = [e["bytes"] for e in file[group] if target in e.get("targets", [e["target"]])]
            numbers += [len(sizes), sum(sizes)]
        rows.append([target, *(f"{number:,}" for number in numbers)])
    return rows


def _listings(file: _File, layout: Layout) -> Iterator[_Listing]:
    """Group a file's symbols by kind, such as kernel or export, and by their set of targets."""
    for group in SYMBOL_LISTS:
        by_targets: dict[tuple[str, ...], set[str]] = {}
        for each in file[group]:
            if layout.matches(each["name"], each["symbol"]):
                name = each["name"] if layout.in_full else wrapped_kernel(each["symbol"])
                by_targets.setdefault(tuple(each.get("targets", file["targets"])), set()).add(name)
        for targets, names in sorted(by_targets.items(), key=lambda item: -len(item[0])):
            heading = _HEADINGS.get(group, group)
            if len(targets) < len(file["targets"]):
                heading += f" for {', '.join(targets)} only"
            yield _Listing(group, heading, sorted(names))


def _lines(listing: _Listing, layout: Layout, is_brief: bool) -> list[str]:
    names, room = listing.names, layout.width - 4
    if is_brief and len(names) > _MAX_TEMPLATES:
        names = _by_template(names, room)
    elif not layout.in_full:
        names = shortened(names, room)
    return _wrapped(f"{listing.heading}:", layout.width, "  ") + [f"    {name}" for name in names]


def _by_template(names: list[str], room: int) -> list[str]:
    """Name the templates with the most instances, and count the rest."""
    templates = Counter(templates_of(names))
    most = templates.most_common(_MAX_TEMPLATES)
    shown = shortened([name for name, _ in most], room - 8)
    lines = [f"{count:>6,}  {name}" for name, (_, count) in zip(shown, most, strict=True)]
    rest = len(names) - sum(count for _, count in most)
    return lines + [f"{rest:>6,}  more"] * bool(rest)
