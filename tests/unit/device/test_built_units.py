"""What the builder makes of a backend's output: findings, errors, and entries in the cache."""

import functools
from pathlib import Path

import pytest
from support.commands import ROOT
from support.recorded_compiler import CPU, JIT, NVIDIA, icpx, unit  # noqa: F401
from support.written_images import Image, device_object, machine_code, nvidia_image, spirv
from syclink.cache.entries import UNITS
from syclink.errors import InputError, ReportedError, ToolError
from syclink.formats.files import View
from syclink.formats.stored.interface import KernelPrint, Offer
from syclink.inputs.catalog import Blob
from syclink.inputs.summaries import Summaries
from syclink.plan.findings import finding
from syclink.plan.model import Plan
from syclink.summary import KERNEL
from syclink.summary.workers import summarize_bitcode
from syclink.targets.parse import parse_target, parse_targets

# ruff: noqa: F811 - the fixture is imported

A, B, SM_90 = "_ZTS1A", "_ZTS1B", "nvidia_gpu_sm_90"


@functools.cache
def summary_of_two_kernels():
    """Findings look up their kernels in the module's summary."""
    known = summarize_bitcode(View.of_file(f"{ROOT}/tests/samples/icpx-2025.3/kernel-spir64.bc"))
    kernel = next(each for each in known.symbols.values() if each.kind == KERNEL)
    return known._replace(symbols=dict.fromkeys((A, B), kernel._replace(mentions=())))


@pytest.fixture
def build(icpx, monkeypatch):
    """Builds one batch in a new link. `output` is what the tools write, or a function for that."""
    monkeypatch.setattr(Summaries, "summary", lambda *_: summary_of_two_kernels())
    Path("work").mkdir()

    def build(output, *batch, messages="", plan=None, **link):
        builder, linker, compiler = icpx.builder(**link)
        builder.extractor.for_backend = lambda *_: b"bitcode"

        def link_together(parts, *_):
            assert parts == [(each.kind, b"bitcode") for each in batch]
            return output() if callable(output) else output, messages

        linker.link_together, batch = link_together, batch or (unit(),)
        with compiler.cache:
            return builder.build_objects(Plan(batches=(batch,), **plan or {}))

    return build


def names(device):
    return [(each.name, each.symbol) for each in device.findings]


def no_tool_may_run():
    raise AssertionError("the unit was built again")


def test_unit_is_cached_under_its_key_and_built_again_under_another(icpx, build):
    first, second = device_object(Image([A])), device_object(Image([A]), Image([B]))
    device = build(first)
    assert (device.findings, device.interface, device.objects[0].key) == ([], b"", icpx.key())
    assert icpx.builder()[0].is_cached((unit(),))
    assert Path(build(no_tool_may_run).objects[0].path).read_bytes() == first
    icpx.change("bin/llvm-spirv")
    assert not icpx.builder()[0].is_cached((unit(),))
    (built,) = build(second).objects
    assert (Path(built.path).read_bytes(), built.image_count) == (second, 2)


def test_another_version_of_syclink_builds_the_unit_again(icpx, build, monkeypatch):
    build(device_object(Image([A])))
    monkeypatch.setattr("syclink.cache.entries.__version__", "another")
    assert not icpx.builder()[0].is_cached((unit(),))


def test_tools_run_at_fixed_addresses(build, monkeypatch):
    """Otherwise the translator's output could differ under one key."""
    calls = []
    monkeypatch.setattr("syclink.process.fix_addresses", lambda: calls.append("fixed"))
    build(lambda: calls.append("linked") or device_object(Image([A])))
    assert calls == ["fixed", "linked"]


def test_cached_unit_repeats_its_findings_and_warnings(build, capsys):
    planned = unit(CPU, [A, B], unknown_builtins=("f",))
    output = device_object(Image([A], machine_code([A], ["f"]), CPU))
    for tools in (output, no_tool_may_run):
        device = build(tools, planned, messages="a warning\n")
        assert names(device) == [("kernel-dropped", B), ("undefined-device-symbol", "f")]
        assert capsys.readouterr().err == "a warning\n"


DAMAGE = {
    "empty image": (unit(), [Image([A], b"")], "empty"),
    "zeros": (unit(), [Image([A], bytes(64))], "empty"),
    "cut short": (unit(), [Image([A], spirv([A])[:-4])], "cut short"),
    "later image cut short": (unit(), [Image([A]), Image([B], spirv([B])[:-4])], "cut short"),
    "listed kernel without code": (unit(), [Image([A], spirv([B]))], "kernel"),
    "no image": (unit(), [], f"no image lists the kernel {A}"),
    "kernel lost from SPIR-V": (unit(JIT, [A, B]), [Image([A])], f"lists the kernel {B}"),
    "kernel lost from the list": (
        unit(NVIDIA, [A, B]),
        [nvidia_image("sm_80", [A], defined=[A, B]), nvidia_image("sm_80", ["_ZTS1C"])],
        f"no image lists the kernel {B}",
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_image_stops_the_link_and_is_not_cached(icpx, build, damage):
    planned, images, message = DAMAGE[damage]
    with pytest.raises(InputError, match=f"^unit u.*{message}"):
        build(device_object(*images), planned)
    assert icpx.compiler().cache.files(UNITS) == []


def test_finished_images_are_checked_too(icpx, build):
    def finished(image, digest):
        planned = unit(finished=True, code={"digest": digest})
        code = {planned.code.slices[0].module: Blob("a.o", "", 0, 0, device_object(image))}
        return build(no_tool_may_run, planned, code=code)

    assert finished(Image([A]), "whole").findings == []
    assert not any("-fsycl-link" in words for words in icpx.dry_runs)
    with pytest.raises(InputError, match=r"^a\.o.*cut short"):
        finished(Image([A], spirv([A])[:-4]), "cut")


def test_image_must_have_the_variables_that_it_lists(build):
    image = nvidia_image("sm_80", [A], variables=["_Z4kept", "_Z4lost"], defined=[A, "_Z4kept"])
    unknown_format = image._replace(entries=[B], code=b"a format of the future", variables=["_Z1x"])
    device = build(device_object(image, unknown_format), unit(NVIDIA))
    assert names(device) == [("lost-device-variable", "_Z4lost")]


def test_kernel_that_is_dropped_for_one_architecture_of_a_batch(build):
    output = device_object(nvidia_image("sm_80", [A]), nvidia_image("sm_90", [A, B]))
    device = build(output, unit(NVIDIA, [A, B]), unit(SM_90, [A, B]))
    assert device.objects[0].dropped == [[B], []]
    assert names(device)[0] == ("kernel-dropped", B)
    assert f"left out for {NVIDIA}" in device.findings[0].message


@pytest.mark.parametrize(
    ("planned", "image", "undefined"),
    [
        (unit(), Image([A], spirv([A], ["g", "f"])), ["f", "g"]),
        (unit(), Image([A], spirv([A], ["__devicelib_exit", "__spirv_BuiltInWorkgroupId"])), []),
        (unit(imports=("f",)), Image([A], spirv([A], ["f", "g"])), ["g"]),
        (unit(may_lack=("f",)), Image([A], spirv([A], ["f", "g"])), ["g"]),
        (unit(NVIDIA), nvidia_image("sm_80", [A], ["f", "vprintf"]), ["f"]),
        (unit(CPU, unknown_builtins=("f", "g")), Image([A], machine_code([A], "fh"), CPU), ["f"]),
    ],
)
def test_symbols_that_nothing_will_supply(build, planned, image, undefined):
    found = names(build(device_object(image), planned))
    assert found == [("undefined-device-symbol", name) for name in undefined]


@pytest.mark.parametrize(
    ("order", "name"),
    [(("sm_80", "sm_90"), "rival-images"), (("sm_90", "sm_80"), "unmerged-images")],
)
def test_images_of_which_the_runtime_takes_the_wrong_one(build, order, name):
    output = device_object(*(nvidia_image(each, [A]) for each in order))
    assert names(build(output, unit(NVIDIA), unit(SM_90))) == [(name, "")]


@pytest.mark.parametrize(
    ("named", "reported", "expected"),
    [
        (SM_90, None, []),
        (NVIDIA, None, ["no-matching-target"]),
        (f"{NVIDIA},{SM_90}", None, ["missing-target"]),
        (f"{JIT},{SM_90}", None, ["missing-target"]),
        ("intel_gpu_pvc", None, ["no-matching-target"]),
        (NVIDIA, ("missing-target", "a.o"), []),
        (NVIDIA, ("missing-target", "b.o"), ["no-matching-target"]),
        (NVIDIA, ("cpu-only-call", "a.o"), ["no-matching-target"]),
    ],
)
def test_image_that_turns_out_not_to_run_on_a_named_target(build, named, reported, expected):
    earlier = (finding(reported[0], "", reported[1:]),) if reported else ()
    plan = {"named_targets": parse_targets(named), "findings": earlier}
    device = build(device_object(nvidia_image("sm_90", [A])), unit(NVIDIA), plan=plan)
    assert [each.name for each in device.findings] == expected


def test_dropped_kernel_is_not_also_reported_as_a_missing_target(build):
    output = device_object(nvidia_image("sm_80", [A]), nvidia_image("sm_90", [B]))
    plan = {"named_targets": parse_targets(f"{NVIDIA},{SM_90}")}
    device = build(output, unit(NVIDIA, [A, B]), unit(SM_90, [B]), plan=plan)
    assert names(device) == [("kernel-dropped", B)]


@pytest.mark.parametrize(
    ("said", "error"),
    [("cannot bind mystery", ReportedError), ("out of memory", ToolError)],
)
def test_backend_that_refuses_a_supposed_builtin(build, capsys, said, error):
    def fail():
        raise ToolError(said)

    with pytest.raises(error):
        build(fail, unit(CPU, unknown_builtins=("mystery",)))
    assert ("[undefined-device-symbol]: mystery" in capsys.readouterr().err) == ("mystery" in said)


def test_backend_that_lacks_a_spirv_builtin(build, capsys):
    def fail():
        raise ToolError("undefined reference to __spirv_Mystery")

    with pytest.raises(ReportedError):
        build(fail)
    assert "[undefined-device-symbol]: __spirv_Mystery" in capsys.readouterr().err


def test_named_file_that_changes_during_the_build_leaves_no_entry(icpx, build):
    def edit_and_link():
        Path("named").write_text("-edited")
        return device_object(Image([A]))

    Path("named").write_text("-a")
    with pytest.raises(InputError, match="named: it changed during the link"):
        build(edit_and_link, flags=["-Xs", "@named"])
    assert icpx.compiler().cache.files(UNITS) == []
    assert build(device_object(Image([A])), flags=["-Xs", "@named"]).findings == []


@pytest.mark.parametrize("is_installed", [True, False])
def test_key_without_a_tools_content_is_kept_from_the_remote_cache(
    icpx, build, monkeypatch, is_installed
):
    """A job launcher's machines may have a backend that this one lacks."""
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE", str(remote := Path("remote").absolute()))
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE_WRITE", "1")
    if is_installed:
        icpx.write("bin/ptxas", "tool")
    build(device_object(nvidia_image("sm_80", [A])), unit(NVIDIA))
    assert len(list(remote.glob("*/units/*/*"))) == is_installed


@pytest.mark.parametrize("kernels", [{}, {A: KernelPrint("digest", "options")}])
def test_kernel_record_is_written_only_for_kernels(build, kernels):
    plan = {"record": {parse_target(JIT): Offer({}, kernels, False)}}
    assert bool(build(device_object(Image([A])), plan=plan).record) == bool(kernels)
