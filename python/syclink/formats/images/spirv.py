"""Reads a SPIR-V module's kernels and imports, and checks that it is complete."""

from syclink.formats.files import View

_HEADER_WORDS = 5
_MEMORY_MODEL, _ENTRY_POINT, _FUNCTION, _FUNCTION_END, _CALL, _DECORATE = 14, 15, 54, 56, 57, 71
_READ = frozenset((_MEMORY_MODEL, _ENTRY_POINT, _FUNCTION, _FUNCTION_END, _CALL, _DECORATE))
_LINKAGE_ATTRIBUTES, _IMPORT = 41, 1


def read_symbols(code: View) -> tuple[set[str], set[str]]:
    """Return the names of a module's kernels and of its imports. Raise if it is cut short."""
    words = memoryview(code.read(0, code.size - code.size % 4)).cast("I")
    kernels, imports, used, defined = set(), set(), set(), set()
    has_memory_model = in_function = False
    index, end = _HEADER_WORDS, len(words)
    try:
        while index < end:
            count, opcode = divmod(words[index], 1 << 16)
            if not count:
                raise code.damaged("a SPIR-V instruction has no length")
            if opcode not in _READ:
                pass
            elif opcode == _CALL:
                used.add(words[index + 3])
            elif opcode == _DECORATE:
                if words[index + 2] == _LINKAGE_ATTRIBUTES and words[index + count - 1] == _IMPORT:
                    imports.add(code.part(4 * (index + 3), 4 * (count - 4)).string(0))
            elif opcode == _ENTRY_POINT:
                used.add(words[index + 2])
                kernels.add(code.part(4 * (index + 3), 4 * (count - 3)).string(0))
            elif opcode == _MEMORY_MODEL:
                has_memory_model = True
            elif in_function := opcode == _FUNCTION:
                defined.add(words[index + 2])
            index += count
    except IndexError:
        raise code.damaged("its SPIR-V is cut short") from None
    if 4 * index != code.size or in_function or not has_memory_model or not used <= defined:
        raise code.damaged("its SPIR-V is cut short")
    return kernels, imports
