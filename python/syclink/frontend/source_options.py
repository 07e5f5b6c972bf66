"""Carries device targets and backend options to a compile, in the definition of a macro.

Meson gives a dependency's flags to every language, and any compiler accepts a macro. Only Syclink
turns it into SYCL flags, and so only for C++. A further macro holds one source's own options.
"""

import os
from collections.abc import Iterable, Sequence

from syclink.cache.keys import key_of
from syclink.cache.store import Cache
from syclink.driver import flag_table, recorded_options
from syclink.driver.device_flags import backend_flag, sort_flags, without_target_list
from syclink.driver.line import Argument, DriverLine, flatten
from syclink.errors import UsageError
from syclink.formats.files import read_text
from syclink.linkline import handover, options
from syclink.linkline.options import LinkOptions, Option
from syclink.settings import read_settings
from syclink.targets.compat import intel_members
from syclink.targets.parse import parse_targets
from syclink.targets.target import DeviceTarget, names
from syclink.toolchain import commands
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler

OWN = Option("--own")
"""Marks the options of one source, whose device targets replace its build target's."""
INHERITS = Option("--inherits")
"""Marks the options of a build target whose device targets are in its INHERITED_FILE."""
INHERITED_FILE = "syclink-device-targets.txt"
SOURCE_OPTIONS = (options.DEVICE_TARGETS, options.BACKEND_OPTIONS)


def macro_flag(words: Iterable[str]) -> str:
    """Return the flag that carries these options. No two flags define one macro differently."""
    text = "+".join(handover.escape(word).replace("+", "%2B") for word in words)
    return f"{handover.MACRO}{key_of(text)[:8]}={text}"


def _carried(line: DriverLine) -> list[LinkOptions]:
    texts = (flag.partition("=")[2] for flag in line.flags if flag.startswith(handover.MACRO))
    return [LinkOptions(map(handover.unescape, text.split("+"))) for text in dict.fromkeys(texts)]


def inherits(line: DriverLine) -> bool:
    return any(INHERITS.is_in(each.words) for each in _carried(line))


def inherited_files(line: DriverLine) -> list[str]:
    """List the file with a compile's inherited targets, if it has one."""
    # Meson's first include folder is the build target's private one.
    folders = [flag[2:] for flag in line.flags if flag.startswith("-I")][: inherits(line)]
    return list(filter(os.path.isfile, (f"{each}/{INHERITED_FILE}" for each in folders)))


def applied(line: DriverLine, cache: Cache) -> DriverLine:
    """Replace our macros in a command by the compiler's flags for their options."""
    carried = _carried(line)
    if not carried:
        return line
    inherited = (t for path in inherited_files(line) for t in parse_targets(read_text(path)))
    of_target = require_agreement(line) or tuple(inherited)
    own = LinkOptions(word for each in carried if OWN.is_in(each.words) for word in each.words)
    merged = LinkOptions(word for each in carried for word in each.words)
    compiler = Compiler.find(cache, merged.compiler, line.program[-1])
    own_targets = read_settings(own, (), compiler.path).device.targets
    targets = own_targets or of_target
    arguments = [a for a in line.arguments if not a[0].startswith(handover.MACRO)]
    earlier, arguments = recorded_options.take_from(arguments)
    backend = list(dict.fromkeys([*earlier, *merged.backend_options]))
    if own_targets:  # the build target may have options for devices that this source lacks
        backend = [e for e in backend if e in own.backend_options or _reaches(e, own_targets)]
    if targets:
        arguments = _for_other_targets(arguments, targets)
    device = sort_flags([*arguments, *merged.driver_flags], targets, [])
    added = commands.compile_flags(
        compiler, device._replace(targets=targets), backend, bool(own_targets)
    )
    return DriverLine(line.program, flatten([*arguments, *added]))


def _reaches(option: str, targets: Sequence[DeviceTarget]) -> bool:
    flag = backend_flag(option)
    return any(flag.applies_to(gpu) for each in targets for gpu in (each, *intel_members(each)))


def _for_other_targets(
    arguments: list[Argument], targets: Sequence[DeviceTarget]
) -> list[Argument]:
    """Drop the flags that choose targets. Keep the options that are meant for one of `targets`."""
    given = sort_flags(arguments, (), [])
    kept = [
        a for a in without_target_list(arguments) if not flag_table.has(a, flag_table.PER_TARGET)
    ]
    for target in targets:
        kept += spelling.target_flags([target], given.for_target(target), aliases=True)[1:]
    return [*kept, spelling.QUIET_IF_UNUSED]


def require_agreement(
    line: DriverLine, others: Sequence[Argument] = ()
) -> tuple[DeviceTarget, ...]:
    """Return the targets that a build target's macros, or our `others` flags, give a compile.

    Raise if they differ from each other, or from the project's own -fsycl-targets.
    """
    lists = [read_settings(e).device.targets for e in _carried(line) if not OWN.is_in(e.words)]
    ours = list(dict.fromkeys(filter(None, [*lists, sort_flags(others, (), []).targets])))
    theirs = sort_flags(line.arguments, (), []).targets
    source = "".join(line.files[-1:]) or "a source"
    if len(ours) > 1:
        listing = " and ".join(f"'{names(each)}'" for each in ours)
        raise UsageError(f"{source} has Syclink dependencies for the device targets {listing}")
    if ours and theirs and ours[0] != theirs:
        raise UsageError(
            f"{source} has -fsycl-targets for {names(theirs)}, but Syclink's device targets are "
            f"{names(ours[0])}; remove the one or the other"
        )
    return ours[0] if ours else ()
