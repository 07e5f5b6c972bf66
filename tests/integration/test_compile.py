"""`syclink compile` gives what the driver gives, though it runs the steps itself."""

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import objects as o
from support.commands import inspect, run
from support.compiles import QUICK, compile_log, in_parallel, ours, outcome
from support.objects import AMD, CPU, JIT, NVIDIA
from support.processes import survivors
from support.tiers import full

PREFIX = ["-Xclang", "-fsycl-unique-prefix=uid0123456789abcdef"]
THREE = ["-fsycl", f"-fsycl-targets={JIT},{CPU},{NVIDIA}", *o.sdk_flags()]
SOURCE = f"""{QUICK}
#ifdef __SYCL_DEVICE_ONLY__
#warning "in a device pass"
#else
#warning "in the host pass"
#endif
void start(int *p) {{ entry<class K>([=] {{ *p = 7; }}); }}
"""
pytestmark = pytest.mark.every_compiler


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(
    "flags",
    [
        ["-fsycl"],
        [*THREE, "-O2", "-fPIC", "-Wall", "-lm"],
        ["-fsycl", f"-fsycl-targets={AMD}", *o.sdk_flags(), "-O0"],
        ["-fsycl", "--offload-new-driver", "-DNDEBUG"],
        ["-fsycl", "-fsycl-device-obj=spirv", '-DTEXT="a $b \\" c"'],
    ],
    ids=["one", "three", "amd", "new-driver", "spirv"],
)
def test_object_and_diagnostics_are_the_drivers(flags):
    if o.release() < (2025, 3):  # only the newest compiler has the GPUs' device libraries here
        flags = [*flags, "-fno-sycl-libspirv"]
    if "--offload-new-driver" in flags:
        o.needs((2025, 1))
    if o.release() < (2025, 2):  # the driver itself fails on an escaped quote
        flags = [flag.replace('\\"', "") for flag in flags]
    Path("my k.cpp").write_text(SOURCE)
    words = ["icpx", *flags, *PREFIX, "-c", "my k.cpp", "-o", "k.o"]
    expected = outcome(lambda: run(*words), "k.o")
    assert "in the host pass" in expected[2]
    for command in (ours, in_parallel, in_parallel):  # the last has a header to guess with
        assert outcome(lambda command=command: command(*words), "k.o") == expected
        assert "end host pass" in compile_log()


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(
    "where", ["1", "defined(__SYCL_DEVICE_ONLY__)", "!defined(__SYCL_DEVICE_ONLY__)", "SPIR_CPU"]
)
def test_error_is_the_drivers(where):
    Path("k.cpp").write_text(f"{SOURCE}#if {where}\nint wrong = nothing;\n#endif\n")
    words = ["icpx", "-fsycl", f"-fsycl-targets={JIT},{CPU}", "-c", "k.cpp"]
    words += [f"-Xsycl-target-frontend={CPU}", "-DSPIR_CPU"]
    expected = outcome(lambda: run(*words, status=1), "k.o")
    for command in (ours, in_parallel):
        assert outcome(lambda command=command: command(*words, status=1), "k.o") == expected


@pytest.mark.parametrize(
    "flags", [["absent.cpp"], ["k.cpp", "-fno-such-flag"], ["k.cpp", "-o", "absent/k.o"]]
)
def test_mistake_in_the_command_is_reported_by_the_driver(flags):
    Path("k.cpp").write_text(QUICK)
    words = ["icpx", "-fsycl", "-c", *flags]
    expected = outcome(lambda: run(*words, status="failure"), "k.o")
    assert outcome(lambda: ours(*words, status="failure"), "k.o") == expected


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("flags", [["-save-temps"], ["-MJ", "k.json"]])
def test_unknown_step_goes_to_the_driver(flags):
    Path("k.cpp").write_text("int plain() { return 1; }")
    ours("icpx", "-fsycl", *flags, "-c", "k.cpp")
    assert "start host pass" not in compile_log()
    assert inspect("k.o")["targets"] == [JIT]
    assert Path("k.json").exists() == ("-MJ" in flags)


def test_debug_information_is_the_same_in_every_compile():
    Path("k.cpp").write_text(SOURCE)
    words = ["icpx", "-fsycl", "-g", "-w", "-c", "k.cpp"]
    first = outcome(lambda: ours(*words), "k.o")
    assert outcome(lambda: in_parallel(*words), "k.o") == first
    assert b"-###" not in first[3][0]


def test_dependencies_come_from_every_pass():
    conditions = {"host": "!defined(__SYCL_DEVICE_ONLY__)", "cpu": "CPU", "jit": "JIT"}
    for name in conditions:
        Path(f"{name} only.hpp").touch()
    text = "".join(f'#if {c}\n#include "{n} only.hpp"\n#endif\n' for n, c in conditions.items())
    Path("k.cpp").write_text(text)
    words = ["icpx", "-fsycl", f"-fsycl-targets={JIT},{CPU}", "-MMD", "-MP", "-c", "k.cpp"]
    words += [f"-Xsycl-target-frontend={CPU}", "-DCPU", f"-Xsycl-target-frontend={JIT}", "-DJIT"]
    in_parallel(*words)
    rule, *empty_rules = filter(None, Path("k.d").read_text().replace("\\\n", "").splitlines())
    assert rule.startswith("k.o: ")
    assert sorted(re.findall(r"(\w+)\\ only", rule)) == sorted(conditions)
    assert all(f"{name}\\ only.hpp:" in empty_rules for name in conditions)
    assert ".syclink-" not in rule
    assert " -MM " not in compile_log()


def test_several_sources_in_one_command():
    for name in "ab":
        Path(f"{name}.cpp").write_text(SOURCE.replace("class K", f"class {name.upper()}"))
    words = ["icpx", "-fsycl", *PREFIX, "-c", "a.cpp", "b.cpp"]
    expected = outcome(lambda: run(*words), "a.o", "b.o")
    assert outcome(lambda: ours(*words), "a.o", "b.o") == expected


def events():
    return re.findall(
        r"compile: (start \w+ pass|end \w+ pass|the integration header)", compile_log()
    )


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("flags", [[], ["-DNDEBUG"]])
def test_host_pass_starts_with_the_last_header_and_again_if_that_was_wrong(flags):
    words = ["icpx", "-fsycl", "-w", *flags, *PREFIX, "-c", "k.cpp"]
    edits = [
        ("= 7", "= 7", False),
        ("= 7", "= 8", False),
        ("void start", "\nvoid start", not flags),  # the header has line numbers
        ("class K", "class Other", True),
    ]
    Path("k.cpp").write_text(text := SOURCE)
    ours(*words)
    for old, new, is_guess_wrong in edits:
        Path("k.cpp").write_text(text := text.replace(old, new))
        found = outcome(lambda: in_parallel(*words), "k.o")
        assert events()[:2] == ["start device pass", "start host pass"]
        assert events().count("start host pass") == 1 + is_guess_wrong
        assert found == outcome(lambda: run(*words), "k.o")


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("how", [{"tokens": 0}, {"env": {"SYCLINK_OPTIONS": "--jobs 1"}}])
def test_passes_take_turns_without_permission_to_run_more(how):
    Path("k.cpp").write_text(SOURCE)
    for _ in range(2):
        in_parallel("icpx", "-fsycl", f"-fsycl-targets={JIT},{CPU}", "-c", "k.cpp", **how)
        assert [event.split()[0] for event in events()] == ["start", "end"] * (len(events()) // 2)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("make", ["make", "make --jobserver-style=pipe", full("make-4.3")])
def test_makes_jobserver_is_reached_from_any_command(make):
    """With a pipe, the command is not given the descriptors."""
    Path("k.cpp").write_text(SOURCE)
    command = ["syclink", "compile", "--", "icpx", "-fsycl", f"-fsycl-targets={JIT},{CPU}", "-w"]
    command += [f"-Xsycl-target-frontend={JIT}", "-DOWN_PASS"]
    Path("Makefile").write_text(f"k.o:\n\t{shlex.join(command)} -c k.cpp\n")
    # On one core, only a jobserver can allow a second pass.
    make = ["taskset", "-c", min(os.sched_getaffinity(0)), *make.split()]
    assert run(*make, "-j2", env={"SYCLINK_LOG": Path("log").absolute()}).stderr == ""
    assert re.findall(r"(start|end) device pass", compile_log())[:2] == ["start", "start"]


def test_interrupted_compile_leaves_nothing():
    os.mkfifo("never.hpp")
    Path("k.cpp").write_text('#include "never.hpp"')
    Path("temporary").mkdir()
    environment = {"SYCLINK_LOG": str(Path("log").absolute()), "TMPDIR": "temporary"}
    command = ["syclink", "compile", "--", "icpx", "-fsycl", "-c", "k.cpp"]
    child = subprocess.Popen(command, env=os.environ | environment, start_new_session=True)
    while child.poll() is None and not (Path("log").exists() and " -cc1 " in compile_log()):
        time.sleep(0.05)
    child.terminate()
    assert child.wait() == 128 + signal.SIGTERM
    assert survivors(child.pid) == []
    assert not Path("k.o").exists()
    assert list(Path("temporary").iterdir()) == []
