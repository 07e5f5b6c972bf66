"""State is shared as in plain icpx's link, however the kernels are divided or copied."""

import zlib
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, plan, run, shared
from support.objects import CPU, JIT

pytestmark = pytest.mark.every_compiler
DEVICE = "__attribute__((sycl_device))"
RAND = f"""template <long> class Named;
extern "C" {{ {DEVICE} int rand() noexcept; {DEVICE} void srand(unsigned) noexcept; }}"""


def launch(name, expression):
    kernel = f"Named<{zlib.crc32(name.encode())}>"
    return f"on_device<{kernel}>(14, [](int x) -> int {{ return {expression}; }})"


def drawing(entry, target, padding=0, seed=42):
    """Seeds in one kernel and draws in three more. Padding makes the source slow enough to cut."""
    o.needs((2025, 1))
    lines = [f"{launch(f'{entry}Pad{n}', f'x + {n}')};" for n in range(padding)]
    draws = [f"sum = 1000 * sum + {launch(f'{entry}{n}', 'rand() % 1000')};" for n in range(3)]
    start = launch(f"{entry}Seed", f"(srand({seed}), 0)" if seed else "0")
    text = f"{RAND}\nvoid {entry}_padding() {{ {' '.join(lines)} }}\n"
    text += f'extern "C" int {entry}() {{ int sum = {start}; {" ".join(draws)} return sum; }}'
    return o.from_text(entry, text, target)


def plain_output(*words):
    run("icpx", "-fsycl", *words, f"-Wl,-rpath,{o.prefix_of()}/lib", "-o", "plain")
    return output_of("./plain")


@pytest.mark.full
def test_kernels_that_share_rand_stay_together_when_their_source_is_cut():
    inputs = [o.main(), drawing("first", CPU, padding=100), f"-fsycl-targets={CPU}"]
    assert len(plan(*inputs)["units"]) > 1
    link(*inputs, options=["--strict"])
    assert output_of() == plain_output(*inputs)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("split", ["auto", "off", "per_source", "per_kernel"])
def test_sources_share_rand_exactly_when_the_compiler_makes_them(split):
    inputs = [
        o.main(),
        drawing("first", JIT),
        drawing("second", JIT, seed=0),
        f"-fsycl-device-code-split={split}",
    ]
    link(*inputs, options=["--strict"])
    assert output_of() == plain_output(*inputs)


@pytest.mark.full
def test_virtual_functions_do_not_merge_two_files_rand():
    """Plain icpx cannot launch these kernels beside virtual functions, so it links them alone."""
    o.needs((2025, 1))
    seeding, unseeded = drawing("first", JIT), drawing("second", JIT, seed=0)
    library = shared("shapes", unseeded, o.compiled("virtuals.cpp", JIT, PART=1))
    asking = o.compiled("virtuals.cpp", JIT, PART=2, first="ask", second="ask_again")
    link(o.main(), seeding, asking, *library, options=["--strict"])
    assert output_of() == plain_output(o.main(), seeding, unseeded)


@pytest.mark.full
def test_prelinked_archive_cannot_join_the_one_image():
    run("syclink", "prelink", archive("lib.a", drawing("first", JIT)), "-o", "pre.a")
    inputs = [o.main(), drawing("second", JIT, seed=0), "-u", "first"]
    link(*inputs, "pre.a", options=["--strict"])
    assert output_of() == plain_output(*inputs, "lib.a")
    message = link(*inputs, "pre.a", "-fsycl-device-code-split=off", status=1).stderr
    assert "cannot share RandNext" in message


def tile_user(name, body, declarations="", kind="inline"):
    """As work_group_static does it, which only a system header may."""
    o.needs((2025, 1))
    tile = '# 1 "tile.hpp" 3\nstruct [[__sycl_detail__::wg_scope]] Tile { int value; };\n'
    tile += f"{kind} Tile the_tile;\n#define tile the_tile.value"
    text = f"#ifdef __SYCL_DEVICE_ONLY__\n{tile}\n#endif\n{declarations}\n"
    return text + (
        f"{DEVICE} int {name}(int x) {{ return SIDE(({body}), -1000); }}" if name else ""
    )


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [JIT, CPU])
@pytest.mark.parametrize(("kind", "expected"), [("inline", "14"), ("static", "1")])
def test_work_group_variable_is_one_where_cpp_makes_it_one(target, kind, expected):
    """The kernel has one library write 1, writes 14 itself, and reads through a second library."""
    declared = f"{DEVICE} int put(int); {DEVICE} int get(int); {DEVICE} int forward(int);"
    inner = (
        tile_user("put", "tile = x", kind=kind)
        + f"\n{DEVICE} int get(int) {{ return SIDE(tile, -1000); }}"
    )
    outer = tile_user("forward", "x > 0 ? get(x) : put(-x)", declared, kind)
    kernel = o.returning(
        "SIDE((forward(-1), tile = x, forward(1)), -1000)",
        tile_user("", "", declared, kind),
        target,
    )
    objects = [o.from_text("outer", outer, target), o.from_text("inner", inner, target)]
    assert plain_output(f"-fsycl-targets={target}", o.main(), kernel, *objects) == expected
    library = shared("outer", objects[0], *shared("inner", objects[1]))
    link(o.main(), kernel, *library, options=["--strict"])
    assert output_of() == expected


@pytest.mark.full
def test_large_constant_that_compresses_very_well():
    o.needs((2025, 1))
    kernel = o.returning(
        "SIDE(big[x - 11], -1)", "static const int big[8 << 20] = {1, 2, 3, 4};", CPU
    )
    link(o.main(), kernel, "--offload-compress")
    assert Path("app").stat().st_size < 1 << 20
    assert output_of() == "4"
    run("syclink", "check", "app")


@pytest.mark.full
def test_nvidias_tables_of_numbers_tie_no_kernels_together():
    sine = f'extern "C" {DEVICE} float __nv_sinf(float);'
    kernels = "".join(f"{launch(f'Sine{n}', f'__nv_sinf(x + {n})')};" for n in range(100))
    source = o.from_text("sines", f"{RAND}{sine} void sines() {{ {kernels} }}", o.NVIDIA)
    assert len(plan("-shared", source)["units"]) > 1


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(("hidden", "expected"), [("", "1"), ("HIDDEN", "0")])
def test_copied_constant_has_the_address_that_cpp_gives_it(hidden, expected):
    table = '#define HIDDEN __attribute__((visibility("hidden")))\n'
    table += f"{hidden} inline constexpr int table[2] = {{5, 6}};"
    place = f"{table} {DEVICE} const int *place(int x) {{ return SIDE(&table[x & 1], nullptr); }}"
    outer = (
        f"{DEVICE} const int *place(int); {DEVICE} const int *outer(int x) {{ return place(x); }}"
    )
    library = shared("outer", o.from_text("outer", outer), *shared("in", o.from_text("in", place)))
    kernel = o.returning("outer(x) == &table[x & 1]", f"{table} {DEVICE} const int *outer(int);")
    link(o.main(), kernel, *library, options=["--strict"])
    assert output_of() == expected
