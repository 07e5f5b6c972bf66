"""How inspect and check present many kernels and many files."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support import objects as o
from support.commands import inspect, link, run
from support.objects import CPU, JIT

MANY = """
    namespace sycl { inline namespace _V1 { namespace detail {
    template <class> class __pf_kernel_wrapper;
    }}}
    namespace a_library::with_a_long_name::and_a_longer_one_inside_it {
    template <int, class> class Add;
    class AnArgumentWhoseNameTakesUpAGoodPartOfTheLineAllByItself;
    }
    using namespace a_library::with_a_long_name::and_a_longer_one_inside_it;
    #ifdef __SYCL_DEVICE_ONLY__
    template <int N> void define(int *cell) {
      using Name = Add<N, AnArgumentWhoseNameTakesUpAGoodPartOfTheLineAllByItself>;
      define_kernel<Name>([=] { *cell = N; });
      define_kernel<sycl::detail::__pf_kernel_wrapper<Name>>([=] { *cell = -N; });
      if constexpr (N > 1) define<N - 1>(cell);
    }
    void all(int *cell) { define<120>(cell); }
    #endif
"""


@pytest.fixture
def many():
    link("-shared", o.from_text("many", MANY), output="libmany.so")
    return "libmany.so"


def lines_of(*words, columns=70):
    return run("syclink", "inspect", *words, env={"COLUMNS": columns}).stdout.splitlines()


def write_wheel(name, files):
    with zipfile.ZipFile(name, "w") as wheel:
        for member, path in files.items():
            wheel.write(path, member)


def test_large_file_is_summarized_and_fits(many):
    lines = lines_of(many)
    assert lines[1] == "  240 kernels (120 wrappers among them), 0 exports, 0 imports"
    assert ["120", "Add<...>"] in map(str.split, lines_of(many, columns=60))
    assert len(lines) < 12
    assert max(map(len, lines)) <= 70
    everything = [line.strip() for line in lines_of("--all", many)]
    assert {kernel["name"] for kernel in inspect(many)["kernels"]} <= set(everything)


def test_filter_lists_each_match_once(many):
    lines = lines_of("--filter", "add<11*argument", many)
    assert len([line for line in lines if line.startswith("    Add<11")]) == 11
    assert len(lines) == 5 + 11
    assert max(map(len, lines)) <= 70
    (file,) = json.loads("".join(lines_of("--json", "--filter=Add<7,", many)))["files"]
    assert len(file["kernels"]) == 2
    assert lines_of("--filter=absent", many)[-1] == "No name matches the filter."


def test_wheels_and_folders(many):
    Path("dist").mkdir()
    members = {f"package/{'deep/' * 20}lib{number}.so": many for number in range(4)}
    write_wheel("dist/p.whl", members | {"package/tool": shutil.which("ls")})
    for path in ("dist", "dist/p.whl"):
        lines = lines_of(path)
        assert lines[0] == "5 files, 4 with device code: 240 kernels, for spir64"
        assert sum(line.endswith(".so") and "syclink" in line for line in lines) == 4
        assert max(map(len, lines)) <= 70
    printed = json.loads("".join(lines_of("--json", "--extract=images", "dist")))
    assert printed["files"][-1]["file"] == "dist/p.whl!package/tool"
    extracted = [image["extracted"] for file in printed["files"] for image in file["images"]]
    assert len(list(Path("images").iterdir())) == len(extracted) >= 4


def test_check_groups_notes_and_counts_their_files():
    link("-shared", o.first(JIT), output="whole.so")
    for number in range(7):
        run("objcopy", "--remove-section=.tgtsym", "whole.so", f"lib{number}.so")
    result = run("syclink", "check", ".")
    assert result.stderr.count("note[not-checked]") == 1
    assert "likewise   6 more, in lib1.so" in result.stderr
    last = "passed: files 8, linked kernels 1, files not fully checked 7\n"
    assert result.stdout == run("syclink", "check", "--allow=not-checked", ".").stdout == last
    printed = json.loads(run("syclink", "check", "--json", ".").stdout)
    assert len(printed["findings"]) == len(printed["not_fully_checked"]) == 7


def test_check_takes_more_files_than_the_soft_limit_on_descriptors():
    link("-shared", o.first(JIT), output="lib.so")
    for number in range(80):
        shutil.copy("lib.so", f"lib{number}.so")
    assert "files 81" in run("sh", "-c", "ulimit -Sn 50; syclink check .").stdout


def test_sarif_as_github_reads_it():
    link("-shared", o.first(JIT), output="allowed.so")
    shutil.copy("allowed.so", "a b.so")
    write_wheel("p.whl", {"one.so": "a b.so", "two.so": "a b.so"})
    words = ["--format=sarif", "--device-targets=sm_80", "--allow=target-not-covered:allowed.so"]
    (sarif,) = json.loads(run("syclink", "check", *words, Path.cwd(), status=1).stdout)["runs"]
    places = [each["locations"][0]["physicalLocation"] for each in sarif["results"]]
    assert [each["artifactLocation"]["uri"] for each in places] == ["a%20b.so", "p.whl", "p.whl"]
    assert all(each["region"]["startLine"] == 1 for each in places)
    prints = {each["partialFingerprints"]["primaryLocationLineHash"] for each in sarif["results"]}
    assert len(prints) == 3


def link_for_cpu(march, targets=CPU):
    link(o.main(), o.first(targets), options=[f"--backend-options={CPU}=-march={march}"])
    return {image["instruction_set"] for image in inspect("app")["images"]} - {None}


@pytest.mark.full
def test_instruction_set_is_shown():
    for march in ("sse4.2", "avx", "avx2", "avx512"):
        assert link_for_cpu(march) == {march}
    assert link_for_cpu("spr") == {"avx512 (spr)"}
    assert "  spir64_x86_64 needs a processor with avx512 (spr)" in lines_of("app")


@pytest.mark.full
def test_older_processor_refuses_the_image_and_does_not_fall_back():
    older = {"CL_CONFIG_CPU_TARGET_ARCH": "corei7-avx"}
    link_for_cpu("avx", f"{JIT},{CPU}")
    assert run("./app", env=older).stdout == "11\n"
    link_for_cpu("avx2", f"{JIT},{CPU}")
    assert "INVALID_BINARY" in run("./app", env=older, status="failure").stderr


def test_every_output_shows_the_users_lambda_and_json_the_full_name():
    text = """
        namespace Kokkos {
        template <class, class Body> struct Wrapper {
          Body body;
          void operator()() const { body(); }
        };
        template <int...> struct Policy;
        template <class Name, class Task> [[clang::sycl_kernel]] void launch(const Task &t) { t(); }
        template <class Body> void parallel_for(Body body) {
          using Range = Policy<1000001, 1000002, 1000003, 1000004, 1000005, 1000006, 1000007>;
          using Task = Wrapper<Range, Wrapper<Range, Body>>;
          launch<Task>(Task{{body}});
        }}
        void fill(int *cell) { Kokkos::parallel_for([=] { *cell = 1; }); }"""
    inputs, short = ["-shared", o.from_text("wrapped", text)], "fill(...)::{lambda#1}"
    outputs = [
        run("syclink", "plan", "--", "icpx", *inputs).stdout,
        link(*inputs, options=["--device-targets=sm_80"], status=1).stderr,
        link(*inputs, "-g", options=["--summary", "--explain"]).stderr,
        *(run("syclink", command, "app").stdout for command in ("inspect", "report")),
    ]
    assert all(short in each and "1000007" not in each for each in outputs), outputs
    assert "1000007" in run("syclink", "report", "--json", "app").stdout
    sarif = run("syclink", "check", "--format=sarif", "--device-targets=sm_80", "app", status=1)
    assert "fill(...)::{{lambda#1}} in Wrapper" in sarif.stdout
