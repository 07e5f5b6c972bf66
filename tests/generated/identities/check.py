"""Builds a scenario through Syclink, and as host code by g++. Both must print the same."""

import shutil
import signal
from pathlib import Path

from support import objects as o

from generated.build import Build, CommandFailed, launcher
from generated.identities.draw import Compile, draw_scenario

HERE = Path(__file__).resolve().parent
MOST_TRIES = 8
IGNORED = shutil.ignore_patterns("run")  # the program replaces files, so it runs in a copy


def check_scenario(outcome, folder):
    scenario = draw_scenario(outcome.seed)
    expected = output_of(Build(scenario, folder / "identities-oracle", outcome.commands), False)
    must_stop = expected == scenario.stops_at
    try:
        found = output_of(Build(scenario, folder / "identities", outcome.commands), True)
    except CommandFailed as error:
        if not (must_stop and "error[host-only-override]" in error.output):
            raise
        return
    if found != expected or must_stop:
        due = "the link must stop" if must_stop else f"the oracle prints {expected}"
        outcome.faults.append(f"in identities/, the program prints {found}, but {due}")


def output_of(build, is_sycl):
    scenario, folder = build.program, build.folder
    for name, text in scenario.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('#include "prelude.hpp"\n' * name.endswith(".cpp") + f"{text}\n")
    for name, target in scenario.symbolic_links.items():
        (folder / name).symlink_to(target)
    shutil.copy(launcher(HERE / "driver.cpp", "g++"), folder / "driver.o")
    for step in scenario.steps:
        if isinstance(step, Compile):
            (folder / step.folder).mkdir(exist_ok=True)
            build.run("env", "-C", step.folder, *compile_command(scenario, step, is_sycl))
        else:
            build.run(*link_command(scenario, step, is_sycl), quiet=True)
    return " ".join(run_program(build, scenario).split())


def run_program(build, scenario):
    """After an unload, the runtime sometimes leaves a device global unset, whoever linked it."""
    for tries_left in reversed(range(MOST_TRIES if "unload" in scenario.arguments else 1)):
        shutil.copytree(
            build.folder, run := build.folder / "run", ignore=IGNORED, dirs_exist_ok=True
        )
        try:
            return build.run("env", "-C", run, "./app", *scenario.arguments)
        except CommandFailed as error:
            if not tries_left or error.status != -signal.SIGSEGV:
                raise
    return ""


def compile_command(scenario, step, is_sycl):
    # Without the last flag, the loader would never unload a plugin that has an inline variable.
    compiler = ["g++", "-DORACLE", "-fno-gnu-unique"]
    if is_sycl and step.has_device_code:
        compiler = ["syclink", "compile", "--", "icpx", "-fsycl"]
        compiler += [f"-fsycl-targets={scenario.target}"]
    common = ["-std=c++20", "-w", "-fPIC", f"-I{o.SOURCES}", f"-I{HERE}"]
    return [*compiler, *common, *step.flags, "-c", step.source, "-o", step.output]


def link_command(scenario, step, is_sycl):
    arguments = [*step.arguments, "-o", step.output]
    if step.output == "app":
        launching = (
            [f"-Wl,--no-as-needed,-rpath-link,{o.prefix_of()}/lib", o.launcher()] if is_sycl else []
        )
        arguments = ["driver.o", *arguments, *launching, "-ldl"]
    if not is_sycl:
        return ["g++", *arguments]
    split = f"-fsycl-device-code-split={step.split}"
    return [
        "syclink",
        "link",
        "--strict",
        *scenario.options,
        "--",
        "icpx",
        "-fsycl",
        split,
        *arguments,
    ]
