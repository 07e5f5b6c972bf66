"""Keeps the files of a unit's device link, for `-save-temps`."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from syclink.driver.line import Argument
from syclink.plan.model import Unit


def save_temporaries(work: str, unit: Unit, flags: Sequence[Argument], output: str) -> None:
    """Copy the files in `work`, named after the output and the unit, to where a flag asks."""
    given = [flag[0] for flag in flags if flag[0].lstrip("-").startswith("save-temps")]
    if not given:
        return
    folder = os.path.dirname(output) if given[-1].endswith("=obj") else ""
    stem = os.path.join(folder, f"{os.path.basename(output)}-{unit.name.replace('/', '-')}")
    files = (path for path in Path(work).rglob("*") if path.is_file())
    for number, path in enumerate(sorted(files, key=lambda path: path.stat().st_mtime_ns)):
        shutil.copyfile(path, f"{stem}-{number}{path.suffix}")
