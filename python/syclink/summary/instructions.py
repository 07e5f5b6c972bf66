"""Reads a function's instructions, replacing the IDs that depend on the rest of the module."""

import hashlib
import struct
from collections.abc import Sequence
from typing import NamedTuple

from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import BLOCK, Block, DamageError, Record
from syclink.summary.code import spell
from syclink.summary.metadata import Metadata
from syclink.summary.pool import ATTRIBUTES, KINDS, TYPE, Pool, text_of

BINARY, CAST, EXTRACT, RETURN, BRANCH, PHI, LOAD, COMPARE = 2, 3, 6, 10, 11, 16, 20, 28
SELECT, CALL, ADDRESS, STORE, FREEZE = 29, 34, 43, 44, 58
_BLOCK_COUNT, _BUNDLE = 1, 55
_DEBUG_RECORDS = frozenset((33, 35, 61, 62, 63, 64, 65, 66))
TERMINATORS = frozenset((10, 11, 12, 15))
_RETIRED = frozenset((0, 4, 5, 9, 14, 17, 18, 21, 22, 24, 25, 30, 32, 37, 40, 42, 53, 54))
"""Codes that no compiler of SYCL has ever written."""
_KNOWN_BLOCKS = frozenset(
    (layout.CONSTANTS, layout.VALUE_NAMES, layout.METADATA, layout.ATTACHMENTS, layout.USE_LISTS)
)
_HAS_TYPE, _HAS_MATH_FLAGS = 1 << 15, 1 << 17
_VOID, _LABEL, _METADATA_TYPE = 2, 5, 16
_VALUE_NAME = 1
_ATTACHMENT = -1
"""A pseudo instruction code, which marks a metadata attachment in the hashed numbers."""
_WORD = 0xFFFFFFFF
_METADATA_FOLLOWS = 1 << 31

# For each code: its first operands, those that repeat, and whether it gives a value. A record with
# more operands than this is not understood, since a new one may be a value.
#   n  a number                  u  a value, counted back from this one
#   t  a type                    v  as u, followed by its type if it is defined later
#   b  a basic block             p  as u, with a sign
#   A  a list of attributes      a  a value's own ID
#   s  a synchronization scope   m  metadata, counted back as if it were a value
#   g  a bundle's tag            |  the record may end here
_SHAPES = {
    2: ("vun|n", "", True),  # binary operator
    3: ("vtn|n", "", True),  # cast
    6: ("vv", "", True),  # extractelement
    7: ("vuv", "", True),  # insertelement
    8: ("vuv", "", True),  # shufflevector
    10: ("|v", "", False),  # ret
    11: ("b|bu", "", False),  # br
    12: ("tub", "|ab", False),  # switch
    15: ("", "", False),  # unreachable
    19: ("ttan|n", "", True),  # alloca
    20: ("vtnn", "", True),  # load
    23: ("tut", "", True),  # va_arg
    26: ("vn", "|n", True),  # extractvalue
    27: ("vvn", "|n", True),  # insertvalue
    28: ("vun|n", "", True),  # comparison
    29: ("vuv|n", "", True),  # select
    36: ("ns", "", False),  # fence
    41: ("vtnnns", "", True),  # load atomic
    43: ("ntv", "|v", True),  # getelementptr
    44: ("vvnn", "", False),  # store
    45: ("vvnnns", "", False),  # store atomic
    46: ("vvunnsnnn", "", True),  # cmpxchg
    56: ("vn|n", "", True),  # unary operator
    58: ("v", "", True),  # freeze
    59: ("vvnnnsn", "", True),  # atomicrmw
    _BUNDLE: ("g", "|v", False),
}


_Row = tuple[int, str, list[int], bool]
"""An instruction's code, shape and rewritten operands, and whether it gives a value."""


class Instruction(NamedTuple):
    code: int
    values: list[int]
    """Each is an earlier or later instruction's `result`, or the complement of a key's index."""
    others: list[int]
    """Its other operands, in order. A type or a list of attributes is an index into the keys."""
    result: int | None
    """The number of the value that it gives, counted from 0."""

    @property
    def callee_type(self) -> int:
        """For a call, the index of the key of the function's type."""
        return self.others[3 if self.others[1] & _HAS_MATH_FLAGS else 2]


class Code(NamedTuple):
    text: str
    """A digest of its instructions, with an index into `keys` for all that is defined outside them.

    It is "" if an instruction is unknown.
    """
    keys: list[int]
    names: str
    """The names of its values and basic blocks."""
    instructions: int
    attached: list[int]
    """The function's own metadata, as pairs of a kind and a node."""
    calls_pointer: bool = False
    bare_text: str = ""
    """As `text`, but without the metadata that is attached to instructions."""
    bare_keys: Sequence[int] = ()
    rows: Sequence[_Row] = ()

    def decoded(self) -> list[Instruction]:
        """Sort each instruction's operands. That is slow, so only a few functions are decoded."""
        found, current = [], 0
        for code, shape, operands, gives_value in self.rows:
            values, others, remaining = [], [], iter(operands)
            for letter, operand in zip(shape.replace("|", ""), remaining, strict=False):
                if letter not in "uvap":
                    others.append(operand)
                    continue
                values.append(operand if operand < 0 else current - operand & _WORD)
                if letter == "v" and values[-1] >= current:
                    next(remaining)  # a later value is followed by its type
            found.append(Instruction(code, values, others, current if gives_value else None))
            current += gives_value
        return found


class _Signature(NamedTuple):
    shape: str
    is_variadic: bool
    gives_value: bool


class FunctionReader:
    """Reads the bodies of one module's functions, one after another."""

    def __init__(self, module: layout.Module, pool: Pool, metadata: Metadata) -> None:
        self._stream, self._pool, self._metadata = module.stream, pool, metadata
        self._scopes = [pool.text(text_of(name)) for _, name in module.contents(layout.SCOPES)]
        self._tags = [pool.text(text_of(name)) for _, name in module.contents(layout.BUNDLE_TAGS)]
        self._debug_intrinsics = {
            value for value, symbol in module.symbols.items() if symbol.name.startswith("llvm.dbg.")
        }
        self._signatures: dict[int, _Signature] = {}
        self._symbol_types = {value: s.operands[layout.TYPE] for value, s in module.symbols.items()}
        self.has_mistyped_call = False
        """Whether the type of any call so far differs from that of its callee."""
        self._callees: set[int] = set()

    def read(self, body: Block, type_id: int) -> Code:
        """Read a function's body. Its keys are valid until the next function is read."""
        records = self._stream.records(body)
        blocks: dict[int, list[Block]] = {}
        for code, operands in records:
            if code == BLOCK:
                blocks.setdefault(operands[0], []).append(Block(*operands))
        arguments = len(self.signature(type_id).shape)
        self._pool.enter_function(arguments, blocks.get(layout.CONSTANTS, []))
        self._metadata.enter_function(blocks.get(layout.METADATA, []))

        attachments, attached = [], []
        for block in blocks.get(layout.ATTACHMENTS, ()):
            for _, operands in self._stream.records(block):
                if len(operands) % 2:  # the first operand says which instruction
                    attachments.append(operands)
                else:
                    attached += operands
        slots: dict[int, int] = {}
        self._callees.clear()
        rewritten = self._rewrite(records, slots) if blocks.keys() <= _KNOWN_BLOCKS else None
        if rewritten is None:
            others = {BLOCK, _BLOCK_COUNT, _BUNDLE, *_DEBUG_RECORDS}
            count = sum(code not in others for code, _ in records)
            return Code("", [], "", count, attached)
        numbers, positions, rows = rewritten
        bare_size, bare_keys = 8 * len(numbers), list(slots)
        for operands in attachments:
            if position := positions[operands[0]]:
                for _, kind, node in self._metadata.attachments(operands[1:]):
                    numbers += (
                        _ATTACHMENT,
                        position,
                        slots.setdefault(kind, len(slots)),
                        slots.setdefault(node, len(slots)),
                    )
        packed = struct.pack(f"<{len(numbers)}q", *numbers)
        hashed = hashlib.sha256(packed[:bare_size])
        bare_text = hashed.hexdigest()
        hashed.update(packed[bare_size:])
        names = self._names(blocks[layout.VALUE_NAMES]) if layout.VALUE_NAMES in blocks else ""
        # A function's constants follow its arguments, and inline assembly is one of them.
        constants = range(self._pool.shared + arguments, len(self._pool.values))
        symbols = range(self._pool.shared)
        calls_pointer = not all(each in symbols or each in constants for each in self._callees)
        count = len(positions) - positions.count(0)
        text, keys = hashed.hexdigest(), list(slots)
        return Code(text, keys, names, count, attached, calls_pointer, bare_text, bare_keys, rows)

    def _names(self, blocks: list[Block]) -> str:
        records = [record for block in blocks for record in self._stream.records(block)]
        first = len(self._pool.values)
        for code, operands in records:
            if code == _VALUE_NAME:
                value = operands[0]
                operands[0] = value - first if value >= first else ~(value - self._pool.shared)
        return " ".join([spell([code, *operands]) for code, operands in sorted(records)])

    def signature(self, type_id: int) -> _Signature:
        """Return the operand layout of a call to a function of this type."""
        if type_id not in self._signatures:
            types = self._pool.types
            if types[type_id].code != layout.FUNCTION_TYPE:
                raise DamageError("a function does not have a function's type")
            is_variadic, result, *parameters = types[type_id].operands
            letters = {_LABEL: "b", _METADATA_TYPE: "m"}
            shape = "".join(letters.get(types[each].code, "u") for each in parameters)
            gives_value = types[result].code != _VOID
            self._signatures[type_id] = _Signature(shape, bool(is_variadic), gives_value)
        return self._signatures[type_id]

    def _rewrite(
        self, records: list[Record], slots: dict[int, int]
    ) -> tuple[list[int], list[int], list[_Row]] | None:
        """Replace each outside ID by a slot, which is an index in order of first use.

        Return all the instructions as one list of numbers, and where each ends in it, with 0 for a
        call of a debug intrinsic, and then each by itself. Return None if one is not understood.
        """
        values = self._pool.values
        first = current = len(values)
        highest = -1
        numbers: list[int] = []
        positions: list[int] = []
        rows: list[_Row] = []
        terminators = last = 0
        [[blocks]] = [operands for code, operands in records if code == _BLOCK_COUNT]
        for code, operands in records:
            count = len(operands)
            if code in _SHAPES:
                shape, repeated, gives_value = _SHAPES[code]
                shape += repeated * count
            elif code == CALL:
                head = "Annt" if operands[1] & _HAS_MATH_FLAGS else "Ant"
                if not operands[1] & _HAS_TYPE:
                    raise DamageError("a call has no type")
                type_id, callee = operands[len(head) - 1], current - operands[len(head)]
                if callee in self._debug_intrinsics:
                    positions.append(0)
                    continue
                if self._symbol_types.get(callee, type_id) != type_id:
                    self.has_mistyped_call = True
                self._callees.add(callee)
                shape, is_variadic, gives_value = self.signature(type_id)
                shape = f"{head}v{shape}{'|v' * count if is_variadic else ''}"
            elif code == PHI:
                shape, gives_value = f"t{'pb' * ((count - 1) // 2)}|n", True
            elif code in _DEBUG_RECORDS or code in (BLOCK, _BLOCK_COUNT):
                continue
            elif code in _RETIRED:
                raise DamageError("an instruction has an impossible code")
            else:
                return None
            at = 0
            for letter in shape:
                if letter == "n":
                    at += 1
                    continue
                if letter == "|":
                    if at >= count:
                        break
                    continue
                operand = operands[at]
                if letter == "v" or letter == "u":
                    if 0 < operand <= current - first:  # an earlier instruction, the usual case
                        at += 1
                        continue
                    value = current - operand & _WORD
                elif letter == "t":
                    operands[at] = slots.setdefault(KINDS * operand + TYPE, len(slots))
                    at += 1
                    continue
                elif letter == "a":
                    value = operand
                elif letter == "p":
                    back = -(operand >> 1) if operand & 1 else operand >> 1
                    value = current - back & _WORD
                else:
                    if letter != "b":
                        key = self._key(letter, operand, current)
                        operands[at] = slots.setdefault(key, len(slots))
                    elif operand >= blocks:
                        raise DamageError("an instruction names a block that its function lacks")
                    at += 1
                    continue
                if value < first:
                    operands[at] = ~slots.setdefault(values[value], len(slots))
                elif value < current:
                    operands[at] = current - value
                elif code == _BUNDLE and operand == _METADATA_FOLLOWS:
                    at += 1
                    key = self._key("m", operands[at], current)
                    operands[at] = slots.setdefault(key, len(slots))
                else:
                    operands[at], highest = current - value & _WORD, max(highest, value)
                    if letter == "v":
                        at += 1
                        operands[at] = slots.setdefault(KINDS * operands[at] + TYPE, len(slots))
                at += 1
            if at > count:
                raise DamageError("an instruction has too few operands")
            if at < count:
                return None
            numbers.append(code)
            numbers.append(count)
            numbers += operands
            if code != _BUNDLE:
                positions.append(len(numbers))
                rows.append((code, shape, operands, gives_value))
                terminators += code in TERMINATORS
                last = code
                current += gives_value
        if highest >= current:
            raise DamageError("an instruction uses a value that its function lacks")
        if terminators != blocks or last not in TERMINATORS:
            raise DamageError("a function does not have the blocks that it declares")
        return numbers, positions, rows

    def _key(self, letter: str, operand: int, current: int) -> int:
        if letter == "A":
            return KINDS * operand + ATTRIBUTES
        if letter == "m":
            return self._metadata.key(current - operand & _WORD)
        return self._scopes[operand] if letter == "s" else self._tags[operand]
