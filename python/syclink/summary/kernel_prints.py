"""Computes the fingerprints that show whether two kernels of one name are the same kernel.

No guard hashes them, but libraries and prelinked archives store them for later links to compare.
"""

import collections
import functools
import hashlib
from collections.abc import Callable, Iterable, Mapping

from syclink import summary
from syclink.formats import symbol_names
from syclink.formats.images.table import Image
from syclink.formats.llvm.table import Table
from syclink.formats.stored.interface import KernelPrint
from syclink.formats.symbol_names import is_long, is_reserved, without_numbers
from syclink.summary import DeviceSymbol
from syclink.summary.code import (
    ALIASING,
    DIVISOR,
    NOT_INLINED,
    OVERFLOW,
    ROUNDING,
    STYLE,
    ModuleCode,
    digest,
)
from syclink.summary.merkle import components, deep_digests, reaching

_SETTLED = frozenset((summary.STRONG, summary.BORROWED, *summary.LOCAL, *summary.ODR))
"""A link cannot replace a definition with one of these linkages by other code."""
_LEVEL = "sycl-optlevel"
_ROUNDED = (
    "llvm.fpbuiltin.fdiv",
    "llvm.fpbuiltin.sqrt",
    "llvm.sqrt",
    "__spirv_ocl_sqrt",
    "llvm.nvvm.div",
    "llvm.nvvm.sqrt",
)
_ADDED_BY_FLAGS = ("llvm.fpbuiltin.", "__itt_", "__asan_", "__msan_", "__tsan_")
_CALL, _SHARED = "call", "shared"
_MOST_USERS = 8

Children = Mapping[str, list[str]]


def image_prints(image: Image, recorded: Mapping[str, KernelPrint]) -> dict[str, KernelPrint]:
    """Fingerprint an image's kernels. Those not in `recorded` get a digest of the whole image."""
    unrecorded = [name for name in image.kernels if name not in recorded]
    whole = hashlib.sha256(image.stored.read()).hexdigest()[:32] if unrecorded else ""
    return {name: recorded.get(name) or KernelPrint(whole, whole) for name in image.kernels}


def kernel_prints(
    symbols: dict[str, DeviceSymbol], table: Table, code: ModuleCode
) -> dict[str, KernelPrint]:
    """Fingerprint each kernel, with the definitions in its module that a link cannot replace."""
    kernels = [name for name, symbol in symbols.items() if symbol.kind == summary.KERNEL]
    if not kernels:
        return {}
    children = {
        name: [each for each in symbol.mentions if symbols[each].linkage in _SETTLED]
        for name, symbol in symbols.items()
    }
    order = list(components(kernels, children.__getitem__))
    digests = deep_digests(kernels, children.__getitem__, lambda name: symbols[name].digest, str)
    levels = {table.symbols[name].attributes.get(_LEVEL, "") for name in kernels}
    shared = {} if levels == {"0"} else _shared_functions(symbols, kernels, children, order)

    def own_traits(name: str) -> Iterable[str]:
        yield from code.bodies[name].traits
        yield from [f"{_SHARED} {shared[name]}"] if name in shared else ()
        for each in symbols[name].mentions:
            if symbols[each].linkage not in _SETTLED:
                yield from _traits_of_call(each)

    traits = _gathered(order, children, own_traits)
    # Without strict aliasing no function has TBAA metadata, and with it nearly all do.
    is_strict = any(ALIASING in body.traits for body in code.bodies.values())
    how = digest(code.producer, *sorted(levels), str(bool(code.debug)), str(is_strict))
    # A digest of a whole module differs between sources even for the same kernel.
    inexact = reaching([name for name, body in code.bodies.items() if not body.exact], children)
    compiler = digest(code.producer)[:8]

    described = functools.cache(functools.partial(_described, how))
    prints = {}
    for name in kernels:
        arguments = (compiler, *code.bodies[name].arguments)
        found = described(traits(name))._replace(digest=digests[name], arguments=arguments)
        prints[name] = found._replace(options=digests[name]) if name in inexact else found
    return prints


def _described(how: str, traits: tuple[str, ...]) -> KernelPrint:
    """Fill the parts of a fingerprint that follow from a kernel's traits."""
    words: dict[str, list[str]] = collections.defaultdict(list)
    for kind, _, text in (trait.partition(" ") for trait in traits):
        words[kind].append(text)
    counts = [text.split() for text in words[OVERFLOW]]
    # NVIDIA's kernels are always noinline, so there only their callees show -fno-inline.
    never_inlines = NOT_INLINED in words[STYLE] and bool(words[NOT_INLINED])
    return KernelPrint(
        digest="",
        options=digest(how, *words[STYLE], str(never_inlines), *words[_SHARED]),
        calls=tuple(words[_CALL]),
        rounding=digest(*words[ROUNDING])[:8] if words[ROUNDING] else "",
        needs_rounding=bool(words[DIVISOR]),
        signed=sum(int(each[0]) for each in counts),
        wrapping=sum(int(each[1]) for each in counts),
    )


@functools.cache
def _traits_of_call(callee: str) -> list[str]:
    if any(each in callee for each in _ROUNDED):
        return [f"{ROUNDING} {callee}"]
    if callee.startswith(_ADDED_BY_FLAGS):
        return [f"{STYLE} {callee}"]
    return [] if is_reserved(callee) else [f"{_CALL} {callee}"]


def _gathered(
    order: list[list[str]], children: Children, own: Callable[[str], Iterable[str]]
) -> Callable[[str], tuple[str, ...]]:
    """Return a function that lists the traits of a symbol and of all that it reaches."""
    bits: dict[str, int] = {}  # each trait gets a bit, which makes unions cheap
    masks: dict[str, int] = {}
    for component in order:
        mask = 0
        for name in component:
            for trait in own(name):
                mask |= bits.setdefault(trait, 1 << len(bits))
            for child in children[name]:
                mask |= masks.get(child, 0)
        masks.update(dict.fromkeys(component, mask))

    @functools.cache
    def listed(mask: int) -> tuple[str, ...]:
        digits = f"{mask:b}"[::-1]
        return tuple(sorted(t for t, digit in zip(bits, digits, strict=False) if digit == "1"))

    return lambda name: listed(masks[name])


def _shared_functions(
    symbols: dict[str, DeviceSymbol], kernels: list[str], children: Children, order: list[list[str]]
) -> dict[str, str]:
    """Describe each inline or static function that serves more than one kernel of the module.

    The optimizer inlines a function that has one caller, and specializes a static one for all its
    callers. So a kernel's code depends on what else in its source uses the same functions.
    """
    reached = {name for component in order for name in component}
    # Callers outside all kernels count as one more user.
    outside = (n for n in symbols.keys() - reached if symbols[n].kind == summary.FUNCTION)
    users = {child: {""} for name in outside for child in children[name]}
    # A kernel and its range-rounding wrapper count as one user.
    wrapped = symbol_names.wrapped_kernels(kernels) if any(map(is_long, kernels)) else {}
    for name in (name for name in kernels if children[name]):
        user = symbol_names.demangle_short(wrapped.get(name, name) if is_long(name) else name)
        users.setdefault(name, set()).add(symbol_names.without_wrapper(user))
    for component in reversed(order):
        found = set[str]().union(*(users.get(name, ()) for name in component))
        found = set(sorted(found)[:_MOST_USERS])
        for child in (child for name in component for child in children[name]):
            users.setdefault(child, set()).update(found)
    return {
        name: digest(without_numbers(name), *sorted(found)[:_MOST_USERS])
        if symbols[name].linkage in summary.LOCAL
        else name
        for name, found in users.items()
        if len(found) > 1
        and symbols[name].kind == summary.FUNCTION
        and symbols[name].linkage in (*summary.LOCAL, summary.INLINE)
    }
