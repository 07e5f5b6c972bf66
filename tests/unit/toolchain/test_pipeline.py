"""A pipeline must run what its identity stands for."""

from pathlib import Path

import pytest
from support.recorded_compiler import AMD, DEVICE_LINK, JIT, NVIDIA, PVC, icpx, unit  # noqa: F401
from syclink.errors import ToolError, UsageError
from syclink.targets.parse import parse_target
from syclink.toolchain.identity.ingredients import CONTENT, DERIVED, VERSION, WORDS
from syclink.toolchain.link.pipeline import pipeline_in_compile

# ruff: noqa: F811 - the fixture is imported

LINKING, EXPORTING = "-fsycl-allow-device-image-dependencies", "-ftarget-export-symbols"


def pipeline(icpx, planned=None, **link):
    return icpx.builder(**link)[1].pipeline((planned or unit()).kind)


@pytest.mark.parametrize(
    ("planned", "flags"),
    [
        (unit(), []),
        (unit(split="off"), ["-fsycl-device-code-split=off"]),
        (unit(imports=("f",)), [LINKING]),
        (unit(exports=("f",)), [LINKING]),
        (unit(PVC, imports=("f",)), [LINKING]),
        (unit(PVC, exports=("f",)), [LINKING, EXPORTING]),
    ],
)
def test_driver_is_asked_with_the_flags_of_the_units_link(icpx, planned, flags):
    icpx.added_flags = (("--no-offload-new-driver",),)
    found = pipeline(icpx, planned, flags=["-O1"])
    expected = ["-fsycl", "-fsycl-link", "-fPIC", "-Wno-unused-command-line-argument"]
    expected += [f"-fsycl-targets={planned.code.target}", "-O1", *flags]
    assert expected in icpx.dry_runs
    assert found.flags == [*expected, "--no-offload-new-driver"]
    assert found.bundle_id == f"sycl-{planned.code.target}"


def test_device_libraries_and_missing_tools_are_listed(icpx):
    found = pipeline(icpx, unit(NVIDIA))
    assert (found.libraries, found.missing_tools) == (
        [f"{icpx.prefix}/lib/libsycl-crt.bc"],
        ["ptxas"],
    )


def test_driver_is_told_where_cuda_is(icpx, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert f"--cuda-path={tmp_path}" in pipeline(icpx, unit(NVIDIA)).flags


def test_backend_option_that_reaches_no_tool_is_refused(icpx):
    with pytest.raises(UsageError, match="cannot reach the backend"):
        pipeline(icpx, unit(AMD), options=[f"--backend-options={AMD}=--lto-O1"])


def test_driver_that_would_unbundle_nothing_is_refused(icpx):
    icpx.prints("-targets=host-", "-targets=")
    with pytest.raises(ToolError, match=r"icpx cannot link for spir64.*would unbundle nothing"):
        pipeline(icpx)


@pytest.mark.parametrize("spelling", ["--image=profile=sm_80", "--image3=kind=elf,sm=80"])
@pytest.mark.parametrize("tool", ["fatbinary", "ptxas"])
def test_fatbinary_needs_a_wrapper_only_for_its_old_options(icpx, tool, spelling):
    icpx.prints("ptxas -m64", f"/cuda/{tool} {spelling}")
    is_old = tool == "fatbinary" and "profile" in spelling
    assert pipeline(icpx, unit(NVIDIA)).fatbinary == ("/cuda/fatbinary" if is_old else "")


def test_piece_is_compressed_harder_by_the_same_steps(icpx):
    icpx.prints("-kind=sycl", "-offload-compress -kind=sycl")
    whole, piece = pipeline(icpx), pipeline(icpx, unit(is_piece=True))
    wrapper, compiler = whole.steps.wrap
    assert piece.steps.wrap == [[*wrapper, "-offload-compression-level=19"], compiler]
    assert piece.ingredients == whole.ingredients | {"the compression level": (CONTENT, ["19"])}


def test_piece_that_the_driver_links_is_compressed_as_usual(icpx):
    icpx.prints("-kind=sycl", "-offload-compress -kind=sycl")
    icpx.prints("-drop_titles", "-an-unknown-step")
    assert pipeline(icpx).steps is None
    assert icpx.key(unit(is_piece=True)) == icpx.key()


def test_ingredients_are_named_for_explain(icpx, monkeypatch):
    monkeypatch.setenv("IGC_File", "named")
    Path("named").touch()
    linker = icpx.builder(flags=["-O1"])[1]
    found = linker.ingredients(unit().kind, "work")
    kinds = {
        "the compiler's version": VERSION,
        "the driver's commands": DERIVED,
        "the compiler's configuration": CONTENT,
        "the toolchain's llvm-spirv": CONTENT,
        "the file named": CONTENT,
        "flag": WORDS,
        "variable": WORDS,
    }
    assert {name: found[name][0] for name in kinds} == kinds
    assert "-O1" in found["flag"][1]
    assert "IGC_File=named" in found["variable"][1]
    assert "the driver's own link" not in found
    by_driver = found | {"the driver's own link": (CONTENT, ["used"])}
    assert linker.ingredients(unit().kind, "a,b") == by_driver


def test_link_inside_a_compile_has_an_identity_of_its_commands_tools_and_files(icpx):
    """With -fno-sycl-rdc, the compile's own dry run has the steps."""
    merging = [
        "ROOT/bin/llvm-link ROOT/lib/libsycl-crt.bc -o TMP/libraries.bc",
        "ROOT/bin/llvm-link -only-needed TMP/a.bc TMP/libraries.bc -o TMP/b.bc",
    ]

    def find():
        run = icpx.parsed("\n".join([*merging, *DEVICE_LINK.splitlines()[3:]]))
        return pipeline_in_compile(icpx.compiler(), parse_target(JIT), run, run.commands[1][2])

    icpx.prints("-split=auto", "-split=auto @for-split")
    icpx.prints("-spirv-max", "@for-backend -spirv-max")
    changes = [
        lambda: icpx.edits.append(("-O2", "-O0")),
        lambda: icpx.change("bin/llvm-spirv"),
        Path("for-split").touch,
        Path("for-backend").touch,
    ]
    seen = [find().identity]
    for change in changes:
        assert find().identity == seen[-1]
        change()
        assert find().identity not in seen
        seen.append(find().identity)
    icpx.prints("-drop_titles", "-an-unknown-step")
    assert find().steps is None
