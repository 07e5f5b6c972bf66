"""The host linker's command line, as we amend it."""

import os

from syclink.formats import elf, markers
from syclink.formats.elf_writer import NewSection, write_object
from syclink.linkline import depfile, ld, scripts
from syclink.linkline.response import TextBudget
from syclink.scratch import is_scratch, write_file

# Beyond this, images in the middle of a program push its code and data out of each other's reach.
HUGE_BYTES = 1500 << 20
_IMAGE_SECTIONS = ("spir64", "spir64_x86_64", "spir64_gen", "spirv64", "nvptx64", "amdgcn")


def guard_object(guards: list[str]) -> bytes:
    """Data references, in a section that is kept: a call binds lazily, and --gc-sections drops
    what nothing uses."""
    flags = elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_RETAIN
    return write_object([NewSection(".syclink.guards", flags, points_to=guards)])


def interface_object(content: bytes, guards: list[str]) -> bytes:
    """Allocated and retained, because every kind of strip spares only such a section."""
    flags = elf.SHF_ALLOC | elf.SHF_RETAIN
    return write_object([NewSection(markers.INTERFACE, flags, content, defines=guards)])


class HostLine:
    def __init__(self, line: ld.LdLine, folder: str) -> None:
        self._options = line.options
        self._folder = folder
        self._before: dict[int, list[str]] = {}
        self._replaced: dict[int, list[str]] = {}
        self._amended_scripts: list[str] = []
        files = [option for option in line.options if option.name in ("", "library")]
        starts = [o for o in files if os.path.basename(o.value).startswith("crtbegin")]
        ends = [o for o in files if os.path.basename(o.value).startswith("crtend")]
        self._first = line.options[line.options.index(starts[0]) + 1] if starts else files[0]
        self._last = ends[-1] if ends else None
        self._tail: list[str] = []

    def words(self, without: tuple[str, ...] = ()) -> list[str]:
        words: list[str] = []
        for option in self._options:
            words += self._before.get(id(option), ())
            if option.name not in without:
                words += self._replaced.get(id(option), option.words)
        return words + self._tail

    def insert_before(self, option: ld.Option, *words: str) -> None:
        self._before.setdefault(id(option), []).extend(words)

    def replace(self, option: ld.Option, *words: str) -> None:
        self._replaced[id(option)] = list(words)

    def add_objects(self, *paths: str) -> None:
        """Ahead of every library, so that --as-needed sees what they need."""
        self.insert_before(self._first, *paths)

    def add_generated(self, name: str, content: bytes) -> None:
        self.add_objects(write_file(self._folder, name, content))

    def add_libraries(self, *words: str) -> None:
        if self._last:
            self.insert_before(self._last, *words)
        else:
            self._tail += words

    def add_missing_libraries(self, words: list[str]) -> None:
        """icpx has put most of its runtime on the line already, and the archives are large."""
        present = {option.value for option in self._options if option.name == "library"}
        intel = present & {"svml", "irng", "imf", "irc", "irc_s", "intlc"}
        options = ld.parse_options(words)
        self.add_libraries(*(w for o in options if o.value not in intel for w in o.words))

    def keep_library(self, path: str, searched: bool) -> None:
        """Even under --as-needed. Without a soname, how it is named is how it is recorded."""
        name = f"-l:{os.path.basename(path)}" if searched else path
        self.add_libraries("--push-state", "-Bdynamic", "--no-as-needed", name, "--pop-state")

    def drop_pie(self) -> None:
        for option in self._options:
            if option.name in ("pie", "pic-executable"):
                self.replace(option)

    def export(self, guards: list[str]) -> None:
        """`local: *` would hide the guards, so link with a copy of the script that names them."""
        for option in self._options:
            if option.name == "version-script" and guards and os.path.isfile(option.value):
                text = TextBudget("version scripts").read(option.value, 0)
                amended = os.fsencode(scripts.with_global_symbols(text, guards))
                copy = write_file(self._folder, os.path.basename(option.value), amended)
                self._amended_scripts.append(option.value)
                self.replace(option, f"--version-script={copy}")
                return

    def place_images_last(self) -> None:
        names = [f"{markers.SYCL_BUNDLE}{target}" for target in _IMAGE_SECTIONS]
        body = "".join(f'  {name} : {{ *("{name}") }}\n' for name in names)
        script = f"SECTIONS {{\n  . = ALIGN(CONSTANT(MAXPAGESIZE));\n{body}}} INSERT AFTER .bss\n"
        self._tail += ["-T", write_file(self._folder, "images.ld", script.encode())]

    def mend_dependency_file(self, path: str, output: str) -> None:
        """Our temporary objects are about to vanish, and would cause a relink on every build."""
        if os.path.isfile(path):
            listed = depfile.linker_prerequisites(depfile.read(path))
            kept = [file for file in listed if not is_scratch(file)] + self._amended_scripts
            depfile.write(path, depfile.rules(output, kept))
