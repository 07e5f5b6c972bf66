"""Kernels that are named by file-local types get names of their own from `syclink compile`."""

import re
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import inspect, link, output_of, run, shared
from support.compiles import QUICK, compile_text, ours
from support.objects import CPU, JIT
from support.tiers import full
from syclink.formats.symbol_names import is_file_local

SOURCE = """#include <sycl/sycl.hpp>
static void fill(sycl::queue &queue, int *p) { int CAPTURES; queue.single_task([=] { *p = SUM; }); }
namespace { struct Add { int *p; void operator()(sycl::id<1>) const { *p += 10 * VALUE; } }; }
extern "C" int ENTRY() {
  sycl::queue queue{sycl::property::queue::in_order{}};
  int *p = sycl::malloc_shared<int>(1, queue);
  fill(queue, p);
  queue.parallel_for(1, Add{p}).wait();
  return *p;
}
"""
MACROS = {
    "one": ["-DENTRY=first", "-DVALUE=1", "-DCAPTURES=a=1", "-DSUM=a"],
    "two": ["-DENTRY=second", "-DVALUE=2", "-DCAPTURES=a=5,b=3", "-DSUM=a-b"],
}


def plain_output(*words):
    run("icpx", "-fsycl", *words, f"-Wl,-rpath,{o.prefix_of()}/lib", "-o", "plain")
    return output_of("./plain")


@pytest.mark.full
@pytest.mark.parametrize(
    "flags",
    [
        pytest.param(["-O0"], marks=pytest.mark.every_compiler),
        ["-O2", "-fno-sycl-rdc", f"-fsycl-targets={CPU}"],
    ],
    ids=["O0", "no-rdc"],
)
def test_each_source_runs_its_own_kernels(flags):
    for name, macros in MACROS.items():
        Path(f"{name}.cpp").write_text(SOURCE)
        ours("icpx", "-fsycl", "-fPIC", *flags, *macros, "-c", f"{name}.cpp")
    link(o.main(), "one.o", "two.o", options=["--strict"])
    assert output_of() == plain_output(*flags, o.main(), "one.o", "two.o") == "11 22"
    link(o.main(), "one.o", *shared("two", "two.o"), options=["--strict"])
    assert output_of() == "11 22"
    kernels = inspect("app")["kernels"]
    assert "(anonymous namespace)::Add" in [kernel["name"] for kernel in kernels]
    for kernel in kernels:
        assert run("c++filt", kernel["symbol"]).stdout.startswith("typeinfo name for ")


# Each is an expression whose type may name a kernel.
PRELUDE = """
template <class...> struct Many { void operator()() const {} };
template <auto...> struct Values { void operator()() const {} };
enum Color { red, green = 12 };
enum class L2norm { L3run };
namespace outer { enum Deep { far = 21 }; struct Executor {}; inline auto shared = [] {};
  const auto own = [] {}; static auto nested() { return [] {}; } namespace { struct Hidden {}; } }
namespace { struct Hidden {}; }
static auto in_static() { return [] {}; }
static auto with_argument(Color) { struct Local {}; return Local{}; }
template <class T> static auto in_template(T) { return [] {}; }
inline auto in_inline() { auto first = [] {}; return [first] { return [] {}; }(); }
template <class T> auto in_shared_template(T) { [] {}(); [] {}(); [] {}(); return [] {}; }
struct Class { static auto member() { return [] {}; } };
static int variable; int global; static void function() {}
static auto at_top = [] {};
"""
PARTS = """
1 1.0f outer::Executor{} outer::shared outer::own outer::nested() outer::Hidden{} Hidden{}
in_static() with_argument(red) in_template(1) in_inline() in_shared_template(1) Class::member()
in_shared_template(Hidden{}) at_top Values<green>{} Values<outer::far,-5,true>{}
Values<L2norm::L3run>{} Values<&variable>{} Values<&global>{} Values<function>{} Many<int[12]>{}
""".split()


def test_file_local_is_what_has_internal_linkage_on_the_host():
    """The host compiler makes a function local if its template argument is."""
    pairs = [(a, b) for a in PARTS for b in PARTS]
    calls = "".join(f"  use(join({a}, {b}));\n" for a, b in pairs)
    Path("k.cpp").write_text(
        f"{PRELUDE}\ntemplate <class A, class B> Many<A, B> join(A, B) {{ return {{}}; }}\n"
        f"template <class T> void use(T) {{}}\nvoid all() {{\n{calls}}}\n"
    )
    run("icpx", "-fsycl", "-O0", "-w", "-c", "k.cpp")
    rows = re.findall(r" (\w) _Z3useI(\S+)Ev(?:T_|S\w*_)$", run("nm", "k.o").stdout, re.M)
    assert len(rows) == len(pairs)
    assert [(k, n) for k, n in rows if is_file_local(f"_ZTS{n}") != (k == "t")] == []
    assert 0.2 < sum(kind == "t" for kind, _ in rows) / len(rows) < 0.9


def compile_local(value, folder=".", project=""):
    Path(folder).mkdir(exist_ok=True)
    text = f"{QUICK}\nstatic void fill(int *p) {{ unnamed([=] {{ *p = {value}; }}); }}\n"
    Path(folder, "k.cpp").write_text(f"{text}void call{value}(int *p) {{ fill(p); }}\n")
    source, named = Path(folder, "k.cpp").absolute(), {"SYCLINK_PROJECT": project}
    ours("icpx", "-fsycl", "-fPIC", "-c", source, cwd=folder, env=named if project else {})
    return f"{folder}/k.o"


def symbols_of(file):
    return [kernel["symbol"] for kernel in inspect(file)["kernels"]]


def test_names_in_a_project_depend_on_neither_the_checkout_nor_the_other_kernels(cache):
    (name,) = symbols_of(compile_local(1, "checkout", "demo"))
    link("-shared", "checkout/k.o")
    again = compile_local(1, "other", "demo")
    assert " 0 built" in link("-shared", again, options=["--summary"]).stderr
    with open("other/k.cpp", "a") as file:
        file.write("void more(int *p) { entry<class More>([=] { *p = 0; }); }\n")
    ours("icpx", "-fsycl", "-c", "k.cpp", cwd="other", env={"SYCLINK_PROJECT": "demo"})
    assert name in symbols_of("other/k.o")


def test_files_that_are_built_apart_share_no_name():
    link("-shared", compile_local(1, "a"), compile_local(2, "b"), options=["--strict"])
    assert len(symbols_of("app")) == 2


def test_link_stops_if_one_prefix_gives_two_kernels_one_name():
    one, two = compile_local(1, "a", "same"), compile_local(2, "b", "same")
    for inputs in ([one, two], [one, *shared("b", two)]):
        message = link("-shared", *inputs, status=1).stderr
        assert "error[kernel-name-conflict]" in message and "one unique prefix" in message
    link("-shared", one, *shared("a", shutil.copy(one, "copy.o")), options=["--strict"])


@pytest.mark.every_compiler
def test_equal_copies_of_a_headers_kernel_are_built_once():
    Path("k.hpp").write_text(
        f"{QUICK}static void fill(int *p) {{ unnamed([=] {{ *p = VALUE; }}); }}"
    )
    text = '#include "k.hpp"\nvoid {}(int *p) {{ fill(p); }}'
    values = {"a": 1, "b": 1, "c": 2}
    objects = [compile_text(name, text.format(name), f"-DVALUE={n}") for name, n in values.items()]
    link("-shared", *objects, options=["--strict"])
    assert len(symbols_of("app")) == 2


BY_HOST_COMPILER = """#include <sycl/detail/core.hpp>
#include <sycl/usm.hpp>
namespace { struct Fill { int *p; void operator()() const { *p = VALUE; } }; }
extern "C" int ENTRY() {
  sycl::queue queue;
  int *p = sycl::malloc_shared<int>(1, queue);
  queue.single_task(Fill{p}).wait();
  return *p;
}
"""


@pytest.mark.full
@pytest.mark.parametrize(
    "flags",
    [
        ["-fsycl-host-compiler=g++", "-fsycl-host-compiler-options=-w -fPIC -std=c++17"],
        ["--offload-new-driver", "-foffload-lto=thin", "-fPIC"],
    ],
    ids=["host-compiler", "thin-lto"],
)
def test_each_edit_of_one_source_runs_its_own_kernel(flags):
    """PyTorch builds each edit in the same place, and loads it beside the one before."""
    for entry, value in (("first", 1), ("second", 2)):
        Path("k.cpp").write_text(
            f"#define ENTRY {entry}\n#define VALUE {value}\n{BY_HOST_COMPILER}"
        )
        output = "k.o" if "g++" in flags[0] else f"{entry}.o"
        ours("icpx", "-fsycl", *flags, "-c", "k.cpp", "-o", output)
        link("-shared", "-fsycl", *flags, output, output=f"{entry}.so", options=["--strict"])
    link(o.main(), "-Wl,--no-as-needed", "./first.so", "./second.so", options=["--strict"])
    assert output_of() == "1 2"


@pytest.mark.parametrize("flags", [[], full(["-flto"])])
def test_kernel_keeps_its_name_if_the_host_code_does_not_take_it_from_the_header(flags):
    """launch.hpp asks the compiler for a kernel's name, as later releases' headers do."""
    text = """namespace { class Local; }
    extern "C" int first() { return on_device<Local>(1, [](int x) { return x + 1; }); }"""
    link(o.main(), compile_text("k", text, *flags), *flags, options=["--strict"])
    assert (output_of(), symbols_of("app")) == ("2", ["_ZTSN12_GLOBAL__N_15LocalE"])


def test_sources_on_a_link_line_are_renamed_too():
    sources = [compile_local(value, f"d{value}").replace(".o", ".cpp") for value in (1, 2)]
    link("-fsycl", f"-fsycl-targets={JIT}", "-fPIC", "-shared", *sources, options=["--strict"])
    assert len(symbols_of("app")) == 2
