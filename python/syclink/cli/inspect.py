"""`syclink inspect`: shows the device code in files."""

import argparse
import json
import re
from pathlib import Path

from syclink.audit import report
from syclink.audit.contents import Contents, read_contents
from syclink.audit.gather import Binary
from syclink.cache.store import OpenCache
from syclink.targets.target import AMD_GPU, NVIDIA_GPU

_SUFFIXES = {"spir64": "spv", "spirv64": "spv", NVIDIA_GPU: "fatbin", AMD_GPU: "hipfb"}


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = argparse.ArgumentParser(
        prog="syclink inspect",
        description="Shows the device targets, kernels, exports and imports of objects, archives, "
        "shared libraries and programs.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--extract", type=Path, metavar="FOLDER", help="write out the images")
    arguments = parser.parse_intermixed_args(words)
    files: list[dict[str, object]] = []
    taken_names: set[str] = set()
    for path in arguments.files:
        contents = read_contents(Binary.at(path), open_cache())
        description = report.describe(contents)
        if arguments.extract:
            paths = _extract(contents, arguments.extract, taken_names)
            for image, written in zip(description["images"], paths, strict=True):
                image["extracted"] = str(written)
        files.append(description)
    if arguments.json:
        print(json.dumps({"version": report.JSON_VERSION, "files": files}, indent=2))
    else:
        print("\n\n".join(map(report.as_text, files)))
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
