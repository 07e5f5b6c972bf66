"""Reads the traces of compiler flags (traits) in a function, and a kernel's argument types.

Bitcode does not record the compiler's flags. Two builds of one kernel can differ because of them,
so their traces decide whether different bodies mean different kernels.
"""

from collections.abc import Iterator

from syclink.formats.llvm import attributes
from syclink.formats.llvm import module as layout
from syclink.formats.llvm.module import FIELDS, FUNCTION, GlobalRecord, Module
from syclink.formats.symbol_names import without_numbers
from syclink.summary.code import ALIASING, DIVISOR, NOT_INLINED, OVERFLOW, ROUNDING, STYLE
from syclink.summary.graph import Graph
from syclink.summary.instructions import Code
from syclink.summary.metadata import Metadata
from syclink.summary.pool import CONSTANT, KINDS, TYPE, Pool

_OMITTED = "sycl_kernel_omit_args"
_KERNEL_METADATA = (_OMITTED, "intel_reqd_sub_group_size")
_NO_UNROLLING = "llvm.loop.unroll.disable"
_NO_INLINE, _NO_OPTIMIZATION = 14, 37
# The others are minsize, optsize and the three levels of stack protection.
_FLAG_ATTRIBUTES = frozenset((_NO_INLINE, _NO_OPTIMIZATION, 6, 19, 26, 27, 28))
_DIVIDE, _MAY_OVERFLOW = 4, (0, 1, 2, 7)  # add, subtract, multiply and shift left
_NO_SIGNED_WRAP, _INTEGER_FLAGS = 2, 4
_NULL_CONSTANT = "constant 2 "
_LOST_FAST_MATH = {("approx-func-fp-math", "true"), ("unsafe-fp-math", "false")}
# The source sets these, or the compiler infers them from the body.
_OWN_ATTRIBUTES = (
    "sycl-",
    "syclink-",
    "nvvm.",
    "amdgpu-",
    "calls-indirectly",
    "min-legal-vector-width",
)


class Traits:
    """Returns the traits of the function that was read last."""

    def __init__(self, module: Module, pool: Pool, metadata: Metadata, graph: Graph) -> None:
        self._pool, self._metadata, self._graph = pool, metadata, graph
        self._attributes = attributes.read_lists(module)
        self._types: dict[int, str] = {}

    def of(self, symbol: GlobalRecord, code: Code, is_kernel: bool) -> tuple[str, ...]:
        found = set(_arithmetic(code)) if code.operators else set()
        for kind, node in code.hints:
            if kind == "tbaa":
                found.add(ALIASING)
            elif kind == "fpmath":
                found.add(f"{ROUNDING} {self._graph.outline('', [node]).digest}")
            elif kind == "llvm.loop" and _NO_UNROLLING in self._first_strings(node):
                found.add(f"{STYLE} {_NO_UNROLLING}")
        if is_kernel:
            found.update(f"{STYLE} {each}" for each in self._kernel_style(symbol, code))
        elif symbol.body and self._flags(symbol) & {_NO_INLINE, _NO_OPTIMIZATION} == {_NO_INLINE}:
            found.add(NOT_INLINED)
        if symbol.body and not is_kernel and self._has_lost_fast_math(symbol):
            found.add(f"{STYLE} exact {without_numbers(symbol.name)}")
        return tuple(sorted(found))

    def _has_lost_fast_math(self, symbol: GlobalRecord) -> bool:
        """Say whether icpx turned fast math off: for `optnone`, or lambdas after such templates."""
        return any(group.strings.items() >= _LOST_FAST_MATH for group in self._groups(symbol))

    def _first_strings(self, node: int) -> list[str | None]:
        children = map(self._metadata.children, self._metadata.children(node))
        return [self._metadata.string(each[0]) for each in children if each]

    def _kernel_style(self, symbol: GlobalRecord, code: Code) -> list[str]:
        # The compiler's early optimizations mark every function as unnamed_addr.
        found = [f"unnamed_addr={symbol.operands[FIELDS[FUNCTION].unnamed_addr]}"]
        for name, _, node in self._metadata.attachments(code.attached):
            if name in _KERNEL_METADATA:
                found.append(name if name == _OMITTED else self._graph.outline(name, [node]).digest)
        found += (NOT_INLINED if each == _NO_INLINE else str(each) for each in self._flags(symbol))
        for group in self._groups(symbol):
            if group.subject == attributes.WHOLE_FUNCTION:
                pairs = group.strings.items()
                found += (f"{k}={value}" for k, value in pairs if not k.startswith(_OWN_ATTRIBUTES))
        return found

    def _flags(self, symbol: GlobalRecord) -> frozenset[int]:
        own = (each for each in self._groups(symbol) if each.subject == attributes.WHOLE_FUNCTION)
        return _FLAG_ATTRIBUTES.intersection(kind for each in own for kind in each.kinds)

    def _groups(self, symbol: GlobalRecord) -> list[attributes.Group]:
        return self._attributes[symbol.operands[FIELDS[FUNCTION].attributes]]

    def arguments(self, symbol: GlobalRecord, code: Code) -> tuple[str, ...]:
        """Digest the type of each argument that the host passes, with "" for a dropped one."""
        types = self._pool.types[symbol.operands[layout.TYPE]].operands[2:]
        for group in self._groups(symbol):
            if group.types and 0 < group.subject <= len(types):  # a structure, passed by address
                types[group.subject - 1] = group.types[0]
        kept = list(map(self._type, types))
        for name, _, node in self._metadata.attachments(code.attached):
            if name == _OMITTED:
                remaining = iter(kept)
                flags = map(self._is_false, self._metadata.children(node))
                return tuple([next(remaining, "") if is_kept else "" for is_kept in flags])
        return tuple(kept)

    def _type(self, type_id: int) -> str:
        if type_id not in self._types:
            self._types[type_id] = self._graph.outline("", [KINDS * type_id + TYPE]).digest[:8]
        return self._types[type_id]

    def _is_false(self, node: int) -> bool:
        values = self._metadata.describe(node).children
        return any(self._pool.describe(each).label == _NULL_CONSTANT for each in values)


def _arithmetic(code: Code) -> Iterator[str]:
    signed = wrapping = 0
    for _, right, operator, *flags in code.operators:
        if operator == _DIVIDE:
            yield f"{ROUNDING} division"
            if right >= 0 or code.keys[~right] % KINDS != CONSTANT:
                yield DIVISOR
        elif operator in _MAY_OVERFLOW and sum(flags) < _INTEGER_FLAGS:
            is_signed = bool(sum(flags) & _NO_SIGNED_WRAP)
            signed, wrapping = signed + is_signed, wrapping + (not is_signed)
    if signed or wrapping:
        yield f"{OVERFLOW} {signed} {wrapping} {code.text[:8]}"
