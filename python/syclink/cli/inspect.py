"""`syclink inspect`: shows the device code in files."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from syclink.audit import description
from syclink.audit.contents import Contents, read_contents
from syclink.audit.description_text import Layout, as_text
from syclink.audit.gather import all_binaries
from syclink.audit.names import line_width, name_filter
from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.scratch import Scratch
from syclink.targets.target import AMD_GPU, NVIDIA_GPU

_SUFFIXES = {"spir64": "spv", "spirv64": "spv", NVIDIA_GPU: "fatbin", AMD_GPU: "hipfb"}


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="syclink inspect",
        description="Shows who linked objects, archives, shared libraries and programs, and their "
        "device targets, kernels, exports and imports.",
    )
    arguments.add_files(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments.add_filter(parser)
    parser.add_argument("--all", action="store_true", help="list every name, in full")
    parser.add_argument("--extract", type=Path, metavar="FOLDER", help="write out the images")
    return arguments.parse(parser, words)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen = _parse(words)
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
    if chosen.json:
        files = [description.filtered(file, matches) for file in files]
        print(json.dumps({"version": description.JSON_VERSION, "files": files}, indent=2))
    else:
        print(
            as_text(
                files, chosen.files, Layout(line_width(), matches, bool(chosen.filter), chosen.all)
            )
        )
    return 0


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
