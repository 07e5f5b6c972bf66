"""Reads the symbols of a bitcode module, without its code."""

from collections.abc import Mapping
from typing import NamedTuple

from syclink.formats.files import View
from syclink.formats.llvm import attributes
from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import reading
from syclink.formats.llvm.module import ALIAS, FIELDS, FUNCTION, GlobalRecord, Module

_KERNEL_CONVENTIONS = (71, 76, 91)  # PTX, SPIR and AMDGPU
_HIDDEN = 1


class Global(NamedTuple):
    """Describes a symbol.

    A direct alias has its own name, linkage and visibility, and the rest from its aliasee.
    """

    name: str
    is_function: bool
    linkage: str
    """As LLVM's textual IR spells it, with "external" for the default."""
    defined: bool
    hidden: bool
    is_kernel: bool
    """Whether it has a kernel's calling convention. An alias never does."""
    constant: bool
    address_space: int
    attributes: Mapping[str, str]
    """Its string attributes. One without a value maps to ""."""
    aliasee: str
    """The function or variable that an alias finally names; "" if it names an expression."""
    in_comdat: bool = False


class Table(NamedTuple):
    symbols: dict[str, Global]
    """In the module's order."""
    module: Module


def read_table(view: View) -> Table:
    """Read a module's symbols. Raise InputError if they are damaged."""
    with reading(view):
        module = Module(view.read())
        lists = attributes.read_lists(module)
        strings = list(map(_own_strings, lists))
        types = module.types() if module.has_alias_of_expression else []
        symbols = {}
        for value, symbol in module.symbols.items():
            target = module.symbols[module.aliasees.get(value, value)]
            symbols[symbol.name] = _global(symbol, target, strings, types)
        return Table(symbols, module)


def _own_strings(groups: list[attributes.Group]) -> Mapping[str, str]:
    for group in groups:
        if group.subject == attributes.WHOLE_FUNCTION:
            return group.strings
    return {}


def _global(
    symbol: GlobalRecord,
    target: GlobalRecord,
    strings: list[Mapping[str, str]],
    types: list[layout.Type],
) -> Global:
    operands, fields = target.operands, FIELDS[target.code]
    is_function, constant = target.code == FUNCTION, False
    if target.code == ALIAS:
        is_function = types[operands[layout.TYPE]].code == layout.FUNCTION_TYPE
        space = operands[layout.ALIAS_SPACE]
    elif is_function:
        space = operands[layout.FUNCTION_SPACE]
    else:
        flags = operands[layout.VARIABLE_FLAGS]
        space, constant = flags >> 2, bool(flags & 1)
    return Global(
        name=symbol.name,
        is_function=is_function,
        linkage=symbol.linkage,
        defined=symbol.defined,
        hidden=symbol.operands[FIELDS[symbol.code].visibility] == _HIDDEN,
        is_kernel=symbol.code == FUNCTION and operands[layout.CONVENTION] in _KERNEL_CONVENTIONS,
        constant=constant,
        address_space=space,
        attributes={} if target.code == ALIAS else strings[operands[fields.attributes]],
        aliasee="" if target is symbol else target.name,
        in_comdat=target.code != ALIAS and operands[fields.comdat] > 0,
    )
