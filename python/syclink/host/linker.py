"""Runs the real linker, and keeps its output only once that is verified."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence

from syclink import process
from syclink.device.builder import DeviceObjects
from syclink.device.device_link import DeviceLink
from syclink.errors import ReportedError
from syclink.formats.files import read_text, write_text
from syclink.host.compatibility import EarlierBuild, incompatibilities, kept_guards
from syclink.host.line import complete_line
from syclink.host.verify import open_output, verify_output
from syclink.inputs.reading import LinkCommand
from syclink.linkline import depfile, ld, response
from syclink.progress import HOST_LINK
from syclink.resources.allocator import tuned_environment
from syclink.scratch import is_scratch


def link_and_verify(link: DeviceLink, device: DeviceObjects, earlier: list[EarlierBuild]) -> None:
    """Link a program or a shared library, which should stay compatible with `earlier` builds."""
    command, catalog = link.command, link.inputs.catalog
    line = complete_line(link, device, kept_guards(earlier, link.plan))
    catalog.require_unchanged()  # or the linker might fail first, and obscurely
    with removed_if_killed(command.output):
        with link.progress.span(HOST_LINK):
            _run_linker(command, line, [build.path for build in earlier])
        catalog.require_unchanged()
        if linked := open_output(command.linker, line, link.folder):
            link.settings.enforce(verify_output(linked, link.inputs, link.selection, device))
            link.settings.enforce(incompatibilities(earlier, link.plan, linked, command.output))


@contextlib.contextmanager
def removed_if_killed(output: str) -> Iterator[None]:
    """Have the output removed if this process is killed before the `with` block ends.

    The linker must write under the output's real name, since it derives other files' names, and
    some of the output's content, from that. Until it is verified, the file only looks finished.
    So a watchdog in a session of its own waits on a pipe that we and the linker hold open.
    """
    reader, writer = os.pipe()
    script = 'read _ || { [ -f "$0" ] && exec rm -f -- "$0"; }'
    watchdog = os.posix_spawn(
        "/bin/sh",
        ["sh", "-c", script, output],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, reader, 0)],
        setsid=True,
    )
    os.set_inheritable(writer, True)
    try:
        yield
    except BaseException:
        if os.path.isfile(output):
            os.unlink(output)
        raise
    finally:
        os.write(writer, b"\n")
        os.waitpid(watchdog, 0)
        os.close(reader)
        os.close(writer)


def _run_linker(command: LinkCommand, line: ld.LdLine, also_read: Sequence[str]) -> None:
    """Link with the completed `line`.

    `also_read` lists files that only Syclink read. They are added to the linker's dependency file.
    """
    sys.stderr.flush()
    if process.call(response.fit([command.linker], line.words()), tuned_environment()):
        raise ReportedError
    copied = set(command.line.version_scripts().values()) - set(line.version_scripts().values())
    for path in filter(os.path.isfile, line.values("dependency-file")):
        _rewrite_dependency_file(path, line.output, [*sorted(copied), *also_read])


def _rewrite_dependency_file(path: str, output: str, added: list[str]) -> None:
    """Add files to a depfile, and drop our temporary ones, which would make every build relink."""
    listed = depfile.linker_prerequisites(read_text(path))
    write_text(path, depfile.rules(output, [f for f in listed if not is_scratch(f)] + added))
