"""Prints the path of a `syclink` command of this checkout's version, for builds that vendor it.

It uses the one on PATH if that has the version, and otherwise installs into the given folder.
The lines after the path name the files whose change should configure the build again.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from checkout_version import ROOT, product_files, version


def has_our_version(helper: str) -> bool:
    """Compare the commit and the files. The number before them is unknown in a shallow clone."""
    answer = subprocess.run([helper, "--version"], capture_output=True, text=True, check=False)
    return answer.stdout.strip().partition("+")[2] == version().partition("+")[2]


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
    print(provide(Path(sys.argv[1]).absolute()), *product_files(), sep="\n")
