"""Prints kernels' machine code through each vendor's own disassembler, for `inspect --asm`."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence

from syclink import process
from syclink.audit.contents import Contents
from syclink.formats import elf
from syclink.formats.files import View, read_text
from syclink.formats.images import cpu_image, fatbin
from syclink.formats.images.coverage import intel_binaries
from syclink.formats.images.table import Image
from syclink.formats.objects import bundles, markers
from syclink.formats.source_names import demangle
from syclink.scratch import new_folder, write_file
from syclink.targets.intel_devices import parse_intel_devices
from syclink.targets.target import AMD_GPU, CPU, NVIDIA_GPU, SPIR64_GEN
from syclink.toolchain.probe.disassemblers import FOR_AMD, FOR_CPU, FOR_INTEL, FOR_NVIDIA, Tool

# Each matches the start of a function in a listing, and captures its name.
_OBJDUMP_LABEL = re.compile(r"^[0-9a-f]+ <([^>]+)>:$", re.MULTILINE)
_SASS_LABEL = re.compile(r"^//-+ (?:\.text\.)?(\S+) +-+$", re.MULTILINE)
_PTX_ENTRY = re.compile(r"^(?:\.\w+ )*\.entry ([\w$]+)\(.*?^\}$", re.MULTILINE | re.DOTALL)

_Found = Iterator[tuple[str, dict[str, str]]]
"""Each pair says what some code is for, and maps functions to their listings."""


class Disassembler:
    """Lists the kernels whose names match. Temporary files go into `folder`."""

    def __init__(self, matches: Callable[[str, str], bool], folder: str) -> None:
        self._matches, self._folder = matches, folder
        self.notes: dict[str, None] = {}
        self.missing: dict[str, None] = {}
        """A message for each missing tool without which some code cannot be shown at all."""

    def listings(self, contents: Contents) -> Iterator[str]:
        """Yield each matching kernel's code for each architecture, under a heading."""
        if any(self._matching([*each.summary.kernels]) for each in contents.unlinked):
            self.notes[f"{contents.label} has kernels that are not linked yet; see --ir"] = None
        for image in contents.images:
            kernels = self._matching(image.kernels)
            for what, texts in self._of_image(image, kernels) if kernels else ():
                for name in filter(texts.__contains__, kernels):
                    heading = f"; {contents.label}, for {what}: {demangle(name)}"
                    yield f"{heading}\n{texts[name].strip()}\n"

    def _matching(self, kernels: Sequence[str]) -> list[str]:
        return [name for name in kernels if self._matches(demangle(name), name)]

    def _of_image(self, image: Image, kernels: list[str]) -> _Found:
        code, target = image.code(), image.target
        if target.is_intel_gpu:
            for version, file in intel_binaries(code):
                gpus = parse_intel_devices(version) if target == SPIR64_GEN else ()
                what = f"{gpus[0] if gpus else target}" + f" ({version})" * bool(version)
                yield what, self._intel(file, kernels)
        elif target.family == NVIDIA_GPU:
            yield from self._nvidia(code)
        elif target.family == AMD_GPU:
            is_bundle = code.startswith(markers.BINARY_BUNDLE_MAGICS)
            for name, part in bundles.binary_bundle(code) if is_bundle else [(target.arch, code)]:
                if part.startswith(elf.MAGIC_64):
                    yield f"{AMD_GPU}_{name[name.find('gfx') :]}", self._dump(FOR_AMD, part)
        elif target == CPU:
            for section in (file := elf.Elf(code)).named(cpu_image.OBJECT_SECTION):
                yield str(target), self._dump(FOR_CPU, file.content(section))
        else:
            self.notes[f"{target} images have no machine code until a driver compiles them"] = None

    def _dump(self, tool: Tool, code: View) -> dict[str, str]:
        return _sections(_OBJDUMP_LABEL, self._run(tool, [], code.read()))

    def _nvidia(self, code: View) -> _Found:
        members = fatbin.members(code)
        with_ptx = {each.arch for each in members if each.kind == fatbin.PTX}
        for each in members:
            if each.kind == fatbin.PTX:
                entries = _PTX_ENTRY.finditer(os.fsdecode(each.content()))
                yield f"{NVIDIA_GPU}_{each.arch} (PTX)", {entry[1]: entry[0] for entry in entries}
            elif each.kind == fatbin.CUBIN:
                listing = self._run(FOR_NVIDIA, [], each.content(), each.arch in with_ptx)
                yield f"{NVIDIA_GPU}_{each.arch} (SASS)", _sections(_SASS_LABEL, listing)

    def _intel(self, file: elf.Elf, kernels: list[str]) -> dict[str, str]:
        """Disassemble a zebin. ocloc names a file after each section, so long names are cut."""
        content, stems = file.view.read(), {}
        for number, section in enumerate(file.named(".text.")):
            short = f".text.{number}" if len(section.name) > 200 else section.name
            old, new = os.fsencode(section.name), os.fsencode(short)
            content = content.replace(old + b"\0", new.ljust(len(old) + 1, b"\0"))
            stems[section.name.removeprefix(".text.")] = short
        folder = new_folder(self._folder)
        self._run(FOR_INTEL, ["-dump", folder, "-file"], content)
        paths = {name: f"{folder}/{stems.get(name)}.asm" for name in kernels}
        if glob.glob(f"{glob.escape(folder)}/*") and not any(map(os.path.isfile, paths.values())):
            self.missing["this ocloc cannot disassemble the image; install a newer one"] = None
        return {name: read_text(path) for name, path in paths.items() if os.path.isfile(path)}

    def _run(self, tool: Tool, words: list[str], code: bytes, is_optional: bool = False) -> str:
        """Run a tool on some code, and return what it prints, or "" if it is not installed."""
        if not (path := tool.find()):
            message = f"the disassembler {tool.name} is not on PATH; it comes with {tool.provider}"
            (self.notes if is_optional else self.missing)[message] = None
            return ""
        command = [path, *tool.arguments, *words, write_file(self._folder, "code.bin", code)]
        return process.capture(command).check(f"{tool.name} cannot disassemble an image").output


def _sections(label: re.Pattern[str], listing: str) -> dict[str, str]:
    """Cut a listing at each label, and map the labels' names to what follows them."""
    _, *pieces = label.split(listing)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))
