"""A compiler's installation as plain files, with its `-###` text. No driver or tool runs.

The text is icpx 2025.3's, shortened. It does not depend on the flags, except for the target.
"""

# ruff: noqa: E501 - one command a line

import os
import shutil
from functools import partial
from pathlib import Path

import pytest
from syclink.cache.store import Cache
from syclink.device.builder import Builder
from syclink.driver.line import flatten, group
from syclink.inputs.summaries import Summaries
from syclink.linkline.options import LinkOptions
from syclink.plan.model import Code, Slice, Unit
from syclink.plan.request import Module
from syclink.progress import Progress
from syclink.settings import read_settings
from syclink.targets.parse import parse_target
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.link.pipeline import pipeline_for
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import parse_dry_run

from support.commands import ROOT

JIT, CPU, PVC = "spir64", "spir64_x86_64", "intel_gpu_pvc"
NVIDIA, AMD = "nvidia_gpu_sm_80", "amd_gpu_gfx90a"
BITCODE = ROOT / "tests/samples/icpx-2025.3/plain-spir64.bc"

BANNER = """Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 (2025.3.2.20260112)
InstalledDir: ROOT/bin
Configuration file: ROOT/bin/clang.cfg
"""
HOST_LINK = "ROOT/bin/sycl-post-link TMP/a.bc\nld TMP/a.o -LROOT/lib -lsycl"
DEVICE_LINK = """\
ROOT/bin/clang-offload-bundler -type=o -targets=host-x86_64-unknown-linux-gnu,sycl-TARGET -input=TMP/probe.o -output=TMP/h.o -output=TMP/d.o -unbundle
ROOT/bin/llvm-link TMP/d.o -o TMP/a.bc --suppress-warnings
ROOT/bin/llvm-link -only-needed TMP/a.bc ROOT/lib/libsycl-crt.bc -o TMP/b.bc --suppress-warnings
ROOT/bin/sycl-post-link -O2 -split=auto --device-lib-dir=ROOT/lib -o TMP/c.table TMP/b.bc
ROOT/bin/file-table-tform -extract=Code -drop_titles -o TMP/c.txt TMP/c.table
ROOT/bin/llvm-foreach --out-ext=o --in-file-list=TMP/c.txt --in-replace=TMP/c.txt --out-file-list=TMP/e.o --out-replace=TMP/e.o -- BACKEND -o TMP/e.o TMP/c.txt
ROOT/bin/file-table-tform -replace=Code,Code -o TMP/f.table TMP/c.table TMP/e.o
ROOT/bin/clang-offload-wrapper -o=TMP/w.bc -kind=sycl -batch TMP/f.table
ROOT/bin/clang -cc1 -emit-obj -o TMP/out -x ir TMP/w.bc"""
BACKENDS = {
    JIT: "ROOT/bin/llvm-spirv -spirv-max-version=1.5",
    CPU: "ROOT/bin/opencl-aot --device=cpu",
    PVC: "ocloc -spirv_input -device pvc",
    "nvptx64-nvidia-cuda": "ptxas -m64",
    "amdgcn-amd-amdhsa": "ROOT/bin/lld -flavor gnu",
}
TOOLS = """icpx clang clang-offload-bundler clang-offload-wrapper file-table-tform llvm-foreach
llvm-link llvm-spirv sycl-post-link""".split()


class Installation:
    """The files under one prefix. A test edits them, or the text that the driver prints."""

    def __init__(self, prefix):
        self.prefix = Path(prefix).absolute()
        self.edits, self.dry_runs = [], []
        self.unknown_flags, self.added_flags = (), ()
        for folder in ("bin", "lib"):
            (self.prefix / folder).mkdir(parents=True)
        for name in TOOLS:
            self.write(f"bin/{name}", name)
        self.write("lib/libsycl.so", "")
        shutil.copyfile(BITCODE, self.prefix / "lib/libsycl-crt.bc")

    def write(self, name, text):
        path = self.prefix / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("ROOT", str(self.prefix)))
        path.chmod(0o755)
        return path

    def change(self, name):
        with open(self.prefix / name, "ab") as file:
            file.write(b"\n")

    def prints(self, old, new):
        """Edit the text. The driver's file is touched, so that its cached answers are stale."""
        self.edits.append((old, new))
        os.utime(self.prefix / "bin/icpx", (0, len(self.edits)))

    def parsed(self, commands, target=JIT):
        """Parse the text of one run, whose temporary files have names of their own."""
        text = BANNER + commands.replace("BACKEND", BACKENDS[target]).replace("TARGET", target)
        for old, new in self.edits:
            text = text.replace(old, new)
        folder = f"/scratch/{len(self.dry_runs)}-{self.prefix.name}"
        lines = text.replace("ROOT", str(self.prefix)).replace("TMP", folder).splitlines()
        quoted = ("".join(f' "{word}"' for word in line.split()) for line in lines[3:])
        return parse_dry_run("\n".join([*lines[:3], *quoted]), folder)

    def compiler(self):
        """The compiler as a new link sees it: it knows only what is in the cache."""
        return RecordedCompiler(self)

    def builder(self, flags=(), options=(), folder="work", code=None, for_gcc=False):
        """Return a new link's builder, its device linker and its compiler."""
        compiler, progress = self.compiler(), Progress()
        settings = read_settings(LinkOptions(options), group(flags))
        linker = DeviceLinker(compiler, partial(pipeline_for, compiler, settings.device, for_gcc))
        summaries = Summaries(code or {}, compiler.cache, lambda: compiler, 1, progress)
        return Builder(summaries, compiler, linker, settings, folder, progress), linker, compiler

    def key(self, *batch, **link):
        """Return the key under which a new link would look for these units."""
        builder, _, compiler = self.builder(**link)
        asked = []
        compiler.cache.has = lambda _kind, key: asked.append(key)
        builder.is_cached(batch or (unit(),))
        return asked[-1]


class RecordedCompiler(Compiler):
    def __init__(self, installation):
        super().__init__(f"{installation.prefix}/bin/icpx", Cache())
        self.installation = installation

    def dry_run(self, flags, failure, drop_unknown=False, source=False):
        own = self.installation
        own.dry_runs.append(words := flatten(flags))
        targets = [word.partition("=")[2] for word in words if word.startswith("-fsycl-targets=")]
        run = own.parsed(DEVICE_LINK, *targets) if targets else own.parsed(HOST_LINK)
        dropped = own.unknown_flags if drop_unknown else ()
        return run._replace(dropped=dropped, added=own.added_flags)

    def search_paths(self, tools, flags):
        return [f"{at}/{os.path.basename(tool)}" for tool in tools for at in os.get_exec_path()]


@pytest.fixture
def icpx(cache, tmp_path, monkeypatch):
    """An installation, an empty cache, and none of the variables that lead to a real compiler."""
    for name in list(os.environ):
        if name.startswith(("LD_", "OCL", "ICPX", "ICX", "CUDA", "ROCM", "HIP", "CL_", "DEVICE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{tmp_path}/icpx/early:{tmp_path}/icpx/bin")
    monkeypatch.setenv("OCL_ICD_VENDORS", f"{tmp_path}/icpx/vendors")
    # A build would turn off address randomization for every program that later tests start.
    monkeypatch.setattr("syclink.process.fix_addresses", lambda: None)
    return Installation("icpx")


def unit(target=JIT, kernels=("_ZTS1A",), label="a.o", code=None, **fields):
    """Return a planned unit. `code` has fields of its `Code`."""
    module = Module(0, 0, label, parse_target(target))
    whole = Code(module.target, (Slice(module, {}),), digest="digest")._replace(**code or {})
    return Unit("u", whole, tuple((k, module) for k in kernels), "auto", 1, 1)._replace(**fields)


def rewrite(path, content):
    """Change a file in place and restore its modification time, as `cp -p` can."""
    before = os.stat(path)
    while os.stat(path).st_ctime_ns == before.st_ctime_ns:  # the clock may not have ticked yet
        Path(path).write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
