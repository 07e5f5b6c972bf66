"""Made-up links for the planner, with no compiler and no files.

    made = link(obj("main.o", kernel("K", "scale")), archive("lib.a", obj("m.o", weak("scale"))))
    assert made.origins()["scale"] == "lib.a(m.o)"

Host code needs nothing unless a test says so, with `taken` or the fields of `Host`. Shared
libraries, prelinked archives and separate links are made by really planning them.
"""

from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from syclink import summary
from syclink.cache.keys import key_of
from syclink.driver.backend_options import BackendOptions
from syclink.formats.files import View
from syclink.formats.images.table import Image
from syclink.formats.stored import interface
from syclink.formats.stored.interface import Interface
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.formats.stored.prelinked import Member
from syclink.host.image_object import joined_records
from syclink.inputs import linked_code
from syclink.plan import request
from syclink.plan.planner import plan_link
from syclink.plan.request import Library, LinkedCode, Module, OutputKind, Source, Turn
from syclink.summary import DeviceGlobal, DeviceSymbol, Summary
from syclink.targets.parse import parse_targets

JIT, CPU, GEN, PVC, SM_80, SM_90, AMD = (
    parse_targets(name)[0] for name in "spir64 x86_64 spir64_gen pvc sm_80 sm_90 gfx90a".split()
)
SPLITS = ["auto", "off", "per_source", "per_kernel"]
COMPILER, RUNTIME_ABI = "Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2", "libsycl.so.8"


# Symbols. `uses` are the names that one refers to, and `body` stands for its code.


class Item(NamedTuple):
    symbol: DeviceSymbol
    fingerprint: KernelPrint | None = None
    identity: DeviceGlobal | None = None


def function(name, *uses, body="", linkage=summary.STRONG, kind=summary.FUNCTION, **fields):
    """A SYCL_EXTERNAL function, unless the arguments say otherwise."""
    strength = summary.STRONG_RANK if linkage == summary.STRONG else summary.WEAK_RANK
    usual = {"strength": strength, "marked": linkage in summary.GLOBAL, "weight": 10}
    return Item(DeviceSymbol(name, kind, linkage, body or name, uses, **usual | fields))


def weak(name, *uses, **fields):
    return function(name, *uses, linkage="weak", **fields)


def inline(name, *uses, **fields):
    return function(name, *uses, linkage=summary.INLINE, **{"marked": False} | fields)


def unmarked(name, *uses, **fields):
    """An ordinary function without SYCL_EXTERNAL."""
    return inline(name, *uses, strength=summary.UNMARKED_RANK, **fields)


def static(name, *uses, **fields):
    return function(name, *uses, linkage=summary.INTERNAL, **fields)


def weak_reference(name):
    return function(name, linkage=summary.OPTIONAL, weight=0)


def variable(name, *uses, **fields):
    """A constant, unless it has `state` or `is_work_group`."""
    return function(name, *uses, kind=summary.VARIABLE, weight=0, **fields)


def device_global(name, image_scope=False, unique_id="", **fields):
    state = summary.IMAGE_STATE if image_scope else summary.STATE
    identity = DeviceGlobal(unique_id or name, "4")
    return variable(name, state=state, **fields)._replace(identity=identity)


def kernel(name, *uses, body="", weight=10, source="", **fingerprint):
    fields = {"linkage": "weak_odr", "kind": summary.KERNEL, "marked": False, "source": source}
    item = function(name, *uses, body=body, weight=weight, **fields)
    usual = {"calls": uses, "function_object": body or name}
    usual["source"] = fingerprint.pop("source_digest", "")
    return item._replace(fingerprint=KernelPrint(body or name, **usual | fingerprint))


# Files


class Object(NamedTuple):
    label: str
    summaries: list[tuple[object, Summary]]
    """Each target with its module."""
    turn: int | Turn | None = None
    prelinked: Member | None = None
    launches: frozenset[str] = frozenset()
    images: tuple[Image, ...] = ()
    launched_types: frozenset[str] = frozenset()


class Archive(NamedTuple):
    label: str
    members: tuple[Object, ...]


class Shared(NamedTuple):
    label: str
    interface: Interface | None = None
    summaries: tuple[tuple[object, Summary], ...] = ()
    exported: frozenset[str] = frozenset()
    """Its dynamic symbols."""
    host_code: frozenset[str] | None = None
    """All its host symbols, or None if it is stripped."""
    record: Interface | None = None
    runtime_abi: str = RUNTIME_ABI
    as_needed: bool = False
    image_exports: dict = {}  # noqa: RUF012
    """For each target, maps what its images export to a variable that this reaches, or to ""."""
    code_fields: dict = {}  # noqa: RUF012
    """The fields of its LinkedCode that come from its sections."""
    private_ids: tuple[str, ...] = ()
    weak: frozenset[str] = frozenset()
    relocated: frozenset[str] = frozenset()
    """The symbols that its host code gets from the loader. With -Bsymbolic there are none."""


def _with_declarations(symbols):
    used = (name for each in symbols.values() for name in each.mentions if name not in symbols)
    return symbols | {n: DeviceSymbol(n, summary.FUNCTION, summary.DECLARED, "") for n in used}


def obj(label, *items, targets=(JIT,), **fields):
    """An object with these symbols for each target. `fields` are those of its summaries."""
    symbols = {item.symbol.name: item.symbol for item in items}
    known = Summary(
        symbols if fields.get("finished") else _with_declarations(symbols),
        {item.symbol.name: item.fingerprint for item in items if item.fingerprint},
        device_globals={item.symbol.name: item.identity for item in items if item.identity},
        **{"producer": COMPILER} | fields,
    )
    return Object(label, [(target, known) for target in targets])


def finished(label, *kernels, **fields):
    """An object from -fno-sycl-rdc. Its kernels' `uses` are IDs of image-scope variables."""
    return obj(label, *kernels, finished=True, **{"context": label} | fields)


def joined(*objects):
    """One object with the modules of several, under the first one's name."""
    return objects[0]._replace(summaries=[pair for each in objects for pair in each.summaries])


def taken(member, turn=0):
    """An archive member that host code needs. Those of one archive load in order of `turn`.

    A whole `Turn` can say that the linker came back for the member.
    """
    return member._replace(turn=turn)


def archive(label, *members):
    return Archive(label, members)


def shared(label, *line, host_code=True, stripped=False, **choices):
    """A library that Syclink links. With `host_code`, each export is a host function too."""
    made = link(*line, kind=OutputKind.SHARED_LIBRARY, output=label, **choices)
    assert not [each for each in made.plan.findings if each.severity == "error"]
    exports = made.plan.exports
    offers = {target: each.offer for target, each in exports.items()}
    names = frozenset(name for offer in offers.values() for name in offer.exports if host_code)
    visible = names.difference(*(offer.hidden for offer in offers.values()))
    return Shared(
        label,
        _stored(offers),
        tuple((target, made.merged(each.code)) for target, each in exports.items() if each.code),
        visible.union(made.plan.guards_exported),
        None if stripped else names,
        _stored(made.plan.record),
        private_ids=tuple(name for each in made.facts.summaries() for name in each.private_ids),
    )


def _stored(offers):
    content = interface.encode(Interface(COMPILER, offers))
    return interface.decode(View.of_bytes(content, ""))[0] if offers else None


def prelinked(library, *after, **choices):
    """The archive that `syclink prelink` makes. Host code takes the same members as before."""
    whole = archive(library.label, *map(taken, library.members))
    made = link(whole, *after, kind=OutputKind.PRELINKED_ARCHIVE, **choices)
    assert made.findings == []
    anchors = {f"{whole.label}({m.label})": f"anchor {whole.label} {m}" for m in whole.members}
    members = []
    for member, anchor in zip(library.members, anchors.values(), strict=True):
        kernels = frozenset(name for _, known in member.summaries for name in known.kernels)
        batches = [b for b in made.plan.batches if any(kernels & dict(u.kernels).keys() for u in b)]
        summaries = [(target, _without_kernels(known)) for target, known in member.summaries]
        record = Member(anchor, _records(batches, anchors))
        members.append(member._replace(summaries=summaries, prelinked=record, launches=kernels))
    return archive(library.label, *members)


def _records(batches, anchors):
    built = (SimpleNamespace(batch=batch, dropped=[()] * len(batch)) for batch in batches)
    return joined_records(built, anchors)


def _without_kernels(known):
    kept = {
        name: symbol
        for name, symbol in known.symbols.items()
        if symbol.kind != summary.KERNEL and symbol.linkage not in summary.NEEDED
        if symbol.marked or symbol.linkage != summary.INLINE  # LLVM drops an unused inline one
    }
    return known._replace(symbols=_with_declarations(kept), kernels={})


def separate_link(label, *line, by_syclink=True, **choices):
    """The object of an -fsycl-link step. Its kernels' names must start with _ZTS."""
    made = link(*line, kind=OutputKind.SEPARATE_LINK, **choices)
    images = []
    for unit in made.plan.units:
        known = made.merged(unit.code)
        variables = {
            identity.unique_id: known.symbols[name].state == summary.IMAGE_STATE
            for name, identity in known.device_globals.items()
        }
        names, code = tuple(dict(unit.kernels)), View.of_bytes(b"some code", label)
        images.append(Image((unit.code.target,), names, (), (), code, variables))
    record = Member("", _records(made.plan.batches, {})) if by_syclink else None
    return Object(label, [], prelinked=record, images=tuple(images))


# The link


class Host(request.HostLink):
    """What the host link does with symbols. It keeps only the --as-needed libraries in `needs`."""

    FIELDS = ("defines", "imports", "mentions", "hides", "needs", "exports")

    def __init__(self, flavour, groups, answers):
        super().__init__(flavour, groups)
        self._answers = dict.fromkeys(self.FIELDS, ()) | answers

    def defines(self, symbol):
        return symbol in self._answers["defines"]

    def imports(self, symbol):
        return symbol in self._answers["imports"]

    def mentions(self, symbol):
        return self.defines(symbol) or self.imports(symbol) or symbol in self._answers["mentions"]

    def exports(self, symbol):
        return symbol in self._answers["exports"]

    def keeps(self, library):
        return library.label in self._answers["needs"]

    def hides(self, exports):
        return {each.symbol.name for each in exports} & set(self._answers["hides"])


class Facts:
    """The files of a link line, and a compiler whose runtime links only JIT and PVC."""

    producer, runtime_abi = COMPILER, RUNTIME_ABI
    runtime = SimpleNamespace(
        linking_obstacle=lambda t: "" if t in (JIT, PVC) else "it is not SPIR-V"
    )
    device_libraries = SimpleNamespace(
        definitions=lambda _: {"sinf", "rand", "srand", "__spirv_Known", "__known_chk"},
        state=lambda _: {"rand": ["seed"], "srand": ["seed"], "__tick": ["ticks"]},
        devices_with=lambda _: ["NVIDIA"],
    )

    def __init__(self, line):
        self.sources, self.libraries, self.groups = [], [], []
        self._summaries, self._files = {}, {}
        files = []
        for each in line:
            if isinstance(each, list):
                self.groups.append(range(len(files), len(files) + len(each)))
            files += each if isinstance(each, list) else [each]
        for position, file in enumerate(files):
            positions = tuple(at for at, each in enumerate(files) if each is file)
            if position != positions[0]:
                continue
            if isinstance(file, Shared):
                modules = self._add(file.label, file, position)
                facts = file.interface, modules, file.runtime_abi, file.as_needed
                self.libraries.append(Library(file.label, position, *facts))
            elif isinstance(file, Archive):
                for member in file.members:
                    self._add_source(f"{file.label}({member.label})", member, positions, file.label)
            else:
                self._add_source(file.label, taken(file), positions, "")

    def _add(self, label, file, position):
        self._files[label], first = file, len(self._summaries)
        for target, known in file.summaries:
            self._summaries[Module(position, len(self._summaries), label, target)] = known
        return tuple(self._summaries)[first:]

    def _add_source(self, label, file, positions, archive):
        modules, at = self._add(label, file, positions[0]), positions[0]
        turn = file.turn if isinstance(file.turn, Turn) else Turn(at, file.turn or 0, at)
        place = file.turn is not None, archive, positions
        self.sources.append(
            Source(label, modules, *place, file.prelinked, file.launches, bool(archive), turn)
        )

    def linked_code(self):
        found, sources = [], [source for source in self.sources if source.taken]
        for source in sources:
            modules = (each for each in source.modules if self.summary(each).finished)
            found += [linked_code.of_finished_images(m, self.summary(m)) for m in modules]
            code = linked_code.of_prelinked(source, sources, self.summary)
            if images := self._files[source.label].images:
                code = _of_separate_link(source.label, images, code)
            found += [code] if code else []
        for file in (self._files[library.label] for library in self.libraries):
            record = file.interface or file.record
            code = linked_code.of_library(file.label, record, bool(file.interface))
            code = code._replace(read_private_ids=lambda _, file=file: file.private_ids)
            found.append(code._replace(**file.code_fields))
        return found

    def summary(self, module):
        return self._summaries[module]

    def summaries(self):
        return self._summaries.values()

    def may_define(self, module):
        return self.summary(module).names(summary.GLOBAL | summary.LOCAL)

    def object_digest(self, module):
        return key_of(repr(self._files[module.label].summaries))

    def launched_types(self, module):
        return self._files[module.label].launched_types

    def image_exports(self, library):
        return self._files[library.label].image_exports

    def image_state(self, library, target, symbol):
        return self.image_exports(library)[target][symbol]

    def name_of(self, library):
        return library.label

    def defines_on_host(self, library, symbol):
        return symbol in self._files[library.label].exported

    def is_weak_on_host(self, library, symbol):
        return symbol in self._files[library.label].weak

    def bound_by_loader(self, library):
        return self._files[library.label].relocated

    def has_host_code(self, library, symbol):
        names = self._files[library.label].host_code
        return None if names is None else symbol in names


def _of_separate_link(label, images, code) -> LinkedCode:
    with (
        mock.patch.object(linked_code, "read_images", lambda _: images),
        mock.patch.object(interface, "read_record", lambda _: None),
    ):
        return linked_code.of_separate_link(label, None, code)


def link(*line, kind=OutputKind.PROGRAM, output="app", soname="", linker="bfd", **choices):
    """Plan a link. A list on the line is a --start-group. With no `linker`, none can be asked.

    `choices` are `targets`, `backend`, and the fields of Host, ImageOptions and SharingOptions.
    """

    def chosen(names):
        return {name: choices.pop(name) for name in names if name in choices}

    facts = Facts(line)
    asked = request.Request(
        facts.sources,
        facts.libraries,
        facts.linked_code(),
        request.Output(kind, output, soname),
        tuple(choices.pop("targets", ())),
        request.ImageOptions(**chosen(request.ImageOptions._fields)),
        request.SharingOptions(**chosen(request.SharingOptions._fields)),
        choices.pop("backend", BackendOptions()),
    )
    host = Host(linker, facts.groups, chosen(Host.FIELDS))
    host = host if linker else request.HostLink()
    assert not choices, f"unknown choices: {choices}"
    return Link(plan_link(asked, facts, host), facts)


class Link:
    """A plan, with the questions that tests ask of one."""

    def __init__(self, plan, facts):
        self.plan, self.facts = plan, facts
        self.findings = [each.name for each in plan.findings]

    def finding(self, name):
        """The only finding, which must have this name."""
        assert self.findings == [name]
        return self.plan.findings[0]

    def units(self, target=JIT):
        """The kernels of each unit, as sorted words."""
        units = (unit for unit in self.plan.units if unit.code.target == target)
        return sorted(" ".join(sorted(dict(unit.kernels))) for unit in units)

    def unit(self, kernel, target=JIT):
        [unit] = (
            u for u in self.plan.units if u.code.target == target if kernel in dict(u.kernels)
        )
        return unit

    def origins(self, kernel="K", target=JIT):
        """Map each definition in a kernel's unit to the file that it comes from."""
        code = self.unit(kernel, target).code
        return {name: p.module.label for p in (*code.copied, *code.slices) for name in p.keep}

    def runs(self, kernel="K", target=JIT):
        """The bodies that a kernel reaches in its linked unit, nearest first, as words."""
        symbols, reached = self.merged(self.unit(kernel, target).code).symbols, [kernel]
        for name in reached:
            reached += [each for each in symbols[name].mentions if each not in reached]
        return " ".join(symbols[name].digest or f"undefined:{name}" for name in reached[1:])

    def merged(self, code):
        """Do to summaries what editing the slices and llvm-link do to bitcode."""
        pieces = [(each, self.facts.summary(each.module)) for each in (*code.slices, *code.copied)]
        symbols, identities = {}, {}
        for piece, known in pieces:
            linkages = {n: piece.keep.get(n) or each.linkage for n, each in known.symbols.items()}
            linkages |= dict.fromkeys(piece.dropped, summary.DECLARED)
            others = {name for other, k in pieces if other is not piece for name in k.symbols}
            clashing = (name for name in others if linkages.get(name) in summary.LOCAL)
            names = {n: n for n in linkages} | {n: f"{n}.{piece.module.serial}" for n in clashing}
            names |= piece.renamed
            for name in (queue := list(piece.keep)):
                old = known.symbols[name]
                queue += [n for n in old.mentions if linkages[n] in summary.LOCAL if n not in queue]
                is_private = piece in code.copied and names[name] not in code.shared
                new = old._replace(
                    name=names[name],
                    linkage=summary.INTERNAL if is_private else linkages[name],
                    mentions=tuple(map(names.get, old.mentions)),
                )
                first = symbols.setdefault(new.name, new)
                assert first.digest == new.digest, f"llvm-link would have to choose {name}"
                if name in known.device_globals:
                    identities[new.name] = known.device_globals[name]
        return pieces[0][1]._replace(
            symbols=_with_declarations(symbols), kernels={}, device_globals=identities
        )
