"""Gives each unit the backend options that its kernels were compiled with."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from syclink.driver import ocloc_options
from syclink.driver import recorded_options as attribute
from syclink.driver.device_flags import backend_flag
from syclink.errors import some_of
from syclink.linkline import response
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Facts, Module, Request
from syclink.targets.target import CPU

Options = tuple[str, ...]
"""Values of --backend-options, with the canonical names of their targets."""
_PROCESSOR = "-march="
_OLDEST_FIRST = "sse4.2 wsm avx snb ivyb avx2 bdw skylake cfl adl avx512 skx clk icl icx spr gnr"


def _age(option: str) -> int:
    names, name = _OLDEST_FIRST.split(), option.removeprefix(_PROCESSOR)
    return names.index(name) if name in names else len(names)


def _canonical(options: Iterable[str]) -> Options:
    return tuple(
        dict.fromkeys(f"{each.target}={each.value}" for each in map(backend_flag, options))
    )


def recorded_options(module: Module, facts: Facts) -> Options:
    """List the options that a module's compile recorded, for any target."""
    return _decoded(facts.summary(module).backend_options, module)


@cache
def _decoded(text: str, module: Module) -> Options:
    options = attribute.decode(text, module.label)
    # The compiler ignores what its new driver stored for other targets.
    if module.options and (module.target.is_intel_gpu or module.target == CPU):
        text = ocloc_options.from_new_driver(module.options, module.target)
        options += [f"{module.target}={text}"] if text else []
    return _canonical(options)


class UnitOptions:
    """Says which options a module's kernels get besides the link's own."""

    def __init__(self, modules: Sequence[Module], request: Request, facts: Facts) -> None:
        self._facts = facts
        self._own = _canonical(request.backend_options)
        # A profile is the link's own if one of its own objects was compiled with it.
        plain = {m for s in request.sources if not s.archive for m in s.modules}.intersection(
            modules
        )
        compiled = {o for m in plain if request.profile_options for o in recorded_options(m, facts)}
        self._profile = [each for each in _canonical(request.profile_options) if each in compiled]
        self._processors = {
            word: module
            for module in modules
            if module.target == CPU
            for word in self._cpu_words(module)
            if word.startswith(_PROCESSOR)
        }
        self.of = cache(self._of)

    def _cpu_words(self, module: Module) -> list[str]:
        if finished := self._facts.summary(module).made_for:
            return sorted(each for each in finished.options if _age(each) < _age("avx512"))
        flags = map(backend_flag, recorded_options(module, self._facts))
        return [word for each in flags if each.target == CPU for word in response.split(each.value)]

    def _of(self, module: Module) -> Options:
        recorded = (e for e in recorded_options(module, self._facts) if e not in self._profile)
        flags = (
            backend_flag(each) for each in (*recorded, *self._profile) if each not in self._own
        )
        own = [each for each in flags if each.target and each.target.triple == module.target.triple]
        if module.target != CPU or not self._processors:
            return tuple(f"{each.target}={each.value}" for each in own)
        # The CPU device refuses an image that needs more than the first one that it loaded. So all
        # of a link's kernels are built for the oldest processor that any is meant for.
        words = [w for e in own for w in response.split(e.value) if not w.startswith(_PROCESSOR)]
        return (f"{CPU}={shlex.join([*words, min(self._processors, key=_age)])}",)

    def processor_findings(self) -> Iterator[Finding]:
        if len(self._processors) > 1:
            files = [module.label for module in self._processors.values()]
            yield finding(
                "mixed-backend-options",
                f"{some_of(files)} are for different processors",
                files,
                why="the CPU device refuses an image that needs more than the first one that it "
                "loaded, so all but finished images are built for the oldest",
                fix="give them the same -march",
            )

    def of_unit(self, modules: Iterable[Module]) -> Options:
        return tuple(dict.fromkeys(each for module in modules for each in self.of(module)))

    def findings(self, modules: Iterable[Module]) -> Iterator[Finding]:
        """Report the modules of one unit if their options differ."""
        holders = {self.of(module): module for module in reversed(list(modules))}
        if len(holders) > 1:
            files = [module.label for module in sorted(holders.values())]
            yield finding(
                "mixed-backend-options",
                f"{some_of(files)} have different backend options, but all get all of them",
                files,
                options=some_of(self.of_unit(holders.values())),
                why="their kernels must be built together: they share an image-scope variable, or "
                "`syclink plan` notes another reason, or the split mode is off",
                fix="give them the same options, or link them into different shared libraries",
            )
