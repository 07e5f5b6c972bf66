"""Writes the Meson subproject to subprojects/syclink/."""

import shutil
from pathlib import Path

from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.errors import SyclinkError

_SUBPROJECT = Path(__file__).parents[1] / "meson"


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = arguments.parser("init", __doc__)
    parser.add_argument("system", choices=("meson",), type=str.lower)
    parser.add_argument("project", nargs="?", default=".", type=Path, help="default: here")
    parser.add_argument("--force", action="store_true", help="replace files that differ")
    chosen = parser.parse_args(words)
    if not chosen.project.is_dir():
        raise SyclinkError(f"{chosen.project} is not a folder")
    destination = chosen.project / "subprojects" / "syclink"
    for source in sorted(filter(Path.is_file, _SUBPROJECT.rglob("*"))):
        copy = destination / source.relative_to(_SUBPROJECT)
        if copy.exists() and copy.read_bytes() != source.read_bytes() and not chosen.force:
            raise SyclinkError(f"{copy} differs from this release's; use --force to replace it")
    shutil.copytree(_SUBPROJECT, destination, dirs_exist_ok=True, copy_function=shutil.copyfile)
    print(f"wrote {destination}")
    return 0
