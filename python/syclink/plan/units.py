"""Divides kernels, with what they reach, into units."""

from collections import Counter
from collections.abc import Iterable, Sequence

from syclink.cache.keys import key_of
from syclink.formats import summary
from syclink.plan import grouping
from syclink.plan.model import RUNTIME, Code, Facts, Module, Request, Slice, Unit
from syclink.plan.reach import Reach, StateKey
from syclink.targets.target import DeviceTarget

_FEWEST_MEMBERS_TO_GROUP = 9


def code_of(target: DeviceTarget, reaches: Sequence[Reach], facts: Facts) -> Code:
    roots: dict[Module, dict[str, str]] = {}
    copies: dict[Module, dict[str, str]] = {}
    for reach in reaches:
        for definitions, by_module in ((reach.own, roots), (reach.copied, copies)):
            for module, entry in definitions:
                by_module.setdefault(module, {})[entry.name] = entry.digest
    fallbacks = sorted({symbol for reach in reaches for symbol in reach.fallbacks})
    parts = [str(target), *fallbacks]
    for role, by_module in (("own", roots), ("copied", copies)):
        for module in sorted(by_module):
            parts += role, facts.summary(module).context, *sorted(by_module[module].values())
    copied = sorted(copies)
    if len(copied) > 1:
        copied += copied  # a later library may call an earlier one, and linking is one pass
    slices = tuple(Slice(module, tuple(sorted(roots[module]))) for module in sorted(roots))
    return Code(target, slices, tuple(copied), tuple(fallbacks), key_of(*parts))


def unit_of(target: DeviceTarget, reaches: Sequence[Reach], split: str, facts: Facts) -> Unit:
    starts = [reach.own[0] for reach in reaches]
    kernels = tuple((e.name, module) for module, e in starts if e.kind == summary.KERNEL)
    homes = list(dict.fromkeys(module.label for module, _ in starts))
    calls = [call for reach in reaches for call in reach.calls]
    imports = tuple(sorted({call.symbol for call in calls if call.linking == RUNTIME}))
    if imports and split != "per_kernel":
        split = "off"  # or the compiler would turn calls within the program into imports too
    return Unit(
        name=f"{target}/{homes[0].rpartition('/')[2]}"
        + (f"+{len(homes) - 1}" if len(homes) > 1 else ""),
        code=code_of(target, reaches, facts),
        kernels=kernels,
        split=split,
        seconds=grouping.START_SECONDS + _seconds(target, reaches),
        weight=_weight(reaches),
        imports=imports,
        guards=tuple(sorted({call.guard for call in calls if call.guard})),
        state_owners=tuple(sorted({m for reach in reaches for m in reach.state.values()})),
    )


def _weight(reaches: Iterable[Reach]) -> int:
    return sum(entry.weight for reach in reaches for _, entry in (*reach.own, *reach.copied))


def _seconds(target: DeviceTarget, reaches: Sequence[Reach]) -> float:
    homes = {reach.own[0].module for reach in reaches}
    return grouping.seconds(target, len(homes), len(reaches), _weight(reaches))


def partition(target: DeviceTarget, reaches: list[Reach], request: Request) -> list[list[Reach]]:
    """Make one part of each source's kernels, join parts that share state, and group them."""
    parts = _sharing_state(reaches, request.split == "per_kernel")
    archive_of = {module: s.archive for s in request.sources for module in s.modules}
    groupable = _groupable_archives(request)
    pools: dict[str, list[list[Reach]]] = {}
    result = []
    for part in parts:
        archives = {archive_of[reach.own[0].module] for reach in part}
        imports = any(call.linking == RUNTIME for reach in part for call in reach.calls)
        if request.group and len(archives) == 1 and archives <= groupable and not imports:
            pools.setdefault(archives.pop(), []).append(part)
        else:
            result.append(part)
    for pool in pools.values():
        labels = [_label(part, request.split) for part in pool]
        for group in grouping.stable_groups(labels, [_seconds(target, part) for part in pool]):
            result.append([reach for index in group for reach in pool[index]])
    return result


def _label(part: list[Reach], split: str) -> str:
    module, entry = part[0].own[0]
    return entry.name if split == "per_kernel" else module.label


def _groupable_archives(request: Request) -> set[str]:
    """Return the archives whose members may be grouped, and "" for plain objects.

    Unless all are taken, programs that take different members would each compile their own groups.
    """
    taken = Counter(source.archive for source in request.sources if source.taken)
    partial = {source.archive for source in request.sources if not source.taken}
    large = {archive for archive, count in taken.items() if count >= _FEWEST_MEMBERS_TO_GROUP}
    return (large - partial) | {""}


def _sharing_state(reaches: list[Reach], per_kernel: bool) -> list[list[Reach]]:
    leaders = list(range(len(reaches)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_with: dict[Module | StateKey, int] = {}
    for index, reach in enumerate(reaches):
        ties: list[Module | StateKey] = [] if per_kernel else [reach.own[0].module]
        for tie in (*ties, *reach.state):
            leaders[leader(index)] = leader(first_with.setdefault(tie, index))
    parts: dict[int, list[Reach]] = {}
    for index, reach in enumerate(reaches):
        parts.setdefault(leader(index), []).append(reach)
    return list(parts.values())
