"""Finds backend options that cannot take effect, or that reach code they are not meant for."""

from collections.abc import Iterator

from syclink.errors import some_of
from syclink.plan.binding.serving import recorded_options
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.plan.request import OutputKind
from syclink.targets.target import names


def unused(link: PlannedLink) -> Iterator[Finding]:
    """Report the options for targets that are not linked, and those for finished images."""
    if link.request.output.kind not in (OutputKind.PRELINKED_ARCHIVE, OutputKind.FINISHED_OBJECT):
        yield from _for_other_targets(link) if link.plan.batches else ()
        yield from _for_finished_images(link)


def _for_other_targets(link: PlannedLink) -> Iterator[Finding]:
    request, present = link.request, set(link.plan.targets)
    # An installed static library may pass on its options for all its targets, as CMake packages of
    # format version 1 do.
    offered = present | {m.target for each in request.sources if each.archive for m in each.modules}
    unused = {(*each, request.output.label): present for each in request.backend.unused(offered)}
    for source in (each for each in request.sources if each.taken and each.modules):
        if options := recorded_options(source.modules[0], link.facts):
            # Compare with the object's own targets, since the link may leave some of them out.
            own = {module.target for module in source.modules}
            for each in request.backend.unused_among(options, own):
                unused[*each, source.archive or request.output.label] = own
    for (option, target, file), targets in unused.items():
        yield finding(
            "unused-backend-options",
            f"{option} has no effect: {file} has no code for {target}",
            [file],
            built_for=names(targets),
            fix="name the target that the options are meant for, or drop them",
        )


def _for_finished_images(link: PlannedLink) -> Iterator[Finding]:
    files: dict[str, list[str]] = {}
    for code in link.request.linked:
        for target, made_for in code.made_for.items():
            for option in link.request.backend.not_applied(target, made_for):
                files.setdefault(f"{option} for {target}", []).append(code.label)
    for text, labels in files.items():
        yield finding(
            "unused-backend-options",
            f"{text} has no effect on {some_of(labels)}",
            labels,
            why="its images are finished: the backend ran in a compile with -fno-sycl-rdc, or in "
            "an -fsycl-link step",
            fix="give the options to that command, with -Xsycl-target-backend",
        )


def mixed_processors(link: PlannedLink) -> Iterator[Finding]:
    """Report CPU code that is meant for different processors."""
    if len(files := [module.label for module in link.options.processors.values()]) > 1:
        yield finding(
            "mixed-backend-options",
            f"{some_of(files)} are for different processors",
            files,
            why="the CPU device refuses an image that needs more than the first one that it "
            "loaded, so all but finished images are built for the oldest",
            fix="give them the same -march",
        )


def mixed_in_unit(link: PlannedLink) -> Iterator[Finding]:
    """Report each unit whose kernels were compiled with different options."""
    for unit in link.plan.units:
        holders = {link.options.of(module): module for _, module in reversed(unit.kernels)}
        if len(holders) > 1:
            files = [module.label for module in sorted(holders.values())]
            yield finding(
                "mixed-backend-options",
                f"{some_of(files)} have different backend options, but all get all of them",
                files,
                options=some_of(option for options in holders for option in options),
                why="their kernels must be built together: they share an image-scope variable, or "
                "`syclink plan` notes another reason, or the split mode is off",
                fix="give them the same options, or link them into different shared libraries",
            )
