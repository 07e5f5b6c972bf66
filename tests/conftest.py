import os
import shutil
import sys

import pytest
from support.commands import ROOT, run
from support.projects import commit
from syclink.cache.entries import LAYOUT, TOOLCHAINS


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests of the full tier")


def pytest_configure(config):
    os.environ.setdefault("FUZZ_ROUNDS", "600" if config.getoption("full") else "160")


@pytest.hookimpl(trylast=True)  # after -m has chosen
def pytest_collection_modifyitems(config, items):
    """Chooses the tier. A missing toolchain is a failure, never a reason to skip."""
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]
    needs_compiler = any(
        "integration" in item.path.parts for item in items if not item.get_closest_marker("gpu")
    )
    if needs_compiler and not all(map(shutil.which, ("icpx", "syclink"))):
        raise pytest.UsageError(f"icpx or syclink is not on PATH; run {ROOT}/dev test")


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """A cache that all workers share, and that each run starts empty."""
    base = tmp_path_factory.getbasetemp()
    return (base.parent if base.name.startswith("popen-") else base) / "cache"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, shared_cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYCLINK_CACHE_DIR", str(shared_cache))
    monkeypatch.setenv("SYCLINK_TEST_LOG_SECONDS", "3600")  # a busy machine makes any link long
    for name in ("", "_WRITE", "_TOKEN"):
        monkeypatch.delenv(f"SYCLINK_REMOTE_CACHE{name}", raising=False)
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))


@pytest.fixture
def cache(tmp_path, monkeypatch, shared_cache):
    """A cache with no units, for a test that counts what is built.

    Probing the toolchain costs more than a link, so all tests share those entries.
    """
    folder, probes = tmp_path / "cache", f"{LAYOUT}/{TOOLCHAINS}"
    (shared_cache / probes).mkdir(parents=True, exist_ok=True)
    (folder / LAYOUT).mkdir(parents=True)
    (folder / probes).symlink_to(shared_cache / probes)
    monkeypatch.setenv("SYCLINK_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def empty_cache(cache):
    """A cache that shares nothing, for a test of probes, or one that clears or damages entries."""
    shutil.rmtree(cache)
    return cache


@pytest.fixture
def oldest_build_systems(request, monkeypatch):
    """Makes `cmake` and `meson` the oldest releases that the docs promise."""
    assert request.node.get_closest_marker("full"), "only the full tier installs them"
    monkeypatch.setenv("PATH", f"{sys.prefix}/full/oldest", prepend=":")
    assert run("cmake", "--version").stdout.startswith("cmake version 3.25.")
    assert run("meson", "--version").stdout == "1.1.0\n"


@pytest.fixture(params=["newest", pytest.param("oldest", marks=pytest.mark.full)])
def either_meson(request):
    if request.param == "oldest":
        request.getfixturevalue("oldest_build_systems")


@pytest.fixture
def repository(tmp_path):
    """A git URL for the product as it is in the working tree."""
    folder = tmp_path / "repository"
    shutil.copytree(
        ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "tests", "build")
    )
    run("git", "init", "--initial-branch=main", folder)
    commit(folder)
    return folder.as_uri()
