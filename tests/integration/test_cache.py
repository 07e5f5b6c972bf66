import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, plan, run
from support.objects import CPU, JIT, NVIDIA
from support.tiers import full
from syclink.cache.entries import MODULES
from syclink.cache.store import Cache
from syclink.errors import SyclinkError
from syclink.inputs.catalog import Catalog
from syclink.inputs.summaries import Summaries
from syclink.linkline.ld import LdLine
from syclink.progress import Progress
from syclink.summary import workers

pytestmark = pytest.mark.usefixtures("cache")


def counts(*arguments, target=JIT, options=(), **keywords):
    """The units that a link built and reused."""
    options = ["--summary", "--device-targets", target, *options]
    summary = link(o.main(), *arguments, options=options, **keywords).stderr
    return tuple(map(int, re.search(r"(\d+) built, (\d+) reused", summary).groups()))


def launcher(body):
    Path("launcher").write_text(
        f'#!/bin/sh\n{body}\n"$@"\nstatus=$?\necho end >> {os.getcwd()}/log\nexit $status\n'
    )
    Path("launcher").chmod(0o755)
    return Path("launcher").absolute()


def most_at_once(trace):
    events = [e for e in json.loads(Path(trace).read_text())["traceEvents"] if e["cat"] == "unit"]
    return max(sum(e["ts"] <= each["ts"] < e["ts"] + e["dur"] for e in events) for each in events)


def test_only_what_changed_is_built():
    other = ["-u", "second", archive("lib.a", o.second(CPU))]
    assert counts(o.first(CPU), *other, target=CPU) == (2, 0)
    assert counts(o.first(CPU), *other, target=CPU) == (0, 2)
    assert counts(o.first(CPU, HOST_EDIT=1), *other, target=CPU) == (0, 2)
    assert counts(o.first(CPU, VALUE=12), *other, target=CPU) == (1, 1)
    assert output_of() == "12 22"
    units = plan(
        o.main(),
        o.first(CPU),
        o.second_caller(),
        o.function(targets=o.EVERY),
        options=["--device-targets", CPU],
    )["units"]
    assert {unit["name"]: unit["cached"] for unit in units} == {
        f"{CPU}/A.o": True,
        "spir64/CallAgain.o": False,
    }


def test_edit_to_a_callee_rebuilds_its_callers_only_if_they_reach_it():
    assert counts(o.caller(), o.function()) == (1, 0)
    assert counts(o.caller(), o.function(BYSTANDER=1)) == (0, 1)
    assert counts(o.caller(), o.function(body="5*x")) == (1, 0)
    assert output_of() == "70"


def test_static_library_is_compiled_once_for_all_programs():
    library = archive("lib.a", o.first(JIT), o.second())
    assert counts(library) == (1, 0)
    assert counts("-u", "second", library) == (1, 1)
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    assert counts("-u", "second", shutil.copy(f"../{library}", "other.a")) == (0, 2)


def test_key_holds_options_and_environment_but_not_host_flags():
    assert counts(o.first()) == (1, 0)
    assert counts(o.first(), "-Wl,--gc-sections", "-lm", "-Wall", "-DX", "-pthread") == (0, 1)
    for flags in (["-g"], ["-O1"], ["-Xs", "-cl-mad-enable"], ["-fsycl-device-code-split=off"]):
        assert counts(o.first(), *flags) == (1, 0)
    assert counts(o.first(), env={"CL_CONFIG_USE_VECTORIZER": "false"}) == (1, 0)
    assert counts(o.first(), env={"UNRELATED": "1", "PATH": os.environ["PATH"] + ":/x"}) == (0, 1)


def test_key_holds_the_configuration_file():
    configuration = Path(shutil.copyfile(os.environ["ICPXCFG"], "icpx.cfg")).absolute()
    environment = {"ICPXCFG": configuration}
    assert counts(o.first(), env=environment) == (1, 0)
    assert counts(o.first(), env=environment) == (0, 1)
    configuration.write_text(configuration.read_text() + " -O1\n")
    assert counts(o.first(), env=environment) == (1, 0)


def test_key_holds_the_backend_tools():
    tool = Path("ptxas").absolute()
    for remark, expected in (("one", (1, 0)), ("one", (0, 1)), ("two", (1, 0))):
        tool.write_text(f'#!/bin/sh\n# {remark}\nexec {shutil.which("ptxas")} "$@"\n')
        tool.chmod(0o755)
        assert counts(o.first(o.EVERY), f"--ptxas-path={tool}", target=NVIDIA) == expected


def test_damaged_entries_are_made_again(empty_cache):
    counts(o.first())
    entries = [path for path in empty_cache.rglob("*") if path.is_file()]
    for number, entry in enumerate(entries):
        content = entry.read_bytes()
        entry.write_bytes(content[: len(content) // 2] if number % 2 else content[:-1] + b"?")
    assert counts(o.first()) == (1, 0)
    assert counts(o.first()) == (0, 1)
    assert output_of() == "11"


@pytest.mark.full
def test_cache_that_cannot_be_written_costs_speed_only():
    Path("file").write_text("")
    for _ in range(2):
        assert counts(o.first(), env={"SYCLINK_CACHE_DIR": "file/cache"}) == (1, 0)
    assert output_of() == "11"


def test_size_is_capped_and_the_command_shows_and_clears(empty_cache):
    def shown(*words):
        return json.loads(run("syclink", "cache", "--json", *words).stdout)

    counts(o.first())
    assert (shown()["units"], shown()["folder"]) == (1, str(empty_cache))
    counts(o.first(), "-O1", env={"SYCLINK_CACHE_SIZE": "20 kb"})
    assert 0 < shown()["bytes"] <= 20 * 1024
    (empty_cache / "not ours").write_text("")
    assert shown("clear")["bytes"] == 0
    assert (empty_cache / "not ours").exists()
    assert "500M" in run("syclink", "cache", env={"SYCLINK_CACHE_SIZE": "big"}, status=2).stderr


@pytest.mark.full
def test_eight_links_at_once_build_each_unit_once(empty_cache):
    inputs = [o.first(CPU), "-u", "second", archive("lib.a", o.second(CPU))]
    o.main()
    with ThreadPoolExecutor(8) as pool:
        results = list(
            pool.map(lambda n: counts(*inputs, target=CPU, output=f"app{n % 4}"), range(8))
        )
    assert sum(built for built, _ in results) == 2
    assert {output_of(f"./app{number}") for number in range(4)} == {"11 22"}


def test_every_unit_goes_through_the_launcher():
    prefix = launcher(f'echo "$@" >> {os.getcwd()}/log; shift')
    options = ["--launcher", f"{prefix} 'two words'"]
    assert counts(o.first(o.EVERY), target=o.EVERY, options=options) == (4, 0)
    calls = [line for line in Path("log").read_text().splitlines() if line != "end"]
    assert len(calls) == 4
    # Other machines see the build tree, but not this machine's temporary folder.
    assert all(call.startswith("two words ") and f"-o {os.getcwd()}/" in call for call in calls)
    assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("jobs", [1, 3])
def test_jobs(jobs):
    counts(o.first(o.EVERY), target=o.EVERY, options=[f"-j{jobs}", "--trace=trace.json"])
    assert most_at_once("trace.json") == jobs


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("make", "mark"), [("make", ""), ("make --jobserver-style=pipe", "+"), full("make-4.3", "")]
)
def test_makes_jobserver(make, mark):
    """As in CMake's Makefiles, a command without the mark is not given a pipe's descriptors."""
    command = (
        f"syclink link --jobs=4 --trace=trace.json -- icpx {o.main()} {o.first(o.EVERY)} -o app"
    )
    Path("Makefile").write_text(f"app:\n\t{mark}{command}\n")
    assert run(*make.split(), "-j2").stderr == ""  # it counts its tokens
    assert most_at_once("trace.json") == 2


def test_jobserver_with_no_token_to_spare():
    os.mkfifo("tokens")
    environment = {"MAKEFLAGS": f" -j8 --jobserver-auth=fifo:{os.getcwd()}/tokens"}
    counts(
        o.first(o.EVERY),
        target=o.EVERY,
        options=["--jobs=4", "--trace=trace.json"],
        env=environment,
    )
    assert most_at_once("trace.json") == 1


def test_unchanged_device_code_imports_no_parser(empty_cache):
    def imports():
        result = link(o.main(), o.first(JIT), env={"PYTHONPROFILEIMPORTTIME": 1}, quiet=False)
        return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}

    assert "syclink.summary.workers" in imports()
    unwanted = {
        "syclink.summary.workers",
        "elftools",
        "zstandard",
        "urllib3",
        "syclink.cache.remote",
        "syclink.device.history",
        "syclink.toolchain.link.step_runner",
    }
    assert not imports() & unwanted


def test_link_without_sycl_imports_no_planner():
    Path("plain.cpp").write_text("int main() {}")
    imported = link(
        "plain.cpp", driver="g++", env={"PYTHONPROFILEIMPORTTIME": 1}, quiet=False
    ).stderr
    assert "syclink.frontend.run_driver" in imported
    assert not re.search(
        r"\| +(syclink\.plan|syclink\.cache|subprocess|json|argparse|typing)$", imported, re.M
    )


def summaries_of(path):
    code = Catalog(LdLine([path]).inputs()).code
    return Summaries(code, Cache(), None, 1, Progress()), *code


def test_module_that_changes_after_it_was_hashed_stores_no_summary(monkeypatch):
    shutil.copyfile(o.first(JIT), "a.o")
    summaries, module = summaries_of("a.o")
    summarize_all = workers.summarize_all

    def recompile_first(*arguments):
        shutil.copyfile(o.first(JIT, VALUE=12), "a.o")
        return summarize_all(*arguments)

    monkeypatch.setattr(workers, "summarize_all", recompile_first)
    with pytest.raises(SyclinkError, match=r"a\.o: it changed during the link"):
        summaries.summary(module)
    assert Cache().files(MODULES) == []
