"""One link that has device code in it, from the linker's arguments to the finished file."""

import contextlib
import json
import os
import sys

from syclink import cache, process
from syclink.errors import ReportedError, ToolError
from syclink.formats import bundles, elf, interface, markers
from syclink.formats.files import View
from syclink.formats.symbols import demangle
from syclink.linkline import driver, ld, response
from syclink.linkline.options import Options
from syclink.plan import explain, render
from syclink.plan.findings import Finding, finding, some_of
from syclink.plan.model import RUNTIME, Plan
from syclink.run import host_line, members, unbundled
from syclink.run.builder import Built
from syclink.run.catalog import Catalog, HostObject
from syclink.run.progress import Progress
from syclink.run.session import Session, unusable_objects
from syclink.run.settings import read_settings
from syclink.scratch import Scratch, is_scratch, write_file
from syclink.toolchain import runtime
from syclink.toolchain.compiler import Compiler, find_compiler, sycl_compiler_behind

_LTO_FLAGS = ("-flto", "-ipo", "-fast")


def run(
    linker: str, line: ld.LdLine, caller: driver.DriverLine, options: Options, store: cache.Cache
) -> None:
    with contextlib.ExitStack() as stack:
        stack.callback(store.trim)
        # The linker writes beside the output, and a rename makes it the output. So a link that
        # is killed leaves nothing that looks finished.
        beside = ""
        is_device = os.path.exists(line.output) and not os.path.isfile(line.output)
        if "--plan" not in options and not is_device:
            beside = stack.enter_context(Scratch(os.path.dirname(line.output) or "."))
        folder = beside if options.last("--launcher") else ""
        folder = folder or stack.enter_context(Scratch())
        link = Link(linker, line, caller, options, store, folder)
        plan, findings = link.plan()
        if "--plan" in options:
            link.describe(plan, findings)
        else:
            link.session.judge(findings)
            link.perform(plan, beside)


class Link:
    def __init__(
        self,
        linker: str,
        line: ld.LdLine,
        caller: driver.DriverLine,
        options: Options,
        store: cache.Cache,
        folder: str,
    ) -> None:
        self._linker = linker
        self._line = line
        self._options = options
        self._folder = folder
        self._host = host_line.HostLine(line, folder)
        self._taken: set[str] = set()
        progress = Progress()
        self.settings = read_settings(options, caller.arguments)
        self._compiler = Compiler(
            find_compiler(options.last("--compiler"), caller.program[0]), store
        )
        self._driver_is_sycl = sycl_compiler_behind(caller.program[0]) is not None
        self._pie_was_asked_for = self.settings.has_flag("-pie", "-static-pie", "-Wl,-pie")
        choices = list(filter(driver.chooses_runtime, self.settings.driver_flags))
        self._runtime = runtime.host_libraries(self._compiler, line.shared, choices)
        with progress.span("read inputs"):
            self._inputs, self._set_up_findings = unbundled.restore(line, caller, self._host)
            if choices:  # static vendor libraries among the runtime's have kernels too
                self._inputs += ld.LdLine(self._runtime).inputs()
            self._catalog = Catalog(self._inputs)
        self.session = Session(
            self._catalog, self._compiler, self.settings, folder, not self._driver_is_sycl, progress
        )

    def _linked_objects(self) -> list[HostObject]:
        objects = self._catalog.objects
        return [each for each in objects if each.source.taken or each.label in self._taken]

    def plan(self) -> tuple[Plan, list[Finding]]:
        can_use_lto = self._driver_is_sycl and self.settings.has_flag(*_LTO_FLAGS)
        lto = [each for each in self._catalog.objects if each.lto_host]
        findings = self._set_up_findings + unusable_objects(lto, can_use_lto)
        for each in lto:
            if each.lto_host and each.origin.option.value == each.content.path:
                host = write_file(self._folder, "host.o", each.lto_host.read())
                self._host.replace(each.origin.option, host)
        self._host.add_missing_libraries(self._runtime)
        exports = self._line.shared and "--no-device-interface" not in self._options
        forced: set[str] = set()
        while True:
            if not self.settings.policy.fails(self.settings.policy.apply(findings)):
                self._taken = forced | self._ask_linker()
            plan = self.session.plan(self._taken, exports)
            if not plan.host_needs:
                break
            for each in self._catalog.objects:
                if each.source in plan.host_needs:
                    # Given as an object, it defines its symbols before its archive is searched.
                    name = os.path.basename(each.name) or "member.o"
                    copy = write_file(self._folder, name, each.content.read())
                    self._host.insert_before(each.origin.option, copy)
                    forced.add(each.label)
            self._taken |= forced
        others = [each for each in self._linked_objects() if not each.lto_host]
        return plan, [*findings, *unusable_objects(others, can_use_lto), *plan.findings]

    def _ask_linker(self) -> set[str]:
        with self.session.progress.span("trial link"):
            words = self._host.words()
            return members.taken_members(self._catalog, self._linker, words, self._folder)

    def describe(self, plan: Plan, findings: list[Finding]) -> None:
        builder, policy = self.session.builder, self.settings.policy
        judged = policy.apply(findings)
        failed = policy.fails(judged)
        cached = {
            unit.name
            for unit in (() if failed else plan.units)
            if self.session.store.has(cache.UNITS, builder.key(unit))
        }
        if not failed:
            wanted = self._options.all("--only-unit")
            builder.build([unit for unit in plan.units if unit.name in wanted])
        output = self._options.last("--output-name", self._line.output)
        files = [each.path for each in self._inputs]
        files += [each.content.path for each in self._catalog.objects]  # thin archives' members
        answer = {
            "plan": render.document(plan, output, cached, judged),
            "files": [path for path in files if path and not is_scratch(path)],
            "messages": [str(each) for each in judged if not each.allowed],
            "failed": failed,
        }
        with open(self._options.last("--plan"), "w") as file:
            json.dump(answer, file)

    def perform(self, plan: Plan, beside: str) -> None:
        built = self.session.build(plan.units)
        self._amend(plan, built)
        output = self._line.output
        written = os.path.join(beside, os.path.basename(output)) if beside else output
        words = [*self._host.words(without=("output",)), "-o", written]
        with self.session.progress.span("host link"):
            sys.stderr.flush()
            if process.call(response.fit([self._linker], words)):
                raise ReportedError
        for path in self._line.values("dependency-file"):
            self._host.mend_dependency_file(path, output)
        if beside:
            self._verify(plan, elf.Elf(View.of_file(written)))
            os.replace(written, output)
        if plan.exports and not plan.guards_exported:
            _make_meson_relink_consumers(output)
        self.session.finish(output)

    def _amend(self, plan: Plan, built: list[Built]) -> None:
        host = self._host
        host.add_objects(*(result.path for result in built))
        if plan.guards_used:
            host.add_generated("guards.o", host_line.guard_object(plan.guards_used))
        if plan.exports:
            guards = plan.guards_exported
            host.add_generated(
                "interface.o", host_line.interface_object(self._interface(plan), guards)
            )
            host.export(guards)
        for label in sorted({c.library.label for c in plan.calls if c.linking == RUNTIME}):
            library = self._catalog.library_inputs[label]  # only the SYCL runtime will call it
            host.keep_library(library.path, library.searched)
        # An installed library has no run path to these, and ours serves only what we load.
        for name in sorted(self._catalog.runtime_needs):
            if os.path.exists(os.path.join(self._compiler.library_folder, name)):
                host.keep_library(name, searched=True)
        for folder in (word[2:] for word in self._runtime if word.startswith("-L")):
            host.add_libraries("-rpath-link" if "--no-rpath" in self._options else "-rpath", folder)
        # g++ makes a PIE unasked, and icpx, unasked, makes objects that cannot be in one.
        if self._line.values("pie") and not self._pie_was_asked_for:
            objects = (each.content.view() for each in self._linked_objects() if not each.lto_host)
            if any(elf.Elf(view).is_position_dependent() for view in objects):
                host.drop_pie()
        size = sum(result.size for result in built)
        if size > host_line.HUGE_BYTES or self.settings.has_flag("-flink-huge", "-fsycl-link-huge"):
            self._lay_out_huge_images()

    def _interface(self, plan: Plan) -> bytes:
        with self.session.progress.span("device interface"):
            bitcode = {
                target: self.session.builder.bitcode(export.code, "the device interface")
                for target, export in plan.exports.items()
                if export.code
            }
            offers = {target: export.offer for target, export in plan.exports.items()}
            return interface.encode(interface.Interface(self._compiler.producer, offers), bitcode)

    def _lay_out_huge_images(self) -> None:
        linker = os.path.basename(os.path.realpath(self._linker))
        if "gold" not in linker and "mold" not in linker:
            self._host.place_images_last()
            return
        too_large = finding(
            "images-too-large",
            f"{linker} cannot place the device images of {self._line.output} after its other data",
            [self._line.output],
            why="near 2 GB, images between code and data put them out of each other's reach",
            fix="link with -fuse-ld=bfd or -fuse-ld=lld, or use --offload-compress",
        )
        self.session.judge([too_large])

    def _verify(self, plan: Plan, linked: elf.Elf) -> None:
        """Hold the linker's output against the plan, in case it found an input that we did not."""
        listing = linked.read(markers.COMPILED_SYMBOLS)
        objects = self._linked_objects()
        expected = sum(each.compiled_symbols.size for each in objects if each.compiled_symbols)
        if len(listing) != expected and not self._set_up_findings:
            planned = set().union(*(each.compiled_kernels() for each in objects))
            refuse_unplanned(set(bundles.compiled_kernels(listing)) - planned)
        names = linked.read(".dynstr") if plan.guards_exported else b""
        hidden = (g for g in plan.guards_exported if os.fsencode(f"{g}\0") not in names)
        if guard := next(hidden, None):
            self.session.judge(
                [explain.hidden_guard(interface.guarded_function(guard), self._line.output)]
            )


def refuse_unplanned(kernels: set[str]) -> None:
    if kernels:
        raise ToolError(
            f"the linker took kernels from a file that Syclink did not find on the link line: "
            f"{some_of(map(demangle, sorted(kernels)))}; name their object or archive by its path"
        )


def _make_meson_relink_consumers(library: str) -> None:
    """Meson relinks only when a library's symbols change, and without guards they do not."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(f"{library}.p/{os.path.basename(library)}.symbols")
