"""The members that we plan for are those that the real linker takes, on generated libraries."""

import random
import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, run
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.inputs.catalog import Catalog
from syclink.inputs.trial_link import Trial
from syclink.linkline.ld import LdLine


def member(path, number, defines, needs):
    """Carries a mark that shows in the output whether it was linked."""
    Path(path).parent.mkdir(exist_ok=True)
    flags = elf.SHF_ALLOC | elf.SHF_WRITE
    sections = [
        NewSection(".data.defines", flags, defines=defines),
        NewSection(".data.needs", flags, points_to=needs),
        NewSection(".tgtsym", 0, f"<member {number}>\0".encode()),
    ]
    Path(path).write_bytes(write_object(sections))
    return path


def library_graph(generator):
    symbols = [f"s{number}" for number in range(12)]
    words = [member("root/main.o", 0, ["_start"], generator.sample(symbols, 2))]
    for library in range(3):
        members = []
        for place in range(4):
            number = 1 + 4 * library + place
            name = f"d{number}/m{generator.randrange(6)}.o"  # names repeat
            members.append(
                member(
                    name,
                    number,
                    [symbols[number - 1]],
                    generator.sample(symbols, generator.randrange(3)),
                )
            )
        thin = generator.random() < 0.3
        path = archive(
            f"libs/lib{library}.a", *generator.sample(members, 4), flags="rcsTP" if thin else "qcs"
        )
        words += generator.choice(
            [
                [path],
                [f"-l{library}"],
                [path, path],
                ["--whole-archive", path, "--no-whole-archive"],
                ["-u", generator.choice(symbols), path],
            ]
        )
    if generator.random() < 0.4:
        words = [words[0], "--start-group", *words[1:], "--end-group"]
    return ["-Llibs", *words, "--unresolved-symbols=ignore-all"]


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("name", ["ld.bfd", "ld.gold", "ld.lld", "mold"])
def test_against_the_real_linker(name, tmp_path, monkeypatch):
    linker = str(o.llvm_tool(name)) if name == "ld.lld" else run("which", name).stdout.strip()
    sizes = set()
    for seed in range(40):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        words = library_graph(random.Random(seed))
        run(linker, *words, "-o", "real")
        expected = set(re.findall(rb"<member \d+>", Path("real").read_bytes()))

        catalog = Catalog(LdLine(words).inputs())
        taken = Trial(linker, LdLine(words), ".").turns(catalog)
        chosen = (each for each in catalog.objects if each.source.taken or each.source in taken)
        assert {each.compiled_symbols.stored().rstrip(b"\0") for each in chosen} == expected, seed
        sizes.add(len(expected))
    assert len(sizes) > 5
