"""Unpacks ocloc and Intel's GPU driver from Debian unstable, and leaves the system alone."""

import shutil
import subprocess
import tempfile
from pathlib import Path

_PACKAGES = ("intel-ocloc", "libigc2", "libigdfcl2", "libze-intel-gpu1", "libze1")
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"  # Debian's apt depends on it
# The system's proxies still apply. Its hooks, which tidy the system's own folders, do not.
_APT_SETTINGS = """
Dir::State "{folder}";
Dir::State::status "{folder}/status";
Dir::Cache "{folder}";
Dir::Etc::SourceList "{folder}/sources.list";
Dir::Etc::SourceParts "{folder}/empty";
Dir::Etc::Preferences "{folder}/status";
Dir::Etc::PreferencesParts "{folder}/empty";
APT::Default-Release "";
APT::Sandbox::User "root";
APT::Update::Error-Mode "any";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""
# It needs a newer C library than the system's, so it starts through the unpacked loader.
_WRAPPER = """#!/bin/sh
root=${0%/*}/../root
lib=$root/usr/lib/x86_64-linux-gnu
exec "$lib/ld-linux-x86-64.so.2" --library-path "$lib" "$root/PROGRAM" "$@"
"""
# With these debug keys the Level Zero driver poses as a GPU, and discards all that is submitted.
_NULL_GPU = """#!/bin/sh
# Usage: null-gpu GPU PROGRAM [ARGUMENT...]
lib=${0%/*}/../root/usr/lib/x86_64-linux-gnu
export NEOReadDebugKeys=1 ProductFamilyOverride="$1" SetCommandStreamReceiver=1 UseAubStream=0
export UseExternalAllocatorForSshAndDsh=0 NEO_CACHE_PERSISTENT=0 HardwareInfoOverride=1x4x8
[ "$1" = tgllp ] && HardwareInfoOverride=1x6x16
export ZE_ENABLE_ALT_DRIVERS="$lib/libze_intel_gpu.so.1"
export ONEAPI_DEVICE_SELECTOR=level_zero:gpu SYCL_UR_USE_LEVEL_ZERO_V2=0
shift
exec "$lib/ld-linux-x86-64.so.2" --library-path "$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$@"
"""


def find_mirror() -> str | None:
    """Find the Debian archive that this machine's apt uses, if it has apt and uses one."""
    if not shutil.which("apt-get"):
        return None
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    listing = subprocess.run(
        [*query, "Component: main"], capture_output=True, text=True, check=True
    ).stdout
    # Debian's cloud images name a file that lists mirrors.
    endings = ("/debian", "/debian.list")
    mirrors = (uri for uri in listing.split() if uri.rstrip("/").endswith(endings))
    return next(mirrors, None)


def install(prefix: Path, mirror: str) -> None:
    """Make `prefix`/bin/ocloc and null-gpu. The prefix appears only once ocloc runs."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent) as name:
        folder = Path(name)
        root, wrapper = folder / "prefix/root", folder / "prefix/bin/ocloc"
        wrapper.parent.mkdir(parents=True)
        for package in download(folder, mirror, "sid", _PACKAGES):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        program = min((root / "usr/bin").glob("ocloc*"))  # its name may end in its version
        wrapper.write_text(_WRAPPER.replace("PROGRAM", str(program.relative_to(root))))
        wrapper.with_name("null-gpu").write_text(_NULL_GPU)
        for script in wrapper.parent.iterdir():
            script.chmod(0o755)
        subprocess.run([wrapper, "ids", "bmg"], check=True, stdout=subprocess.DEVNULL)
        (folder / "prefix").rename(prefix)


def download(folder: Path, mirror: str, suite: str, packages: tuple[str, ...]) -> list[Path]:
    """Download the packages and all that they need, since this apt believes none is installed."""
    for name in ("lists/partial", "archives/partial", "empty"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    source = f"deb [arch=amd64 signed-by={_KEYRING}] {mirror} {suite} main\n"
    (folder / "sources.list").write_text(source)
    (folder / "apt.conf").write_text(_APT_SETTINGS.format(folder=folder))
    apt = ["apt-get", "-qq", "--config-file", str(folder / "apt.conf")]
    subprocess.run([*apt, "update"], check=True)
    options = ["--download-only", "--no-install-recommends"]
    subprocess.run([*apt, "install", *options, *packages], check=True)
    return sorted((folder / "archives").glob("*.deb"))
