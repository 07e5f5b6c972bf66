"""Reads a module's metadata, decoding as little of its debug information as it can."""

import itertools
import operator
import os

from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import BLOCK, Block, DamageError, Record, Stream
from syclink.summary.graph import Node
from syclink.summary.pool import KINDS, METADATA, UNKNOWN, Pool, text_of

_VALUE, _NODE, _NAME, _DISTINCT_NODE, _NAMED_NODE = 2, 3, 4, 5, 10
_STRINGS, _SYMBOL_ATTACHMENT, _INDEX_OFFSET, _INDEX = 35, 36, 38, 39
_DEBUG_NODES = frozenset((7, *range(12, 35), 37, 40, 41, *range(44, 50)))
# Codes of our own: a string, with its start and end, and an unread record, with its bit offset.
_STRING, _UNREAD = -2, -3
_IGNORED_KINDS = ("dbg", "srcloc", "DIAssignID", "heapallocsite")
_ID_LIMIT = 1 << 32
_NULL = KINDS * -1 + METADATA


class Metadata:
    """Assigns a graph key to each metadata node of the module and of the current function."""

    def __init__(self, module: layout.Module, pool: Pool) -> None:
        self._stream, self._pool = module.stream, pool
        listed = module.contents(layout.METADATA_KINDS)
        kinds = {each[0]: text_of(each[1:]) for _, each in listed}
        if len(kinds) != len(listed):
            raise DamageError("two kinds of its metadata have one number")
        self._kinds = {number: (name, pool.text(name)) for number, name in kinds.items()}
        self.named: dict[str, list[int]] = {}
        """Maps the name of each named metadata to the keys of its nodes."""
        self.attached: dict[int, list[int]] = {}
        """Maps the value ID of a variable or a declaration to its pairs of a kind and a node."""
        self._records: list[Record] = []
        self._unread_blocks: list[Block] = []
        self._function = 0
        self.understood = True
        """False after an unknown record, since the IDs that follow it are then uncertain."""
        blocks = module.blocks(layout.METADATA)
        if len(blocks) > 1:
            raise DamageError("its bitcode has several blocks of metadata")
        self._shared = _ID_LIMIT
        for block in blocks:
            self._block, self._abbreviations = block, self._stream.abbreviations(block)
            self._read_shared()
        self._shared, self._shared_understood = len(self._records), self.understood

    def enter_function(self, blocks: list[Block]) -> None:
        """Give a function's own nodes the IDs after the module's."""
        del self._records[self._shared :]
        self._unread_blocks = blocks[::-1]
        self._function += 1
        self.understood = self._shared_understood

    def key(self, identifier: int) -> int:
        if identifier >= _ID_LIMIT:
            raise DamageError("its bitcode names metadata that it lacks")
        scope = self._function if identifier >= self._shared else 0
        return KINDS * (scope * _ID_LIMIT + identifier) + METADATA

    def attachments(self, pairs: list[int]) -> list[tuple[str, int, int]]:
        """Return each kind's name and key and its node's key, sorted by the name."""
        found = []
        for at in range(0, len(pairs), 2):
            name, key = self._kinds[pairs[at]]
            if name not in _IGNORED_KINDS:
                found.append((name, key, self.key(pairs[at + 1])))
        if len(found) > 1:
            found.sort(key=operator.itemgetter(0))
        return found

    def describe(self, key: int) -> Node:
        code, operands = self._record(key)
        if code in (_NODE, _DISTINCT_NODE):
            return Node(f"node {code}", self._keys(operands), code == _DISTINCT_NODE)
        if code == _STRING:
            return Node(f"!{self._stream.data[operands[0] : operands[1]].hex()}")
        if code == _VALUE:
            type_id, value = operands
            if key // KINDS < self._shared:
                return Node("value", [self._pool.shared_value(value, type_id)])
            values = self._pool.values  # an instruction's result is not among them
            return Node("value", [values[value]]) if value < len(values) else UNKNOWN
        if key == _NULL:
            return Node("null")
        return Node("debug") if code in _DEBUG_NODES else UNKNOWN

    def children(self, key: int) -> list[int]:
        code, operands = self._record(key)
        return self._keys(operands) if code in (_NODE, _DISTINCT_NODE) else []

    def _keys(self, operands: list[int]) -> list[int]:
        """Return the keys of a node's operands, each of which is an ID plus one."""
        return [self.key(operand - 1) for operand in operands]

    def string(self, key: int) -> str | None:
        code, operands = self._record(key)
        if code != _STRING:
            return None
        return os.fsdecode(self._stream.data[operands[0] : operands[1]])

    def value(self, key: int) -> int | None:
        """Return the value ID that a node wraps, or None."""
        code, operands = self._record(key)
        return operands[1] if code == _VALUE else None

    def _record(self, key: int) -> Record:
        if key == _NULL:
            return BLOCK, []
        identifier = key // KINDS % _ID_LIMIT
        while identifier >= len(self._records) and self._unread_blocks:
            self._add(self._stream.records(self._unread_blocks.pop()))
        code, operands = self._records[identifier]
        if code == _UNREAD:
            found, _ = self._stream.part(self._block, operands[0], self._abbreviations, None)
            self._records[identifier] = found[0]
        return self._records[identifier]

    def _read_shared(self) -> None:
        """Read the module's block. If it has an index, leave its nodes until they are used."""
        block, abbreviations = self._block, self._abbreviations
        records, start = self._stream.part(block, 8 * block.start, abbreviations, _INDEX_OFFSET)
        self._add(records)
        if records and records[-1][0] == _INDEX_OFFSET:
            low, high = records[-1][1]
            at = start + low + (high << 32)
            [(code, steps), *rest], _ = self._stream.part(block, at, abbreviations, _INDEX_OFFSET)
            if code != _INDEX or 0 in steps[1:]:
                raise DamageError("its metadata has no index where it says")
            self._records += [(_UNREAD, [start + offset]) for offset in itertools.accumulate(steps)]
            self._add(rest)

    def _add(self, records: list[Record]) -> None:
        name = ""
        for code, operands in records:
            if code == _STRINGS:
                self._records += _strings(self._stream, operands)
            elif code == _NAME:
                name = text_of(operands)
            elif code == _NAMED_NODE:
                self.named[name] = list(dict.fromkeys(map(self.key, operands)))
            elif code == _SYMBOL_ATTACHMENT:
                self.attached.setdefault(operands[0], []).extend(operands[1:])
            elif code not in (_INDEX_OFFSET, _INDEX, BLOCK):
                self._records.append((code, operands))
                if code not in _DEBUG_NODES and code not in (_VALUE, _NODE, _DISTINCT_NODE):
                    self.understood = False


def _strings(stream: Stream, operands: list[int]) -> list[Record]:
    """Return a record for each string in a blob. Its lengths come first, then its characters."""
    count, offset, start, size = operands
    lengths = stream.lengths(start, start + min(offset, size), count)
    edges = list(itertools.accumulate(lengths, initial=start + offset))
    if edges[-1] > start + size:
        raise DamageError("the strings of its metadata are cut short")
    return [(_STRING, [first, last]) for first, last in itertools.pairwise(edges)]
