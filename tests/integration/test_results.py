"""What comes out of the tools is checked, and not only the plan."""

import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, kernels_of, link, output_of, run, shared
from support.objects import CPU, JIT, NVIDIA

PVC = "intel_gpu_pvc"
RESERVED = 'extern "C" SYCL_EXTERNAL int __helper(int);'
COPY = "({ char to[64]; __builtin_memset(to, 1, 64); memcpy(to, &x, x & 3); to[x & 1]; })"


def plain_link(target, *inputs):
    flags = ["-fsycl", f"-fsycl-targets={target}", "-shared"]
    return run("icpx", *flags, *inputs, "-o", "plain.so")


def check(file, *options, status):
    return run("syclink", "check", *options, file, status=status).stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [JIT, PVC])
def test_undefined_reserved_name_is_found_in_the_image_and_from_the_cache(target):
    if target == PVC:
        o.needs_ocloc()
    kernel = o.returning("__helper(x)", RESERVED, target)
    for _ in range(2):
        message = link("-shared", kernel, status=1).stderr
        lines = message[message.index("syclink:") :].splitlines()
        assert lines[:2] == [
            f"syclink: error[undefined-device-symbol]: __helper has no device code for {target}",
            f"  needed by  kernel K ({kernel}) -> __helper",
        ]
    plain_link(target, kernel)
    assert "error[undefined-device-symbol]: __helper has no" in check("plain.so", status=1)


@pytest.mark.quick_cases(1)
@pytest.mark.every_compiler
@pytest.mark.parametrize("target", [NVIDIA, o.AMD, PVC])
def test_symbols_that_only_debug_information_names_are_not_missed(target):
    if target == PVC:
        o.needs_ocloc()
    flags = ["-O0", "-g"]
    inputs = [o.caller("scale", target, *flags), o.function("scale", "3*x", target, *flags)]
    assert "syclink" not in link(*flags, o.main(), *inputs, quiet=False).stderr
    check("app", "--strict", status=0)


def test_reserved_name_may_be_defined_by_the_program():
    definition = o.from_text("helper", RESERVED + "int __helper(int x) { return SIDE(3 * x, -1); }")
    link(o.main(), o.returning("__helper(x)", RESERVED), archive("lib.a", definition))
    assert output_of() == "42"


def test_allowed_undefined_function_brings_no_warning_of_the_compilers():
    kernel = o.caller("scale", JIT)
    link("-shared", kernel, options=["--allow=undefined-device-symbol"])
    plain_link(JIT, kernel)
    assert "error[undefined-device-symbol]: scale(int) has no" in check("plain.so", status=1)


def fortified(target, *flags):
    return o.returning(COPY, "#include <string.h>", target, "-O2", "-D_FORTIFY_SOURCE=3", *flags)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [PVC, NVIDIA])
def test_fortified_call_names_the_macro_and_a_fix_that_works(target):
    if target == PVC:
        o.needs_ocloc()
    message = link(o.main(), fortified(target), status=1).stderr
    assert "error[undefined-device-symbol]: __memcpy_chk has no device code" in message
    fix = message.partition("_FORTIFY_SOURCE put this call here: add ")[2].splitlines()[0].split()
    link(o.main(), fortified(target, *fix), options=["--strict"])


def test_fortified_call_runs_on_the_cpu_device():
    link(o.main(), fortified(CPU), options=["--strict"])
    assert output_of() == "14"
    message = link(o.main(), fortified(JIT), quiet=False).stderr
    assert "warning[cpu-only-call]: __memcpy_chk" in message
    assert "_FORTIFY_SOURCE" in message
    assert output_of() == "14"
    assert "warning[cpu-only-call]" in check("app", "--strict", status=1)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("arguments", ['"%d", x', '"text\\n"'])
def test_printf_names_sycls_own(arguments):
    kernel = o.returning(f"(__builtin_printf({arguments}), x)", "", JIT, "-O2")
    message = link(o.main(), kernel, status=1).stderr
    assert "fix        call sycl::ext::oneapi::experimental::printf" in message


def test_the_table_of_images_may_be_discarded():
    Path("drop.ld").write_text("SECTIONS { /DISCARD/ : { *(.tgtimg) } } INSERT AFTER .text;")
    link(o.main(), o.first(JIT), "-Wl,-T,drop.ld")
    assert output_of() == "11"


def test_images_that_the_linker_loses_are_missed():
    forgetful = Path("tools/ld")
    forgetful.parent.mkdir()
    loop = 'for word do shift; case $word in */unit-*.o) ;; *) set -- "$@" "$word" ;; esac; done'
    forgetful.write_text(f'#!/bin/sh\n{loop}\nexec {shutil.which("ld")} "$@"\n')
    forgetful.chmod(0o755)
    message = link("-Btools/", o.main(), o.first(JIT), driver="g++", status=1).stderr
    assert "error[kernel-without-image]: app can launch kernels" in message
    assert "kernels    A" in message


def test_kernel_that_only_another_target_has_is_missed():
    text = """#ifndef __SPIR__
    int other() { return on_device<class Other>(0, [](int) { return 1; }); }
    #endif"""
    kernels = o.returning("x", text + "\n", f"{JIT},{NVIDIA}")
    message = link(o.main(), kernels, options=["--device-targets", JIT], status=1).stderr
    assert "error[kernel-without-image]" in message
    assert "Other" in message


def test_one_kernel_name_with_and_without_a_call_conflicts():
    calling = o.caller("scale", JIT, KERNEL="Fill")
    constant = o.second(KERNEL="Fill")
    expected = "error[kernel-name-conflict]: kernel Fill has different bodies"
    assert expected in link(o.main(), calling, constant, o.function(), status=1).stderr
    library = shared("fill", constant)
    assert expected in link(o.main(), calling, o.function(), *library, status=1).stderr


@pytest.mark.full
def test_sanitized_kernel_calls_into_a_shared_library():
    o.needs((2025, 1))
    flags = ["-Xarch_device", "-fsanitize=address"]
    peek = o.from_text(
        "peek", "SYCL_EXTERNAL int peek(int *p) { return SIDE(p[1], -1); }", JIT, *flags
    )
    text = """SYCL_EXTERNAL int peek(int *);
    extern "C" int first() {
      sycl::queue queue;
      int *cell = sycl::malloc_device<int>(1, queue);
      queue.single_task<class Peek>([=] { *cell = peek(cell); }).wait();
      return 0;
    }"""
    kernel = o.from_text("kernel", text, JIT, *flags, SYCL_HEADERS=1)
    for inputs in ([peek], shared("peek", *flags, peek, o.second(JIT, *flags, SYCL_HEADERS=1))):
        link(*flags, o.main(), kernel, *inputs)
        assert "out-of-bounds-access" in run("./app", status="failure").stderr


@pytest.mark.quick_cases(2)
@pytest.mark.every_compiler
@pytest.mark.parametrize("form", ["objects", "archive", "library", "prelinked"])
@pytest.mark.parametrize("flags", [[], ["-fsycl", f"-fsycl-targets={CPU}", "-fno-sycl-rdc"]])
def test_objects_without_relocatable_device_code(form, flags):
    inputs = [o.first(CPU, "-fno-sycl-rdc")]
    if form in ("archive", "prelinked"):
        inputs = [
            archive("lib.a", *inputs, o.first(CPU, "-fno-sycl-rdc", ENTRY="idle", KERNEL="C"))
        ]
    if form == "prelinked":
        run("syclink", "prelink", *inputs, "-o", "prelinked.a")
        inputs = ["prelinked.a"]
    if form == "library":
        inputs = shared("first", *flags, *inputs)
    link(*flags, o.main(), o.second(CPU), *inputs)
    assert kernels_of("app") == {"B": [CPU]} | ({} if form == "library" else {"A": [CPU]})
    assert output_of() == "11 22"


def test_intel_gpu_object_without_relocatable_device_code():
    o.needs_ocloc()
    kernel = o.first(PVC, "-fno-sycl-rdc")
    link(o.main(), kernel, options=["--strict", "--device-targets", PVC])
    assert kernels_of("app") == kernels_of(kernel) == {"A": [PVC]}
    message = link(o.main(), kernel, options=["--device-targets", CPU], status=1).stderr
    assert "error[no-matching-target]" in message


@pytest.mark.full
def test_check_passes_a_library_that_uses_sycl_and_has_no_kernel():
    text = "bool is_cpu(sycl::queue &queue) { return queue.get_device().is_cpu(); }"
    shared("query", o.from_text("query", text, JIT, "-g", SYCL_HEADERS=1))
    assert check("libquery.so", "--strict", status=0) == ""
    # Only the new offload driver's kernels can be lost with no .tgtsym to show it.
    run("objcopy", "--remove-section=.tgtsym", o.real_caller(), "unlisted.o")
    run("g++", "-shared", "unlisted.o", f"-L{o.prefix_of()}/lib", "-lsycl", "-o", "liblost.so")
    assert "note[not-checked]" in check("liblost.so", "--strict", status=1)
