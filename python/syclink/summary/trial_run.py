"""Runs a small kernel on made-up arguments and memory, and notes what it stores.

Flags change a kernel's instructions, but not its results. So two kernels whose results differ are
two kernels, even if nothing records where they came from. Whatever C++ or fast math leaves open is
unknown here, and proves nothing.

Stored fingerprints hold these results, so the made-up values must never change.
"""

import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from syclink.formats.llvm.bitstream import MALFORMED
from syclink.formats.stored.kernel_print import Results
from syclink.summary import instructions as op
from syclink.summary.instructions import Code, Instruction
from syclink.summary.kernel_arguments import Argument
from syclink.summary.pool import ARGUMENT, CONSTANT, KINDS, SYMBOL, Pool
from syclink.summary.results import ARGUMENTS, initial_word

MOST_INSTRUCTIONS = 100
_MOST_STEPS, _MOST_RESULTS = 400, 8
_FLOAT, _DOUBLE, _INTEGER, _ARRAY, _VECTOR, _POINTER = 3, 4, 7, 11, 12, 25
_STRUCTURES = (18, 20)
_NULL, _INTEGER_CONSTANT, _FLOAT_CONSTANT = 2, 4, 6
_TOLERANCE = 1e-3
# The kernel runs as the last of four work items, in one group.
_BUILTINS = {"InvocationId": 3, "GlobalSize": 4, "WorkgroupSize": 4, "NumWorkgroups": 1}
_BUILTINS |= {"WorkgroupId": 0, "GlobalOffset": 0}
# Older compilers tell Intel's profiler, through `__itt_`, when each work-item starts and ends.
_NO_EFFECT = ("__itt_offload_", "llvm.lifetime.", "llvm.experimental.noalias.")
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE = 0, 1, 2, 4
_DIVISIONS, _SHIFTS = (3, _DIVIDE, 5, 6), (7, 8, 9)
_SIGN_EXTEND, _TO_FLOAT, _RESIZE_FLOAT = 2, (5, 6), (7, 8)
_OPERATORS: dict[int, Callable[[Any, Any], Any]] = {
    _ADD: operator.add,
    _SUBTRACT: operator.sub,
    _MULTIPLY: operator.mul,
    3: operator.floordiv,
    _DIVIDE: operator.floordiv,
    5: operator.mod,
    6: operator.mod,
    7: operator.lshift,
    8: operator.rshift,
    9: operator.rshift,
    10: operator.and_,
    11: operator.or_,
    12: operator.xor,
}
_ORDERS = (operator.gt, operator.ge, operator.lt, operator.le)
_COMPARISONS = dict(enumerate((operator.eq, operator.ne, *_ORDERS, *_ORDERS), 32))


class Integer(NamedTuple):
    """An integer or an address."""

    number: int
    bits: int


Value = Integer | list[float] | str | None
"""A list is the range that a float is in, a string names a symbol, and None is unknown."""


class _UnknownEffectError(Exception):
    """The kernel does something whose effect on memory is not followed."""


def trial_run(code: Code, arguments: Sequence[Argument], pool: Pool) -> Results | None:
    """Return what a kernel stores, or None if it does more than plain arithmetic."""
    try:
        results = _Run(code, arguments, pool).results()
    except (_UnknownEffectError, RecursionError, *MALFORMED):
        return None
    return results if len(results) <= _MOST_RESULTS else None


def _integer(number: int, bits: int) -> Value:
    """Leave a number unknown if it overflows, since that may be undefined."""
    fits = number in (0, 1) if bits == 1 else -(1 << bits - 1) <= number < 1 << bits - 1
    return Integer(number, bits) if fits else None


def _rounded(*ends: float) -> Value:
    low, high = min(ends), max(ends)
    is_ordinary = all(end == 0 or 1e-30 < abs(end) < 1e30 for end in ends)
    return [low - abs(low) * _TOLERANCE, high + abs(high) * _TOLERANCE] if is_ordinary else None


def _binary(operation: int, left: Value, right: Value) -> Value:
    if isinstance(left, list) and isinstance(right, list):
        if operation > _DIVIDE or (operation == _DIVIDE and right[0] <= 0 <= right[1]):
            return None
        apply = operator.truediv if operation == _DIVIDE else _OPERATORS[operation]
        return _rounded(*(apply(a, b) for a in left for b in right))
    if not isinstance(left, Integer) or not isinstance(right, Integer):
        return None
    (a, bits), (b, _) = left, right
    if (operation in _DIVISIONS and (a < 0 or b <= 0)) or (
        operation in _SHIFTS and (a < 0 or not 0 <= b < bits)
    ):
        return None
    return _integer(_OPERATORS[operation](a, b), bits)


def _compare(predicate: int, left: Value, right: Value) -> Value:
    if not isinstance(left, Integer) or not isinstance(right, Integer):
        return None
    if min(left.number, right.number) < 0:  # signed and unsigned comparisons differ there
        return None
    return Integer(int(_COMPARISONS[predicate](left.number, right.number)), 1)


class _Run:
    def __init__(self, code: Code, arguments: Sequence[Argument], pool: Pool) -> None:
        self._keys, self._arguments, self._pool = code.keys, arguments, pool
        self._blocks: list[list[Instruction]] = [[]]
        for each in code.decoded():
            self._blocks[-1].append(each)
            self._blocks += [[]] if each.code in op.TERMINATORS else []
        self._values: dict[int | None, Value] = {}
        self._memory: dict[int, Any] = {}
        """Maps the address of each four bytes that were stored to an integer, a range or None."""

    def results(self) -> Results:
        previous, block, steps = -1, 0, 0
        while (steps := steps + len(self._blocks[block])) < _MOST_STEPS:
            *body, last = self._blocks[block]
            joins = (each for each in body if each.code == op.PHI)
            self._values |= {
                each.result: self._value(each.values[each.others[1:].index(previous)])
                for each in joins
            }
            for each in (each for each in body if each.code != op.PHI):
                self._values[each.result] = self._step(each, list(map(self._value, each.values)))
            if last.code == op.RETURN:
                return {f"{address:x}": value for address, value in self._memory.items()}
            if last.code != op.BRANCH:
                break
            is_taken = not last.values or self._number(self._value(last.values[0]))
            previous, block = block, last.others[0 if is_taken else 1]
        raise _UnknownEffectError

    def _step(self, each: Instruction, values: list[Value]) -> Value:
        first = values[0] if values else None
        match each.code:
            case op.BINARY:
                return _binary(each.others[0], *values)
            case op.CAST:
                return self._cast(first, self._type(each.others[0]), each.others[1])
            case op.COMPARE:
                return _compare(each.others[0], *values)
            case op.SELECT:
                return values[0 if self._number(values[2]) else 1]
            case op.EXTRACT | op.FREEZE:  # the only vectors with a value are builtins
                return first
            case op.ADDRESS:
                return self._address(self._type(each.others[1]), first, values[1:])
            case op.LOAD:
                return self._load(first, self._type(each.others[0]))
            case op.STORE:
                self._store(self._number(first), values[1])
                return None
            case op.CALL if isinstance(first, str):
                return self._call(first, values[1:])
        raise _UnknownEffectError

    def _call(self, callee: str, values: list[Value]) -> Value:
        if callee.startswith(("llvm.fmuladd.", "llvm.fma.")):
            return _binary(_ADD, _binary(_MULTIPLY, values[0], values[1]), values[2])
        if callee.startswith(_NO_EFFECT) or (callee == "llvm.assume" and self._number(values[0])):
            return None
        if builtin := self._builtin(callee):
            return builtin
        raise _UnknownEffectError

    def _builtin(self, name: str) -> Value:
        found = (number for part, number in _BUILTINS.items() if part in name)
        return next((Integer(n, 64) for n in found if "__spirv_BuiltIn" in name), None)

    def _number(self, value: Value) -> int:
        if not isinstance(value, Integer):
            raise _UnknownEffectError
        return value.number

    def _type(self, slot: int) -> int:
        return self._keys[slot] // KINDS

    def _bits(self, type_id: int) -> int:
        """Return the width of an integer or a pointer, or 0 for any other type."""
        code, operands, _ = self._pool.types[type_id]
        return operands[0] if code == _INTEGER else 64 if code == _POINTER else 0

    def _value(self, value: int) -> Value:
        return self._values.get(value) if value >= 0 else self._outside(self._keys[~value])

    def _outside(self, key: int) -> Value:
        index, kind = divmod(key, KINDS)
        if kind == ARGUMENT:
            position, type_id, is_by_address = self._arguments[index]
            address = Integer(ARGUMENTS + (position << 20), 64)
            return address if is_by_address else self._load(address, type_id)
        if kind == SYMBOL:
            return self._pool.describe(key).label
        type_id, code, operands = self._pool.constants[index]
        number, form = operands[0] if operands else 0, self._pool.types[type_id].code
        if code in (_NULL, _INTEGER_CONSTANT) and (bits := self._bits(type_id)):
            # The lowest bit is the sign, and `true` is written as -1.
            return _integer(-(number >> 1) if number & 1 and bits > 1 else number >> 1, bits)
        if code in (_NULL, _FLOAT_CONSTANT) and form in (_FLOAT, _DOUBLE):
            forms = ("<I", "<f") if form == _FLOAT else ("<Q", "<d")
            return _rounded(*struct.unpack(forms[1], struct.pack(forms[0], number)))
        symbols = (k for k in self._pool.describe(key).children if k % KINDS == SYMBOL)
        return next(map(self._outside, symbols), None) if kind == CONSTANT else None

    def _cast(self, value: Value, type_id: int, how: int) -> Value:
        is_float, bits = self._pool.types[type_id].code in (_FLOAT, _DOUBLE), self._bits(type_id)
        if not isinstance(value, Integer):
            return value if isinstance(value, list) and is_float and how in _RESIZE_FLOAT else None
        if value.number < 0 if how != _SIGN_EXTEND else value.bits == 1:
            return None
        if how in _TO_FLOAT:
            return _rounded(value.number) if is_float and value.bits > 1 else None
        return _integer(value.number, bits) if bits else None

    def _layout(self, type_id: int) -> tuple[int, int, list[int]]:
        """Return a type's size and alignment, and the offsets of its fields."""
        code, operands, _ = self._pool.types[type_id]
        if code == _ARRAY:
            size, alignment, _ = self._layout(operands[1])
            return operands[0] * size, alignment, []
        if code in _STRUCTURES and len(operands) < MOST_INSTRUCTIONS:
            end, most, offsets = 0, 1, []
            for size, alignment, _ in map(self._layout, operands[1:]):
                alignment = 1 if operands[0] else alignment  # the structure is packed
                offsets.append(end + -end % alignment)
                end, most = offsets[-1] + size, max(most, alignment)
            return end + -end % most, most, offsets
        if size := {_FLOAT: 4, _DOUBLE: 8}.get(code) or self._bits(type_id) // 8:
            return size, size, []
        raise _UnknownEffectError

    def _address(self, type_id: int, base: Value, indexes: list[Value]) -> Value:
        if not isinstance(base, Integer) or not all(isinstance(i, Integer) for i in indexes):
            return None
        first, *others = map(self._number, indexes)
        address = base.number + first * self._layout(type_id)[0]
        for index in others:
            code, operands, _ = self._pool.types[type_id]
            offsets = self._layout(type_id)[2]
            type_id = operands[1 + index if code in _STRUCTURES else 1]
            address += offsets[index] if offsets else index * self._layout(type_id)[0]
        return _integer(address, 64)

    def _load(self, address: Value, type_id: int) -> Value:
        if not isinstance(address, Integer) or address.number % 4 or address.number < 0:
            return self._builtin(address) if isinstance(address, str) else None
        bits, code = self._bits(type_id), self._pool.types[type_id].code
        places = [address.number, address.number + 4][: 1 + (bits == 64 or code == _DOUBLE)]
        words = [self._memory.get(each, initial_word(each)) for each in places]
        if code in (_FLOAT, _DOUBLE):  # a stored float's size is not kept, so it is not read back
            return _rounded(words[0]) if self._memory.keys().isdisjoint(places) else None
        if bits in (32, 64) and all(isinstance(each, int) for each in words):
            return _integer(sum(word << 32 * at for at, word in enumerate(words)), bits)
        return None

    def _store(self, address: int, value: Value) -> None:
        if address % 4 or not 0 <= address < ARGUMENTS:
            raise _UnknownEffectError
        if isinstance(value, Integer) and value.bits in (32, 64):
            for shift in range(0, value.bits, 32):
                self._memory[address + shift // 8] = value.number >> shift & 0xFFFFFFFF
        elif isinstance(value, list):
            self._memory[address] = value
            self._memory.setdefault(address + 4, None)  # it may be a double
        else:
            raise _UnknownEffectError
