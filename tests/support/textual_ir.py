"""What llvmlite says of each symbol in a module: the oracle for our own reader."""

import re
from typing import NamedTuple

from llvmlite import binding

_NAME = r'(?:"[^"]*"|[-\w$.]+)'
_TOKEN = re.compile(rf'[@%]{_NAME}|[#!]\d+|"[^"]*"')
# Digests leave these out on purpose.
_OMITTED = re.compile(
    r",? !(?:dbg|srcloc|DIAssignID|heapallocsite) !\d+|\n +#dbg_.*|\n.*call void @llvm\.dbg\..*"
    r'| "sycl-module-id"="[^"]*"|,? comdat(?:\([^)]*\))?| +; preds = .*'
    r"|\b(?:private|internal|available_externally|linkonce|linkonce_odr|weak(?! ptr)|weak_odr"
    r"|extern_weak|external|dso_local|hidden|protected|unnamed_addr|local_unnamed_addr) "
)


class Described(NamedTuple):
    text: str
    """Its IR, followed by that of the types, attributes and metadata that it uses."""
    mentions: set
    instructions: int


def print_module(view):
    return str(binding.parse_bitcode(view.read(), binding.create_context()))


def describe_symbols(view):
    """Describe each function and variable of a module that has no unnamed symbol."""
    text = print_module(view)
    definitions = dict(re.findall(rf"^(?:attributes )?([#!]\d+|%{_NAME}) = (.*)", text, re.M))
    found = re.findall(r"^define .*?^}|^(?:declare |@)[^\n]*", text, re.M | re.S)
    named = {re.search(f"@({_NAME})", each)[1].strip('"'): each for each in found}
    return {name: _describe(ir, definitions) for name, ir in named.items() if " alias " not in ir}


def _describe(ir, definitions):
    ir = _OMITTED.sub("", re.sub(f"@{_NAME}", "NAME", ir, count=1))
    numbers, mentions, pending = {}, set(), [ir]

    def renumber(match):
        token = match[0]
        if token[0] == "@":
            mentions.add(token[1:].strip('"'))
        if token not in definitions:
            return token
        if token not in numbers:
            numbers[token] = len(numbers)
            is_debug = re.match(r"(distinct )?!DI", definitions[token])
            pending.append("debug" if is_debug else _OMITTED.sub("", definitions[token]))
        stem = re.sub(r"\.\d+\b", "", token) if token[0] == "%" else token[0]
        return f"{stem}<{numbers[token]}>"

    parts = [_TOKEN.sub(renumber, each) for each in pending]
    return Described("\n".join(parts), mentions, len(re.findall(r"\n  [^ \]]", ir)))
