"""Builds the projects in fixtures/."""

import os
import shutil
import sys
from pathlib import Path

from support.commands import ROOT, run

FIXTURES = ROOT / "fixtures"


def copy_fixture(name, destination="source"):
    return Path(shutil.copytree(FIXTURES / name, destination)).absolute()


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def our_wheel():
    (wheel,) = (ROOT / ".dev/wheels").glob("syclink-*.whl")
    return wheel


def commit(repository):
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    run(*git, "add", ".")
    run(*git, "commit", "--allow-empty", "--message=Snapshot")


def path_without_syclink():
    """PATH without the tests' Python environment, which also holds CMake, Meson and Ninja."""
    ours = os.path.dirname(sys.executable)
    return ":".join(folder for folder in os.get_exec_path() if folder != ours)


def configure(source, *flags, build="build", compiler="icpx", cmake="cmake", **keywords):
    generator = [] if any(str(flag).startswith("-G") for flag in flags) else ["-GNinja"]
    command = [cmake, "-S", source, "-B", build, f"-DCMAKE_CXX_COMPILER={compiler}", *generator]
    return run(*command, *flags, **keywords)


def build(*flags, folder="build", cmake="cmake", **keywords):
    result = run(cmake, "--build", folder, *flags, **keywords)
    return result.stdout + result.stderr


def meson_setup(source, *flags, build="build", compiler="icpx", **keywords):
    if not (Path(source) / "subprojects").exists():
        run("syclink", "init", "meson", cwd=source)
    return run("meson", "setup", build, source, *flags, env={"CXX": compiler}, **keywords)


def ninja(folder="build", **keywords):
    result = run("ninja", "-C", folder, **keywords)
    return result.stdout + result.stderr


def is_idle(log):
    return "no work to do" in log or not any(
        word in log for word in ("Building", "Linking", "Comp")
    )


def wheels(name, *requirements):
    """Installs Intel's wheels beside the toolchains, once."""
    prefix = Path(os.environ["SYCLINK_DEV_DIR"], name)
    run("uv", "pip", "install", "--python", sys.executable, "--prefix", prefix, *requirements)
    return prefix
