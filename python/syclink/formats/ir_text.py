"""LLVM's printed IR, cut into symbols whose text no longer depends on the rest of the module.

One pass of regular expressions over the text is many times faster than a walk of every operand
through llvmlite's bindings.
"""

import hashlib
import os
import re
from typing import NamedTuple

_NAME = r'(?:"[^"]*"|[-\w$.]+)'
_SYMBOL_NAME = re.compile(f"@({_NAME})")
_FUNCTION = re.compile(r"\n(define .*(?:\n(?!}).*)*+\n})")
_TOKEN = re.compile(rf'(@{_NAME}|%"[^"]*"|%[a-zA-Z_][-\w$.]*|[#!]\d+|"[^"]*")')
# Each opens with fixed text, which makes the search several times faster.
_DEBUG_ATTACHMENT = re.compile(r", !(?:dbg|srcloc|DIAssignID|heapallocsite) !\d+")
_HEADER_ATTACHMENT = re.compile(r" !(?:dbg|srcloc) !\d+")
_DEBUG_LINE = re.compile(r"\n +(?:#dbg_|(?:tail )?call void @llvm\.dbg\.).*")
_LABEL_COMMENT = re.compile(r"; preds = .*")
_MODULE_ID = re.compile(r' ?"sycl-module-id"="[^"]*"')
_IGNORED_METADATA = ("!llvm.dbg.cu", "!llvm.ident")
_DEBUG_NODE = "debug"


class Symbol(NamedTuple):
    """One function or variable."""

    name: str
    header: str
    """A function's first line, or a variable's only one."""
    words: list[str]
    """What precedes the type: linkage, visibility, calling convention and so on."""
    is_function: bool
    is_defined: bool
    attributes: str
    annotations: str
    """What module-level metadata says of this symbol."""
    digest: str
    """Of its text, with each symbol that it mentions replaced by an index into `mentions`."""
    mentions: list[str]
    lines: int


def digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:32]


def _unquote(name: str) -> str:
    if not name.startswith('"'):
        return name
    raw = re.sub(rb"\\([0-9A-F]{2})", lambda m: bytes([int(m[1], 16)]), name[1:-1].encode())
    return os.fsdecode(raw)


class Module:
    """A printed module's symbols and settings."""

    def __init__(self, text: str) -> None:
        self._attributes: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self._metadata: dict[str, str] = {}
        self._named_metadata: dict[str, list[str]] = {}
        self._expanded: dict[str, str] = {}
        self._annotations: dict[str, str] = {}
        self.settings: list[str] = []
        """Module-wide lines and metadata, each independent of numbering."""

        pieces = _FUNCTION.split(text)
        texts = pieces[1::2]
        for line in "".join(pieces[::2]).split("\n"):
            if line.startswith(("@", "declare ")):
                texts.append(line)
            else:
                self._read_line(line)
        self._read_named_metadata()
        self.symbols = {symbol.name: symbol for symbol in map(self._symbol, texts)}
        self.debug_digest = ""
        if "!llvm.dbg.cu" in self._named_metadata:
            self.debug_digest = digest(_MODULE_ID.sub("", text[text.find("\n") :]))

    @property
    def producers(self) -> list[str]:
        nodes = dict.fromkeys(self._named_metadata.get("!llvm.ident", ()))
        return [name for node in nodes for name in self.strings(node)]

    def strings(self, node: str) -> list[str]:
        """List the strings in a metadata node and its children."""
        text = self._metadata.get(node, "")
        children = (self._metadata.get(child, "") for child in re.findall(r"!\d+", text))
        return re.findall(r'!"([^"]*)"', " ".join((text, *children)))

    def _read_line(self, line: str) -> None:
        key, _, value = line.partition(" = ")
        if line.startswith("!"):
            if key[1].isdigit():
                self._metadata[key] = value
            else:
                self._named_metadata[key] = re.findall(r"!\d+", value)
        elif line.startswith("%"):
            key, _, value = line.partition(" = type ")
            self._types[key] = value
        elif line.startswith("attributes "):
            self._attributes[key.removeprefix("attributes ")] = value
        elif line.startswith(("target ", "module asm ")):
            self.settings.append(line)

    def _read_named_metadata(self) -> None:
        for name, nodes in self._named_metadata.items():
            for node in dict.fromkeys(() if name in _IGNORED_METADATA else nodes):
                text = self._metadata.get(node, "")
                if subject := re.match(rf"!{{ptr (?:addrspace\(\d+\) )?@({_NAME})", text):
                    symbol = _unquote(subject[1])
                    note = self._flatten(text[subject.end() :])
                    self._annotations[symbol] = self._annotations.get(symbol, "") + note
                else:
                    self.settings.append(name + self._expand(node))

    def _flatten(self, text: str) -> str:
        parts = _TOKEN.split(text)
        parts[1::2] = map(self._expand, parts[1::2])
        return "".join(parts)

    def _expand(self, token: str) -> str:
        """Return what a numbered or named token stands for."""
        if token in self._expanded:
            return self._expanded[token]
        self._expanded[token] = "self"  # loop and scope nodes refer to themselves
        if token in self._attributes:
            meaning = _MODULE_ID.sub("", self._attributes[token])
        elif token in self._types:
            # LLVM tells types of one name apart by a suffix that moves with unrelated edits.
            meaning = re.sub(r'(\.\d+)*"?$', "", token) + digest(self._flatten(self._types[token]))
        elif token in self._metadata:
            text = self._metadata[token]
            is_debug = text.startswith(("!DI", "distinct !DI"))
            meaning = _DEBUG_NODE if is_debug else digest(self._flatten(text))
        else:
            meaning = token
        self._expanded[token] = meaning
        return meaning

    def _symbol(self, text: str) -> Symbol:
        text = _DEBUG_ATTACHMENT.sub("", _DEBUG_LINE.sub("", _LABEL_COMMENT.sub("", text)))
        header, newline, body = text.partition("\n")
        header = _HEADER_ATTACHMENT.sub("", header)
        found = _SYMBOL_NAME.search(header)
        if found is None:
            raise ValueError(f"no name in '{header[:80]}'")
        name = _unquote(found[1])
        is_function = not header.startswith("@")
        words = (header[: found.start()] if is_function else header[found.end() :]).split()[:12]

        parts = _TOKEN.split(header + newline + body)
        meanings = {}
        mentions: list[str] = []
        for ordinal, token in enumerate(dict.fromkeys(parts[1::2])):
            if token[0] == "@":
                meanings[token] = f"@{len(mentions)}"
                mentions.append(_unquote(token[1:]))
            else:
                # The ordinal keeps apart distinct nodes whose contents are equal.
                meanings[token] = self._expand(token) + (str(ordinal) if token[0] == "!" else "")
        parts[1::2] = map(meanings.__getitem__, parts[1::2])
        groups = (token for token in _TOKEN.findall(header) if token[0] == "#")
        annotations = self._annotations.get(name, "")
        return Symbol(
            name=name,
            header=header,
            words=words,
            is_function=is_function,
            is_defined=words[0] != "declare" and words[1] not in ("external", "extern_weak"),
            attributes=" ".join(self._attributes.get(group, "") for group in groups),
            annotations=annotations,
            digest=digest("".join(parts), annotations),
            mentions=mentions,
            lines=text.count("\n"),
        )
