"""Finds `static` variables of different objects that the runtime would take for each other."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

from syclink.errors import some_of
from syclink.formats.source_names import variable_name
from syclink.formats.symbol_names import prefix_of_id
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.plan.request import LinkedCode

PREFIX_FIX = (
    "the two were compiled with one unique prefix; compile one with a macro that the other lacks, "
    "and without a -fsycl-unique-prefix of your own"
)


class User(NamedTuple):
    """A file's use of one unique prefix."""

    label: str
    prefix: str
    object_digest: Callable[[], str]
    """Hashes the object that has the prefix."""
    read_ids: Callable[[], Iterable[str]]
    exclusive_group: str | None = None
    """Files of one group are never loaded together."""


def users_of(code: LinkedCode) -> Iterator[User]:
    for prefix, digest in code.prefixes.items():
        ids = partial(code.read_private_ids, [prefix])
        yield User(code.label, prefix, partial(str, digest), ids)


def in_link(link: PlannedLink) -> Iterator[Finding]:
    """Report the private IDs that two of a link's objects or libraries have."""
    used, facts = link.used.union(link.chosen), link.facts
    modules = [each for source in link.request.sources for each in source.modules if each in used]
    users: dict[tuple[str, str], User] = {}
    counts: Counter[tuple[str, object, str]] = Counter()
    for module in modules:
        known, digest = facts.summary(module), partial(facts.object_digest, module)
        counts.update((module.label, module.target, each) for each in known.private_ids)
        for prefix in sorted(known.prefixes):
            ids = partial(_ids_of, counts, module.label)
            users[module.label, prefix] = User(module.label, prefix, digest, ids)
    # One file has two modules for a target after `ld -r`.
    merged = {label: name for (label, _, name), count in counts.items() if count > 1}
    yield from (_collision([name], [label]) for label, name in merged.items())
    linked = (user for code in link.request.linked for user in users_of(code))
    yield from collisions_among([*users.values(), *linked])


def _ids_of(counts: Iterable[tuple[str, object, str]], label: str) -> list[str]:
    return [name for holder, _, name in counts if holder == label]


def collisions_among(users: Sequence[User]) -> Iterator[Finding]:
    """Report, once for each prefix, the IDs that two different objects have."""
    by_prefix: dict[str, list[User]] = {}
    for each in users:
        by_prefix.setdefault(each.prefix, []).append(each)
    for prefix, found in sorted(by_prefix.items()):
        for one, other in combinations(found, 2):
            can_meet = one.exclusive_group is None or one.exclusive_group != other.exclusive_group
            # One object that is in several libraries, or is named twice, is no collision.
            if can_meet and one.object_digest() != other.object_digest():
                common = set(one.read_ids()).intersection(other.read_ids())
                if names := sorted(name for name in common if prefix_of_id(name) == prefix):
                    yield _collision(names, [one.label, other.label])
                    break


def _collision(ids: list[str], files: list[str]) -> Finding:
    return finding(
        "duplicate-unique-prefix",
        f"two objects in {some_of(files)} each have their own {some_of(map(variable_name, ids))}",
        files,
        symbol=ids[0],
        why="the runtime knows a variable by its name and prefix, so it would take them for one",
        fix=PREFIX_FIX,
    )
