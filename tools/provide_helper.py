"""Prints the path of a `syclink` command of this checkout's version, for builds that vendor it.

Uses the one on PATH if that fits, and otherwise installs the checkout into the folder given.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def has_our_version(helper: str) -> bool:
    source = (ROOT / "python/syclink/__init__.py").read_text()
    ours = re.findall(r'__version__ = "(.*)"', source)
    answer = subprocess.run([helper, "--version"], capture_output=True, text=True, check=False)
    return answer.stdout.split()[-1:] == ours


def provide(folder: Path) -> str:
    private = str(folder / "bin" / "syclink")
    for helper in filter(None, map(shutil.which, (private, "syclink"))):
        if has_our_version(helper):
            return helper
    print(f"Installing Syclink into {folder}", file=sys.stderr)
    install = [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet", str(ROOT)]
    for command in ([sys.executable, "-m", "venv", str(folder)], install):
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            sys.exit(f"Syclink could not be installed. Run `pip install {ROOT}` and try again.")
    return private


if __name__ == "__main__":
    print(provide(Path(sys.argv[1]).absolute()))
