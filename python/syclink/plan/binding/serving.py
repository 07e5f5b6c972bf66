"""Chooses which of each input's device targets are linked."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from syclink.driver.backend_options import Options, recorded
from syclink.driver.recorded_options import has_own_targets
from syclink.formats.images.launch import ImageCode, Start, start_on
from syclink.plan.request import Facts, Module, Request, Source
from syclink.targets.compat import serving
from syclink.targets.target import SPIR64_GEN, DeviceTarget

# Device code for these targets is linked into the host program, or by a separate tool flow.
_UNSUPPORTED = ("native_cpu", "spir64_fpga")


class Served(NamedTuple):
    """How one source of the host link serves the link's targets."""

    source: Source
    built_for: Collection[DeviceTarget]
    """Its targets, with spir64_gen replaced by the GPUs that it stands for if those are known."""
    chosen: set[DeviceTarget]
    unserved: dict[DeviceTarget, Start]
    """Maps each of the link's targets for which it has no code to what a launch does there."""

    @property
    def unsupported(self) -> set[DeviceTarget]:
        return {target for target in self.chosen if target.family in _UNSUPPORTED}

    @property
    def modules(self) -> list[Module]:
        """The modules whose kernels and exports are linked."""
        linked = self.chosen - self.unsupported
        return [module for module in self.source.modules if module.target in linked]


def choose_targets(request: Request, facts: Facts) -> list[Served]:
    """Choose each source's best code for the named targets, or all its code if none is named."""
    taken = [source for source in request.sources if source.taken]
    launching = (
        source
        for source in taken
        if any(facts.summary(module).kernels for module in source.modules)
        and not _has_own_targets(source.modules, facts)
    )
    wanted = request.targets or sorted({m.target for source in launching for m in source.modules})
    result = []
    for source in taken:
        offered = {module.target for module in source.modules}
        gen = _gen_image(source, request, facts) if SPIR64_GEN in offered else None
        gpus = gen.machine if gen else ()
        best = {target: serving(target, offered, gpus) for target in wanted}
        chosen = set[DeviceTarget]().union(*best.values()) if request.targets else offered
        is_exact = chosen == offered and all(best.values())
        read = [module for module in source.modules if module.target in chosen] or source.modules
        if not is_exact and _has_own_targets(read, facts):
            chosen, best = offered, {}
        built_for = [*(offered - {SPIR64_GEN}), *gpus] if gpus else offered
        codes = [gen] if gen and SPIR64_GEN in chosen else []
        unserved = {t: max(start_on(t, codes), Start.COMPILES) for t in best if not best[t]}
        result.append(Served(source, built_for, chosen, unserved))
    return result


def _has_own_targets(modules: Sequence[Module], facts: Facts) -> bool:
    """Say whether a source is meant for the targets that it has, whichever the link names."""
    return any(has_own_targets(facts.summary(each).backend_options) for each in modules[:1])


def recorded_options(module: Module, facts: Facts) -> Options:
    """List the backend options that a module's compile recorded, for any target."""
    attribute = facts.summary(module).backend_options
    return recorded(attribute, module.options, module.target, module.label)


def _gen_image(source: Source, request: Request, facts: Facts) -> ImageCode:
    """Describe the image of a source's spir64_gen code. It has no GPUs if none is named."""
    module = next(each for each in source.modules if each.target == SPIR64_GEN)
    made_for = facts.summary(module).made_for
    made_for = made_for or request.backend.gen_images(recorded_options(module, facts))
    gpus = tuple(each for each in made_for.devices if each != SPIR64_GEN)
    return ImageCode((SPIR64_GEN,), gpus, (SPIR64_GEN,) * made_for.has_ir)
