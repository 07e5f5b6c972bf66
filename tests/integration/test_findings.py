from pathlib import Path

import pytest
from support import objects as o
from support.commands import (
    ROOT,
    images_of,
    kernels_of,
    link,
    output_of,
    plan,
    run,
    shared,
)
from support.images import assert_complete
from support.objects import AMD, CPU, JIT, NVIDIA
from support.tiers import full

WAVE32 = "amd_gpu_gfx1032"


def test_strict_and_allow():
    inputs = [o.main(), o.first(o.EVERY), o.second(JIT)]
    assert "warning[missing-target]" in link(*inputs, quiet=False).stderr
    link(*inputs, options=["--strict"], status=1)
    link(*inputs, env={"SYCLINK_OPTIONS": "--strict"}, status=1)
    link(*inputs, options=["--strict", "--allow", "missing-target"])
    link(*inputs, options=["--strict", "--allow=missing-target:B.o"])
    link(*inputs, options=["--strict", "--allow=missing-target:other.o"], status=1)
    link(*inputs, options=["--strict", "--allow=kernel-dropped"], status=1)
    result = link(*inputs, options=["--allow=kernel-name-conflit"], status=2)
    assert "did you mean 'kernel-name-conflict'?" in result.stderr


def test_library_built_without_syclink():
    run("icpx", "-fsycl", "-shared", o.function(), "-o", "libscale.so")
    message = link(o.main(), o.caller(), "./libscale.so", status=1).stderr
    assert "error[no-device-interface]: scale(int) is in libscale.so" in message


def test_two_definitions_of_a_device_function():
    rivals = [o.function(DEVICE_ONLY=1), o.function(body="5*x", DEVICE_ONLY=1)]
    message = link(o.main(), o.caller(), *rivals, status=1).stderr
    assert "error[duplicate-device-symbol]: scale(int)" in message


def test_kernel_dropped_for_a_missing_aspect():
    o.needs_ocloc()
    inputs = [o.main(), o.compiled("doubles.cpp", "intel_gpu_tgllp")]
    for _ in ("built", "cached"):
        message = link(*inputs, quiet=False).stderr
        assert "warning[kernel-dropped]: kernel first::Precise" in message
        assert "fp64" in message
    assert kernels_of("app") == {"first::Plain": ["intel_gpu_tgllp"]}
    assert "warning[kernel-dropped]" in run("syclink", "check", "app").stderr
    run("syclink", "check", "--strict", "app", status=1)
    run("syclink", "check", "--strict", "--allow=kernel-dropped", "app")
    link(*inputs, options=["--strict"], status=1)


@pytest.mark.every_compiler
@pytest.mark.parametrize("target", [NVIDIA, AMD])
def test_missing_builtin(cache, target):
    inputs = [
        o.main(),
        o.caller(targets=o.EVERY),
        o.compiled("needs_builtin.cpp", f"{NVIDIA},{AMD}"),
    ]
    message = link(*inputs, options=["--device-targets", target], status=1).stderr
    assert (
        f"error[missing-builtin]: this compiler has no __spirv_GroupNonUniformQuadSwap for {target}"
        in message
    )
    assert "feature    algorithms on non-uniform groups" in message
    assert "kernel Call" in message
    assert "found for  spir64" in message
    assert not list(cache.glob("*/units"))


@pytest.mark.full
@pytest.mark.every_compiler
@pytest.mark.parametrize("target", [NVIDIA, AMD])
def test_library_calls_are_not_missing_builtins(target):
    if target == AMD:
        o.needs((2025, 1))
    parts = [
        o.compiled("features.cpp", f"{NVIDIA},{AMD}", "-DNDEBUG", PART=part) for part in (1, 2)
    ]
    link(*parts, options=["--strict", "--device-targets", target])
    assert_complete("app", target, "_ZTS7Bundled")


@pytest.mark.full
@pytest.mark.every_compiler
@pytest.mark.parametrize("target", [WAVE32, AMD])
def test_ballot_groups_link_for_amd(target):
    inputs = [o.main(), o.compiled("ballot.cpp", target, GROUPS=1)]
    link(*inputs)
    assert_complete("app", target, "_ZTSZ5firstE4Poll")
    if o.release() == (2025, 3):
        note = (
            f"{target} lacks __spirv_GroupNonUniformBallotBitCount, so Syclink's fallback is linked"
        )
        assert plan(*inputs)["notes"] == [note]


@pytest.mark.full
@pytest.mark.every_compiler
def test_group_ballot_by_triple_and_backend_option():
    backend = ["-Xsycl-target-backend", "--offload-arch=gfx1032"]
    inputs = [o.main(), o.compiled("ballot.cpp", "amdgcn-amd-amdhsa", *backend)]
    words = ["-fsycl", "-fsycl-targets=amdgcn-amd-amdhsa", *backend, *inputs]
    assert plan(*words)["notes"] == []
    link(*words)
    assert_complete("app", WAVE32, "_ZTSZ5firstE4Poll")


@pytest.mark.parametrize(("target", "source"), [full(WAVE32, "ballot.cpp"), (AMD, "vote.cpp")])
def test_ballot_fallback_against_a_library_that_lacks_it(target, source):
    real = o.prefix_of() / "lib/clc/remangled-l64-signed_char.libspirv-amdgcn-amd-amdhsa.bc"
    copy = Path("libspirv.bc").absolute()
    copy.write_bytes(
        real.read_bytes().replace(
            b"29__spirv_GroupNonUniformBallot", b"29__spirv_GroupNonUniformBallox"
        )
    )
    flags = ["-fsycl", f"-fsycl-targets={target}", f"-fsycl-libspirv-path={copy}", o.sdk_flags()[1]]
    run("icpx", *flags, "-c", o.SOURCES / source, "-o", "ballot.o")
    plain = run("icpx", *flags, o.main(), "ballot.o", status="failure")
    assert "__spirv_GroupNonUniformBallot" in plain.stderr
    assert "lacks __spirv_GroupNonUniformBallot," in plan(*flags, o.main(), "ballot.o")["notes"][0]
    link(*flags, o.main(), "ballot.o")
    assert_complete("app", target, "_ZTSZ5firstE4Poll")


@pytest.mark.full
def test_users_own_builtin_wins():
    inputs = [o.main(), o.compiled("ballot.cpp", WAVE32, GROUPS=1)]
    symbol = plan(*inputs)["units"][0]["fallbacks"][0]["symbol"]
    inputs.append(o.compiled("own_bit_count.cpp", WAVE32, SYMBOL=f'"{symbol}"'))
    assert plan(*inputs)["units"][0]["fallbacks"] == []
    link(*inputs)
    assert any((0x5EED1234).to_bytes(4, "little") in image for image in images_of("app", WAVE32))


@pytest.mark.full
@pytest.mark.parametrize("lanes", [32, 64])
def test_bit_count_agrees_with_the_cpu_devices_builtin(lanes):
    fallbacks = ROOT / "python/syclink/toolchain/libraries/fallbacks"
    header = hash_of(fallbacks / "ballot_bits.hpp")
    link(
        o.main(),
        o.compiled("bit_count_check.cpp", JIT, f"-I{fallbacks}", LANES=lanes, HEADER=header),
    )
    assert output_of() == str(3 * 50 * lanes)


def hash_of(path):
    return run("cksum", path).stdout.split()[0]


@pytest.mark.full
def test_bitcode_from_a_newer_compiler():
    inputs = [o.main(), o.caller("scale", JIT, version="2024.2.1"), o.function()]
    message = link(*inputs, env=o.environment_of("2024.2.1"), status=1).stderr
    assert "error[newer-bitcode]" in message
    assert "2025.3" in message


@pytest.mark.full
def test_older_runtime_is_a_finding_but_older_device_functions_serve():
    old = o.environment_of("2024.2.1")
    kernel = o.first(JIT, version="2024.2.1")
    assert "error[runtime-abi-mismatch]" in link(o.main(), kernel, status=1).stderr
    message = link(o.main(), o.second(), *shared("old", kernel, env=old), status=1).stderr
    assert "error[runtime-abi-mismatch]: libold.so" in message
    assert "libsycl.so.7" in message
    scale = shared("scale", o.function(targets=CPU, version="2024.2.1"), env=old)
    link(o.main(), o.caller(targets=o.EVERY), *scale, options=["--device-targets", CPU])
    assert output_of() == "42"


@pytest.mark.full
@pytest.mark.every_compiler
def test_library_from_this_compiler_serves_the_newest():
    if o.release()[0] != 2025:
        pytest.skip("another year's runtime; see the test above")
    scale = shared("scale", o.library("-O2"))
    newest = "2025.3.2"
    user = o.caller("scale", CPU, version=newest)
    link(o.main(), user, *scale, env=o.environment_of(newest))
    assert output_of(env=o.environment_of(newest)) == "42 22"
