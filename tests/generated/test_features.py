"""The seeds that CI runs use, between them, all that the generator is meant to cover."""

import collections
import re

import pytest

from generated import CI_SEEDS, QUICK_SEEDS
from generated.build import link_arguments
from generated.draw import SPLIT_MODES, draw_program
from generated.edits import KINDS, apply_edit
from generated.identities import draw as identities
from generated.model import DECLARABLE, INLINE, KERNEL, STATIC, Archive, Link
from generated.render import render_source

IN_SOURCES = {
    "weak": r"EXTERNAL WEAK",
    "hidden attribute": r"HIDDEN",
    "device-only call": r"DEVICE_ONLY\(",
    "destructor": r"::~Class",
    "explicit instantiation": r"\ntemplate unsigned",
    "table from another file": r"Table\d+\[4\];",
    "static device global": r"COUNT\(own,",
    "device global of another file": r"extern EXTERNAL_GLOBAL VISIBLE VARIABLE",
    "lambda": r"\[x\]\(",
    **{
        f"literal with {text}": rf'HASH\(".*{text}'
        for text in ("common", "weak", "global", "; preds = ", "!dbg !3", "@name")
    },
}
IN_COMMANDS = (
    *("-O0", "-O1", "-O2", "-O3", "-g", "-fvisibility=hidden", "spir64", "spir64_x86_64"),
    *("icpx", "g++", "bfd", "gold", "lld", "mold"),
    *("-Wl,--start-group", "-Wl,--whole-archive", "-Wl,--exclude-libs", "-Wl,--version-script"),
    *(f"-fsycl-device-code-split={mode}" for mode in SPLIT_MODES),
)
IN_GRAPHS = (
    *("thin archive", "ordinary archive", "archive named twice", "archive before an object"),
    *("library with an archive", "library with a library", "library with a kernel"),
    *("member with a kernel", "device-only member", "no library"),
    *(f"call to a {kind}" for kind in (*DECLARABLE, INLINE, STATIC)),
    *("name defined twice in a link", "name defined in two links", "inline with two bodies"),
    *("library with a variable", "inline kernel twice", "file-local kernel twice"),
    *(f"edit: {kind}" for kind in KINDS),
)


def features_of_link(link):
    archives = link.inputs_of(Archive)
    names = collections.Counter(d.name for source in link.sources for d in source.definitions)
    in_members = [d.name for member in link.members for d in member.definitions]
    found = {
        "thin archive": any(archive.thin for archive in archives),
        "ordinary archive": not all(archive.thin for archive in archives),
        "archive named twice": any(link.inputs.count(archive) > 1 for archive in archives),
        "archive before an object": link.inputs[0] in archives,
        "library with an archive": link.shared and archives,
        "library with a library": link.shared and link.inputs_of(Link),
        "library with a kernel": link.shared and any(name.kind == KERNEL for name in names),
        "library with a variable": link.shared and any(each.variables for each in link.sources),
        "member with a kernel": any(name.kind == KERNEL for name in in_members),
        "device-only member": any(name.device_only for name in in_members),
        "name defined twice in a link": any(n.kind in DECLARABLE and names[n] > 1 for n in names),
        "inline with two bodies": any(n.kind == INLINE and names[n] > 1 for n in names),
    }
    yield from (feature for feature, present in found.items() if present)
    yield from (link.driver, *link.sycl_flags)
    yield from (re.sub(r"(-Wl,[-\w]+).*", r"\1", word) for word in link_arguments(link))
    for source in link.sources:
        text = render_source(source, link)
        yield from source.flags
        yield from (feature for feature, pattern in IN_SOURCES.items() if re.search(pattern, text))
        yield from (f"call to a {name.kind}" for d in source.definitions for name in d.calls)


def features_of(seed):
    program = draw_program(seed)
    found = {program.target, program.linker}
    owners = collections.defaultdict(set)
    for link in program.links:
        found.update(features_of_link(link))
        for name in (d.name for source in link.sources for d in source.definitions):
            owners[name].add(link)
    if any(name.kind in DECLARABLE and len(links) > 1 for name, links in owners.items()):
        found.add("name defined in two links")
    if sum(source.has_twin for source in program.sources) > 1:
        found.add("inline kernel twice")
    if sum(bool(source.local_value) for source in program.sources) > 1:
        found.add("file-local kernel twice")
    if len(program.links) == 1:
        found.add("no library")
    return found | {f"edit: {apply_edit(program, seed).kind}"}


@pytest.fixture(scope="module")
def seeds_using():
    return collections.Counter(feature for seed in CI_SEEDS for feature in features_of(seed))


def test_ci_seeds_use_every_feature(seeds_using):
    """Twice, since this sees first draws, and the oracle has a few of those drawn again."""
    assert [f for f in (*IN_SOURCES, *IN_COMMANDS, *IN_GRAPHS) if seeds_using[f] < 2] == []


def test_quick_seeds_use_every_shape_of_source_and_graph():
    used = set().union(*map(features_of, QUICK_SEEDS))
    shapes = [f for f in (*IN_SOURCES, *IN_GRAPHS) if not f.startswith("edit")]
    assert [f for f in (*shapes, "bfd", "gold", "lld", "mold") if f not in used] == []


def test_quick_seeds_have_every_kind_of_identity():
    assert set(map(identities.kind_of, QUICK_SEEDS)) == set(identities.KINDS)


def test_an_edit_changes_its_own_source_and_no_other():
    for seed in range(200):
        program = draw_program(seed)
        before = {each: render_source(each, program.link_of(each)) for each in program.sources}
        edit = apply_edit(program, seed)
        changed = [s for s in before if render_source(s, program.link_of(s)) != before[s]]
        assert changed == [edit.source], seed
