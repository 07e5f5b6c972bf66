"""Makes the units of all targets, and batches those that are built into one object."""

from collections import Counter
from collections.abc import Sequence

from syclink import summary
from syclink.plan.binding.target import BoundTarget
from syclink.plan.model import Batch, Code, Slice, Unit
from syclink.plan.request import Request
from syclink.plan.units.interface import runtime_exports_unit
from syclink.plan.units.options import UnitOptions
from syclink.plan.units.partition import Part, partition
from syclink.plan.units.records import record_of
from syclink.plan.units.unit import unit_name, unit_of
from syclink.plan.units.virtual_functions import with_own_names
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, SPIR64, SPIR64_GEN

_MERGED = (NVIDIA_GPU, AMD_GPU)  # these vendors' architectures share images


def form_batches(
    bound: Sequence[BoundTarget], options: UnitOptions, request: Request
) -> tuple[Batch, ...]:
    """Return every batch of a link, in the order in which to register their images."""
    together = [[each] for each in bound if each.target.family not in _MERGED]
    together += [[each for each in bound if each.target.family == family] for family in _MERGED]
    batches: list[Batch] = []
    for targets in together:
        parts = partition(targets, options, request)
        rows = zip(*(_kernel_units(each, parts, options, request) for each in targets), strict=True)
        batches += filter(None, (tuple(filter(None, row)) for row in rows))
    for each in bound:
        batches += [(u,) for u in (*_finished_units(each), runtime_exports_unit(each)) if u]
    batches.sort(key=lambda batch: batch[0].code.target.registration_order)
    return _with_unique_names(_with_cpu_only_marked(batches))


def _with_cpu_only_marked(batches: list[Batch]) -> list[Batch]:
    """Mark the SPIR-V units that no GPU is given, since all their kernels have spir64_gen code."""
    units = (unit for batch in batches for unit in batch if unit.code.target == SPIR64_GEN)
    for_gpus = {name for unit in units for name, _ in unit.kernels}

    def marked(unit: Unit) -> Unit:
        is_shadowed = unit.code.target.is_jit and for_gpus.issuperset(dict(unit.kernels))
        return unit._replace(is_cpu_only=True) if for_gpus and is_shadowed else unit

    return [tuple(map(marked, batch)) for batch in batches]


def _kernel_units(
    bound: BoundTarget, parts: list[Part], options: UnitOptions, request: Request
) -> list[Unit | None]:
    """Make a unit from each part's kernels, or None if this target has none of them."""
    graph, split = bound.graph, _split_mode(bound, request)
    roots_of_parts = [bound.nodes_of(part.kernels) for part in parts]
    homes = {graph.modules[node]: roots for roots in roots_of_parts for node in roots}
    for node in bound.implicit_roots:
        homes.get(graph.modules[node], next(filter(None, roots_of_parts))).append(node)
    has_virtuals = bound.target == SPIR64 and any(graph.symbols[n].indirect for n in bound.linked)

    def unit_for(part: Part, roots: list[int]) -> Unit:
        unit = unit_of(graph, roots, split)
        if has_virtuals:
            unit = unit._replace(code=with_own_names(unit, graph, roots, request))
        if request.output.kind.records_bindings:
            unit = unit._replace(record=record_of(graph, roots, bound.one_image_needs))
        return unit._replace(backend_options=options.of_unit(unit), is_piece=part.is_piece)

    return [unit_for(p, r) if r else None for p, r in zip(parts, roots_of_parts, strict=True)]


def _split_mode(bound: BoundTarget, request: Request) -> str:
    """Choose one image where the compiler would part virtual functions from their users."""
    asked, graph = request.images.split, bound.graph
    if asked != "auto" or summary.VIRTUAL_FUNCTIONS not in bound.unsplittable:
        return asked
    if bound.target == SPIR64:
        # The runtime links these images, unless a compile could not see that a kernel needs it.
        leading = graph.reaching(bound.kernels.values(), lambda node: graph.symbols[node].indirect)
        is_seen = all(graph.symbols[node].linkage != summary.DECLARED for node in leading)
        # One image would be linked with other files' images, which must not have the same kernel.
        linked = (code.records[SPIR64].kernels for code in request.linked if SPIR64 in code.records)
        if is_seen or not all(map(bound.kernels.keys().isdisjoint, linked)):
            return asked
    # Each source has its own state of `rand`, and SPIR-V would be merged with other files' too.
    most_sources = 0 if bound.target == SPIR64 else 1
    sources = (set(map(bound.source_of, names)) for names in bound.library_state_users.values())
    return "off" if all(len(each) <= most_sources for each in sources) else asked


def _finished_units(bound: BoundTarget) -> list[Unit]:
    units = []
    for module, record in bound.finished.items():
        digest = bound.graph.facts.summary(module).context
        code = Code(module.target, (Slice(module, {}),), digest=digest)
        kernels = tuple((name, module) for name in record.kernels)
        name = unit_name(module.target, [module.label])
        units.append(Unit(name, code, kernels, "auto", 0, 0, finished=True))
    return units


def _with_unique_names(batches: list[Batch]) -> tuple[Batch, ...]:
    seen: Counter[str] = Counter()

    def named(unit: Unit) -> Unit:
        seen[unit.name] += 1
        return unit._replace(name=f"{unit.name}#{seen[unit.name]}") if seen[unit.name] > 1 else unit

    return tuple(tuple(map(named, batch)) for batch in batches)
