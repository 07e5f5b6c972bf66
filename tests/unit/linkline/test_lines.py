import random
import shlex
from pathlib import Path

import pytest
from syclink.driver import device_flags, flag_table
from syclink.driver import line as driver
from syclink.driver.line import DriverLine
from syclink.errors import InputError, UsageError
from syclink.formats.elf.writer import write_object
from syclink.linkline import ld, options, scripts
from syclink.targets.parse import parse_target


def line(text):
    return driver.DriverLine.of_command(shlex.split(text))


def flags(text):
    return device_flags.sort_flags(driver.group(shlex.split(text)), (), [])


@pytest.mark.parametrize(
    ("command", "links"),
    [
        ("cc a.o -o a", True),
        ("cc -lmain", True),
        ("cc a.cpp -Xlinker -E", True),
        ("cc -c a.cpp", False),
        ("cc -v", False),
        ("cc -fsycl -fsycl-link a.o", True),
        ("cc a.o -print-prog-name=ld", False),
    ],
)
def test_a_link_is_known_by_its_arguments(command, links):
    assert line(command).links == links


def test_each_driver_option_has_one_row():
    names = [name for name, _ in flag_table.ROWS]
    assert len(names) == len(set(names))


def test_most_specific_row_decides_and_a_joined_value_takes_no_word():
    words = "-L a -Lb c -Xsycl-target-backend=x d -Xs e -Xsv f -MF g -MD h".split()
    assert [len(argument) for argument in driver.group(words)] == [2, 1, 1, 2, 2, 1, 1, 2, 1, 1]


def test_wrappers_and_outputs():
    parsed = line("env sh a.o -oapp -fsycl -fno-sycl")
    assert (parsed.program, parsed.output, parsed.sycl) == (["env", "sh"], "app", False)
    assert line("cc -x c++ a.txt -x none b.o c.cpp -xHost").sources() == {1: "c++", 4: ""}


def test_flags_reach_units_unless_known_to_be_host_only():
    text = "a.o -o x -g -O2 -Wl,-z,now -lm -L x -ffast-math -fnew-flag -Xs -v -shared -std=c++20"
    assert (
        driver.flatten(list(flags(text).common)) == "-g -O2 -ffast-math -fnew-flag -Xs -v".split()
    )


def test_backend_options_go_to_their_own_target():
    sorted_flags = flags(
        "-fsycl-targets=spir64 -fsycl-targets=amdgcn-amd-amdhsa,x86_64,nvptx64 "
        "-Xsycl-target-backend=amdgcn-amd-amdhsa '--offload-arch=gfx90a,gfx908 -mfoo' "
        "-Xsycl-target-backend=spir64_x86_64-unknown-unknown -march=avx2"
    )
    expected = ["amd_gpu_gfx908", "amd_gpu_gfx90a", "nvptx64-nvidia-cuda", "spir64_x86_64"]
    assert list(map(str, sorted_flags.targets)) == expected
    for name, values in (("gfx908", ["-mfoo"]), ("x86_64", ["-march=avx2"]), ("sm_80", [])):
        assert [flag.value for flag in sorted_flags.for_target(parse_target(name))] == values


def test_values_of_linker_options_are_not_inputs():
    for name in ("a.o", "b.o", "c.o", "d.o"):
        Path(name).write_bytes(write_object([]))
    words = "-soname a.o --version-script b.o -b binary c.o -b default d.o -o a.o".split()
    assert [each.path for each in ld.LdLine(words).inputs()] == ["d.o"]


def test_any_linker_line_is_kept_word_for_word():
    generator = random.Random(6)
    pieces = "-o -l -lm -L -L=x --library=a -T -z now --pop-state a.o - -- -O=1".split()
    for _ in range(1000):
        words = generator.choices(pieces, k=generator.randrange(8))
        parsed = ld.LdLine(words)
        assert parsed.words() == words
        assert parsed.inputs() == []


def test_linker_scripts():
    text = 'OUTPUT_FORMAT(elf64) /* INPUT(x) */ GROUP(a.so, AS_NEEDED(-lb "c d")) INCLUDE e.ld'
    assert [word for _, word in scripts.file_commands(text)] == ["a.so", "-lb", "c d", "e.ld"]
    Path("loop.ld").write_text("INPUT(loop.ld)")
    with pytest.raises(InputError, match="nest more than"):
        ld.LdLine(["loop.ld"]).inputs()


@pytest.mark.parametrize(
    ("script", "amended"),
    [
        ("{ local: *; };", '{ global: "g"; local: *; };'),
        ("V { global: f; local: *; };", 'V { global: "g"; f; local: *; };'),
        ("# {\n{ f; };", '{ "g"; f; };'),
    ],
)
def test_version_scripts(script, amended):
    node = scripts.version_nodes(script)[0]
    assert scripts.with_global_symbols(script, node, ['"g"']).split() == amended.split()


def test_options():
    parsed, rest = options.parse(
        "--device-targets --sm_80 -j4 --allow=a --allow b --strict -- cc".split(),
        options.LINK_OPTIONS,
    )
    assert parsed.words == [
        "--device-targets=--sm_80",
        "--jobs=4",
        "--allow=a",
        "--allow=b",
        "--strict",
    ]
    assert rest == ["cc"]
    for words, complaint in (
        ("--strcit", "did you mean '--strict'"),
        ("--jobs --", "needs a value"),
        ("--strict=1", "takes no value"),
    ):
        with pytest.raises(UsageError, match=complaint):
            options.parse(words.split(), options.LINK_OPTIONS)


@pytest.mark.parametrize(
    ("name", "source"), [("a-b3f21c.bc", "a.cpp"), ("a-b-03f21c.bc", "a-b.cpp"), ("a.o", "a.cpp")]
)
def test_a_drivers_file_leads_to_its_source(name, source):
    line = DriverLine.of_command(["icpx", "-c", "a.cpp", "a-b.cpp"])
    assert list(line.compile_named(name).files) == [source]
