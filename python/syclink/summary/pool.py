"""Describes the types, constants, attributes and symbols that records refer to by ID."""

import os

from syclink.formats.llvm import attributes
from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import BLOCK, Block, DamageError
from syclink.formats.objects.markers import OPTIONS_ATTRIBUTE
from syclink.formats.symbol_names import without_numbers
from syclink.summary.code import digest, spell
from syclink.summary.graph import Node

KINDS = 8
TYPE, CONSTANT, SYMBOL, ARGUMENT, ATTRIBUTES, GROUP, TEXT, METADATA = range(KINDS)
"""A key in the graph is `KINDS * index + kind`."""

# Placeholders for what a newer LLVM has added. They appear as mentions, under impossible names.
UNKNOWN: Node = Node("", is_symbol=True)
"""An unknown type, attribute or metadata node, which cannot make code need a symbol."""
OPAQUE: Node = Node("\0", is_symbol=True)
"""An unknown constant, which may refer to any symbol."""

_NOT_CODE = frozenset(("sycl-module-id", OPTIONS_ATTRIBUTE))

# For each code, what its operands are: n for a number, t for a type, v for a value. The second
# string repeats to the end of the record. If it is empty, the remaining operands are numbers.
_TYPE_SHAPES = {
    **dict.fromkeys((2, 3, 4, 5, 6, 7, 10, 13, 14, 15, 16, 17, 22, 23, 24, 25), ("", "")),
    **dict.fromkeys((11, 12), ("nt", "")),  # array, vector
    **dict.fromkeys((18, 20, layout.FUNCTION_TYPE), ("n", "t")),  # structures, function
}
_TARGET_TYPE, _RANGED_ADDRESS = 26, 31
_PLAIN_CONSTANTS = frozenset((2, 3, 4, 5, 6, 8, 9, 22, 26))
_CONSTANT_SHAPES = {
    **dict.fromkeys(_PLAIN_CONSTANTS, ("", "")),
    7: ("", "v"),  # aggregate
    10: ("nvv", ""),  # binary operator
    11: ("ntv", ""),  # cast
    **dict.fromkeys((12, 20), ("t", "tv")),  # getelementptr, before it had flags
    **dict.fromkeys((24, 32), ("tn", "tv")),  # getelementptr
    _RANGED_ADDRESS: ("tnnnn", "tv"),  # getelementptr with a range of 64 bits at most
    14: ("tvtv", ""),  # extractelement
    15: ("vvtv", ""),  # insertelement
    16: ("vvv", ""),  # shufflevector
    19: ("tvvv", ""),  # shufflevector to another length
    17: ("tvv", ""),  # comparison
    **dict.fromkeys((27, 29), ("tv", "")),  # dso_local_equivalent, no_cfi
    30: ("t", ""),  # inline assembly
}
_MOST_OPERANDS = {10: 4, 11: 3, 14: 4, 15: 4, 16: 3, 17: 4, 19: 4, 27: 2, 29: 2}


def text_of(characters: list[int]) -> str:
    return os.fsdecode(bytes([character & 255 for character in characters]))


def _is_understood(code: int, operands: list[int]) -> bool:
    """Return whether every operand of a constant is known to be a number, a type or a value."""
    if code == _RANGED_ADDRESS:
        return operands[2] <= 64
    return code in _CONSTANT_SHAPES and len(operands) <= _MOST_OPERANDS.get(code, len(operands))


class Pool:
    """Assigns a graph key to all that an operand can refer to, except metadata."""

    def __init__(self, module: layout.Module) -> None:
        self._module = module
        self.types = module.types()
        self._type_nodes = list(map(self._type, self.types))
        self.lists = attributes.read_lists(module)
        self._groups = {group.number: group for groups in self.lists for group in groups}
        self.constants: list[tuple[int, int, list[int]]] = []
        """Each constant's type, code and operands."""
        self._plain: dict[tuple[int, ...], int] = {}
        self._texts: list[str] = []
        self._text_keys: dict[str, int] = {}
        self.values: list[int] = []
        """The key of each value ID. A function's own come last while it is read."""
        for code, operands in module.records:
            if code in layout.FIELDS:
                self.values.append(KINDS * len(self.values) + SYMBOL)
            elif code == BLOCK and operands[0] == layout.CONSTANTS:
                self._add_constants(Block(*operands))
        self.shared = len(self.values)
        """The number of module-level values. Later IDs belong to the current function."""

    def enter_function(self, arguments: int, constants: list[Block]) -> None:
        """Give a function's arguments and constants the IDs after the module's values."""
        self.values[self.shared :] = range(ARGUMENT, KINDS * arguments, KINDS)
        for block in constants:
            self._add_constants(block)

    def shared_value(self, value: int, type_id: int | None = None) -> int:
        """Return the key of one of the module's values. A constant must have the type given."""
        if value >= self.shared:
            raise DamageError("its bitcode names a value that it lacks")
        index, kind = divmod(self.values[value], KINDS)
        if kind == CONSTANT and type_id not in (None, self.constants[index][0]):
            raise DamageError("a constant has the wrong type")
        return self.values[value]

    def string(self, value: int) -> str:
        """Return the text of a constant of the module, or "" if it is not a string."""
        index, kind = divmod(self.shared_value(value), KINDS)
        is_string = kind == CONSTANT and self.constants[index][1] in layout.STRING_CONSTANTS
        return text_of(self.constants[index][2]) if is_string else ""

    def text(self, text: str) -> int:
        """Return the key of a name, such as a section's, that records refer to by index."""
        if text not in self._text_keys:
            self._text_keys[text] = KINDS * len(self._texts) + TEXT
            self._texts.append(text)
        return self._text_keys[text]

    def check(self) -> None:
        """Refuse bad IDs in the module's types and constants, whether or not code uses them."""
        for type_id, node in enumerate(self._type_nodes):
            if any(child // KINDS >= type_id for child in node.children):
                raise DamageError("a type is made of one that its bitcode lacks")
        for _, code, operands in self.constants:
            if code not in _PLAIN_CONSTANTS and _is_understood(code, operands):
                self._separate(operands, *_CONSTANT_SHAPES[code])

    def _add_constants(self, block: Block) -> None:
        type_id = -1
        for code, operands in self._module.stream.records(block):
            if code == layout.SET_TYPE:
                type_id = operands[0]
                continue
            if not 0 <= type_id < len(self.types) or code == BLOCK:
                raise DamageError("a constant has no type")
            key = new = KINDS * len(self.constants) + CONSTANT
            if code in _PLAIN_CONSTANTS:  # each function repeats those that it uses
                key = self._plain.setdefault((type_id, code, *operands), new)
            if key == new:
                self.constants.append((type_id, code, operands))
            self.values.append(key)

    def describe(self, key: int) -> Node:
        index, kind = divmod(key, KINDS)
        if kind == TYPE:
            return self._type_nodes[index]
        if kind == CONSTANT:
            type_id, code, operands = self.constants[index]
            if code in _PLAIN_CONSTANTS:
                return Node(f"constant {code} {spell(operands)}", [KINDS * type_id + TYPE])
            if not _is_understood(code, operands):
                return OPAQUE
            numbers, children = self._separate(operands, *_CONSTANT_SHAPES[code])
            return Node(f"constant {code} {numbers}", [KINDS * type_id + TYPE, *children])
        if kind == SYMBOL:
            return Node(self._module.symbols[index].name, is_symbol=True)
        if kind == ATTRIBUTES:
            groups = (
                KINDS * group.number + GROUP
                for group in self.lists[index]
                if group.numbers or group.strings.keys() - _NOT_CODE or not group.understood
            )
            return Node("attributes", list(groups))
        if kind == GROUP:
            group = self._groups[index]
            if not group.understood:
                return UNKNOWN
            strings = [
                s for pair in group.strings.items() if pair[0] not in _NOT_CODE for s in pair
            ]
            types = [KINDS * type_id + TYPE for type_id in group.types]
            return Node(f"group {group.subject} {spell(group.numbers)} {digest(*strings)}", types)
        return Node(f"text {digest(self._texts[index])}" if kind == TEXT else f"argument {index}")

    def describe_without_names(self, key: int) -> Node:
        """Describe a key without types' names, and without attributes or metadata."""
        index, kind = divmod(key, KINDS)
        if kind in (ATTRIBUTES, METADATA):
            return Node("")
        is_named = (
            kind == TYPE and self.types[index].name and self.types[index].code != _TARGET_TYPE
        )
        return self._type(self.types[index]._replace(name=[])) if is_named else self.describe(key)

    def _type(self, record: layout.Type) -> Node:
        name = text_of(record.name)
        if record.code == _TARGET_TYPE:
            shape = "n" + "t" * min(record.operands[0], len(record.operands))
            numbers, children = self._separate(record.operands, shape, "")
            return Node(f"target type {digest(name)} {numbers}", children)
        if record.code not in _TYPE_SHAPES:
            return UNKNOWN
        numbers, children = self._separate(record.operands, *_TYPE_SHAPES[record.code])
        return Node(
            f"type {record.code} {name and digest(without_numbers(name))} {numbers}", children
        )

    def _separate(self, operands: list[int], head: str, tail: str) -> tuple[str, list[int]]:
        """Return the operands that are plain numbers, as text, and the keys of the others."""
        if len(operands) < len(head):
            raise DamageError("a type or a constant has too few operands")
        shape = head + tail * len(operands)
        numbers, children = [], []
        for meaning, operand in zip(shape, operands, strict=False):
            if meaning == "n":
                numbers.append(operand)
            else:
                children.append(KINDS * operand + TYPE if meaning == "t" else self.values[operand])
        return spell(numbers + operands[len(shape) :]), children
