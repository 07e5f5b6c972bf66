"""ccache and sccache serve hits for `syclink-icpx`, but never another compiler's or Syclink's."""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest
import syclink
from support.commands import output_of, run
from support.compiles import QUICK
from support.tiers import full

KERNEL = f"{QUICK}void go(int *p) {{ entry<class K>([=] {{ *p = 1; }}); }}"
SETTINGS = {
    "ccache": {},
    "sloppy ccache": {"CCACHE_SLOPPINESS": "time_macros,include_file_mtime,include_file_ctime"},
    "ccache in depend mode": {"CCACHE_DEPEND": 1},
    "sccache": {},
}


class Cache:
    def __init__(self, name, folder):
        self.tool = "sccache" if name == "sccache" else "ccache"
        self.env = SETTINGS[name] | {
            f"{self.tool.upper()}_DIR": f"{folder}/cache",
            "SCCACHE_SERVER_UDS": f"{folder}/socket",
        }

    def hits(self):
        if self.tool == "ccache":
            rows = map(str.split, output_of("ccache", "--print-stats", env=self.env).splitlines())
            return sum(int(count) for name, count in rows if name.endswith("_cache_hit"))
        shown = output_of("sccache", "--show-stats", "--stats-format=json", env=self.env)
        return sum(json.loads(shown)["stats"]["cache_hits"]["counts"].values())

    def is_hit(self, *flags, command="syclink-icpx", env=None):
        before = self.hits()
        words = [*flags, "-MD", "-MF", "k.d", "-c", "k.cpp", "-o", "k.o"]
        run(self.tool, command, *words, env=self.env | (env or {}))
        return self.hits() > before


@pytest.fixture(params=["ccache", *map(full, list(SETTINGS)[1:])])
def cache(request):
    Path("k.cpp").write_text(KERNEL)
    time.sleep(1.1)  # neither cache stores the object of a source that is as new as the compile
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        made = Cache(request.param, folder)
        made.can_hit = "depend" not in request.param
        if made.tool == "sccache":
            run("sccache", "--start-server", env=made.env)
        yield made
        if made.tool == "sccache":
            run("sccache", "--stop-server", env=made.env)


@pytest.mark.full
@pytest.mark.parametrize("flags", [["-fsycl"], ["-Wno-ignored-attributes"]], ids=" ".join)
def test_another_icpx_gets_no_hit(cache, flags):
    old = Path(os.environ["SYCLINK_DEV_DIR"], "icpx-2024.2.1")
    other = {"PATH": f"{old}/bin:{os.environ['PATH']}"}
    assert not cache.is_hit(*flags)
    cache.is_hit(*flags)
    assert cache.is_hit(*flags) == cache.can_hit
    assert not cache.is_hit(*flags, env=other)
    assert b"2024.2" in Path("k.o").read_bytes()


def test_another_syclink_gets_no_hit(cache):
    """The command's file stays as it is, as after an upgrade that does not change the script."""
    package = Path(syclink.__file__).parent
    shutil.copytree(package, "site/syclink")
    shutil.copy(package.parent / "_syclink_start.py", "site")
    shutil.copytree(f"{sys.prefix}/share/syclink", "site/share/syclink")
    Path("site/bin").mkdir()
    for name in ("syclink-icpx", "syclink", "_syclink"):
        shutil.copy2(f"{sys.prefix}/bin/{name}", "site/bin")
    command = Path("site/bin/syclink-icpx").absolute()
    time.sleep(1.1)
    assert not cache.is_hit("-fsycl", command=command)
    cache.is_hit("-fsycl", command=command)
    assert cache.is_hit("-fsycl", command=command) == cache.can_hit
    Path("site/syclink/__init__.py").write_text('__version__ = "99.0"\n')
    assert not cache.is_hit("-fsycl", command=command)


def test_edit_to_a_header_of_device_code_gets_no_hit(cache):
    Path("k.cpp").write_text(f'#ifdef __SYCL_DEVICE_ONLY__\n#include "d.hpp"\n#endif\n{KERNEL}')
    for text in ("int a();", "int b();"):
        Path("d.hpp").write_text(text)
        time.sleep(1.1)
        assert not cache.is_hit("-fsycl")
        assert "d.hpp" in Path("k.d").read_text()


def test_ccache_that_could_never_tell_is_refused():
    Path("k.cpp").write_text(KERNEL)
    env = SETTINGS["sloppy ccache"] | {"CCACHE_DEPEND": 1, "CCACHE_DIR": Path("c").absolute()}
    result = run("ccache", "syclink-icpx", "-MD", "-c", "k.cpp", env=env, status="failure")
    assert "ccache cannot tell which compiler" in result.stderr
