"""Computes the version of this checkout, such as 0.2.140+g1a2b3c4d5e.f0123456789ab.

After the release line come the number of commits, the commit's hash (g), and a digest of the files
that make up the product (f). The digest tells apart any two trees that could behave differently,
with or without git. Where the history is unknown, as in a shallow clone, the number is 0.
"""

import hashlib
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_RELEASE_LINE = "0.2"
_PRODUCT = """python cmake meson pyproject.toml README.md CMakeLists.txt meson.build meson.options
tools/checkout_version.py tools/provide_helper.py""".split()


def version() -> str:
    """Return the version, in the form of PEP 440."""
    return f"{_history()}f{_digest_of_files()}"


def dynamic_metadata(settings: object, project: object) -> dict[str, str]:
    """Give the version to the build backend, which finds this function through pyproject.toml."""
    return {"version": version()}


def product_files() -> list[Path]:
    """Return the files that the digest covers, relative to the checkout."""
    found = (path for name in _PRODUCT for path in (ROOT / name, *(ROOT / name).rglob("*")))
    names = sorted(path.relative_to(ROOT) for path in found if path.is_file())
    return [name for name in names if not re.search(r"/(\.|__pycache__)", str(name))]


def _history() -> str:
    """Return the start of the version, up to the digest."""
    if (ROOT / "PKG-INFO").exists():  # An sdist records the commit that it was made from.
        recorded = re.search(r"^Version: (.*[+.])f\w+$", (ROOT / "PKG-INFO").read_text(), re.M)
        if recorded:
            return recorded[1]
    try:
        shallow, commit = _git("rev-parse", "--is-shallow-repository", "HEAD").split()
        count = 0 if shallow == "true" else int(_git("rev-list", "--count", commit))
    except (FileNotFoundError, subprocess.CalledProcessError):
        return f"{_RELEASE_LINE}.0+"
    return f"{_RELEASE_LINE}.{count}+g{commit[:10]}."


def _git(*words: str) -> str:
    # Without --git-dir, git would search upwards and find a project that holds a copy of ours.
    command = ["git", f"--git-dir={ROOT / '.git'}", *words]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)


def _digest_of_files() -> str:
    digest = hashlib.sha256()
    for name in product_files():
        digest.update(bytes(name) + b"\0" + hashlib.sha256((ROOT / name).read_bytes()).digest())
    return digest.hexdigest()[:12]
