"""Reads a module's code from the IR that llvmlite prints.

Regular expressions over the text are many times faster than a walk through llvmlite's bindings.
They never see what a literal or a quoted name holds: each is first replaced by a number.
"""

import os
import re
from typing import NamedTuple

from syclink.formats.llvm.table import Global, Table
from syclink.summary.code import Body, ModuleCode, digest, without_numbers
from syclink.summary.graph import Graph, Node

_NAME = r'(?:"\d+"|[-\w$.]+)'
_SYMBOL = re.compile(f"@{_NAME}")
_FUNCTION = re.compile(r"\n(define .*(?:\n(?!}).*)*+\n})")
_BINDING = re.compile(
    r"(?:(?:private|internal|available_externally|linkonce|linkonce_odr|weak|weak_odr|common"
    r"|appending|extern_weak|external|dso_local|hidden|protected) )*"
)
_OPENING = re.compile(rf"define |declare (?:!\S+ !\d+ )*|@{_NAME} = ")
_COMDAT = re.compile(r",? comdat(?:\([^)]*\))?(?=[ ,]|$)")
# Each opens with fixed text, which makes the search several times faster.
_DEBUG_ATTACHMENT = re.compile(r", !(?:dbg|srcloc|DIAssignID|heapallocsite) !\d+")
_HEADER_ATTACHMENT = re.compile(r" !(?:dbg|srcloc) !\d+")
_DEBUG_LINE = re.compile(r"\n  (?:  #dbg_|(?:tail )?call void @llvm\.dbg\.).*")
_ATTACHMENTS = re.compile(r"(?: ![^\s,]+ !\d+){2,}")
_KIND = re.compile(r" !(?!\d)")
_COMMENT = re.compile(r";.*")
_NODE = re.compile(r"!\d+")
_SUBJECT = re.compile(rf"!{{ptr (?:addrspace\(\d+\) )?(@{_NAME})")
_ASPECTS = re.compile(r" !sycl_used_aspects (!\d+)")
_STRING = re.compile(r'!"(\d+)"')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-F]{2})")
_IGNORED_METADATA = ("!llvm.dbg.cu", "!llvm.ident")
_HOLE = "\1"


def read_code(text: str, table: Table) -> ModuleCode:
    """Read the code of the module whose table is given.

    Raise ValueError if that module is not printable, or is not the text's.
    """
    if not table.printable:
        raise ValueError("an attribute's key cannot be told from the IR around it")
    # The opening comment is the one place where a quotation mark may stand alone.
    text = text[text.find("\n") :] if text.startswith(";") else "\n" + text
    module = _Module(text, table)
    own = {name: module.body(each) for name, each in table.symbols.items() if not each.aliasee}
    producers = (s for node in module.named.get("!llvm.ident", ()) for s in module.strings(node))
    return ModuleCode(
        bodies={name: own[each.aliasee or name] for name, each in table.symbols.items()},
        settings=module.settings(),
        debug=digest(text) if "!llvm.dbg.cu" in module.named else "",
        producer=next(producers, ""),
    )


def _unescape(literal: str) -> str:
    if "\\" not in literal:
        return literal
    raw = _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), literal.encode())
    return os.fsdecode(raw)


class _Header(NamedTuple):
    """A symbol's first line, less what its digest leaves out."""

    label: str
    tokens: list[str]
    binding: str
    aspects: tuple[str, ...]
    has_kernel_convention: bool


class _Module:
    def __init__(self, text: str, table: Table) -> None:
        self._table = table
        # LLVM escapes the quotation marks and line ends in a literal.
        pieces = text.split('"')
        self._literals = list(dict.fromkeys(pieces[1::2]))
        self._numbers = {literal: str(number) for number, literal in enumerate(self._literals)}
        pieces[1::2] = map(self._numbers.__getitem__, pieces[1::2])

        self._definitions: dict[str, str] = {}
        """Of types, attribute groups and metadata nodes."""
        self.named: dict[str, list[str]] = {}
        self._settings: list[str] = []
        self._texts: dict[str, str] = {}
        self._notes: dict[str, list[str]] = {}
        self._headers: dict[str, _Header] = {}
        """Many symbols differ only in name, so each first line is read once."""
        text = _DEBUG_ATTACHMENT.sub("", _DEBUG_LINE.sub("", _COMMENT.sub("", '"'.join(pieces))))
        pieces = _FUNCTION.split(text)
        for function in pieces[1::2]:
            self._add_symbol(function)
        for line in filter(None, "".join(pieces[::2]).split("\n")):
            self._read_line(line)
        self._read_named_metadata()

        # Most names after a % are of values, and need no look-up.
        starts = {re.escape(key[1:4]) for key in self._definitions if key[0] == "%"}
        types = "|".join(sorted(start for start in starts if not start.startswith('"')))
        bare_type = rf"|%(?:{types})[-\w$.]*" if types else ""
        self._token = re.compile(rf'(@{_NAME}|%"\d+"{bare_type}|#\d+|!\d+|"\d+")')
        self._graph = Graph(self._describe)

    def _add_symbol(self, text: str) -> None:
        found = _SYMBOL.search(text)
        if found is None:
            raise ValueError("a function has no name")
        self._texts[self._symbol_name(found[0])] = text.replace(found[0], "@name", 1)

    def _read_line(self, line: str) -> None:
        if line.startswith(("@", "declare ")):
            self._add_symbol(line)
        elif line.startswith(("!", "%", "attributes ")):
            key, _, value = line.removeprefix("attributes ").partition(" = ")
            if key[0] == "!" and not key[1].isdigit():
                self.named[key] = list(dict.fromkeys(_NODE.findall(value)))
            else:
                self._definitions[key] = value
        elif line.startswith(("target ", "module asm ")):
            self._settings.append(line)

    def _read_named_metadata(self) -> None:
        """Give each node that opens with a symbol to that symbol, and any other to the module."""
        self._module_notes = []
        for name, nodes in self.named.items():
            for node in () if name in _IGNORED_METADATA else nodes:
                text = self._definitions[node]
                if subject := _SUBJECT.match(text):
                    notes = self._notes.setdefault(self._symbol_name(subject[1]), [])
                    notes.append(f"\n{name}{text[subject.end() :]}")
                else:
                    self._module_notes.append(f"{name} {node}")

    def _name(self, token: str) -> str:
        """Return what follows the sigil, still escaped."""
        return self._literals[int(token[2:-1])] if token[1] == '"' else token[1:]

    def _symbol_name(self, token: str) -> str:
        if token[1].isdigit():
            if int(token[1:]) >= len(self._table.unnamed):
                raise ValueError(f"{token} is not in the module")
            return self._table.unnamed[int(token[1:])]
        return _unescape(self._name(token))

    def strings(self, node: str) -> list[str]:
        """Return the strings in a metadata node and its children."""
        text = self._definitions[node]
        texts = (text, *map(self._definitions.__getitem__, _NODE.findall(text)))
        return [_unescape(self._literals[int(n)]) for n in _STRING.findall(" ".join(texts))]

    def _split(self, text: str) -> tuple[str, list[str]]:
        parts = self._token.split(text)
        return _HOLE.join(parts[::2]), parts[1::2]

    def _is_debug(self, token: str) -> bool:
        return self._definitions.get(token, "").startswith(("!DI", "distinct !DI"))

    def _describe(self, token: str) -> Node[str]:
        if token[0] == '"':
            return Node('"' + self._literals[int(token[1:-1])])
        if token[0] == "@":
            name = self._symbol_name(token)
            if name in self._table.symbols:
                return Node(name, is_symbol=True)
            return Node("@" + self._name(token))  # an intrinsic that llvmlite has upgraded
        text = self._definitions.get(token)
        if text is None:
            return Node(token[0] + self._name(token))
        if token[0] == "%":
            name = self._name(token)
            label, children = self._split(text)
            return Node(f'{without_numbers(name)}"{label}', children)
        if token[0] == "#":
            if key := self._numbers.get("sycl-module-id"):
                text = re.sub(rf' "{key}"="\d+"', "", text)
            return Node(*self._split(text))
        if self._is_debug(token):
            return Node("debug")
        return Node(*self._split(text), distinct=text.startswith("distinct"))

    def settings(self) -> str:
        texts = ["\n".join(self._settings), *self._module_notes]
        outlines = [self._graph.outline(*self._split(text)) for text in texts]
        return digest(*sorted(digest(each.digest, *each.mentions) for each in outlines))

    def body(self, symbol: Global) -> Body:
        text = self._texts.get(symbol.name)
        if text is None:
            if not symbol.name.startswith("llvm."):
                raise ValueError(f"{symbol.name} is not in the printed module")
            return Body(digest("upgraded"), "", (), 0, (), annotated_kernel=False)
        line, newline, code = text.partition("\n")
        header = self._headers.get(line) or self._read_header(line)
        notes = self._notes.get(symbol.name, ())
        label, tokens = self._split("".join((newline, code, *notes)))
        places: dict[str, str] = {}
        uses = [places.setdefault(token, str(len(places))) for token in header.tokens + tokens]
        outline = self._graph.outline(f"{','.join(uses)} {header.label}{label}", list(places))
        # llvmlite turns the annotation into a calling convention, where it knows the target.
        is_kernel = header.has_kernel_convention or any(map(self._marks_kernel, notes))
        return Body(
            outline.digest,
            f"{symbol.linkage} {symbol.hidden} {header.binding}",
            outline.mentions,
            text.count("\n  ") - text.count("\n   ") - text.count("\n  ]"),
            header.aspects,
            is_kernel and not symbol.is_kernel,
        )

    def _read_header(self, line: str) -> _Header:
        text, binding = _anonymous(_COMDAT.sub("", _HEADER_ATTACHMENT.sub("", line)))
        # They are printed in the order in which the module first used each kind.
        text = _ATTACHMENTS.sub(lambda found: " !".join(sorted(_KIND.split(found[0]))), text)
        found = _ASPECTS.search(text)
        aspects = tuple(self.strings(found[1])) if found else ()
        header = _Header(*self._split(text), binding, aspects, " ptx_kernel " in text)
        self._headers[line] = header
        return header

    def _marks_kernel(self, note: str) -> bool:
        marker = f'!"{self._numbers.get("kernel")}", i32 1'
        return note.startswith("\n!nvvm.annotations,") and marker in note


def _anonymous(header: str) -> tuple[str, str]:
    """Return a symbol's first line without its name and binding, and the binding's words."""
    opening = _OPENING.match(header)
    binding = opening and _BINDING.match(header, opening.end())
    if not opening or not binding:
        raise ValueError("a symbol's line is malformed")
    header = opening[0] + header[binding.end() :]
    return _SYMBOL.sub("@", header, count=1), binding[0]
