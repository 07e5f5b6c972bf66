"""Chooses the prefix that makes a source's private device names unique in a program.

The runtime identifies a `static` device global, or a specialization constant with internal linkage,
by its name and this prefix. The driver picks one at random, so its objects are not reproducible.
"""

import os

from syclink import patterns
from syclink.cache.keys import key_of
from syclink.compile.project import project_of
from syclink.driver.line import Argument, DriverLine, flatten

OPTION = "-fsycl-unique-prefix="
_USUAL_FORM = patterns.deferred("uid[0-9a-f]{16}")
_MACRO_FLAGS, _HEADER_FLAGS = ("-D", "-U", "-Wp,-D", "-Wp,-U"), ("-I", "-iquote", "-include")
# Meson names an object's folder after its library's file, which changes with every release.
_MINOR_VERSION = patterns.deferred(r"(\.so\.\d+)[.\d]*(?=\.p/)")
_TARGET_FOLDER = patterns.deferred(r".*?\.(?:dir|p)/")  # CMake's and Meson's


def derive(line: DriverLine, source: str, output: str) -> str:
    """Return the prefix for a compile, which no file that is built apart from it has.

    It follows from the macros, and from the real paths of the source and the object. In a project,
    the project's name stands for its folders, so that all its checkouts get the same prefix.
    """
    paths, macros = [os.path.realpath(source), os.path.realpath(output)], macros_of(line)
    project = project_of(source, output)
    if project is None:
        return in_usual_form("\0".join((*paths, *macros)))
    # A project may choose between its own headers of one name. Others' folders vary by machine.
    headers = (os.path.realpath(value) for value in _values(line, _HEADER_FLAGS))
    own = [path for path in headers if project.portable(path) != path]
    text = project.portable("\0".join((project.name, *paths, *macros, *own)))
    return in_usual_form(_MINOR_VERSION.sub(r"\1", text))


def scope_of(source: str, output: str) -> str:
    """Identify the objects that are built together with this one: its target's, or its folder's."""
    path, project = os.path.realpath(output), project_of(source, output)
    if project is None:
        return os.path.dirname(path)
    text = _MINOR_VERSION.sub(r"\1", project.portable(path))
    target = _TARGET_FOLDER.match(text)
    return f"{project.name}\0{target[0] if target else os.path.dirname(text)}"


def macros_of(line: DriverLine) -> list[str]:
    """List a command's definitions of macros."""
    return ["".join(each) for each in line.arguments if each[0].startswith(_MACRO_FLAGS)]


def _values(line: DriverLine, flags: tuple[str, ...]) -> list[str]:
    found = ((flag, each) for each in line.arguments for flag in flags if each[0].startswith(flag))
    return ["".join(each).removeprefix(flag) for flag, each in found]


def in_usual_form(text: str) -> str:
    """Return a prefix like the driver's: the text itself if it is one, or else a hash of it."""
    return text if _USUAL_FORM.fullmatch(text) else f"uid{key_of(text)[:16]}"


def flag(prefix: str) -> Argument:
    return "-Xclang", OPTION + prefix


def take_from(line: DriverLine) -> tuple[str, DriverLine]:
    """Return the prefix that a command sets, or "", and the command without it."""
    given = [a for a in line.arguments if a[0] == "-Xclang" and a[-1].startswith(OPTION)]
    rest = DriverLine(line.program, flatten(a for a in line.arguments if a not in given))
    return (given[-1][-1].removeprefix(OPTION) if given else ""), rest
