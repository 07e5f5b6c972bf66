"""Reads a module's code straight from its bitcode, for compilers that are newer than llvmlite.

A symbol that uses anything unknown here is taken to depend on everything: its digest covers the
whole module, and it mentions every symbol. The exception is that a function is not presumed to
mention a kernel, which device code can neither call nor point to. An unknown record or block of
the module's own makes this so for every definition.

Damage is refused where it shows in the structure or in an ID. The types of instructions' operands
are not checked, and debug information is mostly not decoded.
"""

import functools
import hashlib

from syclink.formats.files import View
from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import BLOCK, DamageError, reading
from syclink.formats.llvm.module import ALIAS, FIELDS, FUNCTION, VARIABLE, GlobalRecord, Module
from syclink.formats.llvm.table import Table
from syclink.summary.code import Body, ModuleCode, digest
from syclink.summary.graph import Graph, Node, Outline
from syclink.summary.instructions import Code, FunctionReader
from syclink.summary.metadata import Metadata
from syclink.summary.pool import ATTRIBUTES, KINDS, METADATA, TYPE, UNKNOWN, Pool, text_of

_IGNORED_METADATA = ("llvm.dbg.cu", "llvm.ident")
_SETTINGS = (layout.TRIPLE, layout.LAYOUT, layout.ASSEMBLY)
_KNOWN_RECORDS = frozenset(
    (
        *(*_SETTINGS, *FIELDS, layout.VERSION, layout.SECTION_NAME, layout.COLLECTOR_NAME),
        *(layout.COMDAT, layout.NAMES_OFFSET, layout.SOURCE_NAME, layout.HASH, layout.NAME_HASHES),
    )
)
_KNOWN_BLOCKS = frozenset((0, *range(layout.ATTRIBUTE_LISTS, layout.SCOPES + 1)))
_KNOWN_OPERANDS = {VARIABLE: 22, FUNCTION: 22, ALIAS: 13}
_COLLECTOR = 10
# Real modules take under one step for each byte. Sharing could make crafted ones take hours.
_STEPS_PER_BYTE = 64


def read_code(view: View, table: Table) -> ModuleCode:
    """Read the code of the module whose table is given. Raise InputError if it is damaged."""
    with reading(view):
        return _Reader(Module(view.read()), table).read()


class _Reader:
    def __init__(self, module: Module, table: Table) -> None:
        self._module, self._table = module, table
        self._pool = Pool(module)
        self._metadata = Metadata(module, self._pool)
        self._functions = FunctionReader(module, self._pool, self._metadata)
        self._graph = Graph(self._describe)
        self._sections = self._listed(layout.SECTION_NAME)
        self._collectors = self._listed(layout.COLLECTOR_NAME)
        self._notes: dict[int, list[int]] = {}
        """For a symbol's value ID, the keys of what named metadata says of it."""
        self._annotated: set[str] = set()
        self._comdats = sum(code == layout.COMDAT for code, _ in module.records)
        self._understood = self._metadata.understood and all(
            operands[0] in _KNOWN_BLOCKS if code == BLOCK else code in _KNOWN_RECORDS
            for code, operands in module.records
        )

    def read(self) -> ModuleCode:
        named, symbols = self._metadata.named, self._module.symbols
        settings = self._read_named_metadata()
        producers = [text for node in named.get("llvm.ident", ()) for text in self._strings(node)]
        aliasees = self._module.aliasees
        own = {value: self._body(value) for value in symbols if value not in aliasees}
        return ModuleCode(
            bodies={each.name: own[aliasees.get(value, value)] for value, each in symbols.items()},
            settings=settings,
            debug=self._whole if "llvm.dbg.cu" in named else "",
            producer=next(iter(producers), ""),
        )

    @functools.cached_property
    def _whole(self) -> str:
        return hashlib.sha256(self._module.stream.data).hexdigest()[:32]

    @functools.cached_property
    def _all(self) -> tuple[str, ...]:
        return tuple(self._table.symbols)

    @functools.cached_property
    def _all_but_kernels(self) -> tuple[str, ...]:
        return tuple(name for name in self._all if not self._is_kernel(name))

    def _presumed(self, symbol: GlobalRecord, seen: tuple[str, ...]) -> tuple[str, ...]:
        """Return all that a symbol which is not understood may mention."""
        names = self._all_but_kernels if symbol.code == FUNCTION else self._all
        kernels = [name for name in seen if name != UNKNOWN.label and self._is_kernel(name)]
        if not kernels or symbol.code != FUNCTION:
            return names
        self._spend(len(names))
        return (*kernels, *names)

    def _is_kernel(self, name: str) -> bool:
        return self._table.symbols[name].is_kernel or name in self._annotated

    def _listed(self, code: int) -> list[int]:
        """Return the keys of names that symbols refer to by place, where 0 is none."""
        names = (text_of(operands) for kind, operands in self._module.records if kind == code)
        return list(map(self._pool.text, ("", *names)))

    def _describe(self, key: int) -> Node[int]:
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
        """Give each node that opens with a symbol to that symbol; return a digest of the rest."""
        parts = [repr([record for record in self._module.records if record[0] in _SETTINGS])]
        if not self._understood:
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
                        self._annotated.add(self._module.symbols[subject].name)
                    continue
                outline = self._outline("", [self._pool.text(name), node])
                self._spend(sum(map(len, outline.mentions)))
                whole = self._whole if UNKNOWN.label in outline.mentions else ""
                parts.append(digest(outline.digest, whole, *outline.mentions))
        return digest(*sorted(parts))

    def _header(self, symbol: GlobalRecord) -> tuple[list[int], list[int]]:
        """Return a symbol's record without its name and binding: the plain numbers, and keys."""
        fields, operands = FIELDS[symbol.code], symbol.operands.copy()

        def take(place: int) -> int:
            operand, operands[place] = operands[place], 0
            return operand

        if fields.comdat and operands[fields.comdat] > self._comdats:
            raise DamageError("a symbol names a comdat that its bitcode lacks")
        for place in (layout.NAME, layout.NAME_SIZE, layout.LINKAGE):
            take(place)
        for place in (fields.visibility, fields.dso_local, fields.comdat):
            take(place)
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
        for place in layout.FUNCTION_CONSTANTS if symbol.code == FUNCTION else [layout.INITIALIZER]:
            if operands[place]:
                expected = type_id if symbol.code == VARIABLE else None
                keys.append(self._pool.shared_value(take(place) - 1, expected))
                operands[place] = 1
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
            code = Code("[]", [], "", 0, self._metadata.attached.get(value, []))
        numbers, keys = self._header(symbol)
        attachments = self._metadata.attachments(code.attached)
        extras = [key for _, *pair in attachments for key in pair] + self._notes.get(value, [])
        label = f"{symbol.code} {numbers} {len(extras)} {code.text}"
        outline = self._outline(label, keys + extras + code.keys)
        understood = (
            code.text
            and UNKNOWN.label not in outline.mentions
            and not any(symbol.operands[_KNOWN_OPERANDS[symbol.code] :])
            and ((self._understood and self._metadata.understood) or not symbol.defined)
        )
        if understood:
            mentions = outline.mentions
            # No record gives the type of a symbol that is an operand.
            spaces = [self._table.symbols[name].address_space for name in mentions]
            own = digest(outline.digest, repr(spaces))
        else:
            mentions = self._presumed(symbol, outline.mentions)
            own = digest(self._whole, str(value))
        fields = FIELDS[symbol.code]
        binding = [
            symbol.operands[at] for at in (layout.LINKAGE, fields.visibility, fields.dso_local)
        ]
        aspects = (node for kind, _, node in attachments if kind == "sycl_used_aspects")
        return Body(
            digest=own,
            spelling=digest(repr(binding), code.names),
            mentions=mentions,
            instructions=code.instructions,
            aspects=tuple(text for node in aspects for text in self._strings(node)),
            annotated_kernel=symbol.name in self._annotated
            and not self._table.symbols[symbol.name].is_kernel,
        )
