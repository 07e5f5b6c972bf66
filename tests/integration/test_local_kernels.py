"""Kernels that are named by file-local types get names of their own from `syclink compile`."""

import re
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import inspect, link, output_of, run, shared
from support.compiles import QUICK, ours
from support.objects import CPU, JIT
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


def compile_local(value, folder="."):
    Path(folder).mkdir(exist_ok=True)
    text = f"{QUICK}\nstatic void fill(int *p) {{ unnamed([=] {{ *p = {value}; }}); }}\n"
    Path(folder, "k.cpp").write_text(f"{text}void call{value}(int *p) {{ fill(p); }}\n")
    ours("icpx", "-fsycl", "-fPIC", "-c", Path(folder, "k.cpp").absolute(), cwd=folder)
    return f"{folder}/k.o"


def symbols_of(file):
    return [kernel["symbol"] for kernel in inspect(file)["kernels"]]


def test_names_depend_on_neither_the_checkout_nor_the_other_kernels(cache):
    (name,) = symbols_of(compile_local(1, "checkout"))
    link("-shared", "checkout/k.o")
    assert " 0 built" in link("-shared", compile_local(1, "other"), options=["--summary"]).stderr
    with open("other/k.cpp", "a") as file:
        file.write("void more(int *p) { entry<class More>([=] { *p = 0; }); }\n")
    ours("icpx", "-fsycl", "-c", "k.cpp", cwd="other")
    assert name in symbols_of("other/k.o")


def test_link_stops_if_two_objects_share_a_prefix():
    one, two = compile_local(1, "a"), compile_local(2, "b")
    expected = "error[duplicate-unique-prefix]"
    assert expected in link("-shared", one, two, status=1).stderr
    assert expected in link("-shared", one, *shared("b", two), status=1).stderr
    run("ld", "-r", one, two, "-o", "both.o")
    assert expected in link("-shared", "both.o", status=1).stderr
    link("-shared", one, *shared("a", shutil.copy(one, "copy.o")), options=["--strict"])


def test_sources_on_a_link_line_are_renamed_too():
    sources = [compile_local(value, f"d{value}").replace(".o", ".cpp") for value in (1, 2)]
    link("-fsycl", f"-fsycl-targets={JIT}", "-fPIC", "-shared", *sources, options=["--strict"])
    assert len(symbols_of("app")) == 2
