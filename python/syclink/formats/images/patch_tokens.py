"""Reads the symbols of an Intel GPU program in the format that ocloc wrote before zebin."""

from collections.abc import Iterator

from syclink.formats.files import View

SECTION = "Intel(R) OpenCL Device Binary"
_PROGRAM_HEADER_SIZE, _KERNEL_HEADER_SIZE = 28, 40
_SYMBOL_TOKEN, _RELOCATION_TOKEN = 53, 54
_UNDEFINED_TYPE = 1


def read_symbols(program: View) -> tuple[set[str], set[str]]:
    """Return the kernels, and the symbols that relocations name but no table defines."""
    kernels = set()
    token_lists = [program.part(_PROGRAM_HEADER_SIZE, program.number(24, 4))]
    offset = _PROGRAM_HEADER_SIZE + token_lists[0].size
    for _ in range(program.number(16, 4)):
        name, tokens, *heaps = (program.number(offset + at, 4) for at in range(12, 36, 4))
        kernels.add(program.string(offset + _KERNEL_HEADER_SIZE))
        offset += _KERNEL_HEADER_SIZE + name + sum(heaps)
        token_lists.append(program.part(offset, tokens))
        offset += tokens
    used: set[str] = set()
    defined: set[str] = set()
    for kind, token in (each for tokens in token_lists for each in _patch_tokens(tokens)):
        if kind == _RELOCATION_TOKEN:
            used.update(row.string(8) for row in _rows(token))
        elif kind == _SYMBOL_TOKEN:
            rows = (row for row in _rows(token) if row.number(0, 4) != _UNDEFINED_TYPE)
            defined.update(row.string(12) for row in rows)
    return kernels, used - defined


def _patch_tokens(tokens: View) -> Iterator[tuple[int, View]]:
    """Yield each token's kind and body."""
    offset = 0
    while offset < tokens.size:
        size = tokens.number(offset + 4, 4)
        yield tokens.number(offset, 4), tokens.part(offset + 8, size - 8)
        offset += size


def _rows(token: View) -> Iterator[View]:
    """Yield a table's rows, which follow their count and end in a name of a fixed width."""
    count = token.number(0, 4)
    for index in range(count):
        size = (token.size - 4) // count
        yield token.part(4 + index * size, size)
