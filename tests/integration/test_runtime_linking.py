import pytest
from support import objects as o
from support.commands import inspect, link, output_of, plan, run, shared
from support.objects import CPU, JIT

pytestmark = pytest.mark.every_compiler
RUNTIME = ["--shared-linking", "runtime"]
ONLY_JIT = ["--device-targets", JIT]


@pytest.fixture
def capable():
    o.needs((2025, 1))


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_replacing_the_library_changes_the_result(capable, driver):
    keywords = {"options": [*RUNTIME, *ONLY_JIT], "driver": driver}
    scale = shared("scale", o.function(DEVICE_ONLY=1), **keywords)
    link("-Wl,--as-needed,--gc-sections", o.main(), o.device_only_caller(), *scale, **keywords)
    assert [each["name"] for each in inspect("app")["imports"]] == ["scale(int)"]
    assert output_of() == "42"
    shared("scale", o.function(body="5*x", DEVICE_ONLY=1), **keywords)
    assert output_of() == "70"


@pytest.mark.full
def test_chain_and_calls_within_the_program(capable):
    options = [*RUNTIME, *ONLY_JIT]
    inner = shared("scale", o.function(), options=options)
    outer = shared(
        "outer", o.function("outer", "scale(x)+1", CALLEE="scale"), *inner, options=options
    )
    local = o.function("local", "outer(x)+100", JIT, CALLEE="outer")
    link(o.main(), o.caller("local", JIT), local, *outer, options=options)
    assert output_of() == "143"
    shared("scale", o.function(body="5*x"), options=options)
    assert output_of() == "171"


def test_other_targets_fall_back_to_copying():
    options = [*RUNTIME, "--device-targets", CPU]
    inputs = [
        o.main(),
        o.caller(targets=o.EVERY),
        *shared("scale", o.function(targets=o.EVERY), options=options),
    ]
    document = plan(*inputs, options=options)
    assert [call["linking"] for call in document["calls"]] == ["copy"]
    assert f"the SYCL runtime cannot link {CPU} images" in document["notes"][0]
    link(*inputs, options=options)
    assert output_of() == "42"


def test_intel_gpus_fall_back_while_the_runtime_lacks_the_dynamic_link(capable):
    target = "intel_gpu_tgllp"
    scale = shared("scale", o.function(targets=target), options=RUNTIME)
    notes = plan(o.main(), o.caller("scale", target), *scale, options=RUNTIME)["notes"]
    assert "lacks urProgramDynamicLinkExp" in notes[0]


def test_library_linked_for_copying_is_copied():
    inputs = [o.main(), o.caller(), *shared("scale", o.function())]
    (note,) = plan(*inputs, options=[*RUNTIME, *ONLY_JIT])["notes"]
    assert ("was not linked with" if o.release() >= (2025, 1) else "needs icpx 2025.1") in note
    link(*inputs, options=[*RUNTIME, *ONLY_JIT])
    assert output_of() == "42"


def test_plain_library_with_exported_images_is_used_unasked(capable):
    flags = ["-fsycl", "-shared", "-fsycl-allow-device-image-dependencies"]
    run(
        "icpx",
        *flags,
        o.function(targets=o.EVERY),
        f"-Wl,-rpath,{o.prefix_of()}/lib",
        "-o",
        "libscale.so",
    )
    inputs = [
        "-Wl,--as-needed",
        o.main(),
        o.real_caller(),
        "-L.",
        "-lscale",
        "-Wl,-rpath,$ORIGIN",
    ]
    link(*inputs, options=ONLY_JIT)
    assert output_of() == "42"
    assert (
        "no-device-interface" in link(*inputs, options=["--device-targets", CPU], status=1).stderr
    )
