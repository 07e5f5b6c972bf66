"""Gives a compile's side files the names that they have if one command compiles and links.

Such a command's objects are temporary, so the driver names the other files after its output.
"""

import os
import shutil

from syclink.driver import flag_table
from syclink.driver.line import Argument, DriverLine

_RECORD_FILE = "-foptimization-record-file"


def naming_flags(link: DriverLine, source: str, triple: str) -> list[Argument]:
    """Return the flags that name the side files whose names are also written into files."""
    has_output = bool(link.having(flag_table.OUTPUT))
    target = link.output if has_output else f"{stem_of(source)}.o"
    flags: list[Argument] = []
    if not link.has_flag("-dumpdir"):
        flags.append(("-dumpdir", f"{link.output}-" if has_output else "a-"))
    if link.has_flag("-MD", "-MMD") and not link.has_flag("-MF"):
        flags.append(("-MF", f"{os.path.splitext(target)[0]}.d"))
    if link.has_flag("-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD") and not link.has_flag("-MT", "-MQ"):
        flags.append(("-MQ", target))
    if link.has_flag("-fsave-optimization-record") and not link.has_flag(_RECORD_FILE):
        flags.append(("-Xarch_device", f"{_RECORD_FILE}={stem_of(source)}-sycl-{triple}.opt.yaml"))
    return flags


def move_others(link: DriverLine, temporary_object: str) -> None:
    """Move the files that a compile wrote beside its object to where the driver leaves them."""
    folder, own = os.path.split(temporary_object)
    for name in sorted(set(os.listdir(folder)) - {own}):
        if name.endswith(".su") and link.having(flag_table.OUTPUT):
            place = f"{os.path.splitext(link.output)[0]}.su"
        else:
            place = name if ".opt." in name else os.path.join(os.path.dirname(link.output), name)
        shutil.move(os.path.join(folder, name), place)


def stem_of(source: str) -> str:
    return os.path.splitext(os.path.basename(source))[0]
