"""Computes the fingerprints that show whether two kernels of one name are the same kernel.

No guard hashes them, but libraries and prelinked archives store them for later links to compare.
"""

import hashlib
from collections.abc import Mapping

from syclink import patterns, summary
from syclink.formats.images.table import Image
from syclink.formats.stored.function_objects import FunctionObject
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.formats.symbol_names import is_reserved, without_numbers
from syclink.summary import DeviceSymbol
from syclink.summary.code import ModuleCode, digest
from syclink.summary.merkle import components, deep_digests, reaching

_SETTLED = frozenset((summary.STRONG, summary.BORROWED, *summary.LOCAL, *summary.ODR))
"""A link cannot replace a definition with one of these linkages by other code."""
_DIAGNOSTIC = patterns.deferred(r"assert_?fail|printf|llvm\.trap")


def image_prints(image: Image, recorded: Mapping[str, KernelPrint]) -> dict[str, KernelPrint]:
    """Fingerprint an image's kernels. Those not in `recorded` get a digest of the whole image."""
    unrecorded = [name for name in image.kernels if name not in recorded]
    whole = hashlib.sha256(image.stored.read()).hexdigest()[:32] if unrecorded else ""
    return {name: recorded.get(name) or KernelPrint(whole) for name in image.kernels}


def kernel_prints(symbols: dict[str, DeviceSymbol], code: ModuleCode) -> dict[str, KernelPrint]:
    """Fingerprint each kernel, with the definitions in its module that a link cannot replace."""
    kernels = [name for name, symbol in symbols.items() if symbol.kind == summary.KERNEL]
    if not kernels:
        return {}
    children = {
        name: [each for each in symbol.mentions if symbols[each].linkage in _SETTLED]
        for name, symbol in symbols.items()
    }

    def is_told_by_name(symbol: DeviceSymbol) -> bool:
        return symbol.linkage not in _SETTLED or bool(symbol.state) or symbol.is_work_group

    def without_names(name: str) -> str:
        symbol, body = symbols[name], code.bodies[name]
        named = (symbols[each] for each in symbol.mentions)
        names = (without_numbers(each.name) if is_told_by_name(each) else "" for each in named)
        is_shown = body.nameless and not is_told_by_name(symbol)
        return "\0".join((body.nameless if is_shown else symbol.digest, *names))

    exact = deep_digests(kernels, children.__getitem__, lambda name: symbols[name].digest, str)
    nameless = deep_digests(kernels, children.__getitem__, without_names, str)
    calls = _calls(kernels, symbols, children)
    diagnosing = reaching(
        filter(_DIAGNOSTIC.search, symbols), {n: s.mentions for n, s in symbols.items()}
    )
    compiler, prints = digest(code.producer)[:8], {}
    for name in kernels:
        runs, body = code.function_objects.get(name, FunctionObject()), code.bodies[name]
        arguments = (compiler, *body.arguments)
        called = tuple(sorted(calls[name]))
        prints[name] = KernelPrint(
            exact[name], nameless[name], *runs, called, arguments, body.results, name in diagnosing
        )
    return prints


def self_contained(known: summary.Summary) -> set[str]:
    """Name the kernels whose code alone decides what they do, so that a copy can stand for them."""
    symbols = known.symbols
    shared = (name for name, each in symbols.items() if each.state or each.exposes)
    sharing = reaching(shared, {name: each.mentions for name, each in symbols.items()})
    closed = (name for name, each in known.kernels.items() if not each.calls)
    return set() if known.unsplittable else set(closed).difference(sharing)


def _calls(
    kernels: list[str], symbols: dict[str, DeviceSymbol], children: Mapping[str, list[str]]
) -> dict[str, frozenset[str]]:
    """Map each symbol under the kernels to the user's symbols that it leaves for the link."""
    calls: dict[str, frozenset[str]] = {}
    for component in components(kernels, children.__getitem__):
        found: frozenset[str] = frozenset()
        for name in (each for member in component for each in symbols[member].mentions):
            is_open = symbols[name].linkage not in _SETTLED and not is_reserved(name)
            if not (more := {name} if is_open else calls.get(name, found)) <= found:
                found = found.union(more)
        calls.update(dict.fromkeys(component, found))
    return calls
