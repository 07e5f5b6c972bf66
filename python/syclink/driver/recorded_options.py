"""Records backend options in an object, so that they follow its kernels into any link.

They travel as an attribute of the functions, which the compiler carries but does not interpret.
docs/reference/formats.md specifies it.
"""

from collections.abc import Sequence

from syclink.driver.line import Argument, DriverLine, flatten
from syclink.errors import NewerFormatError
from syclink.formats.objects.markers import OPTIONS_ATTRIBUTE
from syclink.linkline import handover

VERSION = 2
_OWN_TARGETS = "own-targets"  # all that version 2 adds, so other objects stay in version 1
# Joined to -Xclang, since build systems drop a flag that repeats.
_ADD_ATTRIBUTE, _VALUE = "-Xclang=-default-function-attr", f"-Xclang={OPTIONS_ATTRIBUTE}="


def compile_flags(options: Sequence[str], has_own_targets: bool = False) -> list[str]:
    """Return the flags that record these values of --backend-options."""
    start = (str(VERSION), _OWN_TARGETS) if has_own_targets else ("1",)
    value = ",".join((*start, *map(handover.escape, options)))
    return [_ADD_ATTRIBUTE, _VALUE + value] if options or has_own_targets else []


def decode(attribute: str, label: str) -> list[str]:
    version, *options = attribute.split(",")
    if attribute and version not in ("1", str(VERSION)):
        raise NewerFormatError(label, "its backend options have", version, VERSION)
    return [handover.unescape(each) for each in options if each != _OWN_TARGETS]


def has_own_targets(attribute: str) -> bool:
    """Say whether a source was given its targets by itself, rather than by its build target."""
    return _OWN_TARGETS in attribute.split(",")


def take_from(arguments: Sequence[Argument]) -> tuple[list[str], list[Argument]]:
    """Return the options that a compile's arguments record, and the other arguments."""
    values = [a[0].removeprefix(_VALUE) for a in arguments if a[0].startswith(_VALUE)]
    rest = [a for a in arguments if not (values and a[0].startswith((_ADD_ATTRIBUTE, _VALUE)))]
    return decode("".join(values[-1:]), "the compile"), rest


def applied_to_own_backend(line: DriverLine) -> DriverLine:
    """Give a compile's options to its own backend under -fno-sycl-rdc, since no link will.

    Code for NVIDIA and AMD stays bitcode even then, and so gets its options in the link.
    """
    values = [flag.removeprefix(_VALUE) for flag in line.flags if flag.startswith(_VALUE)]
    if not values or not line.has_flag("-fno-sycl-rdc"):
        return line
    from syclink.driver.device_flags import BACKEND, sort_flags

    given = sort_flags(line.arguments, (), [])
    recorded = given._replace(per_target=()).with_options(decode(values[-1], line.output))
    added = [
        word
        for target in given.targets
        if target.is_spir
        for option in recorded.for_target(target)
        for word in (f"{BACKEND}={target}", option.value)
    ]
    quiet = ["-Wno-unused-command-line-argument"]  # for spir64, whose backend runs later
    return DriverLine(line.program, [*flatten(line.arguments), *added, *quiet])
