"""A builtin is known by its name and its parameters, or by the backend."""

import re
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, run
from support.objects import CPU, JIT
from syclink.formats.llvm.module import Module
from syclink.formats.symbol_names import base_name
from syclink.toolchain.libraries.opencl_builtins import is_opencl_builtin

GPU = "intel_gpu_acm_g10"
DEVICE = "__attribute__((sycl_device))"


def calling(declaration, call, target):
    """Only device code makes the call, as is usual for a builtin."""
    if target == GPU:
        o.needs_ocloc()
    return o.returning(f"SIDE({call}, -1)", f"{DEVICE} {declaration};", target)


def test_table_agrees_with_the_cpu_devices_own_builtins():
    """For a name that we know, we take every overload of OpenCL C's header that the device has."""
    (header,) = o.prefix_of().glob("lib/clang/*/include/opencl-c.h")
    declared = set(re.findall(r"\w+(?=\()", header.read_text()))
    files = (next(o.prefix_of().glob(f"lib/**/clbltfn{name}.rtl")) for name in ("shared", "z1"))
    symbols = {
        s.name for file in files for s in Module(file.read_bytes()).symbols.values() if s.defined
    }
    families = re.compile(
        r"(intel_)?(sub|work)_group_|atom|v(load|store)|convert_|native_|get_[gl]"
    )
    names = {base_name(s) for s in symbols if families.match(base_name(s))} & declared
    accepted = {base_name(s) for s in symbols if base_name(s) in names and is_opencl_builtin(s)}
    masked_only = "sub_group_non_uniform_reduce_add"  # the device has only its vectorizer's forms
    assert len(accepted) > 700
    assert {
        name
        for name in names - accepted
        if not re.search("avc|media|pipe|flag|init", name) and name != masked_only
    } == set()


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("name", ["work_group_sum", "sub_group_scan", "atomic_add", "get_local_id"])
@pytest.mark.parametrize("target", [JIT, CPU])
def test_own_function_that_is_named_like_a_builtin(name, target):
    kernel = calling(f"int {name}(int)", f"{name}(x)", target)
    host = o.from_text("host", f"int {name}(int) {{ return -1000; }}", None)
    message = link(o.main(), kernel, host, "-rdynamic", status=1).stderr
    assert f"error[undefined-device-symbol]: {name}(int)" in message
    if target == JIT:
        run("icpx", "-fsycl", o.main(), kernel, host, "-rdynamic", "-o", "plain")
        assert f"{name}(int)" in run("syclink", "check", "plain", status=1).stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [JIT, CPU])
def test_real_builtin_runs(target):
    link(o.main(), calling("int sub_group_reduce_add(int)", "sub_group_reduce_add(x)", target))
    assert output_of() == "14"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [JIT, GPU])
def test_ray_tracing_builtins_behind_a_static_library(target):
    text = f"""
        typedef __attribute__((opencl_private)) struct intel_ray_query_opaque_t *query;
        {DEVICE} extern "C" void intel_ray_query_start_traversal(query);
        {DEVICE} extern "C" bool intel_has_committed_hit(query);
        {DEVICE} int scale(int x) {{
          query q = (query)(unsigned long)x;
          return SIDE((intel_ray_query_start_traversal(q), intel_has_committed_hit(q)), -1);
        }}""".replace(f'{DEVICE} extern "C"', f'extern "C" {DEVICE}')
    if target == GPU:
        o.needs_ocloc()
    library = archive("libtrace.a", o.from_text("trace", text, target))
    link(o.main(), o.caller(targets=target), library, options=["--strict"])
    run("syclink", "check", "app")


def test_every_plain_name_is_one_that_intels_compiler_has():
    o.needs_ocloc()
    root = Path(shutil.which("ocloc")).resolve().parents[1]
    text = b"".join(f.read_bytes() for f in root.rglob("libigdfcl.so.*") if not f.is_symlink())
    ray = {
        name.decode() for name in re.findall(rb"\b(intel_(?:ray_query|get_hit|get_ray)\w*)\(", text)
    }
    assert len(ray) > 20
    assert {name for name in ray if not is_opencl_builtin(name)} == set()
    assert not is_opencl_builtin("intel_get_hit_count")


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [CPU, GPU])
def test_backend_judges_a_name_that_we_do_not_know(target):
    link(
        o.main(),
        calling("int mad24(int, int, int)", "mad24(x, 3, 1)", target),
        options=["--strict"],
    )
    if target == CPU:
        assert output_of() == "43"
    unknown = calling("int mad25(int, int, int)", "mad25(x, 3, 1)", target)
    assert (
        "error[undefined-device-symbol]: mad25(int, int, int)"
        in link(o.main(), unknown, status=1).stderr
    )


def test_cpu_backend_may_not_bind_a_call_to_the_c_library():
    kernel = o.returning("SIDE(getpid(), -1)", f'extern "C" {DEVICE} int getpid() noexcept;', CPU)
    assert "error[undefined-device-symbol]: getpid" in link(o.main(), kernel, status=1).stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("spelling", ["mad24", "_Z5mad24iii", "mad24(int,int, int)"])
def test_allow_names_one_symbol(spelling):
    known = calling("int mad24(int, int, int)", "mad24(x, 3, 1)", JIT)
    allow = ["--allow", f"undefined-device-symbol:{spelling}"]
    link(o.main(), known, status=1)
    link(o.main(), known, options=allow)
    assert output_of() == "43"
    run("syclink", "check", *allow, "app")
    run("syclink", "check", "app", status=1)
    message = link(o.main(), known, o.second_caller(), options=allow, status=1).stderr
    assert ("scale(int)" in message, "mad24" in message) == (True, False)
