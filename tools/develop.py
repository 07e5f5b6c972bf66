"""The commands of ./dev."""

import argparse
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import checkout_version
import toolchains

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / ".dev"
VENV = WORK / "venv"
PYTHON = VENV / "bin/python"
REQUIREMENTS = ROOT / "tools/requirements.txt"
_UV = "uv>=0.8"
_FULL_TIER_PACKAGES = ("meson==1.1.0", "patchelf>=0.17", "pipx>=1.7")
_BENCHMARK_PACKAGES = ("matplotlib>=3.9",)
# Where Python may not write bytecode, every start of a tool would compile its modules again.
_INSTALL = ("uv", "pip", "install", "--quiet", "--compile-bytecode", "--python")
# The commands that run a package of tests/.
_TEST_PACKAGES = {"programs": "generated", "features": "features"}


def _run(
    *command: object, version: str = toolchains.NEWEST, full: bool = True, check: bool = True
) -> int:
    environment = toolchains.environment(version, VENV, full)
    words = list(map(str, command))
    return subprocess.run(words, cwd=ROOT, env=environment, check=check).returncode


def _when_changed(name: str, state: object, *commands: tuple[object, ...]) -> None:
    """Run the commands, unless they last ran with the same `state`."""
    stamp = VENV / f"{name}.stamp"
    if not stamp.exists() or stamp.read_text() != str(state):
        for command in commands:
            _run(*command)
        stamp.write_text(str(state))


def _side_by_side(*jobs: Callable[[], object]) -> None:
    with ThreadPoolExecutor(len(jobs)) as pool:
        for result in [pool.submit(job) for job in jobs]:
            result.result()


def _pip(*words: object) -> tuple[object, ...]:
    return (PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check", *words)


def install_python_tools() -> None:
    if not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    _when_changed("uv", _UV, _pip("install", _UV))
    _when_changed("tools", REQUIREMENTS.read_text(), (*_INSTALL, VENV, "-r", REQUIREMENTS))


def install_product() -> None:
    """Build our wheel and install it. The tests use the wheel, as a user would."""
    wheels = WORK / "wheels"
    _when_changed(
        "product",
        checkout_version.version(),
        ("rm", "-rf", wheels),
        _pip("wheel", "--no-build-isolation", "--no-deps", "--wheel-dir", wheels, ROOT),
        _pip("install", "--force-reinstall", "--no-deps", "--no-index", "-f", wheels, "syclink"),
    )


def install_compilers(*versions: str) -> None:
    for version in dict.fromkeys((toolchains.NEWEST, *versions)):
        toolchains.install_compiler(version, PYTHON)


def set_up(*versions: str) -> None:
    install_python_tools()
    _side_by_side(install_product, lambda: install_compilers(*versions))


def install_full_tier_tools() -> None:
    """Install more build tools, pipx, the servers, newer CUDA toolkits and disassemblers."""
    folder = VENV / "full"
    _when_changed(
        "full",
        _FULL_TIER_PACKAGES,
        ("uv", "venv", "--quiet", "--clear", "--python", PYTHON, folder),
        (*_INSTALL, folder, *_FULL_TIER_PACKAGES),
    )
    old = toolchains.install_old_build_tools(PYTHON)
    toolchains.link(folder / "chosen", {"pipx": folder / "bin/pipx"})
    toolchains.link(folder / "oldest", {"cmake": old / "cmake-3.25", "meson": folder / "bin/meson"})
    toolchains.install_other_build_tools(PYTHON)
    toolchains.install_pytorch(PYTHON)
    toolchains.install_cache_servers(PYTHON)
    toolchains.install_newer_cuda(PYTHON)
    toolchains.install_disassemblers(PYTHON)
    toolchains.install_slurm(folder / "bin/patchelf")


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


def _pytest(*words: str, version: str, full: bool) -> int:
    # A further worker keeps the cores busy while a test waits for a lock, a server or a download.
    workers = f"--numprocesses={len(os.sched_getaffinity(0)) + 1}"
    command = ("pytest", workers, "--dist=worksteal", *(["--full"] if full else []), *words)
    return _run(*command, version=version, full=full, check=False)


def test(full: bool, version: str | None, pytest_arguments: list[str]) -> int:
    """Run a whole tier after the lint, or with any argument only pytest, on one compiler."""
    is_whole = not version and not pytest_arguments
    version = version or toolchains.NEWEST
    older = toolchains.COMPILERS[:-1] if full and is_whole else ()

    def install_tools() -> None:
        # Some tests of the full tier mix the oldest compiler's objects with the newest's.
        install_compilers(version, *older, *(toolchains.COMPILERS[:1] if full else ()))
        toolchains.install_test_tools(PYTHON)
        if full:
            install_full_tier_tools()

    def install_the_rest() -> None:
        install_python_tools()
        _side_by_side(install_tools, install_product, *([lint] if is_whole else []))

    _side_by_side(toolchains.install_ocloc, install_the_rest)
    status = _pytest(*pytest_arguments, version=version, full=full)
    for each in older:
        print(f"\n== icpx {each}", flush=True)
        markers = "every_compiler"
        markers += " or oldest_compiler" if each == toolchains.COMPILERS[0] else ""
        status |= _pytest("-m", markers, version=each, full=True)
    return status


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="show a link that the plain compiler cannot do")
    tests = commands.add_parser("test", help="lint and test; other arguments go to pytest")
    tests.add_argument("--full", action="store_true", help="the full tier, not only the quick one")
    tests.add_argument("--icpx", choices=toolchains.COMPILERS, help="only on this compiler")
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
            set_up(arguments.icpx)
            install_ocloc_if_possible()
            return _run(*arguments.words or ["bash"], version=arguments.icpx, check=False)
        if arguments.command == "test":
            return test(arguments.full, arguments.icpx, rest)
        set_up()
        if arguments.command in _TEST_PACKAGES:
            toolchains.install_test_tools(PYTHON)
            package = _TEST_PACKAGES[arguments.command]
            return _run("env", "PYTHONPATH=tests", PYTHON, "-m", package, *rest, check=False)
        if arguments.command == "bench":
            install_ocloc_if_possible()
            _when_changed("bench", _BENCHMARK_PACKAGES, (*_INSTALL, VENV, *_BENCHMARK_PACKAGES))
            return _run(PYTHON, "benchmarks/run.py", *rest, check=False)
        return demo()
    except subprocess.CalledProcessError as error:
        sys.exit(f"./dev: `{shlex.join(map(str, error.cmd))}` failed.")
    except KeyboardInterrupt:
        return 130
