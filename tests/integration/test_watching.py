"""Progress, --summary, --explain and --trace."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, run
from support.objects import JIT


def held_link():
    """A link command that goes on only once the file `seen` exists."""
    Path("wait").write_text(f'until [ -e {os.getcwd()}/seen ]; do sleep 0.1; done; exec "$@"\n')
    launcher = f"'--launcher=sh {os.getcwd()}/wait'"
    unique = f"-Xs -D{os.urandom(4).hex()}"  # so that no cache has the unit
    return f"syclink link {launcher} -- icpx {unique} {o.main()} {o.first(JIT)} -o app"


def read_until(descriptor, pattern):
    text = b""
    while not re.search(pattern, text):
        assert select.select([descriptor], [], [], 120)[0], text
        more = os.read(descriptor, 4096)
        assert more, text
        text += more
    return text


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(
    ("tool", "terminal"),
    [("ninja", True), ("make", True), ("ninja", False), ("make -j2 --output-sync", False)],
)
def test_progress_shows_while_the_link_runs(tool, terminal):
    Path("build.ninja").write_text(f"rule link\n  command = {held_link()}\nbuild app: link\n")
    Path("Makefile").write_text(f"app:\n\t@{held_link()}\n")
    reader, writer = pty.openpty() if terminal else os.pipe()
    environment = os.environ | {"TERM": "xterm", "SYCLINK_TEST_LOG_SECONDS": "0.2"}
    line = rb"syclink: \[0/1\] app, \d+ s: spir64/A\.o"
    with subprocess.Popen(tool.split(), stdout=writer, stderr=writer, env=environment) as build:
        try:
            read_until(reader, rb"\r" + line + rb"\x1b\[K" if terminal else line + rb"\n")
        finally:
            Path("seen").touch()
    assert build.returncode == 0
    if terminal:
        read_until(reader, rb"\r\x1b\[K")
    assert output_of() == "11"


def test_summary_names_what_was_built(cache):
    link(o.main(), o.first(JIT))
    words = [o.main(), o.first(JIT), "-u", "second", archive("lib.a", o.second())]
    first, built = link(*words, options=["--summary"]).stderr.splitlines()
    assert re.fullmatch(r"syclink: app: 2 units, 1 built, 1 reused; 1 modules parsed; \S+ s", first)
    assert re.fullmatch(r"  built spir64/lib\.a\(B\.o\) in \S+ s: B", built)


def reasons(*arguments, env=None):
    options = ["--explain", f"--device-targets={JIT}"]
    lines = link(o.main(), *arguments, options=options, quiet=False, env=env).stderr.splitlines()
    assert all(line.endswith(" was not in the cache") for line in lines[:1])
    return [line.strip() for line in lines[1:]]


def test_explain_names_the_function_flag_variable_or_tool(cache):
    words = [o.caller(), o.function()]
    link(o.main(), *words, options=[f"--device-targets={JIT}"])
    assert reasons(*words) == []
    (reason,) = reasons(o.caller(), o.function(body="5*x"))
    assert re.fullmatch(r"function scale\S* \(scale\.o\) changed", reason)
    assert output_of() == "70"
    assert reasons(*words, "-O1") == ["flag -O1 was added"]
    assert reasons(*words, env={"IGC_X": "1"}) == ["variable IGC_X=1 was added"]
    Path("tools").mkdir()
    Path("tools/llvm-spirv").write_text(f'#!/bin/sh\nexec {o.llvm_tool("llvm-spirv")} "$@"\n')
    Path("tools/llvm-spirv").chmod(0o755)
    assert reasons(*words, "-Btools") == ["the toolchain's llvm-spirv changed"]

    assert reasons(o.first(JIT)) == ["first build for spir64 of A"]
    for entry in cache.glob("*/units/*/*"):
        entry.write_bytes(b"damaged")
    assert reasons(o.first(JIT)) == ["its entry was damaged"]
    shutil.rmtree(cache / "v1/units")
    assert reasons(o.first(JIT)) == ["nothing changed, but its entry was evicted or removed"]


def test_explain_names_a_local_function():
    def source(factor):
        helper = f"__attribute__((noinline)) static int helper(int x) {{ return {factor} * x; }}"
        return o.returning("helper(x)", helper, JIT, "-O0", kernel="WithHelper")

    link(o.main(), source(2))
    first, *rest = reasons(source(3))
    assert first == "function helper(int) (WithHelper.o) changed"
    assert rest
    assert output_of() == "42"


@pytest.mark.full
def test_trace_keeps_every_link_of_a_parallel_build(cache):
    def events(category):
        found = json.loads(Path("trace.json").read_text())["traceEvents"]
        return [event for event in found if event["cat"] == category]

    Path("trace.json").write_text("not a trace")
    for _ in range(2):
        link(o.main(), o.first(JIT), output="a", options=["--trace=trace.json"])
    assert [event["name"] for event in events("link")].count("host link") == 1
    assert events("unit") == events("__metadata") == []

    inputs = {"b": o.first(JIT, VALUE=12), "c": o.first(JIT, VALUE=13), "d": o.first(JIT)}
    rules = "".join(f"build {name}: link {o.main()} {file}\n" for name, file in inputs.items())
    Path("build.ninja").write_text(
        f"rule link\n command = syclink link -- icpx $in -o $out\n{rules}"
    )
    run("ninja", "-j3", env={"SYCLINK_OPTIONS": "--trace=trace.json"})
    names = {event["pid"]: Path(event["args"]["name"]).name for event in events("__metadata")}
    assert sorted(names[event["pid"]] for event in events("unit")) == ["b", "c"]
    starts = {names[e["pid"]]: e["ts"] for e in events("link") if e["name"] == "host link"}
    assert sorted(starts) == ["a", "b", "c", "d"]
    assert min(starts, key=starts.get) == "a"
