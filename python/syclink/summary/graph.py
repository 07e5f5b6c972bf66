"""Hashes the types, constants and metadata that a symbol uses, independently of their IDs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from syclink.summary.code import digest

_LONGEST_LABEL = 64


class Node(NamedTuple):
    label: str
    """The node's content, apart from its children. It holds no NUL."""
    children: Sequence[int] = ()
    distinct: bool = False
    """Whether it has an identity apart from its content, as LLVM's `distinct` metadata does."""
    is_symbol: bool = False
    """Whether it is a symbol, whose name is then the label."""


class Outline(NamedTuple):
    digest: str
    mentions: tuple[str, ...]


class Graph:
    """Hashes all that a symbol's keys reach.

    A node that reaches no symbol, distinct node or cycle is hashed once for the module. The others
    are numbered anew in each outline, since it matters which uses refer to the same node.
    """

    def __init__(self, describe: Callable[[int], Node]) -> None:
        self._describe = describe
        self._nodes: dict[int, Node] = {}
        self._hashed: dict[int, str] = {}
        self.steps = 0
        """The work done so far. Shared nodes can make it grow faster than the module."""

    def outline(self, label: str, children: Sequence[int]) -> Outline:
        """Digest a label with all that its children reach, and list the symbols among that."""
        parts = [label]
        mentions: dict[str, int] = {}
        numbers: dict[int, str] = {}
        hashed, nodes = self._hashed, self._nodes
        stack = [iter(children)]
        while stack:
            for key in stack[-1]:
                if key not in nodes:
                    self._load(key)
                if key in hashed:
                    parts.append(hashed[key])
                elif key in numbers:
                    parts.append(numbers[key])
                elif (node := nodes[key]).is_symbol:
                    parts.append(f"@{mentions.setdefault(node.label, len(mentions))}")
                else:
                    numbers[key] = f"^{len(numbers)}"
                    parts.append(f"({len(node.children)} {node.label}")
                    stack.append(iter(node.children))
                    break
            else:
                stack.pop()
        self.steps += len(parts)
        return Outline(digest(*parts), tuple(mentions))

    def _load(self, root: int) -> None:
        """Load every node under the root. Hash those that need no numbering, children first."""
        hashed, nodes = self._hashed, self._nodes
        stack = [(root, False)]
        while stack:
            key, has_children_loaded = stack.pop()
            if has_children_loaded:
                node = nodes[key]
                if all(map(hashed.__contains__, node.children)):
                    hashed[key] = digest(node.label, *map(hashed.__getitem__, node.children))
            elif key not in nodes:
                node = self._describe(key)
                if len(node.label) > _LONGEST_LABEL and not node.is_symbol:
                    node = node._replace(label=digest(node.label))
                nodes[key] = node
                if node.distinct or node.is_symbol:
                    continue
                if node.children:
                    stack.append((key, True))
                    for child in node.children:
                        if child not in nodes:
                            stack.append((child, False))
                else:
                    hashed[key] = "=" + node.label
