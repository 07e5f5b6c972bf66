"""syclink report, held against what the backends print."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import images_of, link, run
from support.fuzzing import ROUNDS, damage
from support.objects import AMD, CPU, JIT, NVIDIA
from support.tiers import full
from syclink.errors import InputError
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images import cubin, fatbin
from syclink.formats.images.kernel_resources import kernel_resources
from syclink.formats.images.table import read_images

BMG = "intel_gpu_bmg_g21"
KERNELS = {"Lean", "Spills", "Tile", "Stack", "Wide", "Callee"}


def rows(*words):
    return json.loads(run("syclink", "report", "--json", *words).stdout)["kernels"]


def short(row):
    return row["name"].rpartition("::")[2]


def plain_link(target, *flags):
    """Returns all that the compiler printed."""
    words = [f"-fsycl-targets={target}", *o.sdk_flags(), *flags]
    result = run(
        "icpx", "-fsycl", "-shared", o.compiled("resources.cpp", target), *words, "-o", "lib.so"
    )
    return result.stdout + result.stderr


def numbers(pattern, text):
    return list(map(int, re.findall(pattern, text)))


def printed_by_ptxas(text):
    """Registers, spills, shared memory and stack. A callee's spills count as its kernel's."""
    patterns = ("registers", "bytes spill stores", "bytes smem", "bytes cumulative stack")
    return {
        block.partition("'")[0]: tuple(sum(numbers(rf"(\d+) {each}", block)) for each in patterns)
        for block in text.split("Compiling entry function '")[1:]
    }


def figures(row):
    return row["registers"], row["spill_bytes"], row["local_bytes"], row["private_bytes"]


def assert_survives_damage(file):
    image = max(read_images(elf.Elf(View.of_file(file))), key=lambda each: len(each.kernels))
    generator, refused = random.Random(1), 0
    for _ in range(ROUNDS):
        stored = View.of_bytes(bytes(damage(image.content(), generator)), "input")
        try:
            json.dumps(list(kernel_resources(image._replace(stored=stored))))
        except InputError as error:
            assert str(error).startswith("input")
            refused += 1
    assert 0 < refused < ROUNDS


def test_nvidia():
    expected = printed_by_ptxas(plain_link(NVIDIA, "-Xcuda-ptxas", "-v"))
    found = rows("lib.so")
    assert {row["symbol"]: figures(row) for row in found} == expected
    named = {short(row): row for row in found}
    assert {name for name in KERNELS if named[name]["spill_bytes"]} == {"Spills", "Wide", "Callee"}
    assert (named["Tile"]["local_bytes"], named["Stack"]["private_bytes"]) == (2048, 1200)
    assert named["Spills"]["bytes"] > 320 * 16 > named["Lean"]["bytes"] > 0
    assert_survives_damage("lib.so")


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(("cuda", "sm"), [("", 50), ("", 90), full("12.9", 100), full("13.2", 120)])
def test_other_nvidia_architectures_and_toolkits(cuda, sm):
    oldest = "nvidia_gpu_sm_50"
    link("-shared", "-fsycl-device-code-split=off", o.compiled("resources.cpp", oldest))
    image = View.of_bytes(max(images_of("app", oldest), key=len), "image")
    (ptx,) = (each.content() for each in fatbin.members(image) if each.kind == fatbin.PTX)
    Path("a.ptx").write_bytes(ptx)
    ptxas = f"{os.environ['SYCLINK_DEV_DIR']}/cuda-{cuda}/bin/ptxas" if cuda else "ptxas"
    expected = printed_by_ptxas(run(ptxas, "-v", f"-arch=sm_{sm}", "a.ptx", "-o", "a.cubin").stderr)
    found = cubin.read_resources(elf.Elf(View.of_file("a.cubin")), sm)
    assert len(found) == len(KERNELS)
    assert {name: each[1:] for name, each in found.items()} == expected


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [AMD, "amd_gpu_gfx1100"])
def test_amd(target):
    # In partitions, which is the default, the remarks come from several threads at once.
    remarks = plain_link(target, "-Rpass-analysis=kernel-resource-usage", "-flto-partitions=1")
    plain_link(target)
    printed = {block.split()[0]: block for block in remarks.split("Function Name: ")[1:]}
    found = rows("lib.so")
    assert set(map(short, found)) == KERNELS
    for row in found:
        vgprs, agprs, spilled, lds, scratch = (
            sum(numbers(rf" {label}: (\d+)", printed[row["symbol"]]))
            for label in ("VGPRs", "AGPRs", "VGPRs Spill", "LDS Size .*", "ScratchSize .*")
        )
        registers = vgprs + -vgprs % 4 + agprs if agprs else vgprs
        assert figures(row) == (registers, 4 * spilled, lds, scratch)
        assert row["target"] == target
        assert row["bytes"] > 0
    assert max(row["local_bytes"] for row in found) == 2048
    if target == AMD:
        assert found[0]["spill_bytes"]
        assert_survives_damage("lib.so")


def test_intel_gpu():
    o.needs_ocloc()
    pattern = r"::(\w+)': compiled SIMD\d+ allocated (\d+) regs and spilled around (\d+)"
    printed = {n: (int(r), 64 * int(s)) for n, r, s in re.findall(pattern, plain_link(BMG))}
    named = {short(row): row for row in rows("lib.so")}
    assert figures(named["Spills"])[:2] == printed["Spills"]
    assert figures(named["Wide"])[:2] == printed["Wide"]
    assert figures(named["Tile"])[1:] == (0, 2048, 0)
    assert named["Stack"]["spill_bytes"] == 0 < named["Stack"]["private_bytes"]
    assert named["Spills"]["bytes"] > named["Lean"]["bytes"] > 0
    assert_survives_damage("lib.so")


@pytest.mark.full
def test_image_with_several_architectures_has_a_row_for_each():
    o.needs_ocloc()
    flags = ["-Xsycl-target-backend=spir64_gen", "-device pvc,bmg-g21", "--offload-compress"]
    link("-shared", *flags, o.first(f"spir64_gen,{NVIDIA},nvidia_gpu_sm_90"))
    found = rows("--sort=target", "app")
    assert [row["target"] for row in found] == [BMG, "intel_gpu_pvc", NVIDIA, "nvidia_gpu_sm_90"]
    assert all(row["registers"] and row["bytes"] for row in found)
    assert len(rows("--device-targets=nvptx64-nvidia-cuda,bmg", "app")) == 3


def test_what_an_image_does_not_say_is_null():
    link(o.main(), o.first(f"{JIT},{CPU}"))
    compiled, portable = rows("app")
    assert (compiled["target"], portable["target"], portable["bytes"]) == (CPU, JIT, None)
    assert figures(compiled) == figures(portable) == (None,) * 4
    assert compiled["bytes"] > 0
    link(o.main(), o.first(CPU))
    assert_survives_damage("app")
    said = run("syclink", "report", o.first(JIT))
    assert (said.stdout, "not linked yet" in said.stderr) == ("no linked kernels\n", True)


@pytest.mark.full
def test_sorting_and_filtering():
    link(
        "-shared",
        o.compiled("resources.cpp", NVIDIA),
        o.compiled("resources.cpp", AMD),
        quiet=False,
    )
    run("strip", "app")
    spills = [row["spill_bytes"] for row in rows("app")]
    assert len(spills) == 2 * len(KERNELS)
    assert spills == sorted(spills, reverse=True) != sorted(spills)
    assert list(map(short, rows("--sort=local", "--top=2", "."))) == ["Tile", "Tile"]
    (row,) = rows("--filter", "KERNELS*lean", "--device-targets", "--sm_80", "app")
    assert (short(row), row["target"], row["file"]) == ("Lean", NVIDIA, "app")
    heading, *lines = run("syclink", "report", "app", env={"COLUMNS": 80}).stdout.splitlines()
    assert heading.split() == "spills registers local private bytes target kernel".split()
    assert [int(line.split()[0]) for line in lines] == spills
    assert max(map(len, lines)) <= 80
    run("syclink", "report", "--top=0", "app", status=2)
