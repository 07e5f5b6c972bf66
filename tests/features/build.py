"""Links a program in its shape, with Syclink or with plain icpx, and runs it."""

import os
import re
import shlex
import subprocess

from features import store
from features.draw import ARCHIVE, OBJECTS, PRELINKED, SHARED

RACE, MOST_RUNS = "INVALID_EVENT_WAIT_LIST", 30
TIMEOUT_SECONDS = 900
# What the runtime writes to standard error, by the label that it is given.
MESSAGES = {
    "assert: message": re.compile(r"Assertion `(.*)` failed"),
    "sanitizer: runtime": re.compile(r"^==== DeviceSanitizer: (\w+)", re.M),
    "sanitizer: report": re.compile(r"(?:ERROR|WARNING): DeviceSanitizer: ([\w-]+)"),
}


def findings_in(messages, severity):
    return set(re.findall(rf"syclink: {severity}\[([\w-]+)\]", messages))


class LinkFailed(Exception):
    """Its text is what the command wrote to standard error."""


class Build:
    """The commands that both ways of linking share. Each is added to `log`."""

    def __init__(self, program, objects, folder, log):
        self.program, self.folder, self.log = program, folder, log
        self.environment = {}
        self.messages = ""
        """What the links have written to standard error."""
        self.flags = ["-fsycl", *program.link_flags]
        self.run_path = f"-Wl,-rpath,{store.compiler_prefix()}/lib"
        self.members = [f"{source.name}.o" for source in program.in_library]
        self.objects = [f"{source.name}.o" for source in program.in_executable]
        folder.mkdir(parents=True)
        log.append(f"cd {shlex.quote(str(folder))}")
        for path in (store.main_object(), *objects):
            (folder / path.name).symlink_to(path)

    def execute(self, *command):
        settings = [f"{name}={value}" for name, value in self.environment.items()]
        self.log.append(shlex.join([*settings, *command]))
        return subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )

    def step(self, *command):
        result = self.execute(*command)
        self.messages += result.stderr
        if result.returncode or "Traceback" in result.stderr:
            raise LinkFailed(result.stderr.strip())

    def link(self):
        """Returns the bytes of each file that was linked."""
        shape = self.program.shape
        outputs = {SHARED: ["libfeatures.so"], PRELINKED: ["libprelinked.a"]}.get(shape, [])
        for name in ("app", "libfeatures.a", *outputs):
            (self.folder / name).unlink(missing_ok=True)
        if shape == OBJECTS:
            self.link_executable()
        elif shape == SHARED:
            self.drive(*self.flags, "-shared", *self.members, "-o", "libfeatures.so")
            self.link_executable("-L.", "-lfeatures", "-Wl,-rpath,$ORIGIN")
        elif shape == ARCHIVE:
            self.step("ar", "qcsD", "libfeatures.a", *self.members)
            self.link_executable(*self.wanted_members(), "libfeatures.a")
        else:
            self.link_with_prelinked_archive()
        return {name: (self.folder / name).read_bytes() for name in (*outputs, "app")}

    def wanted_members(self):
        return [f"-Wl,-u,{source.name}" for source in self.program.in_library]

    def link_executable(self, *libraries):
        self.drive(*self.flags, "main.o", *self.objects, *libraries, "-o", "app")

    def values(self):
        """Runs the program, and returns what it says by label."""
        # On a busy machine the CPU runtime fails a reduction in half its runs, whoever linked it.
        for _ in range(MOST_RUNS):
            result = self.execute("./app")
            if RACE not in result.stderr:
                break
        values = dict(re.findall(r"^(.*: .*) = (.*)$", result.stdout, re.M))
        for label, pattern in MESSAGES.items():
            if found := pattern.search(result.stderr):
                values[label] = found[1]
        return values | {"exit status": str(result.returncode)}


class SyclinkBuild(Build):
    def drive(self, *arguments):
        self.step("syclink", "link", "--", "icpx", self.run_path, *arguments)

    def link_with_prelinked_archive(self):
        self.step("ar", "qcsD", "libfeatures.a", *self.members)
        self.step("syclink", "prelink", "libfeatures.a", "-o", "libprelinked.a", "--", *self.flags)
        self.link_executable(*self.wanted_members(), "libprelinked.a")


class PlainBuild(Build):
    """The oracle's link, of a program whose shape is `objects`."""

    def drive(self, *arguments):
        self.step("icpx", self.run_path, *arguments)
