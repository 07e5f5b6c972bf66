"""Parses and amends a linker's command line, and finds the files that it names."""

from __future__ import annotations

import itertools
import os

from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.objects import archive, markers
from syclink.linkline.response import TextBudget

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Mapping, Sequence

OBJECT, ARCHIVE, SHARED = "object", "archive", "shared"
BFD, GOLD, LLD, MOLD = "bfd", "gold", "lld", "mold"

# Options whose value may be the next word. Long ones take one dash or two.
_TAKES_VALUE = frozenset(
    """
    a A b c e f F G h I l L m o O P R T u y Y z architecture assert audit auxiliary
    call-graph-ordering-file compress-debug-sections default-script defsym depaudit dependency-file
    dT dynamic-linker dynamic-list entry error-handling-script error-limit exclude-libs
    export-dynamic-symbol export-dynamic-symbol-list filter fini format gpsize hash-style icf
    ignore-unresolved-symbol image-base init just-symbols keep-unique library library-path Map
    mllvm mri-script oformat orphan-handling out-implib output plugin plugin-opt reproduce
    require-defined retain-symbols-file rpath rpath-link script section-ordering-file section-start
    soname sort-section spare-dynamic-tags symbol-ordering-file sysroot Tbss Tdata thread-count
    trace-symbol Ttext Ttext-segment undefined undefined-glob unresolved-symbols version-script wrap
    """.split()
)
_SYNONYMS = {"l": "library", "L": "library-path", "o": "output", "T": "script", "b": "format"}
_LONG_OPTIONS_LIKE_JOINED = ("-lto-", "-oformat", "-omagic", "-opt-", "-orphan", "-out-implib")
_STATIC = {"Bstatic": True, "dn": True, "non_shared": True, "static": True}
_STATIC |= {"Bdynamic": False, "dy": False, "call_shared": False}
_GROUPING = {"start-group": True, "(": True, "end-group": False, ")": False}
_NO_FINAL_LINK = frozenset(("r", "i", "Ur", "relocatable", "version", "help"))
_SHARED = frozenset(("shared", "Bshareable"))

# GNU ld's default search path, which follows the -L folders.
_DEFAULT_FOLDERS = tuple(
    f"={base}/{folder}"
    for folder in ("lib/x86_64-linux-gnu", "lib64", "lib")
    for base in ("/usr/local", "", "/usr")
)
C_LIBRARIES = ("c", "m", "dl", "rt", "pthread")
"""The `-l` names of the C library, which is never opened: it holds no device code."""


class Option:
    """One linker option, or an input file if `name` is empty, with its original words."""

    __slots__ = ("name", "value", "words")

    def __init__(self, name: str, value: str, words: list[str]) -> None:
        self.name = name
        self.value = value
        self.words = words


class Input:
    """An object, archive or shared library that the linker will read."""

    __slots__ = ("as_needed", "group", "kind", "lazy", "option", "path", "searched")

    def __init__(self, path: str, kind: str, lazy: bool, option: Option, searched: bool) -> None:
        self.path = path
        self.kind = kind
        self.lazy = lazy  # linked only if it defines a needed symbol
        self.option = option  # the option that named it, perhaps through a linker script
        self.searched = searched  # found by -l
        self.as_needed = False
        self.group = 0  # equal for the files of one --start-group, or 0 outside groups


def _has_joined_value(word: str, name: str) -> bool:
    """Say whether a word is a short option with its value: `-lfoo`, but not `-library=foo`."""
    is_long = (len(name) > 1 and name in _TAKES_VALUE) or word.startswith(_LONG_OPTIONS_LIKE_JOINED)
    return word[1:2] in ("l", "L", "o", "T") and not is_long


def parse_options(words: Sequence[str]) -> list[Option]:
    """Group a linker's arguments into options and files."""
    options = []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.lstrip("-").partition("=")
        spelling = [word]
        if not word.startswith("-"):
            name, value = "", word
        elif name in _TAKES_VALUE and not equals:
            spelling += itertools.islice(remaining, 1)
            value = "".join(spelling[1:])
        elif _has_joined_value(word, name):
            name, value = word[1], word[2:]
        options.append(Option(_SYNONYMS.get(name, name), value, spelling))
    return options


class LdLine:
    """A linker's command line. It never changes: the `with_` methods return amended copies."""

    def __init__(self, words: Sequence[str] = (), options: Sequence[Option] = ()) -> None:
        self.options = (*options, *parse_options(words))
        names = {option.name for option in self.options}
        self.is_final = names.isdisjoint(_NO_FINAL_LINK)  # `ld -r` leaves the device link for later
        self.shared = not names.isdisjoint(_SHARED)
        self.output = (self.values("output") or ["a.out"])[-1]

    def values(self, name: str) -> list[str]:
        """List the values of every option with this name."""
        return [option.value for option in self.options if option.name == name]

    def words(self, without: tuple[str, ...] = ()) -> list[str]:
        """Return the line's words, except those of the options named in `without`."""
        return [w for option in self.options if option.name not in without for w in option.words]

    def version_scripts(self) -> dict[Option, str]:
        """Find each version script as the linker does: by its path, or else in the -L folders."""
        folders = ["", *self.values("library-path")]
        found = {}
        for option in (each for each in self.options if each.name == "version-script"):
            paths = (os.path.join(folder, option.value) for folder in folders)
            if path := next(filter(os.path.isfile, paths), None):
                found[option] = path
        return found

    def inputs(self, skipped: Container[str] = ()) -> list[Input]:
        """List the files that the linker will read, in order, except the `-l` names in `skipped`.

        A file that cannot be found is left out, for the linker to report.
        """
        return _Walk(self, skipped).inputs

    def inputs_if_all_found(self, skipped: Container[str]) -> list[Input] | None:
        """List the files as `inputs` does, or return None if any cannot be found."""
        walk = _Walk(self, skipped)
        return walk.inputs if walk.found_all else None

    def with_replaced(self, replacements: Mapping[Option, Sequence[str]]) -> LdLine:
        """Replace some options with other words, or with none."""
        parts = (parse_options(replacements[o]) if o in replacements else [o] for o in self.options)
        return LdLine(options=[option for part in parts for option in part])

    def with_inserted(self, before: Option, words: Sequence[str]) -> LdLine:
        """Insert words ahead of one of this line's options."""
        index = self.options.index(before)
        return LdLine(options=[*self.options[:index], *parse_options(words), *self.options[index:]])

    def with_objects(self, paths: Sequence[str]) -> LdLine:
        """Add objects ahead of every library, so that --as-needed sees what they need."""
        files = [option for option in self.options if option.name in ("", "library")]
        starts = self._files_named("crtbegin")
        first = self.options[self.options.index(starts[0]) + 1] if starts else files[0]
        return self.with_inserted(first, paths)

    def with_libraries(self, words: Sequence[str]) -> LdLine:
        """Add libraries after all others, but ahead of the C runtime's closing objects."""
        ends = self._files_named("crtend")
        return self.with_inserted(ends[-1], words) if ends else LdLine(words, self.options)

    def _files_named(self, start: str) -> list[Option]:
        files = (option for option in self.options if not option.name and start in option.value)
        return [option for option in files if os.path.basename(option.value).startswith(start)]


class _Walk:
    """Follows a line's options as the linker does, and gathers the files that they name."""

    def __init__(self, line: LdLine, skipped: Container[str]) -> None:
        self.inputs: list[Input] = []
        self._skipped = skipped
        self._sysroot = (line.values("sysroot") or [""])[-1].rstrip("/")
        self._folders = [self._rooted(folder) for folder in line.values("library-path")]
        self._static = self._whole = self._as_needed = self._in_lib = self._binary = False
        self._pushed: list[tuple[bool, bool, bool]] = []
        self._group = 0
        self._scripts = TextBudget("linker scripts")
        self.found_all = True
        for option in line.options:
            self._visit(option, option, 0)

    def _rooted(self, path: str) -> str:
        for prefix in ("=", "$SYSROOT"):
            if path.startswith(prefix):
                return self._sysroot + path.removeprefix(prefix)
        return path

    def _visit(self, option: Option, origin: Option, depth: int) -> None:
        name, value = option.name, option.value
        if name == "" and not self._binary:
            self._add(self._rooted(value), origin, depth)
        elif name == "library" and value not in C_LIBRARIES and value not in self._skipped:
            suffixes = (".a",) if self._static else (".so", ".a")
            files = [value[1:]] if value.startswith(":") else [f"lib{value}{s}" for s in suffixes]
            self._add(self._search(files), origin, depth, searched=True)
        elif name == "script":
            self._add(value if os.path.isfile(value) else self._search([value]), origin, depth)
        elif name in _STATIC:
            self._static = _STATIC[name]
        elif name in ("whole-archive", "no-whole-archive"):
            self._whole = name == "whole-archive"
        elif name in ("start-lib", "end-lib"):
            self._in_lib = name == "start-lib"
        elif name in ("as-needed", "no-as-needed"):
            self._as_needed = name == "as-needed"
        elif name in _GROUPING:
            self._group = len(self.inputs) + 1 if _GROUPING[name] else 0
        elif name == "format":
            self._binary = value == "binary"
        elif name == "push-state":
            self._pushed.append((self._static, self._whole, self._as_needed))
        elif name == "pop-state" and self._pushed:
            self._static, self._whole, self._as_needed = self._pushed.pop()

    def _search(self, files: list[str]) -> str:
        for folder in (*self._folders, *map(self._rooted, _DEFAULT_FOLDERS)):
            for file in files:
                path = os.path.join(folder, file)
                if os.path.isfile(path) and not _is_for_other_machine(View.of_file(path)):
                    return path
        return ""

    def _add(self, path: str, origin: Option, depth: int, searched: bool = False) -> None:
        if not os.path.isfile(path):
            self.found_all = False
            return
        view = View.of_file(path)
        if view.startswith(archive.MAGICS):
            kind, lazy = ARCHIVE, not self._whole
        elif view.startswith(elf.MAGIC) and view.number(16, 2) == elf.SHARED:
            kind, lazy = SHARED, False
        elif view.startswith((elf.MAGIC, markers.BITCODE_MAGIC, *markers.BINARY_BUNDLE_MAGICS)):
            kind, lazy = OBJECT, self._in_lib and not self._whole
        else:
            if view.find(b"\0") < 0:
                self._follow_script(path, origin, depth)
            return
        found = Input(path, kind, lazy, origin, searched)
        found.as_needed, found.group = self._as_needed, self._group
        self.inputs.append(found)

    def _follow_script(self, path: str, origin: Option, depth: int) -> None:
        from syclink.linkline import scripts

        outer, own = self._group, len(self.inputs) + 1
        for command, word in scripts.file_commands(self._scripts.read(path, depth)):
            self._group = outer or (own if command == "GROUP" else 0)
            if command == "SEARCH_DIR":
                self._folders.append(self._rooted(word))
            elif word.startswith("-l"):
                self._visit(Option("library", word[2:], []), origin, depth + 1)
            else:
                self._add(self._named_by_script(word, path), origin, depth + 1)
        self._group = outer

    def _named_by_script(self, word: str, script: str) -> str:
        if word.startswith("/") and self._sysroot:
            inside = os.path.realpath(script).startswith(os.path.realpath(self._sysroot) + "/")
            return self._sysroot + word if inside else word
        word = self._rooted(word)
        nearby = (os.path.join(os.path.dirname(script), word), word)
        return next(filter(os.path.isfile, nearby), None) or self._search([word])


def flavour_of(linker: str) -> str:
    """Identify a linker as bfd, gold, lld or mold by its file name."""
    name = os.path.basename(os.path.realpath(linker))
    return next((flavour for flavour in (MOLD, GOLD, LLD) if flavour in name), BFD)


def has_device_code(inputs: list[Input]) -> bool:
    paths = dict.fromkeys(each.path for each in inputs if each.kind != SHARED)
    return any(markers.may_hold_device_code(View.of_file(path)) for path in paths)


def has_device_interface(inputs: list[Input]) -> bool:
    return any(markers.has_interface(View.of_file(e.path)) for e in inputs if e.kind == SHARED)


def _is_for_other_machine(view: View) -> bool:
    if view.startswith(archive.MAGICS):
        view = next((member for _, member in archive.members(view)), view)
    return view.startswith(elf.MAGIC) and not elf.is_native(view)
