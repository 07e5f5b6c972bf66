"""Reads a module's code from its bitcode, and finds each symbol's digest and references (mentions).

Guards' names depend on `Body.digest` and `Body.mentions`, so for the same bitcode these must never
change. Stored samples in the tests enforce that.

A newer LLVM may write things that are unknown here:

- An unknown record or block of the module itself goes into the digest of the module's settings.
- A symbol that uses anything unknown gets a digest of the whole module.
- If that unknown thing could refer to a symbol, as an instruction or a constant can, the symbol is
  also *opaque*: the caller has to find out its mentions by other means.

Damage is refused where it shows in the structure or in an ID. The types of instructions' operands
are not checked, and debug information is mostly not decoded.
"""

import functools
import hashlib
import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple

from syclink.formats.files import View
from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import BLOCK, MALFORMED, DamageError, reading
from syclink.formats.llvm.module import ALIAS, FIELDS, FUNCTION, VARIABLE, GlobalRecord
from syclink.formats.llvm.table import Table
from syclink.formats.stored import function_objects
from syclink.formats.symbol_names import is_reserved
from syclink.summary.addresses import exposed_keys
from syclink.summary.code import Body, ModuleCode, digest, spell
from syclink.summary.graph import Graph, Node, Outline
from syclink.summary.instructions import Code, FunctionReader
from syclink.summary.kernel_arguments import read_arguments
from syclink.summary.metadata import Metadata
from syclink.summary.pool import ATTRIBUTES, KINDS, METADATA, OPAQUE, TYPE, UNKNOWN, Pool, text_of
from syclink.summary.trial_run import MOST_INSTRUCTIONS, trial_run

_IGNORED_METADATA = ("llvm.dbg.cu", "llvm.ident")
# Named metadata that is known to mean the same in a part of a module as in the whole.
_KNOWN_METADATA = (
    *(*_IGNORED_METADATA, "llvm.module.flags", "llvm.errno.tbaa", "llvm.linker.options"),
    *("llvm.commandline", "llvm.dependent-libraries", "opencl.", "spirv.", "nvvmir.version"),
    *("nvvm.annotations", "amdgcn.annotations", "sycl_aspects", "sycl_types_that_use_aspects"),
)
_SETTINGS = (layout.TRIPLE, layout.LAYOUT, layout.ASSEMBLY)
_KNOWN_RECORDS = frozenset(
    (
        *(*_SETTINGS, *FIELDS, layout.VERSION, layout.SECTION_NAME, layout.COLLECTOR_NAME),
        *(layout.COMDAT, layout.NAMES_OFFSET, layout.SOURCE_NAME, layout.HASH, *layout.GUID_LISTS),
    )
)
_KNOWN_BLOCKS = frozenset((0, *range(layout.ATTRIBUTE_LISTS, layout.SCOPES + 1)))
_KNOWN_OPERANDS = {VARIABLE: 22, FUNCTION: 22, ALIAS: 13}
_COLLECTOR = 10
_UNKNOWN_LABELS = frozenset((UNKNOWN.label, OPAQUE.label))
# Real modules take under one step for each byte. Sharing could make crafted ones take hours.
_STEPS_PER_BYTE = 64


Bodies = list[Body] | None
ReadShare = Callable[[list[int]], Bodies]
"""Reads the symbols with these value IDs. Returns None if the module's IDs cannot be trusted."""


def read_code(
    view: View,
    table: Table,
    mentions: Mapping[str, tuple[str, ...]],
    distribute: Callable[[ReadShare, list[int]], Bodies] = operator.call,
) -> ModuleCode:
    """Read the code of the module whose table is given. Raise InputError if it is damaged.

    `mentions` supplies the references of opaque symbols, if they are known. `distribute` may divide
    the symbols between processes.
    """
    with reading(view):
        code = _Reader(table, mentions).read(distribute)
        return code._replace(function_objects=function_objects.read(table.module, view))


class _Header(NamedTuple):
    """A symbol's record without its name. Many symbols of a module have the same one."""

    numbers: str
    keys: list[int]
    binding: str
    """A digest of its linkage, visibility, dso_local and unnamed_addr."""
    has_new_field: bool


class _Reader:
    def __init__(self, table: Table, mentions: Mapping[str, tuple[str, ...]]) -> None:
        self._table, self._given_mentions = table, mentions
        self._module = module = table.module
        self._pool = Pool(module)
        self._metadata = Metadata(module, self._pool)
        self._functions = FunctionReader(module, self._pool, self._metadata)
        self._graph = Graph(self._describe)
        self._nameless = Graph(self._pool.describe_without_names)
        symbols = table.symbols.items()
        self._constants = {n for n, each in symbols if each.constant and "__spirv_" not in n}
        self._sections = self._listed(layout.SECTION_NAME)
        self._collectors = self._listed(layout.COLLECTOR_NAME)
        self._notes: dict[int, list[int]] = {}
        """Maps a symbol's value ID to the keys of the named metadata that annotates it."""
        self._annotated: set[str] = set()
        self._comdats = sum(code == layout.COMDAT for code, _ in module.records)
        self._headers: dict[tuple[int, ...], _Header] = {}
        self._understood = all(
            operands[0] in _KNOWN_BLOCKS if code == BLOCK else code in _KNOWN_RECORDS
            for code, operands in module.records
        )
        """Whether all of the module's own records and blocks are known."""
        if self._understood:
            self._pool.check()

    def read(self, distribute: Callable[[ReadShare, list[int]], Bodies]) -> ModuleCode:
        named, symbols = self._metadata.named, self._module.symbols
        settings = self._read_named_metadata()
        producers = [text for node in named.get("llvm.ident", ()) for text in self._strings(node)]
        aliasees = self._module.aliasees
        values = [value for value in symbols if value not in aliasees]
        bodies = distribute(self._bodies, values) or map(self._opaque_body, values)
        own = dict(zip(values, bodies, strict=True))
        return ModuleCode(
            bodies={each.name: own[aliasees.get(value, value)] for value, each in symbols.items()},
            settings=settings,
            debug=self._whole if "llvm.dbg.cu" in named else "",
            producer=next(iter(producers), ""),
            constant_ids=[
                self._pool.string(each.operands[layout.INITIALIZER] - 1)
                for each in symbols.values()
                if each.name.startswith("__usid_str") and each.code == VARIABLE and each.defined
            ],
            is_recognised=self._understood
            and all(name.startswith(_KNOWN_METADATA) for name in named)
            and not any(code == layout.ASSEMBLY for code, _ in self._module.records),
        )

    @functools.cached_property
    def _whole(self) -> str:
        return hashlib.sha256(self._module.stream.data).hexdigest()[:32]

    def _bodies(self, values: list[int]) -> Bodies:
        """Read these symbols. Return None if an unknown record seems to have shifted the IDs."""
        try:
            bodies = list(map(self._body, values))
        except (DamageError, *MALFORMED):
            if self._understood and self._metadata.understood:
                raise
            return None
        return bodies if self._understood or not self._functions.has_mistyped_call else None

    def _opaque_body(self, value: int) -> Body:
        symbol = self._module.symbols[value]
        mentions = self._given_mentions.get(symbol.name, ())
        is_opaque = symbol.defined and symbol.name not in self._given_mentions
        own = digest(self._whole, str(value))
        is_kernel = symbol.name in self._annotated
        return Body(own, "", mentions, 0, (), is_kernel, False, False, is_opaque)

    def _listed(self, code: int) -> list[int]:
        """Return the keys of the section or collector names, by index. Index 0 means none."""
        names = (text_of(operands) for kind, operands in self._module.records if kind == code)
        return list(map(self._pool.text, ("", *names)))

    def _describe(self, key: int) -> Node:
        return (self._metadata if key % KINDS == METADATA else self._pool).describe(key)

    def _spend(self, steps: int) -> None:
        self._graph.steps += steps
        if self._graph.steps > _STEPS_PER_BYTE * len(self._module.stream.data):
            raise DamageError("its bitcode repeats itself past the limit")

    def _outline(self, label: str, keys: list[int]) -> Outline:
        self._spend(0)
        return self._graph.outline(label, keys)

    def _strings(self, node: int) -> list[str]:
        """Return the strings in a node and its children."""
        keys = self._metadata.children(node)
        for child in keys.copy():
            keys += (more := self._metadata.children(child))
            self._spend(1 + len(more))
        strings = []
        for text in map(self._metadata.string, keys):
            if text is not None:
                strings.append(text)
                self._spend(len(text))
        return strings

    def _read_named_metadata(self) -> str:
        """Attach each node whose first operand is a symbol to that symbol. Digest the others."""
        settings = (record for record in self._module.records if record[0] in _SETTINGS)
        parts = [" ".join(spell([code, *operands]) for code, operands in settings)]
        if not (self._understood and self._metadata.understood):
            parts.append(self._whole)
        for name, nodes in self._metadata.named.items():
            for node in () if name in _IGNORED_METADATA else nodes:
                children = self._metadata.children(node)
                self._spend(len(children))
                subject = self._metadata.value(children[0]) if children else None
                if subject is not None and subject in self._module.symbols:
                    self._notes.setdefault(subject, []).extend(
                        (self._pool.text(name), *children[1:])
                    )
                    if name == "nvvm.annotations" and "kernel" in self._strings(node):
                        kernel = self._table.symbols[self._module.symbols[subject].name]
                        self._annotated |= set() if kernel.is_kernel else {kernel.name}
                    continue
                outline = self._outline("", [self._pool.text(name), node])
                self._spend(sum(map(len, outline.mentions)))
                whole = "" if _UNKNOWN_LABELS.isdisjoint(outline.mentions) else self._whole
                parts.append(digest(outline.digest, whole, *outline.mentions))
        return digest(*sorted(parts))

    def _header(self, symbol: GlobalRecord) -> _Header:
        key = (symbol.code, *symbol.operands[layout.TYPE :])
        if key not in self._headers:
            fields = FIELDS[symbol.code]
            binding = (layout.LINKAGE, fields.visibility, fields.dso_local, fields.unnamed_addr)
            numbers, keys = self._separate(symbol)
            self._headers[key] = _Header(
                f"{symbol.code} {spell(numbers)}",
                keys,
                digest(spell([symbol.operands[index] for index in binding])),
                any(symbol.operands[_KNOWN_OPERANDS[symbol.code] :]),
            )
        return self._headers[key]

    def _separate(self, symbol: GlobalRecord) -> tuple[list[int], list[int]]:
        """Split a symbol's record, less its name and binding, into plain numbers and graph keys."""
        fields, operands = FIELDS[symbol.code], symbol.operands.copy()

        def take(index: int) -> int:
            operand, operands[index] = operands[index], 0
            return operand

        if fields.comdat and operands[fields.comdat] > self._comdats:
            raise DamageError("a symbol names a comdat that its bitcode lacks")
        for index in (layout.NAME, layout.NAME_SIZE, layout.LINKAGE):
            take(index)
        for index in (fields.visibility, fields.dso_local, fields.unnamed_addr, fields.comdat):
            take(index)
        start, size = take(fields.partition), take(fields.partition + 1)
        if start + size > len(self._module.strings):
            raise DamageError("a name lies outside its bitcode's strings")
        self._spend(size)
        partition = text_of(list(self._module.strings[start : start + size]))
        type_id = take(layout.TYPE)
        keys = [KINDS * type_id + TYPE, self._pool.text(partition)]
        if symbol.code == ALIAS:
            return operands, [*keys, self._pool.shared_value(take(layout.ALIASEE))]
        keys += KINDS * take(fields.attributes) + ATTRIBUTES, self._sections[take(fields.section)]
        if symbol.code == FUNCTION:
            self._functions.signature(type_id)
            keys.append(self._collectors[take(_COLLECTOR)])
        for index in layout.FUNCTION_CONSTANTS if symbol.code == FUNCTION else [layout.INITIALIZER]:
            if operands[index]:
                expected = type_id if symbol.code == VARIABLE else None
                keys.append(self._pool.shared_value(take(index) - 1, expected))
                operands[index] = 1
        while operands and not operands[-1]:  # a variable's record has a short form
            operands.pop()
        return operands, keys

    def _body(self, value: int) -> Body:
        symbol = self._module.symbols[value]
        if symbol.body:
            self._spend(len(self._pool.types[symbol.operands[layout.TYPE]].operands))
            code = self._functions.read(symbol.body, symbol.operands[layout.TYPE])
        else:
            self._metadata.enter_function([])
            code = Code("no body", [], "", 0, self._metadata.attached.get(value, []))
        header, aspects = self._header(symbol), list[str]()
        extras, required = list[int](), list[int]()
        for name, kind, node in self._metadata.attachments(code.attached):
            extras += kind, node
            required += [kind, node] if "reqd_" in name else []
            if name == "sycl_used_aspects":
                aspects += self._strings(node)
        extras += self._notes.get(value, ())
        label = f"{header.numbers} {len(extras)} {code.text}"
        own, mentions = self._outline(label, header.keys + extras + code.keys)
        is_exact = self._metadata.understood and UNKNOWN.label not in mentions
        is_opaque = not code.text or OPAQUE.label in mentions or header.has_new_field
        if is_opaque:
            unread = self._opaque_body(value)
            own, mentions, is_opaque = unread.digest, unread.mentions, unread.opaque
            is_exact = False
        elif is_exact:
            # An operand does not record the address space of the symbol that it names, so add that.
            own = digest(own, spell([self._table.symbols[n].address_space for n in mentions]))
        else:
            own = digest(self._whole, str(value))
            mentions = tuple([name for name in mentions if name != UNKNOWN.label])
        body = Body(
            own,
            digest(header.binding, code.names) if code.names else header.binding,
            mentions,
            code.instructions,
            tuple(aspects),
            symbol.name in self._annotated,
            code.calls_pointer,
            is_exact,
            is_opaque,
        )
        if is_exact:
            nameless = self._nameless_digest(header, code, required, mentions)
            body = body._replace(nameless=nameless, exposes=self._exposed(symbol, code, mentions))
        is_kernel = self._table.symbols[symbol.name].is_kernel or symbol.name in self._annotated
        return self._as_kernel(body, symbol, code) if is_kernel and symbol.body else body

    def _nameless_digest(
        self, header: _Header, code: Code, required: list[int], mentions: tuple[str, ...]
    ) -> str:
        """Digest a symbol's code. Of its metadata, only the `required` work-group sizes count."""
        label = f"{header.numbers} {code.bare_text} {required and self._outline('', required)}"
        own, named = self._nameless.outline(label, [*header.keys, *code.bare_keys])
        return digest(own, spell([mentions.index(name) for name in named]))

    def _exposed(self, symbol: GlobalRecord, code: Code, named: tuple[str, ...]) -> tuple[str, ...]:
        """Name the constants whose addresses a function exposes, or a variable holds."""
        if symbol.body and not self._constants.isdisjoint(named):
            types = self._pool.types
            keys = exposed_keys(
                code,
                lambda key: (node := self._describe(key)).is_symbol and is_reserved(node.label),
                lambda key: types[types[key // KINDS].operands[1]].code == layout.POINTER_TYPE,
            )
            named = self._outline("", keys).mentions
        return tuple([name for name in named if name in self._constants])

    def _as_kernel(self, body: Body, symbol: GlobalRecord, code: Code) -> Body:
        """Add what tells a kernel from another of its name: its arguments, and its results."""
        arguments, count = read_arguments(symbol, code, self._pool, self._metadata)
        types = [""] * count
        for each in arguments:
            types[each.position] = self._outline("", [KINDS * each.type_id + TYPE]).digest[:8]
        is_small = body.exact and code.instructions <= MOST_INSTRUCTIONS
        results = trial_run(code, arguments, self._pool) if is_small else None
        return body._replace(arguments=tuple(types), results=results)
