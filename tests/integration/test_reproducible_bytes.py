"""A link's bytes depend on its inputs, and not on which other programs are installed."""

from pathlib import Path

from support import objects as o
from support.commands import link, plan
from support.compiles import QUICK
from support.objects import CPU

WIDE = "Wide" * 270  # too long for the C++ library's demangler


def test_long_kernel_names_are_linked_without_a_demangling_program(cache):
    """The source is cut by its kernels' names, and their shared function enters their records."""
    text = f"""{QUICK}template <int> struct {WIDE};
        __attribute__((noinline)) static int step(int x) {{ return x * x; }}\n"""
    for n in range(100):
        text += f"void go{n}(int *p) {{ entry<{WIDE}<{n}>>([=] {{ *p = step(*p + {n}); }}); }}\n"
    inputs = ["-shared", o.from_text("wide", text, CPU, "-O1")]
    link(*inputs, env={"SYCLINK_LOG": Path("log").absolute()})
    log = Path("log").read_text()
    assert "llvm-link" in log
    assert "c++filt" not in log
    assert len(plan(*inputs)["units"]) > 1
