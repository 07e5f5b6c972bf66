"""Changes which symbols a bitcode module defines, and their names and linkage.

Only the module's own records are rewritten, and every symbol keeps its value ID. Blocks are copied
or left out unread, so the output has the same bitcode version as the input.
"""

import os
from collections.abc import Callable, Container, Mapping

from syclink.formats.files import View
from syclink.formats.llvm import module as layout
from syclink.formats.llvm import renumber
from syclink.formats.llvm.bitstream import BLOCK, Block, Record, Writer, reading
from syclink.formats.llvm.module import ALIAS, FIELDS, FUNCTION, VARIABLE, GlobalRecord, Module

_LINKAGE_CODES = {word: code for code, word in layout.LINKAGES.items()}
_FIXED_LINKAGES = (*layout.LOCAL, "appending")
# These hold offsets into the file, or describe the module as it was.
_STALE_RECORDS = (layout.NAMES_OFFSET, layout.HASH)
_STALE_BLOCKS = (layout.VALUE_NAMES, layout.USE_LISTS, layout.SUMMARY, layout.FULL_SUMMARY)
_CAST, _BITCAST = 11, 11
_EMPTY_BODY: list[Record] = [(1, [1]), (10, [])]  # one basic block, and a return
_STRINGS_BLOB = 1
_PROTECTED = 2
_WIDTH = 3


def select(
    view: View, keep: Mapping[str, str], keep_locals: bool = True, dropped: Container[str] = ()
) -> bytes:
    """Return the module with only `keep`, local symbols and appending variables still defined.

    `keep` gives each symbol's new linkage, or "" for the one it has. Other definitions become
    declarations, and comdats are removed. A kept alias takes over the body of an aliasee that is
    not kept. An alias of an expression cannot, so the caller must keep what it refers to.

    Without `keep_locals`, local symbols and appending variables become declarations too. Those in
    `dropped` always do.
    """
    with reading(view):
        module = Module(view.read())
        symbols = module.symbols
        fixed = _FIXED_LINKAGES if keep_locals else ()
        staying = {
            value
            for value, symbol in symbols.items()
            if symbol.name in keep
            or not symbol.defined
            or (symbol.linkage in fixed and symbol.name not in dropped)
        }
        types = module.types() if module.has_alias_of_expression else []
        new_owners: dict[int, int] = {}
        edited = []
        for value, symbol in symbols.items():
            target = module.aliasees.get(value, value)
            if value not in staying:
                symbol = _declaration(_renamed_as(symbol, symbols[target]), types)
            elif target != value:
                owner = target if target in staying else new_owners.setdefault(target, value)
                if owner == value:
                    symbol = _renamed_as(symbol, symbols[target])
                else:
                    symbol = _with(symbol, {layout.ALIASEE: owner})
            if symbol.defined and keep.get(symbol.name):
                symbol = _with_linkage(symbol, keep[symbol.name])
            edited.append(_without_comdat(symbol))
        return _write(module, edited, {}, (*_STALE_RECORDS, layout.COMDAT))


def finish(
    view: View, private: Container[str], for_backend: bool, if_used: Container[str] = ()
) -> bytes:
    """Return the module with the definitions in `private` made internal.

    The weak definitions in `if_used` become inline, so that LLVM keeps them only where needed.

    For a backend, every direct alias is removed and its uses are redirected to its aliasee, and
    types and local symbols are renumbered.
    """
    with reading(view):
        module = Module(view.read())
        replacements = _replacements(module) if for_backend and module.aliasees else {}
        symbols = list(module.symbols.values())
        edited = [
            _without_comdat(_with_linkage(symbol, "internal"))
            if symbol.defined and symbol.linkage not in _FIXED_LINKAGES and symbol.name in private
            else symbol
            for symbol in symbols
        ]
        edited = [
            _with_linkage(symbol, "linkonce_odr")
            if symbol.linkage == "weak_odr" and symbol.name in if_used
            else symbol
            for symbol in edited
        ]
        strings, types = module.strings, None
        if for_backend:
            edited, strings = renumber.renumbered_symbols(module, edited)
            types = renumber.renumbered_types(module)
            types = None if types == module.contents(layout.TYPES) else types
        if not replacements and edited == symbols and types is None:
            return module.stream.data
        return _write(module, edited, replacements, _STALE_RECORDS, strings, types)


def emptied(view: View, is_wanted: Callable[[str], bool]) -> bytes:
    """Return the module with nothing but a return in these functions, which must return void."""
    with reading(view):
        module = Module(view.read())
        symbols = list(module.symbols.values())
        empty = {each.body for each in symbols if each.body and is_wanted(each.name)}
        if not empty:
            return module.stream.data
        return _write(module, symbols, {}, _STALE_RECORDS, empty_bodies=empty)


def rooted_at(view: View, is_root: Callable[[str], bool]) -> bytes:
    """Return the module such that `llvm-link` keeps only these definitions and what they reach."""

    def rooted(symbol: GlobalRecord) -> GlobalRecord:
        if symbol.linkage == "appending":
            return _declaration(symbol, [])
        if not symbol.defined or symbol.linkage == "available_externally":
            return symbol
        return _with_linkage(symbol, "external" if is_root(symbol.name) else "internal")

    with reading(view):
        module = Module(view.read())
        edited = [_without_comdat(rooted(each)) for each in module.symbols.values()]
        return _write(module, edited, {}, (*_STALE_RECORDS, layout.COMDAT))


def with_source_name(view: View, name: str) -> bytes:
    """Return the module with another name for its source file."""
    with reading(view):
        module = Module(view.read())
        for code, operands in module.records:
            if code == layout.SOURCE_NAME:
                operands[:] = os.fsencode(name)
        return _write(module, list(module.symbols.values()), {}, _STALE_RECORDS)


def make_inline(view: View, names: Container[str]) -> bytes:
    """Return the module with these definitions made inline, so that a link merges copies."""
    with reading(view):
        module = Module(view.read())
        edited = [
            _with_linkage(each, "linkonce_odr") if each.name in names and each.defined else each
            for each in module.symbols.values()
        ]
        return _write(module, edited, {}, _STALE_RECORDS)


def preserve(view: View, variables: Container[str]) -> bytes:
    """Return the module with these variables defined so that no optimizer may drop them.

    AMD's backend makes even an external variable internal, unless it is externally initialized.
    """
    with reading(view):
        module = Module(view.read())
        edited = [
            _with(_with_linkage(each, "external"), {layout.EXTERNALLY_INITIALIZED: 1})
            if each.name in variables
            else each
            for each in module.symbols.values()
        ]
        return _write(module, edited, {}, _STALE_RECORDS)


def rename(view: View, new_name: Callable[[str], str]) -> bytes:
    """Return the module with new names for its symbols, and for comdats of the same names."""
    with reading(view):
        module = Module(view.read())
        strings, spans, edited = bytearray(module.strings), {}, []
        for symbol in module.symbols.values():
            if (name := new_name(symbol.name)) != symbol.name:
                span = spans[os.fsencode(symbol.name)] = len(strings), len(os.fsencode(name))
                strings += os.fsencode(name)
                symbol = _with(symbol, dict(enumerate(span)))
            edited.append(symbol)
        if not spans:
            return module.stream.data
        for code, operands in module.records:
            if code == layout.COMDAT:
                start, size = operands[:2]
                operands[:2] = spans.get(module.strings[start : start + size], (start, size))
        return _write(module, edited, {}, _STALE_RECORDS, bytes(strings))


def _with(symbol: GlobalRecord, changes: Mapping[int, int]) -> GlobalRecord:
    operands = symbol.operands.copy()
    for index, operand in changes.items():
        operands[index] = operand
    return symbol._replace(operands=operands)


def _without_comdat(symbol: GlobalRecord) -> GlobalRecord:
    index = FIELDS[symbol.code].comdat
    return _with(symbol, {index: 0}) if index and symbol.operands[index] else symbol


def _with_linkage(symbol: GlobalRecord, linkage: str) -> GlobalRecord:
    fields = FIELDS[symbol.code]
    changes = {layout.LINKAGE: _LINKAGE_CODES[linkage]}
    if linkage in layout.LOCAL:
        changes |= {fields.visibility: 0, fields.storage_class: 0, fields.dso_local: 1}
    elif symbol.linkage in layout.LOCAL:  # its users were compiled to address it directly
        changes[fields.visibility] = _PROTECTED
    return _with(symbol, changes)


def _renamed_as(alias: GlobalRecord, target: GlobalRecord) -> GlobalRecord:
    """Return a function or variable like the target, with the alias's name and binding."""
    if target is alias:
        return alias
    old, new = FIELDS[alias.code], FIELDS[target.code]
    changes = {at: alias.operands[at] for at in (layout.NAME, layout.NAME_SIZE, layout.LINKAGE)}
    changes[new.visibility] = alias.operands[old.visibility]
    changes[new.storage_class] = alias.operands[old.storage_class]
    changes[new.dso_local] = alias.operands[old.dso_local]
    return _with(target, changes)._replace(name=alias.name, position=alias.position)


def _declaration(symbol: GlobalRecord, types: list[layout.Type]) -> GlobalRecord:
    if symbol.code == ALIAS:
        symbol = _renamed_as(symbol, _blank(symbol, types))
    changes = {layout.LINKAGE: _LINKAGE_CODES["external"]}
    if symbol.code == FUNCTION:
        changes |= {layout.IS_DECLARATION: 1} | dict.fromkeys(layout.FUNCTION_CONSTANTS, 0)
    else:
        changes[layout.INITIALIZER] = 0
    return _with(symbol, changes)._replace(body=None)


def _blank(alias: GlobalRecord, types: list[layout.Type]) -> GlobalRecord:
    """Return a function or variable with the type and address space of an alias."""
    type_id, space = alias.operands[layout.TYPE], alias.operands[layout.ALIAS_SPACE]
    if types[type_id].code == layout.FUNCTION_TYPE:
        code, changes = FUNCTION, {layout.FUNCTION_SPACE: space}
    else:  # the 2 says that the type is the value's, and not the pointer's
        code, changes = VARIABLE, {layout.VARIABLE_FLAGS: space << 2 | 2}
    zeros = alias._replace(code=code, operands=[0] * (FIELDS[code].partition + 2))
    return _with(zeros, changes | {layout.TYPE: type_id})


def _replacements(module: Module) -> dict[int, list[Record]]:
    """Map the position of each direct alias's record to a constant that takes over its value ID.

    That is a cast of the aliasee to its own type, which LLVM folds as it reads.
    """
    types = enumerate(module.types())
    pointers = {each.operands[0]: at for at, each in types if each.code == layout.POINTER_TYPE}
    constants = {}
    for value, target in module.aliasees.items():
        alias = module.symbols[value]
        pointer = pointers[alias.operands[layout.ALIAS_SPACE]]
        cast = _CAST, [_BITCAST, pointer, target]
        constants[alias.position] = [(layout.SET_TYPE, [pointer]), cast]
    return constants


def _block_of(records: list[Record]) -> bytes:
    writer = Writer(_WIDTH)
    for record in records:
        writer.record(*record)
    return writer.end_block()


def _write(
    module: Module,
    symbols: list[GlobalRecord],
    constants: Mapping[int, list[Record]],
    dropped_records: Container[int],
    strings: bytes = b"",
    types: list[Record] | None = None,
    empty_bodies: Container[Block] = (),
) -> bytes:
    records = module.records.copy()
    for symbol in symbols:
        records[symbol.position] = symbol.code, symbol.operands
    bodies = [symbol.body for symbol in symbols if symbol.body]
    content = Writer(_WIDTH)
    for position, (code, operands) in enumerate(records):
        if position in constants:
            content.block(layout.CONSTANTS, _WIDTH, _block_of(constants[position]))
        elif code != BLOCK:
            if code not in dropped_records:
                content.record(code, operands)
        elif operands[0] == layout.FUNCTION_BODY:
            for body in bodies:
                if body in empty_bodies:
                    content.block(layout.FUNCTION_BODY, _WIDTH, _block_of(_EMPTY_BODY))
                else:
                    content.copy(module.stream, body)
            bodies = []
        elif operands[0] == layout.TYPES and types is not None:
            content.block(layout.TYPES, _WIDTH, _block_of(types))
        elif operands[0] not in _STALE_BLOCKS:
            content.copy(module.stream, Block(*operands))
    file = Writer()
    for block in module.top:
        if block.id == layout.MODULE:
            file.block(block.id, _WIDTH, content.end_block())
        elif block.id == layout.STRINGS and strings:
            table = Writer(_WIDTH)
            table.blob(_STRINGS_BLOB, strings)
            file.block(block.id, _WIDTH, table.end_block())
        elif block.id != layout.SYMBOL_TABLE:
            file.copy(module.stream, block)
    return file.end_stream()
