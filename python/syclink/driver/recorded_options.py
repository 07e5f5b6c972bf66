"""Records backend options in an object, so that they follow its kernels into any link.

They travel as an attribute of the functions, which the compiler carries but does not interpret.
docs/reference/formats.md specifies it.
"""

from collections.abc import Sequence

from syclink.driver.line import DriverLine, flatten
from syclink.errors import NewerFormatError
from syclink.formats.objects.markers import OPTIONS_ATTRIBUTE
from syclink.linkline import handover

VERSION = 1
# Joined to -Xclang, since build systems drop a flag that repeats.
_ADD_ATTRIBUTE, _VALUE = "-Xclang=-default-function-attr", f"-Xclang={OPTIONS_ATTRIBUTE}="


def compile_flags(options: Sequence[str]) -> list[str]:
    """Return the flags that record these values of --backend-options."""
    value = ",".join((str(VERSION), *map(handover.escape, options)))
    return [_ADD_ATTRIBUTE, _VALUE + value] if options else []


def decode(attribute: str, label: str) -> list[str]:
    version, *options = attribute.split(",")
    if attribute and version != str(VERSION):
        raise NewerFormatError(label, "its backend options have", version, VERSION)
    return list(map(handover.unescape, options))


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
