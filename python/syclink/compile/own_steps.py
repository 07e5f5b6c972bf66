"""Compiles one source by running the steps that the driver lists under `-###`."""

import os
import sys
from collections.abc import Callable
from functools import partial

from syclink import log, process
from syclink.cache.store import Cache
from syclink.compile import unique_prefix
from syclink.compile.kernel_names import Naming
from syclink.compile.passes import Passes
from syclink.compile.steps import DevicePass, recognise
from syclink.driver import discovery, flag_table
from syclink.driver.line import DriverLine, flatten
from syclink.linkline import handover, options, response
from syclink.resources.idle_cores import IdleCores
from syclink.resources.jobserver import Jobserver
from syclink.scratch import Scratch
from syclink.toolchain.libraries.library_paths import with_real_libraries
from syclink.toolchain.probe import dry_run
from syclink.toolchain.probe.dry_run import TEMPORARY, Command, DryRun, UnknownStepError, expect

_RECORDED_COMMAND = ("-dwarf-debug-flags", "-record-command-line")
_COLOUR_FLAGS = ("-fno-color-diagnostics", "-fdiagnostics-color", "-fno-diagnostics-color")
_UNLIMITED = 1 << 30

Backend = Callable[[DriverLine, Cache, str, DryRun, DevicePass], bool]
"""A `passes.Backend` that also takes the command, the cache, the scratch folder and the dry run."""


def compile_by_steps(
    line: DriverLine, prefix: str, cache: Cache, backend: Backend, is_quiet: bool = False
) -> int | None:
    """Run a compile, and return its exit status. Return None if the driver has to run it."""
    idle = IdleCores()  # created first, so that it samples idle time during the dry run
    words = flatten(each for each in line.arguments if not handover.is_hook_flag(each[0]))
    if line.having(flag_table.DRIVERS_WORK) or any("\n" in w or w == "-" for w in words):
        return None
    with Scratch() as folder:
        command = response.fit(line.program, ["-###", *words])
        listed = process.capture(command, discovery.own_environment() | {"TMPDIR": folder})
        run = dry_run.parse_dry_run(listed.messages, folder)
        try:
            expect(not listed.status and not run.errors)
            run = _with_libraries_found(run, line, cache)
            steps = recognise([_as_run(each, line, prefix) for each in run.commands])
            macros, own = " ".join(unique_prefix.macros_of(line)), steps.has_own_host_compiler
            scope = unique_prefix.scope_of(line.files[0], line.output)
            usable = prefix if steps.can_rename_kernels else ""
            naming = Naming(line.files[0], macros, usable, scope, own)
            by_units = partial(backend, line, cache, folder, run)
            passes = Passes(steps, naming, folder, by_units, cache)
            jobs = (options.merge(()).jobs or "").strip()
            most_jobs = max(1, int(jobs)) if jobs.isdecimal() else _UNLIMITED
            tokens = Jobserver.connect(os.environ) or idle
            status, done = passes.run(tokens, most_jobs, line.output)
        except UnknownStepError:
            log.write("compile", f"left to the driver: {line.output}")
            return None
    if status or not is_quiet:
        sys.stderr.write(dry_run.messages_in(listed.messages))
        sys.stderr.flush()
        for job in done:
            job.print_output()
    return status


def _with_libraries_found(run: DryRun, line: DriverLine, cache: Cache) -> DryRun:
    """Correct the path of libspirv, for which `-###` prints the first place that it tries."""
    words = (word for command in run.commands for word in command)
    if all(os.path.exists(w) for w in words if w.endswith(".bc") and os.path.isabs(w)):
        return run
    from syclink.toolchain.probe.compiler import Compiler

    return with_real_libraries(run, Compiler.find(cache, "", line.program[-1]).library_folder)


def _as_run(command: Command, line: DriverLine, prefix: str) -> Command:
    """Give a pass our prefix, and undo the differences between a dry run and a real one."""
    if command[1:2] != ["-cc1"]:
        return command
    words = command[:1]
    for word in command[1:]:
        if word.startswith(unique_prefix.OPTION):
            word = unique_prefix.OPTION + prefix
        elif words[-1] in _RECORDED_COMMAND:
            word = word.replace(" -###", "", 1)
        words.append(word)
    has_terminal = os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb"
    if has_terminal and not os.environ.get("NO_COLOR") and not line.has_flag(*_COLOUR_FLAGS):
        words.insert(2, "-fcolor-diagnostics")
    # Debug information would name the temporary folder of the integration header.
    return [*words[:-1], f"-fdebug-prefix-map={TEMPORARY}=syclink", words[-1]]
