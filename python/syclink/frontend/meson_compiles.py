"""Reads the C++ compiles that Meson has planned, to check them and to serve our generator.

A generator cannot see a project's arguments. So ours also writes an empty C++ source, the stub,
for which Meson plans an ordinary compile. The SYCL source gets that compile's arguments.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from syclink import process
from syclink.compile import precompiled_headers
from syclink.driver import stand_in
from syclink.driver.device_flags import sort_flags, without_target_list
from syclink.driver.discovery import sycl_compiler_behind
from syclink.driver.line import SYCL, Argument, DriverLine, flatten, group
from syclink.errors import ToolError, UsageError
from syclink.formats.files import read_text, write_text
from syclink.frontend import meson_links, source_options
from syclink.frontend.meson import OWN_TARGETS_FILE, write_if_changed
from syclink.linkline import depfile, handover, options
from syclink.targets.target import SPIR64, DeviceTarget

_STUB, _ARGUMENTS = ".syclink-stub.cpp", ".arguments"
_MEND = f"Set up a new build folder with CXX={stand_in.NAME}."
_BY_ICPX = (
    "its SYCL sources get no parallel passes, private kernel names or precompiled header, and C "
    "sources beside them are taken for SYCL"
)
_BY_ANOTHER = "only the sources that go through the generator sycl_compile are compiled as SYCL"


class _Compiles(NamedTuple):
    """The C++ compiles of one build target."""

    compiler: list[str]
    own: list[Argument]
    """The arguments that do not come from our dependency."""
    ours: list[Argument]
    sources: list[str]


def stands_in(compiler: Sequence[str]) -> bool:
    """Say whether a build's compiler runs through Syclink, behind whichever wrappers."""
    try:
        return process.capture([*compiler, stand_in.PROBE]).output.strip() == stand_in.NAME
    except ToolError:
        return False


def after_setup(build_root: str) -> None:
    """Check each compile's device targets, and leave for the build what it must know of them."""
    targets = json.loads(read_text(f"{build_root}/meson-info/intro-targets.json"))
    compiles = [list(_compiles(each)) for each in targets]
    planned = list(chain.from_iterable(compiles))
    stubs = {stub: each for each in planned for stub in each.sources if stub.endswith(_STUB)}
    for stub, each in stubs.items():
        # Meson builds its precompiled header for the stub, and so perhaps too late for us.
        has_header = ("-fpch-preprocess",) in each.own
        dropped = (precompiled_headers.USE, *(("-fpch-preprocess", "-include") * has_header))
        text = json.dumps(flatten(a for a in each.own if a[0] not in dropped))
        write_if_changed(Path(stub + _ARGUMENTS), text)
    if any(sort_flags(each.own, (), []).targets for each in planned):
        Path(build_root, OWN_TARGETS_FILE).touch()
    else:
        Path(build_root, OWN_TARGETS_FILE).unlink(missing_ok=True)
    root = Path(build_root).resolve()
    described = [_build_target(*pair, root) for pair in zip(targets, compiles, strict=True)]
    meson_links.settle_device_targets(described, root)
    if planned and not stands_in(compiler := planned[0].compiler):
        is_sycl = any(each.ours for each in planned) or sycl_compiler_behind(compiler[-1])
        if is_sycl or not stubs:
            lack = _BY_ICPX if is_sycl else _BY_ANOTHER
            print(f"syclink: note: the C++ compiler is {compiler[-1]}, so {lack}. {_MEND}")


def _compiles(target: dict[str, Any]) -> Iterator[_Compiles]:
    for each in target["target_sources"]:
        if each.get("language") == "cpp":
            keys = ("sources", "generated_sources", "unity_sources")
            sources = [source for key in keys for source in each.get(key, ())]
            yield _Compiles(each["compiler"], *_apart(group(each["parameters"])), sources)


def _build_target(
    target: dict[str, Any], compiles: list[_Compiles], build_root: Path
) -> meson_links.BuildTarget:
    """Describe one of Meson's targets. Raise if its flags disagree about the device targets."""
    device_targets: tuple[DeviceTarget, ...] = ()
    inherits = False
    for each in (each for each in compiles if each.ours):
        macros = [a for a in each.ours if a[0].startswith(handover.MACRO)]
        line = DriverLine(each.compiler, flatten([*each.own, *macros]) + each.sources[:1])
        named = source_options.require_agreement(line, [a for a in each.ours if a not in macros])
        named = named or sort_flags(each.own, (), []).targets
        inherits = not named and source_options.inherits(line)
        device_targets = () if inherits else named or (SPIR64,)
    links = [each["parameters"] for each in target["target_sources"] if "linker" in each]
    files = [(build_root / word).resolve() for words in links for word in words if word[:1] != "-"]
    output = Path(*target["filename"][:1]).resolve()
    is_static = target["type"] == "static library"
    return meson_links.BuildTarget(
        output, is_static, files if links else None, device_targets, inherits
    )


def _apart(arguments: list[Argument]) -> tuple[list[Argument], list[Argument]]:
    """Split arguments into the project's and ours: macros, and the runs from -fsycl to the hook."""
    own: list[Argument] = []
    ours: list[Argument] = []
    for argument in arguments:
        if handover.is_hook_flag(argument[0]) and SYCL in own:
            start = len(own) - 1 - own[::-1].index(SYCL)
            own, ours = own[:start], ours + own[start:]
        (ours if handover.is_ours(argument[0]) else own).append(argument)
    return own, ours


def generator_command(command: list[str], stub: str) -> list[str]:
    """Add the stub's arguments to our generator's command, and encode the source's own options."""
    names = [option.name for option in source_options.SOURCE_OPTIONS]
    words, given, rest = iter(command), [], []
    for word in words:
        if word.partition("=")[0] in names:
            given += [word] if "=" in word else [word, next(words, "--")]
        else:
            rest.append(word)
    line = DriverLine.of_command(rest)
    own, _ = options.parse(given, source_options.SOURCE_OPTIONS)
    arguments = line.arguments
    if targets := sort_flags(arguments, (), []).targets:
        own = own.plus(options.DEVICE_TARGETS.word(",".join(map(str, targets))))
        arguments = without_target_list(arguments)
    macro = [source_options.macro_flag([source_options.OWN.word(), *own.words])] * bool(own.words)
    if not Path(stub + _ARGUMENTS).exists():
        raise UsageError("the output of sycl_compile must be among the sources of a build target")
    return [*line.program, *json.loads(read_text(stub + _ARGUMENTS)), *flatten(arguments), *macro]


def finish_generator(line: DriverLine, stub: str) -> None:
    """Write the stub, and have the source compiled again when the stub's arguments change."""
    write_text(stub, "// Syclink reads the arguments that Meson gives this file.\n")
    if line.dependency_file:
        depfile.add(line.dependency_file, [stub + _ARGUMENTS])
