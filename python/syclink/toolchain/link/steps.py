"""Recognises the steps of a device link in a dry run, so that they can run without the driver.

The driver unbundles its input, links the device libraries, splits the result into images, runs the
backend on each image, and wraps the images in an object. Any other sequence is left to the driver.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple

from syclink import patterns
from syclink.toolchain.probe import dry_run
from syclink.toolchain.probe.dry_run import TEMPORARY, TEMPORARY_FILE, Command, expect, tool_of

# Placeholders for files in the commands. IMAGE stands for a folder that is private to one image.
BITCODE, IMAGE, CODE = "<bitcode>", "<image>", "<code>"
TABLE, OBJECT = "<table>", "<object>"
_PLACEHOLDER = patterns.deferred("|".join((TEMPORARY, BITCODE, IMAGE, CODE, TABLE, OBJECT)))
_LOOP_OPTIONS = {"--in-file-list", "--in-replace", "--out-file-list", "--out-replace"}
_LOOP_OPTIONS |= {"--out-ext", "--out-dir", "--jobs"}
_WORKING_FOLDER = ("-fdebug-compilation-dir=", "-fcoverage-compilation-dir=")


class Steps(NamedTuple):
    """The commands of one target's device link, with placeholders for its files."""

    unbundle: list[Command]
    """The commands that unbundle or merge the device libraries. They are the same for all units."""
    link: Command
    """The llvm-link command that joins BITCODE with the device libraries."""
    split: Command
    """The sycl-post-link command. It writes `split_table`, which has a row for each image."""
    split_table: str
    backend: list[Command]
    """The commands that compile one image's CODE."""
    backend_outputs: list[str]
    """The file that each backend command writes. The last is the image."""
    wrap: list[Command]
    """The commands that wrap the images listed in TABLE into OBJECT."""


def fill(command: Command, files: Mapping[str, str]) -> Command:
    """Replace the placeholders that `files` has."""
    return [_PLACEHOLDER.sub(lambda found: files.get(found[0], found[0]), w) for w in command]


def recognise(commands: list[Command], bitcode: str = "") -> Steps | None:
    """Sort a dry run's commands into steps. Return None if any is not as expected.

    If the commands are from a compile with -fno-sycl-rdc, `bitcode` is its device pass's output.
    """
    pending = [[w for w in command if not w.startswith(_WORKING_FOLDER)] for command in commands]
    try:
        linking = _read_merging(pending, bitcode) if bitcode else _read_linking(pending)
        return _recognise(pending, *linking)
    except (dry_run.UnknownStepError, IndexError, KeyError, ValueError):
        return None


def _values(command: Command, option: str) -> list[str]:
    return [word.partition("=")[2] for word in command if word.startswith(f"{option}=")]


def _output(command: Command) -> str:
    """Return the temporary file after `-o`. sycl-post-link's may follow a target and a comma."""
    expect(command.count("-o") == 1)
    name = command[command.index("-o") + 1].rpartition(",")[2]
    expect(TEMPORARY_FILE.fullmatch(name))
    return name


def _rename(command: Command, names: Mapping[str, str]) -> Command:
    return [TEMPORARY_FILE.sub(lambda name: names.get(name[0], name[0]), word) for word in command]


def _take(pending: list[Command], tool: str) -> Command:
    expect(tool_of(pending[0]) == tool)
    return pending.pop(0)


def _recognise(pending: list[Command], unbundle: list[Command], link: Command) -> Steps:
    split = _take(pending, "sycl-post-link")
    table = _output(split)
    expect(_output(link) in split)

    extract = _take(pending, "file-table-tform")
    expect(extract[1:] == ["-extract=Code", "-drop_titles", "-o", _output(extract), table])
    lists, backend, last_list = {_output(extract): CODE}, [], ""
    while tool_of(pending[0]) == "llvm-foreach":
        command, last_list = _read_loop(pending.pop(0), lists)
        backend.append(command)
    replace = _take(pending, "file-table-tform")
    expect(replace[1:] == ["-replace=Code,Code", "-o", _output(replace), table, last_list])

    wrapper, compiler = pending
    expect(tool_of(wrapper) == "clang-offload-wrapper" and _output(replace) in wrapper)
    wrapped = _values(wrapper, "-o") or [_output(wrapper)]
    expect(wrapped[0] in compiler)
    names = {_output(replace): TABLE, _output(compiler): OBJECT}
    wrap = [_rename(wrapper, names), _rename(compiler, names)]
    # If a library is missing, the driver may find it elsewhere when it really runs.
    files = (w for c in (link, *backend) for w in c if w.endswith(".bc") and os.path.isabs(w))
    expect(all(map(os.path.isfile, files)))
    return Steps(unbundle, link, split, table, backend, list(lists.values())[1:], wrap)


def _read_linking(pending: list[Command]) -> tuple[list[Command], Command]:
    """Consume the commands before the split. Return the library unbundling and one llvm-link."""
    unbundler = _take(pending, "clang-offload-bundler")
    expect("-unbundle" in unbundler)
    _, code = _values(unbundler, "-output")
    if tool_of(pending[0]) == "spirv-to-ir-wrapper":  # it only copies bitcode
        expect(code in pending[0])
        code = _output(pending.pop(0))
    link = _take(pending, "llvm-link")
    expect([w for w in link[1:] if w != "--suppress-warnings"] == [code, "-o", _output(link)])
    unbundle = _read_unbundling(pending)
    if tool_of(pending[0]) == "llvm-link":  # the first llvm-link only copies, so skip it
        code, link = _output(link), pending.pop(0)
        expect(link[1:3] == ["-only-needed", code])
    return unbundle, _rename(link, {code: BITCODE})


def _read_merging(pending: list[Command], bitcode: str) -> tuple[list[Command], Command]:
    """Consume the commands before a compile's split, which first merge the libraries into one."""
    preparing = [*_read_unbundling(pending), _take(pending, "llvm-link")]
    link = _take(pending, "llvm-link")
    # For a target such as intel_gpu_pvc, icpx omits -only-needed here.
    inputs = link[2:5] if link[1] == "-only-needed" else link[1:4]
    expect(inputs == [bitcode, _output(preparing[-1]), "-o"])
    return preparing, _rename(link, {bitcode: BITCODE})


def _read_unbundling(pending: list[Command]) -> list[Command]:
    unbundle = []
    while tool_of(pending[0]) == "clang-offload-bundler":
        (library,), (_,) = _values(pending[0], "-input"), _values(pending[0], "-output")
        expect("-unbundle" in pending[0] and os.path.isfile(library))
        unbundle.append(pending.pop(0))
    return unbundle


def _read_loop(loop: Command, lists: dict[str, str]) -> tuple[Command, str]:
    """Return what llvm-foreach runs for one image, and the list that it writes.

    `lists` maps each file list to the placeholder for one image's file. It gains the new list.
    """
    options, command = loop[1 : loop.index("--")], loop[loop.index("--") + 1 :]
    expect({option.partition("=")[0] for option in options} <= _LOOP_OPTIONS)
    expect(all(map(TEMPORARY_FILE.fullmatch, _values(options, "--out-dir"))))
    (written,), (extension,) = _values(options, "--out-file-list"), _values(options, "--out-ext")
    read = _values(options, "--in-file-list")
    expect(_values(options, "--in-replace") == read)
    expect(_values(options, "--out-replace") == [written] and written not in lists)
    lists[written] = f"{IMAGE}/step{len(lists)}.{extension}"
    return _rename(command, {name: lists[name] for name in (*read, written)}), written
