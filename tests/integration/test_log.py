"""SYCLINK_LOG, and what it shows of how the launcher and the hook talk."""

import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, output_of
from support.objects import JIT


def logged(*arguments, **keywords):
    log = Path("syclink.log").absolute()
    log.unlink(missing_ok=True)
    link(o.main(), *arguments, env={"SYCLINK_LOG": log}, **keywords)
    return log.read_text()


def test_log_has_each_command_and_each_cache_decision(empty_cache):
    cold = logged(o.first(JIT))
    assert all(re.match(r"[-\d]+ [:.\d]+ \[\d+\] ", line) for line in cold.splitlines())
    assert re.search(r"run: icpx .*hooks/link/", cold)
    assert re.search(r"run: \S*ld .* -o app .*\n.*exit: 0", cold)
    (key,) = re.findall(r"cache: miss (units/\w+) spir64/A.o", cold)
    assert f"cache: stored {key}" in cold

    warm = logged(o.first(JIT))
    assert f"cache: hit {key} spir64/A.o" in warm
    assert "miss" not in warm
    next(empty_cache.glob("*/units/*/*")).write_bytes(b"damaged")
    assert f"miss {key} spir64/A.o: the entry is damaged" in logged(o.first(JIT))


def test_no_log_is_written_unasked():
    link(o.main(), o.first(JIT))
    assert [path.name for path in Path().iterdir()] == ["app"]


def test_log_that_cannot_be_written_is_an_error():
    result = link(o.main(), o.first(JIT), env={"SYCLINK_LOG": "nowhere/log"}, status=1)
    assert "nowhere/log: No such file" in result.stderr


@pytest.mark.quick_cases(3)
@pytest.mark.parametrize(
    ("driver", "known"), [("icpx", True), ("g++", True), ("mpicxx", False), ("ccache icpx", False)]
)
def test_launcher_hands_over_the_command_unless_a_wrapper_may_change_it(driver, known, monkeypatch):
    monkeypatch.setenv("MPICH_CXX", "g++")
    text = logged("-Wl,--as-needed", o.first(JIT), driver=driver)
    assert ("driver's command read from /proc" not in text) == known
    assert output_of() == "11"
