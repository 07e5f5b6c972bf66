"""The three properties that each generated program must have."""

import contextlib
import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from generated.build import CommandFailed, OracleBuild, SyclBuild
from generated.draw import draw_program
from generated.edits import apply_edit
from generated.identities.check import check_scenario
from generated.projects import builds_of

# Of a generated name only: any other failure of the oracle is a fault in the generator.
REFUSAL = re.compile(
    r"(multiple definition|duplicate symbol|undefined reference|undefined symbol)"
    r".*(Function|Class|Template|Table)\d"
)
MOST_REDRAWS = 30


@dataclass
class Outcome:
    seed: int
    faults: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    redraws: int = 0
    kernels: int = 0
    guard_must_trip: bool | None = None
    """None unless a shared library was edited."""


def check_seed(seed, folder, system=None):
    """Builds the seed's program under a folder that does not exist yet, by a build system or not.

    SYCLINK_CACHE_DIR must name the warm cache, by an absolute path.
    """
    outcome = Outcome(seed)
    try:
        by_oracle, by_syclink = builds_of(system) if system else (OracleBuild, SyclBuild)
        oracle = build_oracle(outcome, folder / "oracle", by_oracle)
        expected = oracle.values()
        sycl = by_syclink(oracle.program, folder / "sycl", outcome.commands)
        sycl.build()
        check_values(outcome, sycl, expected)
        if system:
            check_rebuild(outcome, sycl, oracle)
        else:
            check_edit(outcome, sycl, oracle, expected)
            check_scenario(outcome, folder)
    except CommandFailed as error:
        outcome.faults.append(str(error))
    return outcome


def build_oracle(outcome, folder, kind):
    """Draws from the seed until the host's linker accepts the graph."""
    while True:
        oracle = kind(draw_program(outcome.seed, outcome.redraws), folder, outcome.commands)
        try:
            oracle.build()
        except CommandFailed as error:
            if not REFUSAL.search(error.output) or outcome.redraws == MOST_REDRAWS:
                raise
            shutil.rmtree(folder)
            outcome.commands.clear()
            outcome.redraws += 1
        else:
            return oracle


def check_values(outcome, sycl, expected):
    """The program has the oracle's kernels, and each gives the oracle's value."""
    kernels = {label: value for label, value in expected.items() if label.startswith("kernel ")}
    assert kernels, "every program has a kernel in an object of the executable"
    outcome.kernels = len(kernels)
    found = sycl.values()
    for label in sorted(kernels | found):
        ours, theirs = found.get(label, "absent"), kernels.get(label, "absent")
        if ours != theirs:
            outcome.faults.append(f"{label} is {ours}, but {theirs} in the oracle")


def check_rebuild(outcome, sycl, oracle):
    """After an edit, the build system brings every kernel up to date."""
    edit = apply_edit(sycl.program, outcome.seed)
    for build in (oracle, sycl):
        build.write(edit.source)
        build.update()
    check_values(outcome, sycl, oracle.values())


def check_edit(outcome, sycl, oracle, before):
    """After an edit, warm links equal cold ones, and the guard trips if copied code changed."""
    program = sycl.program
    edit = apply_edit(program, outcome.seed)
    edited = program.link_of(edit.source)
    context = f"after an edit ({edit.kind}) of {edit.subject} in {edit.source.name}.cpp"
    sycl.recompile(edit.source)
    for link in program.dependents(edited):
        if not relinks_alike(sycl, link):
            outcome.faults.append(f"{context}, {link.file} differs from {link.file}.cold")
        if link is edited and link.shared:  # its consumers are still the old ones
            oracle.recompile(edit.source)
            oracle.link(link)
            changed = changes_outside(link, before, oracle.values())
            outcome.guard_must_trip = bool(changed)
            refusal = guard_refusal(sycl)
            if changed and not refusal:
                outcome.faults.append(f"{context}, the old program loads, but {changed} changed")
            if refusal and not changed:
                outcome.faults.append(f"{context}, no copied code changed, but: {refusal}")


def relinks_alike(sycl, link):
    """Links with a cache that knows only the toolchain, then with the warm one."""
    warm = Path(os.environ["SYCLINK_CACHE_DIR"])
    cold = sycl.folder.parent / f"cold-cache-{link.file}"
    with contextlib.suppress(shutil.Error):  # another link's temporary file may vanish meanwhile
        shutil.copytree(warm / "v1/toolchains", cold / "v1/toolchains")
    sycl.link(link, env={"SYCLINK_CACHE_DIR": cold})
    output = sycl.folder / link.file
    cold_output = output.rename(f"{output}.cold")
    sycl.link(link)
    return output.read_bytes() == cold_output.read_bytes()


def changes_outside(library, before, after):
    """The kernels and library functions of other links whose values differ."""
    own = {
        label
        for source in library.sources
        for each in source.definitions
        for label in (f"kernel {each.name}", f"function {source.name}:{each.name}")
    }
    return ", ".join(
        label for label in before if label not in own and before[label] != after[label]
    )


def guard_refusal(sycl):
    """What the loader says of a stale copy, or nothing if the program loads."""
    try:
        sycl.run("./app", "--load-only")
    except CommandFailed as error:
        if "undefined symbol: __syclink_guard_" not in error.output:
            raise
        return error.output.strip()
    return ""


def describe(outcome, folder):
    """What differed, then the files and the commands that show it."""
    lines = [f"seed {outcome.seed} fails, in {folder}", *outcome.faults]
    built = folder / "sycl" if (folder / "sycl").exists() else folder / "oracle"
    for path in sorted([*built.glob("*.cpp*"), *built.glob("*.map")]):
        lines += [f"--- {path.name}", path.read_text().rstrip()]
    return "\n".join([*lines, "--- commands", *outcome.commands])
