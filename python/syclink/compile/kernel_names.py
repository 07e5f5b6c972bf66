"""Renames a source's file-local kernels, so that their names are unique in the program.

The runtime finds a kernel by its name alone, and two sources that each have a `static void fill()`
give its lambda the same name. The name changes in the device code and in the integration header,
which is where the host code gets it from.
"""

import re

from syclink.compile.unique_prefix import in_usual_form
from syclink.formats.files import View
from syclink.formats.symbol_names import is_file_local, renamed_kernel
from syclink.toolchain.probe.dry_run import expect

_LITERAL = re.compile(r'"(_ZTS[\w$]+)"')
# Host code selects this class by the original name's characters, so its arguments must not change.
_DATA_CLASS = re.compile(r"(?m)^(template <> struct) (KernelInfoData<('.*')>)")


def _new_name(name: str, prefix: str) -> str:
    return renamed_kernel(name, in_usual_form(prefix)) if is_file_local(name) else name


def rename_in_bitcode(path: str, prefix: str) -> None:
    from syclink.formats.llvm import edit

    before = View.of_file(path).read()
    after = edit.rename(View.of_bytes(before, path), lambda name: _new_name(name, prefix))
    if after != before:
        with open(path, "wb") as file:
            file.write(after)


def rename_in_header(header: str, prefix: str) -> str:
    """Return an integration header that has the new names."""
    names = {name: _new_name(name, prefix) for name in set(_LITERAL.findall(header))}
    if all(old == new for old, new in names.items()):
        return header

    def with_own_members(match: re.Match[str]) -> str:
        # Unless they are inlined, the linker would merge two sources' members of this class.
        name = match[3][1::5]
        expect(name in names)
        internal = f"{match[1]} __attribute__((internal_linkage)) {match[2]}"
        return internal if names[name] != name else match[0]

    header, classes = _DATA_CLASS.subn(with_own_members, header)
    expect(classes == header.count("KernelInfoData<"))
    return _LITERAL.sub(lambda match: f'"{names[match[1]]}"', header)
