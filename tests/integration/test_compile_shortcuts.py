"""A compile's shortcuts apply where they are shown to be safe, and keep the driver's results."""

import os
from pathlib import Path
from unittest import mock

import pytest
from features import store
from features.catalog import FAMILIES
from support import objects as o
from support.commands import archive, kernels_of, link, output_of, run
from support.compiles import QUICK, compile_log, device_code_of, in_parallel, ours, outcome
from support.objects import CPU, JIT, NVIDIA
from support.tiers import full
from syclink.resources.allocator import tuned_environment

PREFIX = ["-Xclang", "-fsycl-unique-prefix=uid0123456789abcdef"]
SPIR = f"-fsycl-targets=intel_gpu_pvc,{CPU},{JIT}"
SHARED = "is that of target"
LEAN, CACHED = "no code for kernels", "object comes from the cache"


def kernels(count, body="*p = *p * N + 1;"):
    each = f"template <int N> void go(int *p) {{ entry<K<N>>([=] {{ {body} }}); }}\n"
    calls = "".join(f"go<{number}>(p);" for number in range(count))
    return f"{QUICK}template <int> class K;\n{each}void all(int *p) {{ {calls} }}\n"


def assert_is_the_drivers(*flags, status=0, commands=(ours,)):
    words = ["icpx", "-fsycl", *flags, *PREFIX, "-MD", "-c", "k.cpp"]
    expected = outcome(lambda: run(*words, status=status), "k.o")
    for command in commands:
        assert outcome(lambda command=command: command(*words, status=status), "k.o") == expected


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(
    "flags", [["-O2"], ["-O1", "-g"], ["-O3", "-fp-model=precise"], ["--offload-new-driver"]]
)
def test_spir_targets_share_one_device_pass(flags):
    Path("k.cpp").write_text(f'#warning "in every pass"\n{kernels(2)}')
    if "-g" in flags:  # the driver's debug information names its temporary folder
        ours("icpx", "-fsycl", SPIR, *flags, "-c", "k.cpp")
        assert len(kernels_of("k.o")["K<0>"]) == 3
    else:
        assert_is_the_drivers(SPIR, *flags, commands=(ours, in_parallel))
    assert compile_log().count(SHARED) == 2 - ("-g" in flags)  # the CPU's pass has other flags then


@pytest.mark.parametrize(
    ("text", "flags", "shared"),
    [
        (
            "#ifdef __SYCL_TARGET_INTEL_GPU_PVC__\n#define V 1\n#else\n#define V 2\n#endif",
            [SPIR],
            1,
        ),
        ("#ifdef __SYCL_TARGET_INTEL_X86_64__\n#warning CPU\n#endif\n#define V 1", [SPIR], 1),
        ("#ifndef V\n#define V 1\n#endif", [SPIR, f"-Xsycl-target-frontend={JIT}", "-DV=2"], 0),
        ("#define V 1", [f"-fsycl-targets={NVIDIA},nvidia_gpu_sm_90,{JIT}", *o.sdk_flags()], 0),
    ],
    ids=["macro", "warning", "flag", "nvidia"],
)
def test_target_whose_pass_may_differ_gets_its_own(text, flags, shared):
    Path("k.cpp").write_text(f"{text}\n{kernels(1, '*p = V;')}")
    assert_is_the_drivers(*flags, commands=(in_parallel,))
    assert compile_log().count(SHARED) == shared


def test_error_in_a_shared_pass_is_the_drivers():
    Path("k.cpp").write_text(kernels(1, "*p = nothing;"))
    assert_is_the_drivers(SPIR, status=1, commands=(ours, in_parallel))


@pytest.mark.full
@pytest.mark.parametrize("asks", [True, False])
def test_source_that_asks_for_the_architecture_gets_a_pass_for_each(asks):
    query = "x::if_architecture_is<x::architecture::intel_gpu_pvc>([&] { *p = 2; });"
    Path("k.cpp").write_text(f"""#include <sycl/sycl.hpp>
        namespace x = sycl::ext::oneapi::experimental;
        void go(sycl::queue &q, int *p) {{ q.single_task([=] {{ *p = 1; {query * asks} }}); }}""")
    assert_is_the_drivers(f"-fsycl-targets=intel_gpu_pvc,{CPU}")
    assert (SHARED in compile_log()) != asks


@pytest.mark.full
@pytest.mark.parametrize(("has_handler", "shared"), [(False, 2), (True, 1)])
def test_shared_pass_is_each_targets_own_for_sycls_features(has_handler, shared):
    stems = (
        ["constants"]
        if has_handler
        else [e.stem for e in FAMILIES if e.stem not in ("constants", "names")]
    )
    Path("k.cpp").write_text("".join(f'#include "{stem}_library.cpp"\n' for stem in stems))
    words = [
        "icpx",
        "-fsycl",
        f"-fsycl-targets={JIT},intel_gpu_pvc,{CPU}",
        "-w",
        "-std=c++20",
        *PREFIX,
    ]
    words += ["-Xclang", "-fsycl-allow-func-ptr", f"-I{store.SOURCES}", "-c", "k.cpp"]
    run(*words, "-o", "plain.o")
    ours(*words)
    assert device_code_of("k.o") == device_code_of("plain.o")
    assert compile_log().count(SHARED) == shared


NUMERIC = """
extern "C" float sinf(float);
struct Shape { virtual ~Shape(); virtual float area() const = 0; };
float mixed(const float *a, float *b, int n, const Shape &shape) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += b[i] = a[i] * b[i] + sinf(a[i]) / 3;
  try { return sum * shape.area() + 1; } catch (int) { return 0; }
}
_Complex float product(_Complex float a, _Complex float b) { return a * b / (a + b); }
"""


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(
    ("flags", "is_halved"),
    [
        ("-O3 -fPIC -march=haswell -fvisibility=hidden -std=gnu++20 -pthread -Wall", True),
        ("-O2 -fiopenmp", False),
        ("-O2", True),
        ("-O1 -fp-model=precise -fno-strict-aliasing -fPIE -fno-plt -fcf-protection", True),
        ("-Os -ffast-math -fno-rtti -fwrapv -ffunction-sections -fdata-sections", True),
        ("-O3 -xCORE-AVX2 -fstack-protector-strong -fno-omit-frame-pointer", True),
        ("-O2 -march=haswell -fp-model=precise", True),
        ("-O2 -march=haswell -ffp-contract=fast", False),
        ("-O0", False),
    ],
)
def test_host_pass_in_halves_gives_the_drivers_object(flags, is_halved, empty_cache):
    Path("k.cpp").write_text(f"#warning once\n{kernels(8)}{NUMERIC}")
    assert_is_the_drivers(*flags.split(), commands=(ours, in_parallel))
    assert (CACHED in compile_log()) == is_halved


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("void f(int *p) {\n#pragma unroll\nwhile (*p) p += *p; }", 0),
        ('void f() { asm("no such instruction"); }', 1),
        ("int wrong = nothing;", 1),
    ],
    ids=["optimizer", "assembler", "front end"],
)
def test_either_halfs_message_is_the_drivers(text, status):
    Path("k.cpp").write_text(f"{kernels(8)}#ifndef __SYCL_DEVICE_ONLY__\n{text}\n#endif\n")
    assert_is_the_drivers(status=status)


PROGRAM = """#include <cstdio>
#include <sycl/sycl.hpp>
#include "device.hpp"

template <int N> struct Counted { static inline int start = std::printf("%d ", N); };
template <int N> int run(sycl::queue &queue, int *cell) {
  queue.single_task([=] {
#ifndef __SYCL_DEVICE_ONLY__
    if (N == 7) ON_HOST;
#endif
    *cell = step(*cell);
  }).wait();
  return *cell;
}
template <int... N> int all(sycl::queue &queue, int *cell) { return (run<N>(queue, cell), ...); }
int main() {
  sycl::queue queue;
  int *cell = sycl::malloc_shared<int>(1, queue);
  *cell = 0;
  queue.submit([&](sycl::handler &handler) { handler.host_task([=] { *cell = 100; }); }).wait();
  std::printf("%d\\n", all<0, 1, 2, 3, 4, 5, 6, 7>(queue, cell));
}
"""


def compile_program(step, on_host, *flags):
    Path("k.cpp").write_text(PROGRAM)
    Path("device.hpp").write_text(f"inline int step(int x) {{ return {step}; }}\n{on_host}\n")
    ours("icpx", "-fsycl", "-O2", *flags, "-c", "k.cpp")
    return compile_log()


@pytest.mark.parametrize("flags", [[], full(["-DNDEBUG"])])
def test_host_has_no_code_for_kernels_and_an_edit_to_them_reuses_its_object(flags, cache):
    on_host = "#define ON_HOST *cell = Counted<N>::start + sycl::exp(*cell * 1.f)"
    assert LEAN in compile_program("x + 1", on_host, *flags)
    link("k.o")
    assert output_of() == "7 6 5 4 3 2 1 0 108"
    assert "exp" not in run("nm", "--undefined-only", "--demangle", "k.o").stdout.replace(
        "experi", ""
    )
    assert " k.cpp" in run("readelf", "--syms", "k.o").stdout
    assert CACHED in compile_program("x + 2", on_host, *flags)
    link("k.o", options=["--strict"])
    assert output_of() == "7 6 5 4 3 2 1 0 116"
    run("syclink", "check", "--strict", "app")


# The optimizer removes the host's own call of `only`, and inlines members of `std::string`.
OPTIMIZED_AWAY = """#include <sstream>
void only();
static void maybe(bool does) { if (does) only(); }
std::string text(int number) { maybe(false); return (std::ostringstream() << number).str(); }
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("on_host", "is_taken"),
    [
        ("void only();\n#define ON_HOST only()", True),
        (f"{OPTIMIZED_AWAY}#define ON_HOST maybe(*cell)", True),
        (f"{OPTIMIZED_AWAY}#define ON_HOST", False),
    ],
    ids=["kernel's call", "kernel's call and a dead one", "dead call"],
)
def test_host_keeps_its_kernels_only_if_they_bring_in_an_archive_member(on_host, is_taken):
    member = 'extern "C" int puts(const char *); static int start = puts("taken"); void only() {}'
    assert (LEAN not in compile_program("x + 1", on_host)) == is_taken
    link("k.o", archive("libonly.a", o.from_text("only", member, None)))
    assert output_of().split() == ["taken"] * is_taken + ["108"]


@pytest.mark.parametrize(
    ("setting", "is_tuned"),
    [
        ({}, True),
        ({"GLIBC_TUNABLES": "glibc.malloc.top_pad=1"}, False),
        ({"MALLOC_ARENA_MAX": "1"}, False),
    ],
)
def test_allocator_is_tuned_unless_the_user_has_set_it(setting, is_tuned):
    with mock.patch.dict(os.environ, setting):
        tunables = (tuned_environment() or {}).get("GLIBC_TUNABLES", "")
    assert ("glibc.malloc.hugetlb=1" in tunables) == is_tuned
