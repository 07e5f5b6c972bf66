"""The version follows the commit and the files, by every route that installs Syclink."""

import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from packaging.version import Version
from support.commands import ROOT, output_of, run
from support.projects import build, commit, configure, edit, path_without_syclink
from support.tiers import full

PIP = (sys.executable, "-m", "pip")
BUILD = ("uv", "build", "--python", sys.executable, "--no-build-isolation")


@pytest.fixture
def checkout(repository):
    run("git", "clone", repository, "checkout")
    return Path("checkout").absolute()


def version_of(tree):
    ask = "import syclink; print(syclink.__version__)"
    text = run(sys.executable, "-c", ask, cwd=Path(tree, "python")).stdout.strip()
    assert str(Version(text)) == text
    assert Version(text) > Version("0.2")
    return Version(text)


def change(tree):
    with open(Path(tree, "python/syclink/errors.py"), "a") as file:
        file.write("# An edit.\n")


def test_every_commit_sorts_later(checkout):
    versions = [version_of(checkout)]
    for _ in range(4):
        commit(checkout)
        versions.append(version_of(checkout))
    assert versions == sorted(set(versions))


def test_edits_that_are_not_committed(checkout):
    versions = [version_of(checkout)]
    for name in ("python/syclink/errors.py", "python/syclink/new.py", "cmake/SyclinkRules.cmake"):
        for _ in range(2):
            with open(checkout / name, "a") as file:
                file.write("# An edit.\n")
            versions.append(version_of(checkout))
    assert len(set(versions)) == len(versions)
    run("git", "-C", checkout, "checkout", ".")
    (checkout / "python/syclink/new.py").unlink()
    run(sys.executable, "-m", "compileall", "-q", checkout / "python/syclink/cli")
    assert version_of(checkout) == versions[0]


def test_shallow_clones(checkout):
    for name in ("earlier", "later"):
        commit(checkout)
        run("git", "clone", "--depth=1", checkout.as_uri(), name)
    assert version_of("earlier") != version_of("later")
    assert version_of("later").local == version_of(checkout).local


def test_copy_without_git_ignores_the_repository_around_it(checkout):
    copy = shutil.copytree(checkout, "theirs/copy", ignore=shutil.ignore_patterns(".git"))
    alone = version_of(copy)
    run("git", "init", "theirs")
    commit("theirs")
    assert version_of(copy) == alone
    change(copy)
    assert version_of(copy) != alone


@pytest.mark.full
def test_sdist_and_the_wheel_built_from_it(checkout):
    commit(checkout)
    expected = version_of(checkout)
    run(*BUILD, "--out-dir=dist", checkout)
    with zipfile.ZipFile(f"dist/syclink-{expected}-py3-none-any.whl") as wheel:
        assert wheel.read("syclink/__init__.py").decode() == f'__version__ = "{expected}"\n'
    with tarfile.open(f"dist/syclink-{expected}.tar.gz") as sdist:
        sdist.extractall(filter="data")
    assert version_of(f"syclink-{expected}") == expected
    change(f"syclink-{expected}")
    assert version_of(f"syclink-{expected}") != expected


@pytest.mark.full
def test_pip_upgrades_from_a_git_url(checkout):
    run("uv", "venv", "--python", sys.executable, "fresh")
    for _ in range(2):
        commit(checkout)
        url = f"git+{checkout.as_uri()}"
        run(*PIP, "--python=fresh", "install", "--upgrade", "--no-deps", url)
        assert output_of("fresh/bin/syclink", "--version") == f"syclink {version_of(checkout)}"


def cmake_project(body):
    Path("source").mkdir(exist_ok=True)
    head = "cmake_minimum_required(VERSION 3.25)\nproject(p NONE)\n"
    Path("source/CMakeLists.txt").write_text(head + body)
    return "source"


@pytest.mark.full
def test_vendored_checkout_uses_only_a_command_of_its_own_version(checkout):
    source = cmake_project(
        f"""add_subdirectory({checkout} syclink)
        get_property(helper GLOBAL PROPERTY _SYCLINK_HELPER)
        message(STATUS "uses ${{helper}}")"""
    )
    private = Path("build/syclink/helper/bin/syclink").absolute()
    change(checkout)
    assert f"uses {private}\n" in configure(source).stdout
    change(checkout)
    build()
    assert output_of(private, "--version") == f"syclink {version_of(checkout)}"
    path = {"PATH": f"{private.parent}:{path_without_syclink()}"}
    flags = [f"-DPython3_EXECUTABLE={sys.executable}", "-GUnix Makefiles"]
    second = configure(source, *flags, build="second", cmake="cmake-3.25", env=path)
    assert f"uses {private}\n" in second.stdout


@pytest.mark.parametrize("cmake", ["cmake", full("cmake-3.25")])
def test_cmake_package_has_the_commands_version(cmake):
    ours = Version(output_of("syclink", "--version").split()[-1])
    assert ours == version_of(ROOT)
    source = cmake_project(
        'find_package(Syclink 0.1 REQUIRED)\nmessage(STATUS "is ${Syclink_VERSION}")'
    )
    assert f"is {ours}\n" in configure(source, cmake=cmake).stdout
    edit(Path(source, "CMakeLists.txt"), "0.1", f"{ours.public} EXACT")
    configure(source, cmake=cmake)
    edit(Path(source, "CMakeLists.txt"), f"{ours.public} EXACT", f"0.2.{ours.micro + 1}")
    assert str(ours) in configure(source, cmake=cmake, status=1).stderr
