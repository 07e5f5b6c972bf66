"""A module's symbols to its summary."""

import re

from syclink.formats import ir_text, summary
from syclink.formats.ir_text import Module, Symbol, digest
from syclink.formats.summary import Chain, Entry, State, Summary
from syclink.formats.symbols import is_reserved

_KERNEL_CONVENTIONS = {"spir_kernel", "ptx_kernel", "amdgpu_kernel"}
_INDIRECT = ('"indirectly-callable"', '"referenced-indirectly"')
_SANITIZER_PREFIXES = ("__asan_", "__msan_", "__tsan_", "__Asan", "__Msan", "__Tsan")
_COMPILE_OPTION = re.compile(r'"(?:sycl-optlevel|[-\w]*fp-math[-\w]*|target-features)"="[^"]*"')


def summarize(text: str, reader_version: str) -> Summary:
    module = ir_text.Module(text)
    symbols = module.symbols.values()
    entries = {s.name: _entry(module, s) for s in symbols if _is_entry(s)}
    pinned = [_entry(module, s) for s in symbols if "appending" in s.words]
    producer = next(iter(module.producers), "")
    kernels = (s for s in symbols if _is_kernel(s))
    options = {option for s in kernels for option in _COMPILE_OPTION.findall(s.attributes)}
    return Summary(
        entries=entries,
        always_needed=tuple(chain for entry in pinned for chain in entry.references),
        optional=tuple(s.name for s in symbols if "extern_weak" in s.words),
        context=digest(*sorted(module.settings), *(e.digest for e in pinned), module.debug_digest),
        options=digest(
            *sorted(options),
            producer,
            str(bool(module.debug_digest)),
            summary.DIGEST_SCHEME,
            reader_version,
        ),
        producer=producer,
        unsplittable=_unsplittable(module),
    )


def _is_local(symbol: Symbol) -> bool:
    return "internal" in symbol.words or "private" in symbol.words


def _linkage(symbol: Symbol) -> str:
    if {"linkonce_odr", "weak_odr", "available_externally"}.intersection(symbol.words):
        return summary.ODR
    weak = {"weak", "linkonce", "common"}.intersection(symbol.words)
    return summary.WEAK if weak else summary.STRONG


def _is_kernel(symbol: Symbol) -> bool:
    marked = _KERNEL_CONVENTIONS.intersection(symbol.words) or '!"kernel"' in symbol.annotations
    return symbol.is_defined and bool(marked)


def _is_indirect(symbol: Symbol) -> bool:
    return any(attribute in symbol.attributes for attribute in _INDIRECT)


def _is_state(symbol: Symbol) -> bool:
    if symbol.is_function or not symbol.is_defined:
        return False
    if '"sycl-unique-id"' in symbol.attributes:
        return True
    # Address space 3 is a work-group's own memory; reserved names are the device libraries'.
    transient = {"addrspace(3)", "appending"}.intersection(symbol.words)
    return "global" in symbol.words and not transient and not is_reserved(symbol.name)


def _is_entry(symbol: Symbol) -> bool:
    hidden = _is_local(symbol) or {"appending", "available_externally"}.intersection(symbol.words)
    if not symbol.is_defined or hidden or symbol.name.startswith("syclink."):
        return False
    # Whoever uses an inline function has a copy, unless it is marked for use from elsewhere.
    marked = '"sycl-module-id"' in symbol.attributes or _is_state(symbol)
    return "linkonce_odr" not in symbol.words or marked


def _is_exported(symbol: Symbol) -> bool:
    if _is_kernel(symbol) or _is_indirect(symbol) or "linkonce_odr" in symbol.words:
        return False
    marked = not symbol.is_function or '"sycl-module-id"' in symbol.attributes
    return marked and not is_reserved(symbol.name)


def _entry(module: Module, root: Symbol) -> Entry:
    """Walk breadth first, so that chains are short and the digest follows the code alone."""
    order = [root.name]
    place: dict[str, int] = {root.name: 0}
    chains: dict[str, Chain] = {root.name: ()}
    parts: list[str] = []
    references, state, weight = [], [], 0
    for name in order:
        symbol = module.symbols[name]
        if not symbol.is_defined or (symbol is not root and _linkage(symbol) == summary.WEAK):
            parts += name, symbol.digest
            if not name.startswith("llvm."):
                references.append(chains[name])
            continue
        if _is_state(symbol):
            scoped = '"sycl-device-image-scope"' in symbol.attributes
            state.append(State(chains[name] or (name,), _is_local(symbol), scoped))
        weight += symbol.lines
        for other in symbol.mentions:
            if other not in place and other in module.symbols:
                place[other] = len(order)
                chains[other] = (*chains[name], other)
                order.append(other)
        links = ",".join(str(place.get(other, other)) for other in symbol.mentions)
        parts += "" if _is_local(symbol) else name, symbol.digest, links
    aspects = re.search(r"!sycl_used_aspects (!\d+)", root.header)
    kind = summary.FUNCTION if root.is_function else summary.VARIABLE
    return Entry(
        name=root.name,
        kind=summary.KERNEL if _is_kernel(root) else kind,
        linkage=_linkage(root),
        exported=_is_exported(root),
        indirect=_is_indirect(root),
        digest=digest(*parts),
        weight=weight,
        references=tuple(references),
        state=tuple(state),
        aspects=tuple(module.strings(aspects[1])) if aspects else (),
    )


def _unsplittable(module: Module) -> str:
    symbols = module.symbols.values()
    if any(s.name.startswith(_SANITIZER_PREFIXES) for s in symbols):
        return summary.SANITIZER
    if any(_is_indirect(s) or '"calls-indirectly"' in s.attributes for s in symbols):
        return summary.VIRTUAL_FUNCTIONS
    return ""
