"""Installs Slurm from Debian 12 into a folder. conda-forge's daemons cannot load their plugins."""

import subprocess
import tempfile
from pathlib import Path

import debian_ocloc

_PACKAGES = ("slurmctld", "slurmd", "slurm-client")
_FROM_THE_SYSTEM = ("libc6_", "libgcc-s1_", "libstdc++6_")
_LIBRARIES = (
    "usr/lib/x86_64-linux-gnu/slurm-wlm",
    "usr/lib/x86_64-linux-gnu",
    "lib/x86_64-linux-gnu",
)
_PROGRAMS = "sbin/slurmctld sbin/slurmd sbin/slurmstepd bin/srun bin/squeue bin/sinfo bin/scancel"


def install(prefix: Path, mirror: str, patchelf: Path) -> None:
    """Make `prefix`/bin, with the programs that the tests use, and `prefix`/plugins."""
    with tempfile.TemporaryDirectory(dir=prefix.parent) as name:
        staged = Path(name, "prefix")
        (staged / "bin").mkdir(parents=True)
        for package in debian_ocloc.download(Path(name), mirror, "bookworm", _PACKAGES):
            if not package.name.startswith(_FROM_THE_SYSTEM):
                subprocess.run(["dpkg-deb", "--extract", package, staged / "root"], check=True)
        run_path = ":".join(f"$ORIGIN/../root/{folder}" for folder in _LIBRARIES)
        for program in map(Path, _PROGRAMS.split()):
            edit = ["--force-rpath", "--set-rpath", run_path, "--output"]
            real = min((staged / "root/usr").glob(f"{program}*"))  # its name may end in -wlm
            copy = staged / "bin" / program.name
            subprocess.run([patchelf, *edit, copy, real], check=True)
            copy.chmod(0o755)
        (staged / "plugins").symlink_to(f"root/{_LIBRARIES[0]}")
        staged.rename(prefix)
