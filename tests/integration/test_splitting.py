"""Splitting never changes results. tests/unit/plan/ has the rules by which kernels are divided."""

import pytest
from support import objects as o
from support.commands import images_of, inspect, kernels_of, link, output_of, plan, run
from support.objects import CPU, JIT
from support.tiers import full

pytestmark = pytest.mark.every_compiler


def plain_output(*words):
    run("icpx", *words, f"-Wl,-rpath,{o.prefix_of()}/lib", "-o", "plain")
    return output_of("./plain")


@pytest.mark.parametrize("target", [JIT, full(CPU)])
@pytest.mark.parametrize("split", ["auto", *map(full, ["per_source", "per_kernel", "off"])])
def test_same_results_as_the_plain_link(target, split):
    parts = [o.compiled("features.cpp", target, PART=part) for part in (1, 2)]
    words = ["-fsycl", f"-fsycl-targets={target}", f"-fsycl-device-code-split={split}", *parts]
    assert "syclink" not in link(*words, quiet=False).stderr  # a backend may have remarks
    assert output_of() == plain_output(*words)
    assert output_of().splitlines()[:2] == ["total 4", "total 13"]


@pytest.mark.full
@pytest.mark.parametrize("target", [JIT, CPU])
def test_kernels_that_share_a_device_global_share_a_unit(target):
    inputs = [o.main(), o.compiled("knob.cpp", target, OWNER=1), o.compiled("knob.cpp", target)]
    options = ["--device-targets", target]
    assert len(plan("-fsycl-device-code-split=per_kernel", *inputs, options=options)["units"]) == 1
    link(*inputs, options=options)
    assert output_of() == "11 11"


@pytest.mark.full
def test_private_state_does_not_follow_a_function_that_has_none():
    with open("count.cpp", "w") as file:
        file.write(
            '#include <cstdio>\nextern "C" int first(), second(), read_count();\n'
            'int main() { int a = first(), b = second(); printf("%d %d %d", a, b, read_count()); }'
        )
    run("g++", "-c", "count.cpp")
    counter = o.compiled("counter.cpp", HOST_READER=1)
    run("ar", "qcs", "lib.a", o.second_caller())
    inputs = ["count.o", o.caller("accumulate", JIT), counter, "lib.a"]
    assert len(plan(*inputs)["units"]) == 2
    link(*inputs)
    assert output_of() == "14 42 14"


@pytest.mark.full
def test_virtual_functions():
    o.needs((2025, 1))
    inputs = ["-fsycl", o.main(), *(o.compiled("virtuals.cpp", PART=part) for part in (1, 2))]
    assert "one unit: it uses virtual functions" in plan(*inputs)["notes"][0]
    link(*inputs)
    assert output_of() == plain_output("-fsycl-device-code-split=off", *inputs) == "4 4"


@pytest.mark.parametrize("flags", [full(["-O2"]), ["-O0", "-g"]])
def test_template_kernel_has_one_owner_and_raises_no_finding(flags):
    one = o.compiled("templated.cpp", JIT, "-O2", ENTRY="first", INPUT=1)
    other = o.compiled("templated.cpp", JIT, *flags, ENTRY="second", INPUT=2)
    link(o.main(), one, other, options=["--strict"])
    assert [image["kernels"] for image in inspect("app")["images"]] == [["_ZTS3AddILi5EE"]]
    assert output_of() == "6 7"


@pytest.mark.parametrize(
    ("split", "images"), [full("off", 1), full("per_source", 2), ("per_kernel", 3)]
)
def test_split_mode_is_honoured(split, images):
    inputs = [o.main(), o.caller(), o.library("-O2", EXTRA_KERNEL=1, targets=JIT)]
    link(f"-fsycl-device-code-split={split}", *inputs, options=["--device-targets", JIT])
    assert len(kernels_of("app")) == 3
    assert len(inspect("app")["images"]) == images
    assert output_of() == "42 22"


def heavy(prelude, expression, *flags):
    """first() has one kernel among enough others for the source to be cut."""
    others = " ".join(
        f"on_device<Pad<{n}>>(1, [](int x) {{ return x + {n}; }});" for n in range(100)
    )
    prelude = f"template <int> class Pad;\nvoid padding() {{ {others} }}\n{prelude}"
    return [o.main(), o.returning(expression, prelude, CPU, *flags), f"-fsycl-targets={CPU}"]


def test_source_is_cut_if_all_of_it_is_recognised():
    assert len(plan(*heavy("", "x"))["units"]) > 1


@pytest.mark.full
def test_call_through_a_pointer_makes_one_unit():
    prelude = """static int up(int x) { return SIDE(x + 1, -1); }
                 static int down(int x) { return SIDE(x - 1, -1); }"""
    call = "({ int (*volatile f)(int) = x > 3 ? up : down; f(x); })"
    inputs = heavy(prelude, call, "-Xclang", "-fsycl-allow-func-ptr")
    planned = plan(*inputs)
    assert len(planned["units"]) == 1
    assert "is one unit: it uses a call through a pointer" in planned["notes"][0]
    link(*inputs, quiet=False)
    assert output_of() == "15"


@pytest.mark.full
def test_unknown_list_makes_one_unit():
    planned = plan(*heavy("__attribute__((constructor)) SYCL_EXTERNAL void early() {}", "x"))
    assert len(planned["units"]) == 1
    assert "bitcode that Syclink does not recognise" in planned["notes"][0]


@pytest.mark.full
def test_uncalled_functions_stay_if_the_flag_asks():
    inputs = [o.main(), o.first(JIT), o.function(targets=JIT)]
    flags = ["-fsycl", "-fsycl-device-code-split=off", "-fno-sycl-remove-unused-external-funcs"]
    link(*inputs, *flags)
    assert output_of() == plain_output(*inputs, *flags) == "11"
    for program in ("app", "plain"):
        assert any(b"_Z5scalei" in image for image in images_of(program, JIT))
