"""The property that each program must have: it prints what the oracle does, or its link stops."""

import contextlib
import os
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from features import store
from features.build import LinkFailed, SyclinkBuild
from features.draw import Program, draw_program
from features.oracle import mistakes, oracle_of, plain_values

MOST_REDRAWS = 12


@dataclass
class Outcome:
    """With no findings and no faults, the program agrees with the oracle."""

    seed: int
    program: Program
    redrawn: list[Program]
    """The programs drawn before this one, which the oracle itself got wrong."""
    findings: list[str] = field(default_factory=list)
    """Those that stopped the link, rightly."""
    faults: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)

    @property
    def agrees(self):
        return not (self.findings or self.faults)


def check_seed(seed, folder):
    """Builds the seed's program in a folder that does not exist yet.

    SYCLINK_CACHE_DIR must name the cache that programs share, by an absolute path.
    """
    redrawn = []
    while len(redrawn) <= MOST_REDRAWS:
        program = draw_program(seed, len(redrawn))
        oracle_objects, expected = oracle_of(program)
        if not mistakes(program, expected):
            outcome = Outcome(seed, program, redrawn)
            check_program(outcome, folder, oracle_objects, expected)
            return outcome
        redrawn.append(program)
    fault = f"plain icpx gets every draw wrong; the last gave {expected}"
    return Outcome(seed, program, redrawn, faults=[fault])


def check_program(outcome, folder, oracle_objects, expected):
    program = outcome.program
    objects = list(map(store.object_of, program.sources))
    build = SyclinkBuild(program, objects, folder, outcome.commands)
    try:
        files = build.link()
    except LinkFailed as stop:
        judge_stop(outcome, stop, plain_values(program, oracle_objects) == expected)
        return
    found = build.values()
    wrong = [label for label in expected | found if found.get(label) != expected.get(label)]
    for label in wrong:
        ours, theirs = found.get(label, "absent"), expected.get(label, "absent")
        outcome.faults.append(f"'{label}' is {ours}, but {theirs} in the oracle")
    if outcome.faults and objects != oracle_objects:
        outcome.faults.append("Syclink's compile breaks these objects for plain icpx too")
    if program.is_linked_cold and not outcome.faults:
        check_cold_and_warm(outcome, build, files)


def judge_stop(outcome, stop, plain_is_right):
    if plain_is_right:
        outcome.faults.append(f"refused, though plain icpx links this shape rightly:\n{stop}")
    elif not stop.findings:
        outcome.faults.append(f"the link failed with no finding:\n{stop}")
    else:
        outcome.findings = stop.findings


def check_cold_and_warm(outcome, build, files):
    """The shared cache gave the bytes that an empty cache gives, and that a full one gives."""
    shared, own = Path(os.environ["SYCLINK_CACHE_DIR"]), build.folder / "cache"
    for probes in shared.glob("*/toolchains"):  # probing the compiler again would only be slow
        with contextlib.suppress(shutil.Error):  # another link's temporary file may vanish
            shutil.copytree(probes, own / probes.relative_to(shared))
    for name in files:
        shutil.copy(build.folder / name, build.folder / f"{name}.first")
    build.environment = {"SYCLINK_CACHE_DIR": str(own)}
    for state in ("cold", "warm"):
        try:
            again = build.link()
        except LinkFailed as stop:
            outcome.faults.append(f"linked again, {state}, it fails:\n{stop}")
            return
        if changed := [name for name in files if again[name] != files[name]]:
            outcome.faults += [f"{name}, linked {state}, is not {name}.first" for name in changed]
            return


def describe(outcome, folder):
    """What went wrong, then the commands that show it."""
    compiles = [shlex.join(store.compile_command(source)) for source in outcome.program.sources]
    lines = [f"seed {outcome.seed} fails, in {folder}", str(outcome.program), *outcome.faults]
    lines += [f"--- compiled in {store.SOURCES}", *compiles, "--- commands", *outcome.commands]
    return "\n".join(lines)
