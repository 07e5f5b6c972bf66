"""`-###` text in the shape of drivers after 2025.3, which cannot be installed for the tests."""

# ruff: noqa: E501 - one command a line

from pathlib import Path

import pytest
from syclink.targets.parse import parse_recorded, parse_target
from syclink.toolchain.libraries.library_paths import libraries_of, with_real_libraries
from syclink.toolchain.libraries.runtime import runtime_words
from syclink.toolchain.link.steps import recognise
from syclink.toolchain.probe.dry_run import parse_dry_run, uses_new_driver
from syclink.toolchain.probe.layout import layout_of
from syclink.toolchain.probe.spelling import bundle_ids

AMD_TRIPLE = "amdgpu9.0a-amd-amdhsa"
LOOP = "llvm-foreach --out-ext={2} --in-file-list={0} --in-replace={0} --out-file-list={1} --out-replace={1} --"
DEVICE_LINK = f"""
clang-offload-bundler -type=o -targets=host-x86_64-unknown-linux-gnu,sycl-{AMD_TRIPLE}-gfx90a -input=/scratch/probe.o -output=/scratch/h.o -output=/scratch/d.o -unbundle
llvm-link /scratch/d.o -o /scratch/a.bc --suppress-warnings
llvm-link -only-needed /scratch/a.bc ROOT/lib/dpcpp-7/sycl/devicelib.bc -o /scratch/b.bc --suppress-warnings
sycl-post-link -properties -symbols -o /scratch/c.table /scratch/b.bc
file-table-tform -extract=Code -drop_titles -o /scratch/c.txt /scratch/c.table
{LOOP.format("/scratch/c.txt", "/scratch/e.o", "o")} clang-23 -cc1 -mlink-builtin-bitcode ROOT/share/{AMD_TRIPLE}/libspirv.bc -o /scratch/e.o -x ir /scratch/c.txt
file-table-tform -replace=Code,Code -o /scratch/f.table /scratch/c.table /scratch/e.o
clang-offload-wrapper -o=/scratch/w.bc -kind=sycl -batch /scratch/f.table
clang-23 -cc1 -emit-obj -o /scratch/out -x ir /scratch/w.bc
"""


def dry_run(text):
    """Quote each line as the driver does."""
    lines = text.replace("ROOT", str(Path.cwd())).strip().splitlines()
    quoted = ("".join(f' "{word}"' for word in f"/opt/bin/{line}".split()) for line in lines)
    return parse_dry_run("clang version 23.0.0git\n" + "\n".join(quoted), "/scratch")


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    return [str(Path(name).absolute()) for name in names]


@pytest.mark.parametrize("inputs", ["/scratch/a.o {} -lstdc++", "{} /scratch/a.o -lstdc++"])
def test_runtime_given_by_path(tmp_path, inputs):
    touch("lib/libsycl.so.9.0.0")
    Path("lib/libsycl.so").symlink_to("libsycl.so.9.0.0")
    line = inputs.format("ROOT/lib/libsycl.so")
    run = dry_run(
        f"sycl-post-link /scratch/a.bc\nld -o /scratch/out crt1.o -L/usr/lib {line} -lgcc crtn.o"
    )
    layout = layout_of(run)
    assert (layout.runtime_folder, layout.runtime_abi) == (f"{tmp_path}/lib", "libsycl.so.9")
    words = runtime_words(run.commands[-1], layout.runtime_folder)
    assert words == [f"-L{tmp_path}/lib", "-lsycl", "-lstdc++"]


def test_device_libraries_in_their_new_folders(tmp_path):
    touch("lib/clang/23/lib/nvptx64-nvidia-cuda/libspirv.bc")
    ours = touch("lib/dpcpp-7/sycl/devicelib.bc", f"lib/clang/23/lib/{AMD_TRIPLE}/libspirv.bc")
    assert recognise(dry_run(DEVICE_LINK).commands) is None  # it names a file that is not there
    run = with_real_libraries(dry_run(DEVICE_LINK), f"{tmp_path}/lib")
    assert libraries_of(run) == ours
    assert ours[1] in recognise(run.commands).backend[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("sycl-post-link -prop", "opt /scratch/b.bc -o /scratch/b.bc\nsycl-post-link -prop"),
        ("/scratch/d.o -o /scratch/a.bc", "/scratch/d.o -internalize -o /scratch/a.bc"),
        ("--out-ext=o", "--out-ext=o --out-increment=x"),
        ("--out-ext=o", "--out-ext=o --out-dir=/dumps"),
        ("-extract=Code", "-extract=Code,Symbols"),
        ("-x ir /scratch/w.bc", "-x ir /scratch/w.bc\nllvm-objcopy /scratch/out"),
    ],
)
def test_any_other_step_is_left_to_the_driver(old, new):
    touch("lib/dpcpp-7/sycl/devicelib.bc", f"share/{AMD_TRIPLE}/libspirv.bc")
    assert recognise(dry_run(DEVICE_LINK).commands)
    assert recognise(dry_run(DEVICE_LINK.replace(old, new)).commands) is None


def test_new_offload_driver_is_known_by_its_tools():
    assert uses_new_driver(dry_run("clang-23 -cc1\nllvm-offload-binary -o /scratch/a.out"))
    assert uses_new_driver(dry_run("clang-linker-wrapper-23 /scratch/probe.o"))
    assert not uses_new_driver(dry_run(DEVICE_LINK))


def test_amd_bundle_id():
    (bundle_id,) = bundle_ids(dry_run(DEVICE_LINK))
    assert str(parse_recorded(bundle_id)) == "amd_gpu_gfx90a"


@pytest.mark.parametrize(
    ("triple", "name"),
    [
        (AMD_TRIPLE, "amd_gpu_gfx90a"),
        (f"hipv4-{AMD_TRIPLE}--gfx90a:xnack+", "amd_gpu_gfx90a:xnack+"),
        ("amdgpu10.30-amd-amdhsa", "amd_gpu_gfx1030"),
        ("amdgpu10.3-amd-amdhsa", "amd_gpu_gfx10-3-generic"),
        ("amdgpu11-amd-amdhsa", "amd_gpu_gfx11-generic"),
        ("amdgpu11-amd-amdhsa--gfx1100", "amd_gpu_gfx1100"),
        ("amdgpu-amd-amdhsa", "amdgcn-amd-amdhsa"),
    ],
)
def test_amd_triples(triple, name):
    assert str(parse_target(triple)) == name
