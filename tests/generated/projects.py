"""Builds a program as a CMake or Meson project.

A build system orders a link's inputs in its own way, so the oracle is the same project under g++.
"""

from generated.build import CommandFailed, OracleBuild, SyclBuild
from generated.model import Archive, Link, Source


def name_of(each):
    return (
        each.name if isinstance(each, Source) else each.file.partition(".")[0].removeprefix("lib")
    )


class Project:
    """Replaces a build's commands by those of a build system."""

    app = "build/app"

    @property
    def is_sycl(self):
        return isinstance(self, SyclBuild)

    def build(self):
        self.prepare()
        for source in self.program.sources:
            self.write(source)
        self.configure()
        self.update()

    def update(self):
        said = self.run("ninja", "-C", "build", "-j1")
        if "syclink: " in said:
            raise CommandFailed(["ninja"], 0, said)

    def all_link_flags(self, link):
        # The build modules name the targets. A library's kernels count even if it is not called.
        own = [f for f in self.link_flags(link) if f != "-fsycl" and "-fsycl-targets" not in f]
        script = [f"-Wl,--version-script={self.folder}/{link.file}.map"] * bool(link.version_script)
        return [*own, *link.linker_flags, *script, "-Wl,--no-as-needed"]


class CMake(Project):
    def configure(self):
        lines = ["cmake_minimum_required(VERSION 3.25)", "project(generated CXX)"]
        lines += ["set(CMAKE_POSITION_INDEPENDENT_CODE ON)"]
        lines += ["find_package(Syclink REQUIRED)"] * self.is_sycl
        for link in self.program.links:
            for archive in link.inputs_of(Archive):
                lines += self.target(f"add_library({name_of(archive)} STATIC", archive.members)
            start = f"add_library({name_of(link)} SHARED"
            start = start if link.shared else "add_executable(app launcher.o"
            lines += self.target(start, link.inputs_of(Source))
            libraries = " ".join(map(self.library, link.inputs_of((Archive, Link))))
            if link.grouped:
                libraries = f"-Wl,--start-group {libraries} -Wl,--end-group"
            flags = " ".join(f'"{flag}"' for flag in self.all_link_flags(link))
            lines += [f"target_link_libraries({name_of(link)} PRIVATE {libraries})"]
            lines += [f"target_link_options({name_of(link)} PRIVATE {flags})"]
        (self.folder / "CMakeLists.txt").write_text("\n".join(lines))
        compiler = self.program.links[-1].driver if self.is_sycl else "g++"
        targets = [f"-DSYCLINK_DEVICE_TARGETS={self.program.target}"] * self.is_sycl
        self.run("cmake", "-B", "build", "-GNinja", *targets, env={"CXX": compiler})

    def target(self, start, sources):
        name = start.partition("(")[2].split()[0]
        (self.folder / "empty.cpp").touch()  # a library may have nothing but archives
        yield f"{start} empty.cpp {' '.join(f'{each.name}.cpp' for each in sources)})"
        for each in sources:
            # With -fPIE, the oracle's program would copy a library's variable.
            flags = ";".join([*self.compile_flags(each), "-fPIC"])
            yield f'set_property(SOURCE {each.name}.cpp PROPERTY COMPILE_OPTIONS "{flags}")'
        yield from [f"syclink_enable({name})"] * self.is_sycl

    def library(self, each):
        is_whole = isinstance(each, Archive) and each.whole
        return f"$<LINK_LIBRARY:WHOLE_ARCHIVE,{name_of(each)}>" if is_whole else name_of(each)


class Meson(Project):
    def configure(self):
        options = ["buildtype=plain", "b_asneeded=false", "b_lundef=false", "warning_level=0"]
        lines = [f"project('generated', 'cpp', default_options: {options})"]
        found = "dependency('syclink', fallback: 'syclink')" if self.is_sycl else "[]"
        lines += [f"sycl = {found}"]
        for source in self.program.sources:  # only a target can have flags of its own
            flags = f"cpp_args: {self.compile_flags(source)}, dependencies: sycl"
            made = f"static_library('{source.name}', '{source.name}.cpp', {flags})"
            lines += [f"{source.name}_objects = {made}.extract_all_objects(recursive: false)"]
        for link in self.program.links:
            for each in link.inputs_of(Archive):
                made = f"static_library('{name_of(each)}_members', {self.objects(each.members)})"
                lines += [f"{name_of(each)} = {made}"]
            libraries = link.inputs_of((Archive, Link))
            whole = [each for each in libraries if isinstance(each, Archive) and each.whole]
            arguments = [
                f"'{name_of(link)}'",
                self.objects(link.inputs_of(Source), *["'launcher.o'"] * (not link.shared)),
                f"link_with: [{', '.join(name_of(e) for e in libraries if e not in whole)}]",
                f"link_whole: [{', '.join(map(name_of, whole))}]",
                f"link_args: {self.all_link_flags(link)}, dependencies: sycl",
            ]
            kind = "shared_library" if link.shared else "executable"
            lines += [f"{name_of(link)} = {kind}({', '.join(arguments)})"]
        (self.folder / "meson.build").write_text("\n".join(lines))
        if self.is_sycl:
            self.run("syclink", "init", "meson")
        targets = [f"-Dsyclink:device_targets={self.program.target}"] * self.is_sycl
        compiler = "syclink-icpx" if self.is_sycl else "g++"
        self.run("meson", "setup", "build", *targets, env={"CXX": compiler})

    def objects(self, sources, *more):
        return f"objects: [{', '.join([*more, *(f'{each.name}_objects' for each in sources)])}]"


def builds_of(system):
    """The oracle's class and Syclink's, for "cmake" or "meson"."""
    base = {"cmake": CMake, "meson": Meson}[system]
    return [type(each.__name__, (base, each), {}) for each in (OracleBuild, SyclBuild)]
