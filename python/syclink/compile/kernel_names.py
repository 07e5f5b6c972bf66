"""Renames a source's file-local kernels, so that their names are unique in the process.

The runtime finds a kernel by its name alone, and two sources that each have a `static void fill()`
give its lambda the same name. The name changes in the device code and in the integration header,
which is where the host code gets it from.

A name usually gets the source's unique prefix. Two kinds of kernel are named by their code instead:
a header's, so that equal copies are built once, and those that another host compiler launches,
since PyTorch loads each edit of a source beside the one before.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from syclink import patterns
from syclink.cache.keys import key_of
from syclink.compile import function_objects
from syclink.compile.integration_header import places_in
from syclink.compile.unique_prefix import in_usual_form
from syclink.formats import elf, symbol_names
from syclink.formats.files import View
from syclink.formats.symbol_names import is_file_local, renamed_kernel, wrapped_kernels
from syclink.scratch import write_to
from syclink.toolchain.probe.dry_run import expect

_LITERAL = patterns.deferred(r'"(_ZTS[\w$]+)"')
# Host code selects this class by the original name's characters, so its arguments must not change.
_DATA_CLASS = patterns.deferred(r"(?ms)^template <> struct KernelInfoData<('[^\n]*')> {$.*?^};$")
_MEMBER = patterns.deferred(r"(?m)^ +(?=static constexpr )")
# A name that starts so is itself a file-local type, and not a template that was given one.
_LOCAL_TYPE = patterns.deferred(r"_ZTS[ZNK]*(?:\d+[a-z_][a-z_0-9]*?)*?(?:L\d|12_GLOBAL__N)")


class Module(NamedTuple):
    """The files that a device pass writes."""

    bitcode: str
    report: str
    report_has_linkages: bool


class Naming(NamedTuple):
    """Names the kernels of one compile."""

    source: str
    macros: str
    prefix: str
    """The source's unique prefix, or "" if its kernels must keep their names."""
    scope: str
    """Only the objects of one scope may share a name, since unloading a file removes its names."""
    has_own_host_compiler: bool

    def local_kernels(self, header: str) -> list[str]:
        return sorted(filter(is_file_local, set(_LITERAL.findall(header)))) if self.prefix else []

    def named_by_code(self, header: str) -> set[str]:
        """Return the kernels whose new names are known only once all device passes have ended."""
        local, places = self.local_kernels(header), places_in(header)
        if self.has_own_host_compiler:
            return set(local)
        own = os.path.basename(self.source)
        found = {n for n in local if _LOCAL_TYPE.match(n) and n in places and places[n].file != own}
        return found | {wrapper for wrapper, n in wrapped_kernels(local).items() if n in found}

    def by_prefix(self, header: str) -> dict[str, str]:
        """Map each file-local kernel to its name with the source's prefix."""
        prefix = in_usual_form(self.prefix)
        return {name: renamed_kernel(name, prefix) for name in self.local_kernels(header)}

    def apply(self, modules: Sequence[Module], headers: Sequence[str]) -> str:
        """Rename the modules' kernels and record their function objects. Return the last header."""
        from syclink.formats.llvm import edit
        from syclink.formats.stored.function_objects import appended

        whole = "".join(headers)  # a kernel may exist for some targets only
        names = self.by_prefix(whole)
        if wanted := self.named_by_code(whole):
            names |= self._by_code(wanted, modules)
        text = View.of_file(self.source).read()
        source = function_objects.Source(os.path.basename(self.source), text, self.macros)
        for (path, report, has_linkages), header in zip(modules, headers, strict=True):
            before = after = View.of_file(path).read()
            if names:
                after = edit.rename(View.of_bytes(before, path), lambda n: names.get(n, n))
            if os.path.isfile(report):
                found = function_objects.read_report(
                    View.of_file(report), has_linkages, places_in(header), source
                )
                found = {names.get(name, name): each for name, each in found.items()}
                after = appended(after, found) if found else after
            if after != before:
                write_to(path, after)
        return renamed_header(headers[-1], names)

    def _by_code(self, kernels: Collection[str], modules: Sequence[Module]) -> dict[str, str]:
        from syclink.summary.kernel_prints import self_contained
        from syclink.summary.workers import summarize_bitcode

        parts: dict[str, list[str]] = {name: [] for name in kernels}
        private = set()
        for known in (summarize_bitcode(View.of_file(each.bitcode)) for each in modules):
            present = parts.keys() & known.kernels.keys()
            private |= present - self_contained(known)
            for name in present:
                parts[name] += known.kernels[name].digest, known.backend_options
        for name in private:  # equal code could still reach other variables or functions
            parts[name] = [self.prefix, *parts[name]] if self.has_own_host_compiler else []
        tags = {
            name: in_usual_form(key_of(self.scope, *each)) for name, each in parts.items() if each
        }
        return {name: renamed_kernel(name, tag) for name, tag in tags.items()}


def renamed_header(header: str, names: Mapping[str, str]) -> str:
    """Return an integration header that has the new names."""
    if not names:
        return header

    def with_own_members(match: re.Match[str]) -> str:
        # Unless they are inlined, the linker would merge two sources' members of this class.
        tag = symbol_names.prefix_of_kernel(names.get(match[1][1::5], ""))
        expect(f'"{match[1][1::5]}"' in match[0])
        return _MEMBER.sub(f'  __attribute__((abi_tag("{tag}"))) ', match[0]) if tag else match[0]

    header, classes = _DATA_CLASS.subn(with_own_members, header)
    expect(classes == header.count("KernelInfoData<"))
    return _LITERAL.sub(lambda match: f'"{names.get(match[1], match[1])}"', header)


def uses_new_names(host_object: str, header: str) -> bool:
    """Say whether host code has a kernel's old name only if it has the new one too.

    Host code that asks the compiler for a name, and not the header, would launch a missing kernel.
    """
    renamed = set(filter(symbol_names.prefix_of_kernel, _LITERAL.findall(header)))
    data = _constant_data(View.of_file(host_object)) if renamed else b""
    present = set(map(os.fsdecode, re.findall(rb"_ZTS[\w$]+", data)))
    return present.isdisjoint(map(symbol_names.without_prefix, renamed - present))


def _constant_data(view: View) -> bytes:
    if elf.is_native(view):
        file = elf.Elf(view)
        return b"\0".join(file.content(each).read() for each in file.named(".rodata", ".data"))
    from syclink.formats.llvm import module as layout  # the host pass wrote bitcode, for LTO
    from syclink.formats.llvm.bitstream import reading

    with reading(view):
        records = layout.Module(view.read()).contents(layout.CONSTANTS)
    return b"\0".join(bytes(each) for code, each in records if code in layout.STRING_CONSTANTS)
