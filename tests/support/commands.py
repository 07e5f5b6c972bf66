"""Runs real programs."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# icpx 2024's CPU backend says this on a processor newer than itself, whoever runs it.
UNKNOWN_PROCESSOR = "SYCL CPU RT Warning: Unknown host CPU.\n"


def run(*command, status=0, env=None, **options):
    """`status` is the exit status to insist on: None for any, "failure" for any but 0."""
    result = subprocess.run(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
        check=False,
        **options,
    )
    said = f"{command}\nexit {result.returncode}\n{result.stdout[-4000:]}\n{result.stderr[-4000:]}"
    assert "Traceback" not in result.stderr, said
    if status == "failure":
        assert result.returncode != 0, said
    elif status is not None:
        assert result.returncode == status, said
    return result


def link(*arguments, output="app", options=(), driver="icpx", quiet=True, status=0, env=None):
    """With `quiet`, a link that works must say nothing: a correct program raises no finding."""
    command = [*driver.split(), *arguments, "-o", output]
    result = run("syclink", "link", *options, "--", *command, status=status, env=env)
    if status == 0 and quiet and "--summary" not in options:
        assert result.stderr.replace(UNKNOWN_PROCESSOR, "") == "", result.stderr
    if status == 1:
        assert not Path(output).exists()
    return result


def shared(name, *arguments, **keywords):
    """Links lib<name>.so here, and returns the arguments that link against it."""
    link("-shared", f"-Wl,-soname,lib{name}.so", *arguments, output=f"lib{name}.so", **keywords)
    return ["-L.", f"-l{name}", "-Wl,-rpath,$ORIGIN"]


def archive(name, *members, flags="qcs"):
    Path(name).parent.mkdir(exist_ok=True)
    run("ar", flags, name, *members)
    return name


def plan(*arguments, options=(), driver="icpx", status=0):
    command = ["syclink", "plan", "--format", "json", *options, "--", driver, *arguments]
    return json.loads(run(*command, "-o", "app", status=status).stdout)


def output_of(program="./app", *arguments, env=None):
    return run(program, *arguments, env=env).stdout.strip()


def inspect(file):
    return json.loads(run("syclink", "inspect", "--json", file).stdout)["files"][0]


def kernels_of(file):
    return {kernel["name"]: kernel["targets"] for kernel in inspect(file)["kernels"]}


def images_of(file, target):
    """The bytes of the linked images for a target."""
    folder = Path(f"{file}.images")
    listing = json.loads(run("syclink", "inspect", "--json", "--extract", folder, file).stdout)
    images = listing["files"][0]["images"]
    return [Path(each["extracted"]).read_bytes() for each in images if each["target"] == target]
