"""The pinned toolchains that the demo, the tests and the benchmark use. The product needs none.

Run as a script, in an environment with py-rattler, it installs conda-forge packages in a prefix.
"""

import os
import subprocess
import sys
from pathlib import Path

import debian_ocloc
import debian_slurm

NEWEST = "2025.3.2"
COMPILERS = ("2024.2.1", "2025.1.0", "2025.2.0", NEWEST)
_CUDA_PARTS = ("cuda-nvcc-tools", "cuda-nvvm-tools", "cuda-cudart-dev")
_GPU_PARTS = (*(f"{name}=12.6" for name in _CUDA_PARTS), "rocm-device-libs==6.4.3")
# Newer toolkits for the tests. The compiler's own prefix has 12.6.
_CUDA_RELEASES = ("12.9", "13.2")
# What the tests drive besides the compiler. gfortran matches the compiler's own GCC.
_TEST_TOOLS = (
    "mold=2.40",
    "ccache=4.14",
    "make=4.4",
    "mpich=5.0",
    "pkg-config",
    "git",
    "gfortran_impl_linux-64=13.4",
    "gcc_impl_linux-64=13.4",
    "sysroot_linux-64=2.34",
)
# The oldest CMake that the docs promise, and the last make whose jobserver is only a pipe.
_OLD_BUILD_TOOLS = ("cmake=3.25", "make=4.3")
_DISASSEMBLERS = ("cuda-nvdisasm=12.6", "llvm-tools=20")
_CACHE_SERVERS = ("nginx=1.31", "seaweedfs=4.18")
_OTHER_BUILD_TOOLS = ("sccache=0.11", "autoconf", "automake", "libtool")
_PYTORCH = ("pytorch 2.13.* cpu_generic*", "python=3.12", "pip", "setuptools")
_GNU_PREFIX = "x86_64-conda-linux-gnu-"
_LICENCE = """Installing icpx {version} from conda-forge into {prefix} (about 3 GB, once).
Intel's licence applies to it: the Intel End User License Agreement for Developer Tools.
NVIDIA's licence applies to the CUDA parts."""


def home() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SYCLINK_DEV_DIR") or cache / "syclink-dev").absolute()


def _install(prefix: Path, packages: tuple[str, ...], python: Path, notice: str = "") -> None:
    stamp = prefix / "installed.txt"
    if not stamp.exists() or stamp.read_text() != " ".join(packages):
        print(notice or f"Installing {', '.join(packages)} into {prefix}.", flush=True)
        subprocess.run([python, __file__, prefix, *packages], check=True)
        stamp.write_text(" ".join(packages))


def link(folder: Path, links: dict[str, Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, target in links.items():
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(target)


def install_compiler(version: str, python: Path) -> None:
    prefix = home() / f"icpx-{version}"
    packages = (f"dpcpp_linux-64=={version}", *(_GPU_PARTS if version == NEWEST else ()))
    if not version.startswith("2024"):  # 2024 brings no GCC. mold cannot link with GCC 16.
        packages += ("gxx_linux-64=13.4",)
    _install(prefix, packages, python, _LICENCE.format(version=version, prefix=prefix))
    tools = (prefix / "bin").glob(f"{_GNU_PREFIX}*")
    link(prefix / "gnu", {tool.name.removeprefix(_GNU_PREFIX): tool for tool in tools})
    if version == NEWEST:
        _lay_out_cuda(prefix)


def _lay_out_cuda(prefix: Path) -> None:
    """Make `prefix`/cuda, because --cuda-path needs the layout of a CUDA toolkit."""
    parts = prefix / "targets/x86_64-linux"
    layout = {"include": parts / "include", "lib64": parts / "lib"}
    link(prefix / "cuda", layout | {"bin": prefix / "bin", "nvvm": prefix / "nvvm"})


def install_newer_cuda(python: Path) -> None:
    for release in _CUDA_RELEASES:
        prefix = home() / f"cuda-{release}"
        packages = tuple(f"{name}={release}" for name in _CUDA_PARTS)
        notice = f"Installing parts of CUDA {release} into {prefix}. NVIDIA's licence applies."
        _install(prefix, packages, python, notice)
        _lay_out_cuda(prefix)


def install_ocloc() -> None:
    """Install the current ocloc and GPU driver once, where apt has a Debian source."""
    prefix = home() / "intel-gpu"
    if not prefix.exists() and (mirror := debian_ocloc.find_mirror()):
        print(
            f"Installing ocloc and Intel's GPU driver from Debian unstable into {prefix}.",
            flush=True,
        )
        debian_ocloc.install(prefix, mirror)


def install_test_tools(python: Path) -> None:
    prefix = home() / "test-tools"
    _install(prefix, _TEST_TOOLS, python)
    names = ("mold", "ld.mold", "ccache", "make", "pkg-config", "git", "mpicxx")
    links = {name: prefix / "bin" / name for name in names}
    link(prefix / "chosen", links | {"gfortran": prefix / "bin" / f"{_GNU_PREFIX}gfortran"})


def install_old_build_tools(python: Path) -> Path:
    """Put `cmake-3.25` and `make-4.3` on the full tier's PATH, and return their folder."""
    prefix = home() / "old-build-tools"
    _install(prefix, _OLD_BUILD_TOOLS, python)
    links = {each.replace("=", "-"): each.partition("=")[0] for each in _OLD_BUILD_TOOLS}
    link(prefix / "chosen", {name: prefix / "bin" / real for name, real in links.items()})
    return prefix / "chosen"


def install_disassemblers(python: Path) -> None:
    """Put NVIDIA's and LLVM's disassemblers on the full tier's PATH."""
    prefix = home() / "disassemblers"
    _install(prefix, _DISASSEMBLERS, python)
    link(prefix / "chosen", {name: prefix / "bin" / name for name in ("nvdisasm", "llvm-objdump")})


def install_other_build_tools(python: Path) -> None:
    """Put sccache and the Autotools on the full tier's PATH."""
    prefix = home() / "other-build-tools"
    _install(prefix, _OTHER_BUILD_TOOLS, python)
    patterns = ("sccache", "auto*", "aclocal*", "libtool*", "m4")
    tools = (tool for pattern in patterns for tool in (prefix / "bin").glob(pattern))
    link(prefix / "chosen", {tool.name: tool for tool in tools})


def install_pytorch(python: Path) -> None:
    _install(home() / "pytorch", _PYTORCH, python)


def install_cache_servers(python: Path) -> None:
    """Install the web server and the S3 server that the remote cache is tested against."""
    _install(home() / "cache-servers", _CACHE_SERVERS, python)


def install_slurm(patchelf: Path) -> None:
    """Install Slurm once, where apt has a Debian source."""
    prefix = home() / "slurm"
    if not prefix.exists() and (mirror := debian_ocloc.find_mirror()):
        print(f"Installing Slurm from Debian into {prefix}.", flush=True)
        debian_slurm.install(prefix, mirror, patchelf)


def environment(version: str, python_environment: Path, full: bool) -> dict[str, str]:
    """Return what activating the conda environment would set, except for its compiler flags.

    Without `full` it does not lead to the full tier's tools, so no quick test can come to need one.
    """
    prefix, newest = home() / f"icpx-{version}", home() / f"icpx-{NEWEST}"
    folders: tuple[Path, ...] = (python_environment / "bin", prefix / "gnu", prefix / "bin")
    folders += (home() / "test-tools/chosen", home() / "intel-gpu/bin")
    if full:
        folders += (home() / "old-build-tools/chosen", python_environment / "full/chosen")
        folders += (home() / "disassemblers/chosen", home() / "other-build-tools/chosen")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SYCLINK_", "OCL_ICD_", "CUDA", "ROCM_", "ONEAPI_", "MAKEFLAGS"))
        and name not in ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "LD_LIBRARY_PATH")
    }
    if full:
        inherited["SYCLINK_DEV_DIR"] = str(home())
    return inherited | {
        "PATH": os.pathsep.join((*map(str, folders), os.environ["PATH"])),
        "ICPXCFG": f"{prefix}/bin/{_GNU_PREFIX}icpx.cfg",
        "ICXCFG": f"{prefix}/bin/{_GNU_PREFIX}icx.cfg",
        "OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors",
        "CUDA_PATH": f"{newest}/cuda",
        "ROCM_PATH": str(newest),
    }


if __name__ == "__main__":
    import asyncio

    import rattler

    async def fetch(prefix: str, packages: list[str]) -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        await rattler.install(records, target_prefix=prefix, show_progress=False)

    asyncio.run(fetch(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
