"""The output that the README and the troubleshooting page quote is what the tools print.

In a quotation, `[...]` stands for any text.
"""

import re
import shutil

import pytest
from support import objects as o
from support.commands import ROOT, link, run
from support.objects import CPU, JIT, NVIDIA

README = (ROOT / "README.md").read_text()
TROUBLESHOOTING = (ROOT / "docs/how-to/troubleshooting.md").read_text()
EXAMPLE = ROOT / "fixtures/shared_library"
# The example's main.cpp, without sycl.hpp, which takes seconds to compile for each target.
MAIN = """
    extern "C" int printf(const char *, ...);
    SYCL_EXTERNAL int area(int width, int height);
    class Measure;
    int main() { printf("%d\\n", on_device<Measure>(6, [](int x) { return area(x, 7); })); }
"""


@pytest.fixture(autouse=True)
def example():
    """The files that the README starts from, with the library linked by plain icpx."""
    o.needs((2025, 3))  # the release whose messages are quoted
    shutil.copy(o.from_text("main", MAIN, f"{CPU},{NVIDIA}"), "main.o")
    shutil.copy(o.compiled(EXAMPLE / "area.cpp", CPU), "area.o")
    run("icpx", "-fsycl", f"-fsycl-targets={CPU}", "-shared", "area.o", "-o", "libgeometry.so")


def shell(command, status=0):
    """What a terminal would show."""
    return run("sh", "-c", f"{command} 2>&1", status=status).stdout


def assert_quotes(quotation, printed):
    parts = quotation.strip().split("[...]")
    assert re.search(".*".join(map(re.escape, parts)), printed, re.S), f"{quotation}\n{printed}"


def test_readme_sessions():
    sessions = "".join(re.findall(r"```console\n(.*?)```", README, re.S))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", sessions, re.M)
    assert len(steps) == 5
    for command, quotation in steps:
        printed = shell(command, "failure" if "error" in quotation else 0)
        assert_quotes(quotation, printed)
        if "[...]" not in quotation:  # then it leaves out only the driver's closing line
            rest = printed.replace(quotation, "", 1).splitlines()
            assert [line for line in rest if "linker command failed" not in line] == []


@pytest.mark.full
def test_troubleshooting_messages():
    def assert_section_quotes(heading, command, status="failure"):
        section = TROUBLESHOOTING.partition(f"\n## {heading}")[2].partition("\n## ")[0]
        assert_quotes(section.split("```")[1], shell(command, status))

    runtime = f"{o.prefix_of()}/lib"
    objects = f"{o.main()} {o.first(JIT, KERNEL='Measure', SYCL_HEADERS=1)}"
    shell(f"LD_LIBRARY_PATH={runtime} g++ {objects} -L{runtime} -lsycl -o lost")
    assert_section_quotes("No kernel named", f"LD_LIBRARY_PATH={runtime} ./lost")
    inputs = ["main.o", "./libgeometry.so"]
    plain = f"icpx -fsycl -fsycl-targets={CPU} {' '.join(inputs)}"
    assert_section_quotes("Undefined function", plain)
    assert_section_quotes("linked binaries", "icpx -fsycl -shared area.o", status=0)
    refusal = shell("icpx -shared area.o -Wl,--syclink-required", "failure")
    assert_quotes(re.search("## (unrecognized.*)", TROUBLESHOOTING)[1], refusal)

    link("-shared", "area.o", output="libgeometry.so")
    link(*inputs, options=["--device-targets", CPU, "--backend-options", f"{CPU}=-march=avx2"])
    assert_section_quotes("UR_RESULT", "CL_CONFIG_CPU_TARGET_ARCH=corei7-avx ./app")
    changed = o.from_text("area", "SYCL_EXTERNAL int area(int, int) { return 0; }", CPU)
    link("-shared", changed, output="libgeometry.so")
    assert_section_quotes("undefined symbol", "./app")
