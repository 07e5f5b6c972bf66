"""Builds a program in a folder, as SYCL or as its oracle."""

import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from generated.model import DECLARABLE, Archive, Link, Source
from generated.render import render_source

HERE = Path(__file__).resolve().parent
STORE = HERE.parents[1] / ".dev/generated"


class CommandFailed(Exception):
    def __init__(self, command, status, output):
        super().__init__(f"exit {status} from {shlex.join(command)}\n{output[-3000:]}".rstrip())
        self.status, self.output = status, output


def compiler_prefix():
    return Path(shutil.which("icpx")).parents[1]


@functools.cache
def launcher(source, *command):
    """The object of a source with `main`, compiled once for all programs and processes."""
    key = repr((command, shutil.which(command[0]), source.read_text()))
    path = STORE / f"launcher-{hashlib.sha256(key.encode()).hexdigest()[:16]}.o"
    STORE.mkdir(parents=True, exist_ok=True)
    with open(STORE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_suffix(".partial")
            subprocess.run([*command, "-fPIC", "-c", source, "-o", partial], check=True)
            partial.rename(path)
    return path


def input_arguments(link):
    """The link's inputs, spelt alike for both builds."""
    places = [place for place, each in enumerate(link.inputs) if isinstance(each, Archive)]
    arguments = ["-L."] if link.by_search else []
    for place, each in enumerate(link.inputs):
        searched = link.by_search and not isinstance(each, Source)
        words = [f"-l{Path(each.file).stem.removeprefix('lib')}" if searched else each.file]
        if isinstance(each, Archive) and each.whole:
            words = ["-Wl,--whole-archive", *words, "-Wl,--no-whole-archive"]
        if link.grouped and place == places[0]:
            words.insert(0, "-Wl,--start-group")
        if link.grouped and place == places[-1]:
            words.append("-Wl,--end-group")
        arguments += words
    return arguments


def link_arguments(link):
    """All that both builds give the driver, but for the choice of linker."""
    arguments = ["-shared", f"-Wl,-soname,{link.file}"] if link.shared else ["launcher.o"]
    arguments += link.linker_flags
    if link.version_script:
        arguments.append(f"-Wl,--version-script={link.file}.map")
    if link.inputs_of(Link):
        # A library's kernels count even if nothing calls into it.
        arguments += ["-Wl,--no-as-needed", "-Wl,-rpath,$ORIGIN", "-Wl,-rpath-link,."]
    return [*arguments, *input_arguments(link), "-o", link.file]


class Build:
    """Both builds' common steps. `log` gets each command, as a line for a shell."""

    app = "./app"

    def __init__(self, program, folder, log):
        self.program, self.folder, self.log = program, folder, log

    def run(self, *command, env=None, quiet=False):
        """Returns the standard output. With `quiet`, any output is a failure."""
        command, env = list(map(str, command)), env or {}
        settings = [f"{name}={shlex.quote(str(value))}" for name, value in env.items()]
        self.log.append(f"(cd {self.folder.name} && {' '.join([*settings, shlex.join(command)])})")
        try:
            result = subprocess.run(
                command,
                cwd=self.folder,
                env=os.environ | env,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=600,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise CommandFailed(command, "by timeout", "") from error
        output = result.stdout + result.stderr
        if result.returncode or (quiet and output):
            raise CommandFailed(command, result.returncode, output)
        return result.stdout

    def prepare(self):
        self.folder.mkdir(parents=True)
        for header in (HERE / "prelude.hpp", HERE.parent / "sources/device_global.hpp"):
            shutil.copy(header, self.folder)
        shutil.copy(self.launcher(), self.folder / "launcher.o")
        for link in (each for each in self.program.links if each.version_script):
            (self.folder / f"{link.file}.map").write_text(link.version_script)

    def build(self):
        self.prepare()
        for link in self.program.links:
            for source in link.sources:
                self.compile(source)
            for archive in link.inputs_of(Archive):
                self.archive(archive)
            self.link(link)

    def write(self, source):
        text = render_source(source, self.program.link_of(source))
        (self.folder / f"{source.name}.cpp").write_text(text)

    def compile(self, source):
        self.write(source)
        self.run(*self.compiler(), *self.compile_flags(source), "-fPIC", "-c", f"{source.name}.cpp")

    def archive(self, archive):
        (self.folder / archive.file).unlink(missing_ok=True)
        members = [member.file for member in archive.members]
        self.run("ar", "rcsDT" if archive.thin else "rcsD", archive.file, *members)

    def recompile(self, source):
        """Compiles an edited source, and renews the archive that holds it."""
        name = f"{source.name}.cpp"
        (self.folder / name).rename(self.folder / f"{name}.before")
        self.log.append(f"# Up to here, {self.folder.name}/{name} was what is now {name}.before.")
        self.compile(source)
        for archive in self.program.link_of(source).inputs_of(Archive):
            if source in archive.members:
                self.archive(archive)

    def linker_arguments(self):
        linker = self.program.linker
        folder = [f"-B{compiler_prefix()}/bin/compiler"] if linker == "lld" else []
        # A version script may name what only the device has, and these two would complain.
        lenient = ["-Wl,--undefined-version"] if linker in ("lld", "mold") else []
        return [*folder, f"-fuse-ld={linker}", *lenient]


class OracleBuild(Build):
    """The device's bodies as host code, by g++, with each library bound to its own definitions."""

    def launcher(self):
        return launcher(HERE / "launcher.cpp", "g++", "-DORACLE")

    def compiler(self):
        return ["g++"]

    def compile_flags(self, source):
        visibility = [flag for flag in source.flags if flag.startswith("-fvisibility")]
        return ["-DORACLE", "-O0", "-fno-exceptions", *visibility]

    def link_flags(self, link):
        return [*self.linker_arguments(), *["-Wl,-Bsymbolic", "-Wl,-z,defs"] * link.shared]

    def link(self, link):
        # The C driver spares the linker from reading libstdc++, which is most of its time.
        self.run("gcc", *self.link_flags(link), *link_arguments(link))

    def values(self):
        """By label: `kernel NAME`, or `function SOURCE:NAME` for a library's functions."""
        return dict(line.rsplit(" ", 1) for line in self.run(self.app).splitlines())


class SyclBuild(Build):
    def launcher(self):
        return launcher(
            HERE / "launcher.cpp", "icpx", "-w", "-O1", f"-I{compiler_prefix()}/include"
        )

    def compiler(self):
        return ["syclink-icpx", "-fsycl", f"-fsycl-targets={self.program.target}"]

    def compile_flags(self, source):
        return source.flags

    def link_flags(self, link):
        others = [each for each in self.program.sources if each not in link.sources]
        names = (each.name for source in link.sources for each in source.definitions)
        is_repeated = any(n.kind in DECLARABLE and o.defines(n) for n in names for o in others)
        # As in the oracle. identities/ has the libraries whose functions the loader overrides.
        binding = ["-Wl,-Bsymbolic"] * (link.shared and is_repeated)
        return [*link.sycl_flags, *binding, *self.linker_arguments()]

    def link(self, link, env=None):
        flags = [*self.link_flags(link), *link_arguments(link)]
        self.run("syclink", "link", "--", link.driver, *flags, env=env, quiet=True)

    def values(self):
        """By label: `kernel NAME`."""
        rows = (line.rsplit(" ", 1) for line in self.run(self.app).splitlines())
        named = ((f"Local{value}" if "Local" in name else name, value) for name, value in rows)
        return {f"kernel {name.removeprefix('_ZTS').lstrip('0123456789')}": v for name, v in named}
