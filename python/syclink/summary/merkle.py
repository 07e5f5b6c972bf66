"""Digests each node of a graph with all that it reaches, in time linear in the graph."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from syclink.summary.code import digest

Node = TypeVar("Node", bound=Hashable)


def components(
    roots: Iterable[Node], children: Callable[[Node], Iterable[Node]]
) -> Iterator[list[Node]]:
    """Yield the strongly connected components under the roots, each after all that it reaches."""
    finished = 1 << 62
    lowest: dict[Node, int] = {}
    open_nodes: list[Node] = []
    path: list[tuple[Node, int, Iterator[Node]]] = []

    def enter(node: Node) -> None:
        lowest[node] = len(open_nodes)
        path.append((node, len(open_nodes), iter(children(node))))
        open_nodes.append(node)

    for root in roots:
        if root not in lowest:
            enter(root)
        while path:
            node, depth, remaining = path[-1]
            for child in remaining:
                if child not in lowest:
                    enter(child)
                    break
                lowest[node] = min(lowest[node], lowest[child])
            else:
                path.pop()
                if lowest[node] < depth:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
                    continue
                component = open_nodes[depth:]
                del open_nodes[depth:]
                lowest.update(dict.fromkeys(component, finished))
                yield component


def deep_digests(
    roots: Iterable[Node],
    children: Callable[[Node], Sequence[Node]],
    label: Callable[[Node], str],
    name: Callable[[Node], str],
) -> dict[Node, str]:
    """Digest each node's label with its children's digests, in order.

    Names count only within a cycle, where nothing else tells its members apart.
    """
    digests: dict[Node, str] = {}
    branching = []
    for root in roots:  # most symbols of a large library call nothing
        if children(root):
            branching.append(root)
        else:
            digests[root] = digest(label(root))
    for component in components(branching, children):
        own = [
            digest(label(node), *(digests.get(each) or f"^{name(each)}" for each in children(node)))
            for node in component
        ]
        if len(component) > 1:
            cycle = digest(*sorted(map(digest, map(name, component), own)))
            own = [digest(cycle, each) for each in own]
        digests.update(zip(component, own, strict=True))
    return digests


def reaching(goals: Iterable[Node], children: Mapping[Node, Sequence[Node]]) -> dict[Node, Node]:
    """Map the goals, and all the nodes that reach one, to a nearest goal."""
    found = {goal: goal for goal in goals}
    users: dict[Node, list[Node]] = {}
    for node in children if found else ():
        for child in children[node]:
            users.setdefault(child, []).append(node)
    for node in (queue := list(found)):
        new = [user for user in users.get(node, ()) if user not in found]
        found.update(dict.fromkeys(new, found[node]))
        queue += new
    return found
