"""Reads and writes LLVM's bitstream container: blocks of records, which are lists of numbers."""

import contextlib
import functools
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syclink.formats.files import View
from syclink.formats.objects.markers import BITCODE_MAGIC

Record = tuple[int, list[int]]
"""A code and its operands. A blob takes the last two: its offset in the stream and its size."""

BLOCK = -1
"""The code that stands for a nested block, whose operands are the fields of a Block."""

_END, _ENTER, _DEFINE, _UNABBREVIATED = range(4)
_LITERAL, _FIXED, _VARIABLE, _ARRAY, _CHAR6, _BLOB = range(6)
_BLOCK_INFO = 0
_TOP_WIDTH = 2
_NO_CODE = -2
_WINDOW_BYTES = 8 << 10
_RECORD_BYTES = 128
# Using or inheriting an abbreviation takes only a few bits, so these limits bound decoding time.
_MOST_FIELDS = 64
_MOST_INHERITED = 256
_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._" * 4
_LOW_BITS = [bytes(byte & ((1 << width) - 1) for byte in range(256)) for width in range(9)]

_Field = tuple[int, int, int]
"""An encoding, its width or literal value, and the mask of that width."""


class Block(NamedTuple):
    id: int
    width: int
    """The width of its abbreviation IDs, in bits."""
    start: int
    """The byte offset of its content."""
    end: int


class Abbreviation(NamedTuple):
    scalars: list[_Field]
    tail: _Field | None
    """A blob, or the element of an array."""


class DamageError(Exception):
    """The stream is corrupt. `reading` turns this into an InputError that names the file."""


MALFORMED = (LookupError, ValueError, struct.error)
"""The errors that a bad operand raises. Readers do not check operands, to keep loops fast."""


@contextlib.contextmanager
def reading(view: View) -> Iterator[None]:
    """Turn damage into an InputError that names the file."""
    try:
        yield
    except DamageError as error:
        raise view.damaged(str(error)) from None
    except MALFORMED as error:
        raise view.damaged("a record of its bitcode is malformed") from error


def _spread(data: bytes) -> bytearray:
    """Return one byte for each bit of the data, holding the eight bits that start there.

    Reading a field is then one indexing, and reading an array is one slice. A read past the end
    raises IndexError.
    """
    number = int.from_bytes(data, "little")
    bits = bytearray(8 * len(data))
    for shift in range(8):
        bits[shift::8] = (number >> shift).to_bytes(len(data), "little")
    return bits


def _fixed(bits: bytearray, at: int, width: int) -> int:
    return int.from_bytes(bits[at : at + width : 8], "little") & ((1 << width) - 1)


def _variable(bits: bytearray, at: int, width: int) -> tuple[int, int]:
    """Read a variable-width (VBR) number. Return it, and the position of the next bit."""
    more = 1 << width - 1
    value = 0
    for shift in range(0, 64, width - 1):
        chunk = bits[at] if width <= 8 else _fixed(bits, at, width)
        at += width
        value |= (chunk & more - 1) << shift
        if not chunk & more:
            return value, at
    raise DamageError("a number in its bitcode has no end")


def _definition(bits: bytearray, at: int) -> tuple[Abbreviation, int]:
    count, at = _variable(bits, at, 5)
    if at > len(bits):
        raise IndexError
    if count > _MOST_FIELDS:
        raise DamageError("an abbreviation in its bitcode is too long")
    fields = []
    for _ in range(count):
        if bits[at] & 1:
            value, at = _variable(bits, at + 1, 8)
            fields.append((_LITERAL, value, 0))
            continue
        encoding, width = bits[at] >> 1 & 7, 6
        at += 4
        if encoding in (_FIXED, _VARIABLE):
            width, at = _variable(bits, at, 5)
        if at > len(bits):
            raise IndexError
        if not _FIXED <= encoding <= _BLOB or width > 32 or (encoding, width) == (_VARIABLE, 1):
            raise DamageError("an abbreviation in its bitcode has an unknown encoding")
        fields.append((encoding if width else _LITERAL, width, (1 << width) - 1))
    tail = None
    if count > 2 and fields[-2][0] == _ARRAY and fields[-1][0] in (_FIXED, _VARIABLE, _CHAR6):
        tail = fields.pop()
        fields.pop()
    elif count > 1 and fields[-1][0] == _BLOB:
        tail = fields.pop()
    if not fields or any(field[0] in (_ARRAY, _BLOB) for field in fields):
        raise DamageError("an abbreviation in its bitcode is malformed")
    return Abbreviation(fields, tail), at


def _array(bits: bytearray, at: int, element: _Field, operands: list[int]) -> int:
    encoding, width, _ = element
    count, at = _variable(bits, at, 6)
    end = at + count * width
    if end > len(bits):
        raise IndexError
    if encoding == _CHAR6:
        operands += bits[at:end:6].translate(_CHARACTERS)
    elif encoding == _VARIABLE:
        for _ in range(count):
            value, at = _variable(bits, at, width)
            operands.append(value)
        return at
    elif width <= 8:
        operands += bits[at:end:width].translate(_LOW_BITS[width])
    else:
        operands += [_fixed(bits, start, width) for start in range(at, end, width)]
    return end


class Stream:
    """Decodes only the blocks that are asked for. Use it inside `reading`."""

    def __init__(self, data: bytes) -> None:
        if not data.startswith(BITCODE_MAGIC):
            raise DamageError("it is not LLVM bitcode")
        self.data = data
        self._inherited: dict[int, list[Abbreviation]] = {}
        self._window = bytearray()
        self._window_start = 0  # in bits

    def blocks(self) -> list[Block]:
        """Return the blocks at the top level."""
        found = []
        offset = len(BITCODE_MAGIC)
        while offset < len(self.data) and self.data[offset] & 3 == _ENTER:
            found.append(self._header(8 * offset + _TOP_WIDTH, len(self.data)))
            offset = found[-1].end
        return found

    def records(self, block: Block) -> list[Record]:
        """Read a block's records, in order. Nested blocks are listed, but not entered."""
        return self.part(block, 8 * block.start, self.abbreviations(block), _NO_CODE)[0]

    def abbreviations(self, block: Block) -> list[Abbreviation]:
        """Return the abbreviations in force at the start of a block."""
        return list(self._inherited.get(block.id, ()))

    def lengths(self, start: int, end: int, count: int) -> list[int]:
        """Read `count` VBR6 numbers from a byte range of a blob."""
        bits, at = _spread(self.data[start:end]), 0
        numbers = []
        for _ in range(count):
            number, at = _variable(bits, at, 6)
            numbers.append(number)
        return numbers

    def _header(self, at: int, limit: int) -> Block:
        head = int.from_bytes(self.data[at >> 3 : (at >> 3) + 4], "little") >> (at & 7)
        identifier, width = head & 255, head >> 8 & 15
        start = (at + 12 + 31 >> 5) * 4 + 4
        end = start + 4 * int.from_bytes(self.data[start - 4 : start], "little")
        if identifier > 127 or not 2 <= width <= 7:
            raise DamageError("a block of its bitcode has no header")
        if end > limit:
            raise DamageError("a block of its bitcode is cut short")
        return Block(identifier, width, start, end)

    def part(
        self, block: Block, at: int, abbreviations: list[Abbreviation], last: int | None
    ) -> tuple[list[Record], int]:
        """Read records from bit `at` through the first with code `last`. Also return the next bit.

        With None for `last`, one record is read.
        """
        records: list[Record] = []
        size = _WINDOW_BYTES if last is not None else _RECORD_BYTES
        while at + block.width <= 8 * block.end:
            head = int.from_bytes(self.data[at >> 3 : (at >> 3) + 2], "little") >> (at & 7)
            kind = head & (1 << block.width) - 1
            if kind == _END:
                if at + block.width + 31 >> 5 != block.end >> 2:
                    raise DamageError("a block of its bitcode ends too early")
                return records, at
            if kind == _ENTER:
                inner = self._header(at + block.width, block.end)
                records.append((BLOCK, list(inner)))
                if inner.id == _BLOCK_INFO != block.id:
                    self.records(inner)
                at = 8 * inner.end
                continue
            if not 0 <= at - self._window_start < len(self._window):
                self._move_window(at, size)
            after = self._decode(block, at, abbreviations, records, last)
            if records and last in (None, records[-1][0]):
                return records, after
            if after == at:  # the next record runs past the window
                if self._window_start + len(self._window) >= 8 * block.end:
                    break
                if at - self._window_start < 32:
                    size = len(self._window) // 4
                self._move_window(at, size)
            else:
                at, size = after, _WINDOW_BYTES
        raise DamageError("a block of its bitcode has no end")

    def _move_window(self, at: int, size: int) -> None:
        self._window_start = at & ~31
        offset = self._window_start >> 3
        self._window = _spread(self.data[offset : offset + size])

    def _decode(
        self,
        block: Block,
        start: int,
        abbreviations: list[Abbreviation],
        records: list[Record],
        last: int | None,
    ) -> int:
        """Read up to the edge of a block or of the window, and return the bit reached."""
        bits, base = self._window, self._window_start
        limit = min(len(bits), 8 * block.end - base)
        step, kinds = block.width, (1 << block.width) - 1
        done = at = start - base
        try:
            while at + step <= limit:
                kind = bits[at] & kinds
                at += step
                if kind == _UNABBREVIATED:
                    code, count = bits[at] & 63, bits[at + 6] & 63
                    if code < 32 and count < 32:
                        at += 12
                    else:
                        code, at = _variable(bits, at, 6)
                        count, at = _variable(bits, at, 6)
                    operands = []
                    for _ in range(count):
                        value = bits[at] & 63
                        if value < 32:
                            at += 6
                        elif (high := bits[at + 6] & 63) < 32:
                            value += (high << 5) - 32
                            at += 12
                        elif (top := bits[at + 12] & 63) < 32:
                            value += (top << 10) + (high - 32 << 5) - 32
                            at += 18
                        else:
                            value, at = _variable(bits, at, 6)
                        operands.append(value)
                elif kind > _UNABBREVIATED:
                    if kind - 4 >= len(abbreviations):
                        raise DamageError("its bitcode uses an unknown abbreviation")
                    scalars, tail = abbreviations[kind - 4]
                    operands = []
                    for encoding, width, mask in scalars:
                        if encoding == _LITERAL:
                            value = width
                        elif encoding == _VARIABLE:
                            value = bits[at] & mask
                            if value <= mask >> 1 and width <= 8:
                                at += width
                            elif width == 6 and (high := bits[at + 6] & 63) < 32:
                                value += (high << 5) - 32
                                at += 12
                            else:
                                value, at = _variable(bits, at, width)
                        elif encoding == _FIXED:
                            value = bits[at] & mask if width <= 8 else _fixed(bits, at, width)
                            at += width
                        else:
                            value = _CHARACTERS[bits[at]]
                            at += width
                        operands.append(value)
                    code = operands.pop(0)
                    if tail and tail[0] == _BLOB:
                        size, at = _variable(bits, at, 6)
                        if at > limit:
                            break
                        at = at + 31 & ~31
                        records.append((code, [*operands, base + at >> 3, size]))
                        return base + (at + 8 * size + 31 & ~31)
                    if tail:
                        at = _array(bits, at, tail, operands)
                elif kind == _DEFINE:
                    abbreviation, at = _definition(bits, at)
                    if at > limit:
                        break
                    if block.id == _BLOCK_INFO:
                        self._add_inherited(records, abbreviation)
                    else:
                        abbreviations.append(abbreviation)
                    done = at
                    continue
                else:
                    break
                if at > limit:
                    break
                records.append((code, operands))
                done = at
                if code == last or last is None:
                    break
        except IndexError:
            pass  # the record runs past the window
        return base + done

    def _add_inherited(self, records: list[Record], abbreviation: Abbreviation) -> None:
        """Add an abbreviation to the kind of block that the last record names."""
        if not records or not records[-1][1]:
            raise DamageError("an abbreviation in its bitcode belongs to no block")
        inherited = self._inherited.setdefault(records[-1][1][0], [])
        if len(inherited) == _MOST_INHERITED:
            raise DamageError("its bitcode has too many abbreviations")
        inherited.append(abbreviation)


@functools.lru_cache(maxsize=1 << 14)
def _chunks(value: int) -> str:
    """Encode a number as VBR6, in a string of binary digits with the lowest first."""
    digits = ""
    while value > 31:
        digits += f"{value & 31 | 32:06b}"[::-1]
        value >>= 5
    return digits + f"{value:06b}"[::-1]


class Writer:
    """Writes the content of one block, or with no width given the top level of a stream."""

    def __init__(self, width: int = _TOP_WIDTH) -> None:
        self._width = width
        self._words: list[bytes] = []
        self._digits: list[str] = []

    def record(self, code: int, operands: Sequence[int]) -> None:
        self._field(_UNABBREVIATED, self._width)
        self._digits += map(_chunks, (code, len(operands), *operands))

    def blob(self, code: int, content: bytes) -> None:
        """Write a record that is one blob. It defines the block's first abbreviation for that."""
        fields = ((_DEFINE, self._width), (2, 5), (1, 1), (code, 8), (0, 1), (_BLOB, 3))
        for field in (*fields, (_UNABBREVIATED + 1, self._width)):
            self._field(*field)
        self._digits.append(_chunks(len(content)))
        self._align()
        self._words.append(content + bytes(-len(content) % 4))

    def block(self, identifier: int, width: int, content: bytes) -> None:
        self._field(_ENTER | identifier << self._width | width << self._width + 8, self._width + 12)
        self._align()
        self._words += (len(content) // 4).to_bytes(4, "little"), content

    def copy(self, stream: Stream, block: Block) -> None:
        self.block(block.id, block.width, stream.data[block.start : block.end])

    def end_block(self) -> bytes:
        self._field(_END, self._width)
        self._align()
        return b"".join(self._words)

    def end_stream(self) -> bytes:
        return b"".join((BITCODE_MAGIC, *self._words))

    def _field(self, value: int, width: int) -> None:
        self._digits.append(f"{value:0{width}b}"[::-1])

    def _align(self) -> None:
        digits = "".join(self._digits)
        self._words.append(int(digits[::-1], 2).to_bytes((len(digits) + 31) // 32 * 4, "little"))
        self._digits.clear()
