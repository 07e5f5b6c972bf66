"""Shows who linked files, and their device targets, kernels, exports and imports."""

import argparse
import re
from pathlib import Path
from typing import Any

from syclink.audit import description
from syclink.audit.contents import Contents, read_contents
from syclink.audit.description_text import Layout, as_text
from syclink.audit.gather import all_binaries
from syclink.audit.names import line_width, name_filter
from syclink.cache.store import Cache, OpenCache
from syclink.cli import arguments
from syclink.errors import SyclinkError, ToolError, print_notes, some_of
from syclink.scratch import Scratch
from syclink.targets.target import AMD_GPU, NVIDIA_GPU

_SUFFIXES = {"spir64": "spv", "spirv64": "spv", NVIDIA_GPU: "fatbin", AMD_GPU: "hipfb"}


def _parse(words: list[str]) -> argparse.Namespace:
    parser = arguments.parser("inspect", __doc__, prints_json=True)
    arguments.add_files(parser)
    arguments.add_filter(parser)
    parser.add_argument("--all", action="store_true", help="list every name, in full")
    parser.add_argument("--extract", type=Path, metavar="FOLDER", help="write out the images")
    code = parser.add_mutually_exclusive_group()
    code.add_argument(
        "--ir",
        metavar="TEXT",
        help="print the LLVM IR of the device functions whose names hold TEXT, and nothing else",
    )
    code.add_argument(
        "--asm",
        metavar="TEXT",
        help="print the machine code or PTX of the kernels whose names hold TEXT, and nothing else",
    )
    chosen = arguments.parse(parser, words)
    has_others = chosen.format or chosen.filter or chosen.all or chosen.extract
    if has_others and (chosen.ir, chosen.asm) != (None, None):
        option = "--asm" if chosen.ir is None else "--ir"
        parser.error(f"{option} cannot be combined with --json, --filter, --all or --extract")
    return chosen


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen = _parse(words)
    if chosen.ir is not None:
        _print_ir(chosen.ir, chosen.files, open_cache())
        return 0
    if chosen.asm is not None:
        _print_assembly(chosen.asm, chosen.files, open_cache())
        return 0
    files: list[dict[str, Any]] = []
    taken_names: set[str] = set()
    with Scratch() as folder:
        for binary in all_binaries(chosen.files, folder, "inspect"):
            contents = read_contents(binary, open_cache())
            files.append(description.describe(contents))
            if chosen.extract:
                paths = _extract(contents, chosen.extract, taken_names)
                for image, written in zip(files[-1]["images"], paths, strict=True):
                    image["extracted"] = str(written)
    matches = name_filter(chosen.filter)
    if chosen.format:
        arguments.print_json({"files": [description.filtered(file, matches) for file in files]})
    else:
        layout = Layout(line_width(), matches, bool(chosen.filter), chosen.all)
        print(as_text(files, chosen.files, layout))
    return 0


def _print_ir(text: str, paths: list[str], cache: Cache) -> None:
    from syclink.audit import ir

    matches, has_printed, finished = name_filter([text]), False, []
    with Scratch() as folder:
        for binary in all_binaries(paths, folder, "inspect"):
            contents, has_bitcode = read_contents(binary, cache), False
            for module in ir.bitcode_modules(contents, cache):
                has_bitcode = True
                for function in ir.functions_as_ir(*module, matches):
                    print(function)
                    has_printed = True
            if not has_bitcode and (contents.images or contents.unlinked):
                finished.append(binary.label)
    if not has_printed:
        message = f"no device function's name holds '{text}' in the bitcode of {some_of(paths)}"
        if finished:
            message += (
                f"; {some_of(finished)} holds only finished images, which have no LLVM IR, so "
                "inspect the objects that were linked"
            )
        raise SyclinkError(message)


def _print_assembly(text: str, paths: list[str], cache: Cache) -> None:
    from syclink.audit.assembly import Disassembler

    has_printed = False
    with Scratch() as folder:
        disassembler = Disassembler(name_filter([text]), folder)
        for binary in all_binaries(paths, folder, "inspect"):
            for listing in disassembler.listings(read_contents(binary, cache)):
                print(listing)
                has_printed = True
    print_notes(disassembler.notes)
    if disassembler.missing:
        raise ToolError("; ".join(disassembler.missing))
    if not has_printed:
        raise SyclinkError(
            f"no kernel whose name holds '{text}' has machine code in {some_of(paths)}"
        )


def _extract(contents: Contents, folder: Path, taken_names: set[str]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for image in contents.images:
        # The target's name comes from the file, so it may hold anything.
        stem = re.sub(r"[^\w.+-]", "_", f"{contents.file.name}.{image.target}")
        name = f"{stem}.{len(taken_names)}.{_SUFFIXES.get(image.target.family, 'bin')}"
        taken_names.add(name)
        paths.append(folder / name)
        paths[-1].write_bytes(image.content())
    return paths
