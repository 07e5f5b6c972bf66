"""Checks a program: its link stops where the manual says so, and otherwise it runs correctly."""

import contextlib
import os
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from features import store
from features.build import LinkFailed, SyclinkBuild, findings_in
from features.catalog import ANY_NUMBER
from features.draw import Program, draw_program
from features.findings import wrong_findings
from features.oracle import mistakes, oracle_of

MOST_REDRAWS = 12


@dataclass
class Outcome:
    """With no findings and no faults, the program ran and printed the right values."""

    seed: int
    program: Program
    redrawn: list[Program]
    """The programs drawn before this one, which Syclink and plain icpx both got wrong."""
    findings: list[str] = field(default_factory=list)
    """The errors that stopped the link, as the manual says they should."""
    faults: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)

    @property
    def agrees(self):
        return not (self.findings or self.faults)


class PlainIsWrong(Exception):
    """Plain icpx gets the program wrong even from its objects, so a failure shows nothing."""


def check_seed(seed, folder):
    """Builds the seed's program in a folder that does not exist yet.

    SYCLINK_CACHE_DIR must name the cache that programs share, by an absolute path.
    """
    redrawn = []
    while True:
        outcome = Outcome(seed, draw_program(seed, len(redrawn)), redrawn)
        try:
            check_program(outcome, folder)
        except PlainIsWrong as error:
            if len(redrawn) < MOST_REDRAWS:
                redrawn.append(outcome.program)
                shutil.rmtree(folder)
                continue
            outcome.faults.append(f"plain icpx gets every draw wrong; the last gave {error}")
        return outcome


def check_program(outcome, folder):
    program = outcome.program
    objects = list(map(store.object_of, program.sources))
    build = SyclinkBuild(program, objects, folder, outcome.commands)
    try:
        files = build.link()
    except LinkFailed as stop:
        if not findings_in(str(stop), "error"):
            ask_oracle(program)  # the compiler's own tools may be what failed
            outcome.faults.append(f"the link failed with no finding:\n{stop}")
        else:
            judge_findings(outcome, build.messages)
        return
    judge_findings(outcome, build.messages)
    if outcome.agrees:
        judge_values(outcome, build.values(), objects)
    if outcome.agrees and program.is_linked_cold:
        check_cold_and_warm(outcome, build, files)


def ask_oracle(program):
    objects, values = oracle_of(program)
    if mistakes(program, values):
        raise PlainIsWrong(values)
    return objects, values


def judge_findings(outcome, messages):
    """Only the manual justifies a finding, whether or not plain icpx can link the program."""
    errors, warnings = findings_in(messages, "error"), findings_in(messages, "warning")
    if faults := wrong_findings(outcome.program, errors, warnings):
        outcome.faults += [*faults, f"the links said:\n{messages.strip() or 'nothing'}"]
    else:
        outcome.findings = sorted(errors)


def judge_values(outcome, found, objects):
    """The oracle is slow, so it runs only if a value is wrong or is not in the catalog."""
    program = outcome.program
    if ANY_NUMBER not in program.right_values.values() and not mistakes(program, found):
        return
    oracle_objects, expected = ask_oracle(program)
    wrong = [label for label in expected | found if found.get(label) != expected.get(label)]
    for label in wrong:
        ours, theirs = found.get(label, "absent"), expected.get(label, "absent")
        outcome.faults.append(f"'{label}' is {ours}, but {theirs} in the oracle")
    if wrong and objects != oracle_objects:
        outcome.faults.append("Syclink's compile breaks these objects for plain icpx too")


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
