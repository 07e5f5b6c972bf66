"""Takes one machine's flags out of the pkg-config files that Meson generates."""

import json
import re
from pathlib import Path

from syclink.linkline import driver, handover
from syclink.run.build_flags import consumer_flags

_OURS = f"-Wl,{handover.MARK}"
_RUNTIME_LINK = re.compile(r"/module/runtime[^/]*(/libsycl\.so)?$")


def mend_generated_files(build_root: str) -> None:
    installed = json.loads(Path(build_root, "meson-info/intro-installed.json").read_text())
    for file in map(Path, installed):
        if file.suffix == ".pc" and file.is_relative_to(build_root) and file.is_file():
            text = file.read_text(errors="surrogateescape")
            mended = re.sub(r"^((?:Libs|Cflags)[\w.]*:)(.*/hooks/.*)", _mend, text, flags=re.M)
            if mended != text:
                file.write_text(mended, errors="surrogateescape")


def _mend(field: re.Match[str]) -> str:
    line = driver.DriverLine(["c++"], re.findall(r"(?:\\.|\S)+", field[2]))
    ours = [handover.decode(flag) for flag in line.flags if flag.startswith(_OURS)]
    kept = [
        argument
        for argument in line.arguments
        if not (handover.is_hook_flag(argument[0]) or argument[0].startswith(_OURS))
        and not (line.is_for_device_link(argument) or _RUNTIME_LINK.search(argument[0]))
    ]
    return " ".join((field[1], *driver.flatten(kept), *(consumer_flags(ours) if ours else ())))
