"""Real compilers' bitcode, read and edited, with llvmlite and the compilers' tools as oracles."""

import random
import re
from pathlib import Path

import pytest
from llvmlite import binding
from support import objects
from support.commands import run
from support.objects import AMD, JIT, NVIDIA
from support.textual_ir import describe_symbols
from support.tiers import full
from syclink.formats.files import View
from syclink.formats.llvm import edit
from syclink.formats.llvm.table import read_table
from syclink.formats.objects import bundles

OLDEST = "2024.2.1"
C1, C2 = "_ZN5MeterC1Ei", "_ZN5MeterC2Ei"
FLAGS = ("-O0", "-O2", "-O0 -g", "-O2 -g")
BUILDS = [(None, target, flags) for target in (JIT, NVIDIA, AMD) for flags in FLAGS]
BUILDS += [full((OLDEST, JIT, flags)) for flags in FLAGS]


def modules_of(path):
    return [bundle.code for bundle in bundles.read_object(View.of_file(str(path))).bundles]


def quick(version, target, flags, **macros):
    flags = flags.split()
    path = objects.compiled("bitcode_symbols.cpp", target, *flags, version=version, **macros)
    return modules_of(path)[0]


@pytest.fixture(params=[*BUILDS, *range(4)], ids=str)
def sample(request):
    """A module, and the release that made it."""
    if isinstance(request.param, int):
        return modules_of(objects.caller(targets=objects.EVERY))[request.param], None
    return quick(*request.param), request.param[0]


def view_of(content):
    return View.of_bytes(content, "edited")


def parse(view):
    return binding.parse_bitcode(view.read(), binding.create_context())


def tool(name, version):
    return objects.prefix_of(version) / "bin/compiler" / name


def linked(version, *contents):
    """llvm-link verifies what it reads and what it writes."""
    names = [f"{number}.bc" for number in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        Path(name).write_bytes(content)
    assert run(tool("llvm-link", version), *names, "-o", "linked.bc").stderr == ""
    return view_of(Path("linked.bc").read_bytes())


def definitions(view):
    """The linkage of each function and variable that LLVM finds defined."""
    module = parse(view)
    values = (*module.functions, *module.global_variables)
    words = {value.name: value.linkage.name for value in values if not value.is_declaration}
    return {name: word.removesuffix("_any") for name, word in words.items()}


def test_table_agrees_with_llvmlite(sample):
    view, _ = sample
    symbols, module = read_table(view).symbols, parse(view)
    values = {value.name: value for value in (*module.global_variables, *module.functions)}
    values = {name: value for name, value in values.items() if not name.startswith("llvm.")}
    own = [n for n, each in symbols.items() if not each.aliasee and not n.startswith("llvm.")]
    assert own == list(values)
    for name, value in values.items():
        symbol, text = symbols[name], str(value)
        assert symbol.is_function == value.is_function
        assert symbol.defined != value.is_declaration
        linkage = value.linkage.name.removesuffix("_any").replace("external_weak", "extern_weak")
        assert symbol.linkage == linkage
        assert symbol.hidden == (value.visibility.name == "hidden")
        assert symbol.address_space == int(re.sub(r"\D", "", str(value.type)) or 0)
        if value.is_function:
            strings = re.findall(r'"([^"]*)"(?:="([^"]*)")?', b" ".join(value.attributes).decode())
            assert symbol.attributes == dict(strings)
            assert symbol.is_kernel == bool(re.search(r"^define.* \w+_kernel void @", text, re.M))
        else:
            assert symbol.constant == (" constant " in text.partition('"')[0])
    aliases = re.findall(r"^@(\S+) = .*\balias .* @(\S+)$", str(module), re.M)
    assert {n: each.aliasee for n, each in symbols.items() if each.aliasee} == dict(aliases)


def test_table_agrees_with_llvm_nm(sample):
    view, version = sample
    Path("module.bc").write_bytes(view.read())
    lines = run(tool("llvm-nm", version), "--extern-only", "module.bc").stdout.splitlines()
    assert {line.split()[-1]: line.split()[-2] not in "Uwv" for line in lines} == {
        name: each.defined and each.linkage != "available_externally"
        for name, each in read_table(view).symbols.items()
        if each.linkage not in ("internal", "private") and not name.startswith("llvm.")
    }


def test_any_selection_links_with_its_complement(sample):
    view, version = sample
    table, before = read_table(view), describe_symbols(view)
    names = [
        name
        for name, each in table.symbols.items()
        if each.defined and each.linkage not in ("internal", "private", "appending")
    ]
    generator = random.Random(len(names))
    for _ in range(2):
        keep = {n: generator.choice(("external", "weak_odr")) for n in names}
        chosen = set(generator.sample(names, len(names) // 2))
        halves = [
            edit.select(view, {name: keep[name] for name in names if (name in chosen) == side})
            for side in (True, False)
        ]
        half = linked(version, halves[0])
        assert {n for n, each in read_table(half).symbols.items() if each.defined} & {
            *names
        } == chosen
        assert not re.search(r"^\$.* = comdat", str(parse(half)), re.M)
        after = describe_symbols(view_of(halves[0]))
        assert all(after[name] == before[name] for name in chosen & before.keys())
        whole = read_table(linked(version, *halves)).symbols
        assert {name: whole[name].linkage for name in names if whole[name].defined} == keep


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_private_definitions_become_internal(build):
    view = quick(*build)
    first = next(name for name in read_table(view).symbols if name.endswith("E6Second"))
    selected = edit.select(view, {first: "", "concealed": "internal", "replaceable": ""})
    result = linked(build[0], selected)
    assert definitions(result)["concealed"] == "internal"
    assert definitions(result)["replaceable"] == "weak"
    assert edit.finish(result, {"absent", "_Z9elsewherei"}, for_backend=True) == result.read()
    result = linked(build[0], edit.finish(result, {"replaceable"}, for_backend=False))
    assert definitions(result)["replaceable"] == "internal"
    assert "strong" not in definitions(result)


@pytest.mark.parametrize("version", [None, full(OLDEST)])
@pytest.mark.parametrize("flags", ["-O2", "-O2 -g"])
def test_an_alias_takes_over_its_body_or_is_flattened(version, flags):
    view = quick(version, JIT, flags)
    assert read_table(view).symbols[C1].aliasee == C2
    assert definitions(linked(version, edit.select(view, {C1: ""}))) == {C1: "external"}
    assert definitions(linked(version, edit.select(view, {C2: ""}))) == {C2: "external"}
    flat = linked(version, edit.finish(view, (), for_backend=True))
    assert C1 not in str(parse(flat)).partition("\n!")[0]
    assert definitions(flat)[C2] == "external"
