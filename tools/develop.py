"""The commands of ./dev."""

import argparse
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import checkout_version
import toolchains

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / ".dev"
VENV = WORK / "venv"
PYTHON = VENV / "bin/python"
REQUIREMENTS = ROOT / "tools/requirements.txt"
_OLDEST_MESON = "meson==1.1.0"
_PYTEST = ("pytest", "--numprocesses=auto", "--dist=worksteal")
# The commands that run a package of tests/.
_TEST_PACKAGES = {"programs": "generated", "features": "features"}


def _run(*command: object, version: str = toolchains.NEWEST, check: bool = True) -> int:
    environment = toolchains.environment(version, VENV)
    words = list(map(str, command))
    return subprocess.run(words, cwd=ROOT, env=environment, check=check).returncode


def _when_changed(name: str, state: str, *commands: tuple[object, ...]) -> None:
    """Run the commands, unless they last ran with the same `state`."""
    stamp = VENV / f"{name}.stamp"
    if not stamp.exists() or stamp.read_text() != state:
        for command in commands:
            _run(*command)
        stamp.write_text(state)


def set_up(versions: list[str]) -> None:
    """Install the tools, the compilers and our wheel. The tests use the wheel, as a user would."""
    if not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    pip = (PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check")
    _when_changed("tools", REQUIREMENTS.read_text(), (*pip, "install", "-r", REQUIREMENTS))
    wheels = WORK / "wheels"
    _when_changed(
        "product",
        checkout_version.version(),
        ("rm", "-rf", wheels),
        (*pip, "wheel", "--no-build-isolation", "--no-deps", "--wheel-dir", wheels, ROOT),
        (*pip, "install", "--force-reinstall", "--no-deps", "--no-index", "-f", wheels, "syclink"),
    )
    for version in dict.fromkeys((toolchains.NEWEST, *versions)):
        toolchains.install_compiler(version, PYTHON)


def install_oldest_build_systems() -> None:
    """Make a folder whose `cmake` and `meson` are the oldest that the docs promise."""
    folder = VENV / "oldest"
    _when_changed(
        "oldest",
        _OLDEST_MESON,
        ("uv", "venv", "--quiet", "--clear", "--python", PYTHON, folder),
        ("uv", "pip", "install", "--quiet", "--python", folder, _OLDEST_MESON),
        ("ln", "-s", toolchains.home() / "tools/chosen/cmake-3.25", folder / "bin/cmake"),
    )


def install_ocloc_if_possible() -> None:
    """Install ocloc for a command that also works without it, and only warn on failure."""
    try:
        toolchains.install_ocloc()
    except subprocess.CalledProcessError:
        print("./dev: ocloc could not be installed; going on without it.", file=sys.stderr)


def demo() -> int:
    build = WORK / "demo"
    shutil.rmtree(build, ignore_errors=True)
    source = ROOT / "fixtures/shared_library"

    def step(title: str, *command: object, check: bool = True) -> int:
        shown = shlex.join(str(word).removeprefix(f"{ROOT}/") for word in command)
        print(f"\n== {title}\n$ {shown}", flush=True)
        return _run(*command, check=check)

    configure = ("cmake", "-S", source, "-B", build, "-G", "Ninja", "--log-level=WARNING")
    step("Configure", *configure, "-DCMAKE_CXX_COMPILER=icpx", "-DCMAKE_BUILD_TYPE=Release")
    objects = build / "CMakeFiles/app.dir/main.cpp.o"
    parts = ("--target", "geometry", objects.relative_to(build))
    step("Build the library, and compile the program", "cmake", "--build", build, *parts)
    inputs = (objects, build / "libgeometry.so")
    link = ("icpx", "-fsycl", "-fsycl-targets=spir64_x86_64", *inputs, "-o", build / "plain")
    if not step(
        "The plain compiler cannot link a kernel that calls the library", *link, check=False
    ):
        print("The plain link worked after all.")
    step("Syclink's plan for the same command", "syclink", "plan", "--", *link)
    step("Link with Syclink", "cmake", "--build", build)
    return step("Run it on the CPU device", build / "app", check=False)


def lint() -> None:
    _run("ruff", "check", ".")
    _run("ruff", "format", "--check", ".")
    _run("mypy")


def test(older: list[str], everything: bool, pytest_arguments: list[str]) -> int:
    toolchains.install_test_tools(PYTHON)
    install_oldest_build_systems()
    toolchains.install_cache_servers(PYTHON)
    if any("slurm" in word for word in pytest_arguments):
        toolchains.install_slurm(PYTHON)
    toolchains.install_newer_cuda(PYTHON)
    toolchains.install_ocloc()
    if not pytest_arguments:
        lint()
    chosen = ("--full",) if everything else ()
    status = _run(*_PYTEST, *chosen, *pytest_arguments, check=False)
    for version in older:
        print(f"\n== icpx {version}", flush=True)
        marker = "every_compiler or oldest_compiler"
        status |= _run(*_PYTEST, "--full", "-m", marker, version=version, check=False)
    return status


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="show a link that the plain compiler cannot do")
    tests = commands.add_parser("test", help="lint and test; other arguments go to pytest")
    tests.add_argument("--full", action="store_true", help="the full tier, not only the quick one")
    commands.add_parser("bench", add_help=False, help="time Syclink beside plain icpx")
    commands.add_parser("programs", add_help=False, help="compare generated programs with g++")
    commands.add_parser("features", add_help=False, help="run programs that use SYCL's features")
    runner = commands.add_parser("run", add_help=False, help="run a command with the toolchain")
    runner.add_argument("--icpx", choices=toolchains.COMPILERS, default=toolchains.NEWEST)
    runner.add_argument("words", nargs=argparse.REMAINDER)
    arguments, rest = parser.parse_known_args(words)
    if rest and arguments.command in ("demo", "run"):
        parser.error(f"unknown arguments: {' '.join(rest)}")
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("Syclink runs only on Linux for x86-64.")
    try:
        if arguments.command == "run":
            set_up([arguments.icpx])
            install_ocloc_if_possible()
            return _run(*arguments.words or ["bash"], version=arguments.icpx, check=False)
        if arguments.command == "test":
            older = list(toolchains.COMPILERS[:-1]) if arguments.full and not rest else []
            set_up([toolchains.COMPILERS[0], *older])
            return test(older, arguments.full, rest)
        set_up([])
        if arguments.command in _TEST_PACKAGES:
            toolchains.install_test_tools(PYTHON)
            package = _TEST_PACKAGES[arguments.command]
            return _run("env", "PYTHONPATH=tests", PYTHON, "-m", package, *rest, check=False)
        if arguments.command == "bench":
            install_ocloc_if_possible()
            return _run(PYTHON, "benchmarks/run.py", *rest, check=False)
        return demo()
    except subprocess.CalledProcessError as error:
        sys.exit(f"./dev: `{shlex.join(map(str, error.cmd))}` failed.")
    except KeyboardInterrupt:
        return 130
