"""Lets one device pass serve several SPIR targets, where theirs are shown to be equal.

Their commands differ only in the triple, and in a macro that names the target. So the passes are
equal if the preprocessor's output is, but for the one header that turns those macros into queries,
if nothing uses a query, and if no kernel has a `kernel_handler`, for which the triple matters. That
is not so for NVIDIA or AMD, whose passes fold in the architecture.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial

from syclink import log, patterns
from syclink.cache.keys import key_of
from syclink.compile.jobs import Job, capture_pass, run_commands
from syclink.compile.known_headers import ARCHITECTURE, known_header
from syclink.compile.steps import FOOTER, HEADER, output_of, value_of, without
from syclink.formats.files import View, read_text, write_text
from syclink.toolchain.probe.dry_run import Command

_TRIPLES = tuple(f"{each}-unknown-unknown" for each in ("spir64", "spir64_gen", "spir64_x86_64"))
_TARGET_MACRO = "-D__SYCL_TARGET_"
# These record macros, or add passes that we have not compared.
_UNPROVEN = ("-debug-info-macro", "-fsanitize", "-fopenmp", "-fiopenmp", "-flto", "-fpass-plugin")
_QUERIES = b"""if_architecture_ allowable_aot_mode current_architecture_aot is_aot_for_architecture
device_architecture_is device_architecture_comparison""".split()
_LINE_MARKER = patterns.deferred(rb'\n(# \d+ "[^\n]*)')


def _without_target(command: Command) -> Command:
    own = (value_of(command, "-triple"), output_of(command))
    return [word for word in command if word not in own and not word.startswith(_TARGET_MACRO)]


def share(commands: list[Command], passes: list[Job], folder: str) -> list[Job]:
    """Have the passes that prove equal to the last SPIR pass take its results.

    Returns the job that compares them, if any. Jobs are processes, so it answers through files.
    """
    if not (alike := _alike(commands)):
        return []
    *others, last = alike
    leader, scratch = passes[last], f"{folder}/preprocessed"

    def is_equal(number: int) -> bool:
        return os.path.exists(f"{folder}/equal{number}")

    def prove() -> int:
        if digest := _text_digest(commands[last], scratch):
            for each in others:
                if _text_digest(commands[each], scratch) == digest:
                    write_text(f"{folder}/equal{each}", "")
        return 0

    def work(number: int, own_work: Callable[[], int]) -> int:
        if leader.status or not is_equal(number):
            return own_work()
        if not _can_serve(commands[last], read_text(f"{folder}/header{last}"), commands[number]):
            return own_work()
        log.write("compile", f"device pass {number + 1} is that of target {last + 1}")
        leader.print_output()
        for name in ("header", "footer", "report"):
            if os.path.exists(written := f"{folder}/{name}{last}"):
                write_text(f"{folder}/{name}{number}", read_text(written))
        return run_commands([_retargeted(commands[number], output_of(commands[last]))])

    proof = Job("comparison of the targets", prove)
    for number in others:
        job = passes[number]
        job.work, job.needs = partial(work, number, job.work), [proof]
        job.must_wait = partial(lambda n: leader.status is None and is_equal(n), number)
    return [proof]


def _alike(passes: Sequence[Command]) -> list[int]:
    """List, by index, the SPIR passes whose commands equal the last one's but for the target."""
    spir = [at for at, each in enumerate(passes) if value_of(each, "-triple") in _TRIPLES]
    if len(spir) < 2 or any(word.startswith(_UNPROVEN) for word in passes[spir[-1]]):
        return []
    found = [at for at in spir if _without_target(passes[at]) == _without_target(passes[spir[-1]])]
    return found if len(found) > 1 and known_header(passes[spir[-1]], ARCHITECTURE) else []


def _text_digest(command: Command, scratch_file: str) -> str | None:
    """Hash a pass's preprocessed text and messages. None if the text may ask for the target."""
    words = without(command, ("-o", "-dependency-file"), ("-emit-llvm", HEADER, FOOTER))
    result = capture_pass([*words, "-E", "-o", scratch_file])
    if result.status:
        return None
    header = os.fsencode(f'"{known_header(command, ARCHITECTURE)}"')
    first, *pieces = _LINE_MARKER.split(View.of_file(scratch_file).read())
    parts = zip(pieces[::2], pieces[1::2], strict=True)
    text = b"\n".join([first, *(each for part in parts if header not in part[0] for each in part)])
    if any(query in text for query in _QUERIES):
        return None
    return key_of(os.fsdecode(text), result.messages)


def _can_serve(done: Command, integration_header: str, other: Command) -> bool:
    """Say whether a finished pass can stand for another of equal text.

    Only ahead of time does a kernel give its handler the buffer of specialization constants.
    """
    is_jit = {value_of(each, "-triple") == _TRIPLES[0] for each in (done, other)}
    return len(is_jit) == 1 or "kind_specialization_constants_buffer" not in integration_header


def _retargeted(command: Command, bitcode: str) -> Command:
    """Return the command that gives another pass's bitcode this pass's triple and output."""
    flags = ["-Wno-override-module", "-disable-llvm-passes", "-emit-llvm-bc", "-emit-llvm-uselists"]
    files = ["-o", output_of(command), "-x", "ir", bitcode]
    return [command[0], "-cc1", "-triple", value_of(command, "-triple"), *flags, *files]
