"""`syclink inspect --asm`, with the vendors' disassemblers."""

import os
import sys

import pytest
from support import null_gpu
from support import objects as o
from support.commands import link, run
from support.objects import AMD, CPU, JIT, NVIDIA
from support.tiers import full

PVC = "intel_gpu_pvc"
LONG_NAME = "Wanted" + "x" * 300
KERNELS = f"""{null_gpu.KERNEL_MACRO}
KERNEL(Wanted, x ^ 0x5a17c3e1) KERNEL({LONG_NAME}, x ^ 0x5a17c3e2) KERNEL(Other, x ^ 0x5a17c3e3)"""


def library_for(target, *flags):
    link("-shared", o.from_text("three", KERNELS, target, "-O2"), *flags, output="lib.so")


def assembly(text="wanted", **keywords):
    return run("syclink", "inspect", "--asm", text, "lib.so", **keywords)


def constants_in(listing):
    spellings = {last: (f"5a17c3e{last}", str(0x5A17C3E0 + last)) for last in (1, 2, 3)}
    return {last for last, texts in spellings.items() if any(t in listing.lower() for t in texts)}


@pytest.mark.parametrize(
    ("target", "heading", "instruction"),
    [
        (PVC, f"{PVC} (12.60.7)", "xor ("),
        (CPU, CPU, "xor"),
        (NVIDIA, f"{NVIDIA} (PTX)", "xor.b32"),
        full(NVIDIA, f"{NVIDIA} (SASS)", "LOP3"),
        full(AMD, AMD, "s_endpgm"),
    ],
)
def test_prints_only_the_matching_kernels(target, heading, instruction):
    library_for(target, "--offload-compress")
    listings = assembly().stdout.split("; lib.so, for ")
    own = [each for each in listings if each.startswith(f"{heading}: Wanted")]
    assert sorted(map(constants_in, own), key=min) == [{1}, {2}]
    assert all(instruction in each for each in own)


def test_each_gpu_of_an_archive_has_a_listing():
    library_for("spir64_gen", "-Xs", "-device pvc,mtl-h")
    listing = assembly("Other").stdout
    assert f"for {PVC} (12.60.7): Other" in listing
    assert "for intel_gpu_mtl_h (12.71.4): Other" in listing


def test_missing_disassembler_is_named():
    library_for(PVC)
    bare = {"PATH": f"{os.path.dirname(sys.executable)}:/nonexistent"}
    assert "the disassembler ocloc is not on PATH" in assembly(env=bare, status=1).stderr


def test_says_why_there_is_no_machine_code():
    library_for(JIT)
    assert "spir64 images have no machine code" in assembly(status=1).stderr
    assert "no kernel whose name holds 'nothing'" in assembly("nothing", status=1).stderr
